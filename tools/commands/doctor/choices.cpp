// What decides the algorithms: the rule file and the parameters.
#include <unistd.h>

#include <filesystem>

#include "cli/job_environment.hpp"
#include "commands/doctor/findings.hpp"
#include "commands/doctor/installation.hpp"
#include "rules/discovery.hpp"
#include "rules/file_list.hpp"
#include "rules/model/rule_set.hpp"

namespace gpu_tuned::doctor {
namespace {

constexpr const char* file_parameter = "coll_gpu_tuned_dynamic_rules_filename";

SearchPlaces search_places(const ProbeReport& job) {
    // The component's own form, since its messages are matched by their text.
    const std::string component = job.last(ProbeKey::component);
    const std::vector<std::string> models = job.all(ProbeKey::gpu);
    return {component.substr(0, component.rfind('/') + 1), installation.share_directory,
            models.empty() ? "" : architecture_of(models.front())};
}

std::string how_chosen(const CheckInput& input, bool is_named) {
    if (!is_named) {
        return "found for programs that load a GPU runtime";
    }
    const auto setting = input.settings.find(file_parameter);
    return setting == input.settings.end() ? "named by mpirun"
                                           : "named in " + setting->second.origin;
}

std::string remedy_for_rules(const CheckInput& input, const LoadedRules& loaded) {
    const Diagnostic& fault = *std::ranges::find_if(loaded.diagnostics, &Diagnostic::is_error);
    if (fault.text.find("NCCL_TUNER_CONFIG_FILE") != std::string::npos) {
        return "correct or unset NCCL_TUNER_CONFIG_FILE";
    }
    return access(fault.path.c_str(), R_OK) == 0 && std::filesystem::is_regular_file(fault.path)
               ? fmt::format("correct the file until `gpu-tuned check {}` passes", fault.path)
               : "name a readable file in " + describe(input.settings, file_parameter);
}

// A job reports the faults of the environment. It sees those of a file only if Open MPI 5's mpirun
// has exported that.
Findings check_parameter_files(CheckInput& input) {
    Findings findings;
    for (const tools::SettingFault& fault : tools::parameters_of(input.settings).faults) {
        if (const tools::Setting& setting = input.settings.at(fault.name); setting.is_from_file) {
            input.job.take_notices(fmt::format("{}={} is ignored", fault.name, setting.value));
            findings.push_back({Level::warning, "parameters",
                                fmt::format("{}={}: {}", fault.name, setting.value, fault.cause),
                                "correct or remove " + setting.origin});
        }
    }
    return findings;
}

}  // namespace

Findings check_rules(CheckInput& input) {
    constexpr const char* topic = "rules";
    ProbeReport& job = input.job;
    if (job.parameter("coll_gpu_tuned_use_dynamic_rules") == "0") {
        return {
            {Level::ok, topic,
             "switched off by " + describe(input.settings, "coll_gpu_tuned_use_dynamic_rules")}};
    }
    const std::vector<std::string> named = split_file_list(job.parameter(file_parameter));
    const LoadedRules loaded =
        named.empty() ? load_discovered_rules(search_places(job)) : load_rule_files(named);

    Findings findings;
    for (const RuleSet* file : files_from(loaded.rules.get())) {
        findings.push_back({Level::ok, topic,
                            fmt::format("{} ({}), {}{}", file->path(), name_of(file->format()),
                                        how_chosen(input, !named.empty()),
                                        file->kernel_only() == KernelOnly::everything
                                            ? "; applies only with coll_gpu_tuned_device_flags"
                                            : "")});
    }
    if (loaded.rules) {
        // A file for the whole cluster need not cover so small a job.
        job.take_notices(": no rule is for ");
        job.take_notices("found a rule file: ");
    } else if (!loaded.has_errors()) {
        findings.push_back({Level::ok, topic, "no file; the built-in table decides"});
    }
    if (const std::vector<std::string> faults = messages_for_job(loaded); !faults.empty()) {
        for (const std::string& fault : faults) {
            job.take_notices(fault);
        }
        findings.push_back(
            {Level::warning, topic, joined(faults, "\n"), remedy_for_rules(input, loaded)});
    }
    return findings;
}

Findings check_settings(CheckInput& input) {
    Findings findings;
    std::vector<std::string> given;
    for (const auto& [name, setting] : input.settings) {
        if (name.starts_with("coll_gpu_tuned_")) {
            given.push_back(describe(input.settings, name));
        }
    }
    findings.push_back(
        {Level::ok, "parameters", given.empty() ? "all default" : joined(given, "\n")});
    append(findings, check_parameter_files(input));

    std::vector<std::string> sums = input.job.take_notices(" algorithm=");
    std::erase_if(sums, [](const std::string& line) { return !line.starts_with("allreduce "); });
    input.job.take_notices("in-kernel: ");  // these too come from doctor's own verbose=1
    if (!sums.empty()) {
        findings.push_back({Level::ok, "choices", joined(sums, "\n")});
    }
    for (const std::string& notice : input.job.take_notices("does not tell where rank")) {
        findings.push_back(
            {Level::warning, "topology", notice,
             "see `gpu-tuned topo`; coll_gpu_tuned_topology_file can describe the node"});
    }
    for (const std::string& notice : input.job.take_notices("")) {
        findings.push_back({Level::warning, "notice", notice,
                            "correct or remove what it names; `gpu-tuned explain` shows how a call "
                            "is decided"});
    }
    return findings;
}

}  // namespace gpu_tuned::doctor
