// The file of coll_gpu_tuned_trace_file, in Chrome's trace event format. It is written rank by
// rank, so that no process holds the events of all.
#pragma once

#include "common/output_file.hpp"
#include "profile/rank_profile.hpp"

namespace gpu_tuned::profile {

class TraceFile {
public:
    // Times count from `origin`, which is on the system's clock.
    TraceFile(const std::string& path, Duration origin);

    void add(const RankProfile& profile);
    void finish();

private:
    OutputFile file_;
    Duration origin_;
    bool is_empty_ = true;
};

}  // namespace gpu_tuned::profile
