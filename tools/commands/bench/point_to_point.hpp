// bench --p2p: the latency and the bandwidth between two ranks.
#pragma once

#include "commands/bench/options.hpp"

namespace gpu_tuned::bench {

// Collective over the job, in which the other ranks only wait.
tools::ExitCode time_point_to_point(const BenchOptions& options);

}  // namespace gpu_tuned::bench
