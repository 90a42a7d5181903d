#pragma once

#include <atomic>

#include "bridge/bridge.h"

namespace gpu_tuned {

// What holds for the whole process between MPI_Init and MPI_Finalize.
struct Process {
    [[nodiscard]] bool uses_threads() const { return *traits.uses_threads; }

    gpu_tuned_services services{};
    const gpu_tuned_settings* settings = nullptr;
    gpu_tuned_process traits{};
    bool kernel_waits = false;                // never with several threads
    std::atomic<bool> is_finalizing = false;  // the application makes no more calls
};

}  // namespace gpu_tuned
