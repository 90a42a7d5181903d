#pragma once

#include "dispatch/process.hpp"

namespace gpu_tuned {

enum class CallForm : std::uint8_t { blocking, non_blocking, persistent };

// This rank's place in a communicator, and the settable parameters as they were when that was
// created.
struct Membership {
    void* communicator = nullptr;
    int rank = 0;
    int ranks = 1;
    bool predefined = false;  // MPI_COMM_WORLD or MPI_COMM_SELF
    bool spans_the_job = false;
    ForcedTable forced;
    bool device_flags = process.settings->device_flags;
    bool cheap_fence = process.settings->cheap_fence;
    bool check_arguments = process.settings->check_arguments;
    bool reproducible = process.settings->reproducible;
};

}  // namespace gpu_tuned
