// Runs a schedule as the engine does, but over SMPI's point-to-point calls and without data.
#pragma once

#include "cluster.hpp"
#include "schedule/schedule.hpp"

namespace gpu_tuned::scaling {

// For a rank of a Cluster. Returns when the rank's part is done.
void interpret(const Schedule& schedule, int rank, const Placement& placement, bool on_gpu = false);

}  // namespace gpu_tuned::scaling
