// What holds for the whole process between MPI_Init and MPI_Finalize.
#pragma once

#include <atomic>
#include <string>

#include "decision/policy.hpp"
#include "decision/rule_file.hpp"
#include "dispatch/bridge.h"

namespace gpu_tuned {

struct Process {
    gpu_tuned_services services{};
    const gpu_tuned_settings* settings = nullptr;
    gpu_tuned_process traits{};
    bool flag_kernel_waits = false;           // never with several threads
    std::atomic<bool> is_finalizing = false;  // the application makes no more calls
};

extern constinit Process process;

// Loads the rule file that the parameters name, and says what is wrong with it.
void load_named_rules();
void forget_rules();

// The named file. If there is none, the file found for `gpu_architecture`, which is null in a job
// without a GPU runtime. If `speaks`, this rank reports the faults of a file that is new to it.
const LoadedRules& rules_in_effect(const char* gpu_architecture, bool speaks);

// For a communicator that was set up before a GPU runtime was loaded. Its ranks cannot change their
// rules now, since they need not have loaded one at the same time.
void report_rules_found_too_late();

// The forced parameters as they are now.
ForcedTable forced_parameters();

}  // namespace gpu_tuned
