#include "cli/job_environment.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/text.hpp"
#include "rules/discovery.hpp"
#include "rules/file_list.hpp"

namespace gpu_tuned::tools {
namespace {

constexpr const char* prefix = "coll_gpu_tuned_";

std::string component_directory(const Settings& settings) {
    const auto setting = settings.find("mca_base_component_path");
    const std::string given = setting == settings.end() ? "" : setting->second.value;
    for (std::string_view path = given; !path.empty();) {
        const std::string_view directory = take_until(path, ':');
        if (access(fmt::format("{}/mca_coll_gpu_tuned.so", directory).c_str(), F_OK) == 0) {
            return std::string(directory);
        }
    }
    return GPU_TUNED_COMPONENT_DIR;
}

// A job reads a size in the environment again, but one in a file is left to Open MPI, which takes
// "1.5M" for 1 and "64 K" for 64.
std::string as_a_job_reads_it(std::string_view name, const Setting& setting) {
    const bool is_size =
        name.ends_with("_segmentsize") || name.ends_with("_bytes") || name.ends_with("_limit");
    const std::size_t end = setting.value.find_first_not_of("0123456789");
    const bool is_cut = setting.is_from_file && !setting.is_exported && is_size && end > 0 &&
                        end == setting.value.find_first_of("., ");
    return is_cut ? setting.value.substr(0, end) : setting.value;
}

LoadedRules rules_for(const JobDescription& job, const char* named, const Settings& settings) {
    const bool is_the_jobs = job.rule_file.empty() && named != nullptr;
    if (const auto paths = split_file_list(is_the_jobs ? named : job.rule_file); !paths.empty()) {
        return load_rule_files(paths, is_the_jobs ? Pipes::refused : Pipes::read);
    }
    if (!job.has_gpu_runtime) {
        return {};
    }
    return load_discovered_rules(
        {component_directory(settings), GPU_TUNED_SHARE_DIR, job.architecture});
}

// A parameter file is often the site's, so its faults must not fail a user's command.
Diagnostic diagnostic_of(const SettingFault& fault, const Settings& settings) {
    const Setting& setting = settings.at(fault.name);
    return {fault.is_forced && !setting.is_from_file ? Diagnostic::Severity::error
                                                     : Diagnostic::Severity::warning,
            0,
            fmt::format("{}{}: {}", setting.is_from_file ? setting.origin + ": " : "", fault.name,
                        fault.cause)};
}

}  // namespace

JobParameters parameters_of(const Settings& settings) {
    JobParameters parameters;
    for (const auto& [name, setting] : settings) {
        if (!name.starts_with(prefix)) {
            continue;
        }
        const std::string value = as_a_job_reads_it(name, setting);
        if (value != setting.value) {
            parameters.faults.push_back(
                {name,
                 fmt::format("Open MPI reads {} as {} in a file; write a whole number, as in 1536K",
                             in_quotes(setting.value), value)});
        }
        setenv(("OMPI_MCA_" + name).c_str(), value.c_str(), 1);
    }
    for (const ParameterFault& fault : read_parameters(parameters.values)) {
        parameters.faults.push_back({prefix + fault.name, fault.cause, fault.is_forced});
    }
    return parameters;
}

JobSettings settings_from_environment(const JobDescription& job) {
    const Settings given = read_settings();
    JobParameters parameters = parameters_of(given);
    JobSettings settings;
    settings.device_flags = parameters.values.device_flags;
    const std::string rules_switch = std::string(prefix) + "use_dynamic_rules";
    if (parameters.values.use_dynamic_rules) {
        settings.loaded = rules_for(job, parameters.values.rules_filename, given);
        settings.forced = forced_table(parameters.values, [&](const auto& name, const char* cause) {
            parameters.faults.push_back({prefix + name, cause, true});
        });
    } else {
        settings.loaded.diagnostics.push_back(
            {Diagnostic::Severity::warning, 0,
             describe(given, rules_switch) + " turns off rule files and forced parameters"});
    }
    for (SettingFault& fault : parameters.faults) {
        fault.is_forced &= parameters.values.use_dynamic_rules;
        settings.loaded.diagnostics.push_back(diagnostic_of(fault, given));
    }
    return settings;
}

}  // namespace gpu_tuned::tools
