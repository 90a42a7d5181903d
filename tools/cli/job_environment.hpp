// The settings that a job started from this shell would have, from the environment and Open MPI's
// parameter files. mpirun's command line is not seen.
#pragma once

#include <string>

#include "cli/mca_settings.hpp"
#include "decision/parameters.hpp"
#include "rules/rule_file.hpp"

namespace gpu_tuned::tools {

struct SettingFault {
    std::string name;  // in full
    std::string cause;
    bool is_forced = false;
};

struct JobParameters {
    gpu_tuned_settings values{};
    std::vector<SettingFault> faults;
};

// Exports the component's settings to this process's environment, where its parser looks for them.
JobParameters parameters_of(const Settings& settings);

struct JobDescription {
    std::string rule_file;     // overrides the parameter unless empty
    std::string architecture;  // of the GPUs; empty if unknown
    bool has_gpu_runtime = true;
};

struct JobSettings {
    LoadedRules loaded;  // also has the diagnostics of the parameters
    ForcedTable forced{};
    bool device_flags = false;
};

JobSettings settings_from_environment(const JobDescription& job);

}  // namespace gpu_tuned::tools
