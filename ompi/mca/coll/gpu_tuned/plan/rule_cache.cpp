#include "plan/rule_cache.hpp"

#include <dlfcn.h>

#include "common/log.hpp"
#include "decision/parameters.hpp"
#include "device/devices.hpp"
#include "rules/discovery.hpp"
#include "rules/file_list.hpp"
#include "rules/model/rule_set.hpp"

namespace gpu_tuned {
namespace {

void log_faults(const LoadedRules& loaded) {
    for (const std::string& message : messages_for_job(loaded)) {
        log_message(message);
    }
}

std::string component_directory() {
    static const char in_the_component = 0;
    Dl_info self{};
    if (dladdr(&in_the_component, &self) == 0 || self.dli_fname == nullptr) {
        return {};
    }
    const std::string_view path = self.dli_fname;
    return std::string(path.substr(0, path.rfind('/') + 1));
}

SearchPlaces search_places(const std::string& gpu_architecture) {
    return {component_directory(), GPU_TUNED_SHARE_DIRECTORY, gpu_architecture};
}

void warn_ignored(const Process& process, const std::string& parameter, const char* reason) {
    if (process.traits.first_of_job) {
        warn_once("coll_gpu_tuned_" + parameter + " has no effect: " + reason);
    }
}

}  // namespace

void RuleCache::load_named() {
    const char* list = process_.settings->rules_filename;
    const std::vector<std::string> paths = split_file_list(list != nullptr ? list : "");
    if (paths.empty()) {
        return;
    }
    if (!process_.settings->use_dynamic_rules) {
        warn_ignored(process_, "dynamic_rules_filename", dynamic_rules_are_off);
        return;
    }
    named_ = load_rule_files(paths);
    named_with_gpus_ = {for_job_with_gpus(named_->rules), named_->diagnostics};
    if (process_.traits.first_of_job) {
        log_faults(*named_);
    }
}

void RuleCache::clear() {
    named_.reset();
    named_with_gpus_ = {};
    by_architecture_.clear();
}

const LoadedRules& RuleCache::named(bool job_has_gpus) const {
    static const LoadedRules none;
    if (!named_) {
        return none;
    }
    return job_has_gpus ? named_with_gpus_ : *named_;
}

const LoadedRules& RuleCache::in_effect(const char* gpu_architecture, bool reports) {
    if (named_ || gpu_architecture == nullptr || !process_.settings->use_dynamic_rules) {
        return named(gpu_architecture != nullptr);
    }
    const std::scoped_lock lock(discovery_mutex_);
    const auto [entry, is_new] = by_architecture_.try_emplace(gpu_architecture);
    if (is_new) {
        entry->second = load_discovered_rules(search_places(gpu_architecture));
        if (reports) {
            if (entry->second.rules) {
                warn_once(describe_discovery(*entry->second.rules));
            }
            log_faults(entry->second);
        }
    }
    return entry->second;
}

void RuleCache::report_found_too_late() const {
    const std::string early =
        " communicators that ran a collective before the GPU runtime was loaded";
    for (const RuleSet* file : files_from(named_with_gpus_.rules.get())) {
        if (file->kernel_only() == KernelOnly::nccl_params) {
            warn_once(file->path() + ": channels, ll and ll128 multiply the GPU operations of" +
                      early);
        }
    }
    if (named_ || !process_.settings->use_dynamic_rules) {
        return;
    }
    if (const auto path = discover_rule_file(search_places(device::architecture()))) {
        warn_once(*path + " is not used by" + early +
                  (is_installed_by_rocm(*path)
                       ? ""
                       : "; name it in coll_gpu_tuned_dynamic_rules_filename"));
    }
}

ForcedTable forced_parameters(const Process& process) {
    return forced_table(*process.settings, [&](const std::string& parameter, const char* reason) {
        warn_ignored(process, parameter, reason);
    });
}

}  // namespace gpu_tuned
