// doctor's checks, and what they find.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/mca_settings.hpp"
#include "cli/output.hpp"
#include "commands/doctor/child.hpp"
#include "commands/doctor/probe_report.hpp"

namespace gpu_tuned::doctor {

using tools::joined;
using tools::Settings;

// After a warning, jobs work but are slower or not as configured. After an error they do not use
// the component, or fail.
enum class Level : std::uint8_t { ok, warning, error };

struct Finding {
    Level level;
    std::string topic;
    std::string text;      // may have several lines
    std::string remedy{};  // empty if and only if the level is ok
};

using Findings = std::vector<Finding>;

struct Request {
    std::string mpirun = "mpirun";
    std::string runtime;
    int ranks = 2;
    int seconds = 60;
};

// A check takes from `job` the notices that it has accounted for.
struct CheckInput {
    Request request;
    Settings settings;
    ProbeReport job;
};

// activity.cpp
Findings check_activity(CheckInput& input);
// search_path.cpp
Finding why_not_found(const CheckInput& input);
Findings check_copies(const CheckInput& input);

// paths.cpp
Findings check_shared_memory(CheckInput& input);
Findings check_gpus(CheckInput& input);

// choices.cpp
Findings check_rules(CheckInput& input);
Findings check_settings(CheckInput& input);

inline void append(Findings& findings, const Findings& more) {
    findings.insert(findings.end(), more.begin(), more.end());
}

// "gfx942" from "AMD Instinct MI300X (gfx942:sramecc+:xnack-)", or "".
inline std::string architecture_of(const std::string& model) {
    const std::size_t start = model.rfind('(') + 1;
    return start == 0 ? "" : model.substr(start, model.find_first_of(":)", start) - start);
}

}  // namespace gpu_tuned::doctor
