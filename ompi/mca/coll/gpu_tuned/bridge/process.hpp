#pragma once

#include <atomic>
#include <cstdint>

#include "bridge/bridge.h"
#include "bridge/timeouts.hpp"

namespace gpu_tuned {

// What a rank records of its calls. Each level includes the one before.
enum class ProfileLevel : std::uint8_t { off, totals, trace };

inline ProfileLevel profile_level_of(const gpu_tuned_settings& settings) {
    const auto is_set = [](const char* path) { return path != nullptr && *path != '\0'; };
    if (is_set(settings.trace_file)) {
        return ProfileLevel::trace;
    }
    return settings.report || is_set(settings.report_file) ? ProfileLevel::totals
                                                           : ProfileLevel::off;
}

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
    bool has_threads = false;                        // the application's, or the component's
    std::atomic<bool> is_finalizing = false;         // the application makes no more calls
    ProfileLevel profile_level = ProfileLevel::off;  // as the job's first rank asks
    Timeouts timeouts{};
};

}  // namespace gpu_tuned
