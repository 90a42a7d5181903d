#pragma once

#include <atomic>

#include "bridge/bridge.h"

namespace gpu_tuned {

// What holds for the whole process between MPI_Init and MPI_Finalize.
struct Process {
    // Whether any thread may call Open MPI at any time.
    [[nodiscard]] bool is_thread_multiple() const { return *traits.uses_threads; }
    // Whether several may be in the component at once.
    [[nodiscard]] bool uses_threads() const { return has_threads; }
    // Before a second thread comes in. Later calls write nothing, since others may be reading.
    void use_threads() {
        if (!has_threads) {
            has_threads = true;
        }
    }
    // For each new communicator, since a later session may ask for threads.
    void note_thread_level() {
        if (is_thread_multiple()) {
            use_threads();
        }
    }

    gpu_tuned_services services{};
    const gpu_tuned_settings* settings = nullptr;
    gpu_tuned_process traits{};
    bool has_threads = false;                 // the application's, or the component's
    std::atomic<bool> is_finalizing = false;  // the application makes no more calls
};

}  // namespace gpu_tuned
