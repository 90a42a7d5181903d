#pragma once

#include "bridge/process.hpp"
#include "common/call_form.hpp"
#include "decision/policy.hpp"

namespace gpu_tuned {

// This rank's place in a communicator, and the settable parameters as they were when that was
// created.
struct CommInfo {
    [[nodiscard]] const gpu_tuned_services& services() const { return process.services; }
    [[nodiscard]] const gpu_tuned_settings& settings() const { return *process.settings; }

    Process& process;
    void* handle = nullptr;  // Open MPI's communicator
    int rank = 0;
    int ranks = 1;
    bool predefined = false;  // MPI_COMM_WORLD or MPI_COMM_SELF
    bool spans_the_job = false;
    ForcedTable forced;
    bool device_flags = settings().device_flags;
    bool cheap_fence = settings().cheap_fence;
    std::size_t one_kernel_max_bytes = settings().one_kernel_max_bytes;
    bool check_arguments = settings().check_arguments;
    bool reproducible = settings().reproducible;
};

}  // namespace gpu_tuned
