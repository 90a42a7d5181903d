#include "cli/job_environment.hpp"

#include "decision/parameters.hpp"
#include "mpi_job/system.hpp"
#include "rules/discovery.hpp"
#include "rules/file_list.hpp"

namespace gpu_tuned::tools {
namespace {

std::string component_directory() {
    const std::string given = job::env("OMPI_MCA_mca_base_component_path");
    for (std::string_view path = given; !path.empty();) {
        const std::string_view directory = take_until(path, ':');
        if (access(fmt::format("{}/mca_coll_gpu_tuned.so", directory).c_str(), F_OK) == 0) {
            return std::string(directory);
        }
    }
    return GPU_TUNED_COMPONENT_DIR;
}

}  // namespace

JobSettings settings_from_environment(const JobDescription& job) {
    gpu_tuned_settings given{};
    const std::vector<ParameterFault> faults = read_parameters(given);
    JobSettings settings;
    settings.device_flags = given.device_flags;
    if (!given.use_dynamic_rules) {
        settings.loaded.diagnostics.push_back(
            {Diagnostic::Severity::warning, 0,
             fmt::format("{}, which turns off rule files and forced parameters",
                         dynamic_rules_are_off)});
        return settings;
    }
    const bool is_the_jobs = job.rule_file.empty() && given.rules_filename != nullptr;
    if (const auto paths = split_file_list(is_the_jobs ? given.rules_filename : job.rule_file);
        !paths.empty()) {
        settings.loaded = load_rule_files(paths, is_the_jobs ? Pipes::refused : Pipes::read);
    } else if (job.has_gpu_runtime) {
        settings.loaded =
            load_discovered_rules({component_directory(), GPU_TUNED_SHARE_DIR, job.architecture});
    }
    const auto reject = [&](std::string_view name, std::string_view cause) {
        settings.loaded.diagnostics.push_back(
            {Diagnostic::Severity::error, 0, fmt::format("coll_gpu_tuned_{}: {}", name, cause)});
    };
    for (const ParameterFault& fault : faults) {
        if (fault.is_forced) {  // the others change no decision
            reject(fault.name, fault.cause);
        }
    }
    settings.forced = forced_table(given, reject);
    return settings;
}

}  // namespace gpu_tuned::tools
