// Why a job was slow, and what to try.
#pragma once

#include "commands/report/profile.hpp"

namespace gpu_tuned::tools::report {

struct Advice {
    std::string text;
    std::string command = {};  // never holds text from the report, so it is safe to paste
};

struct Finding {
    std::string cause;  // a word for scripts
    std::string title;
    std::string evidence;
    std::vector<Advice> advice;
    std::string manual;                  // the page and its section
    std::optional<double> seconds = {};  // that it may save; none for a job that is stuck
    std::vector<int> ranks = {};         // at fault
    bool is_fault = false;               // worth mending whatever it cost this job
};

struct Diagnosis {
    std::string job;  // "lmp: 4 ranks on 2 hosts, 12.3 s"
    std::vector<std::string> summary;
    bool collectives_matter = true;
    std::vector<Finding> findings;  // the most pressing first
};

// `path` is that of the report, for commands that read it.
Diagnosis diagnose(const Profile& profile, const std::string& path);

// Its parts.
std::vector<Finding> find_hang(const Profile& profile);
std::vector<Finding> find_late_ranks(const Profile& profile);
std::vector<Finding> find_slow_transfers(const Profile& profile, const std::string& path);

}  // namespace gpu_tuned::tools::report
