// The forms in which the command answers.
#pragma once

#include "commands/report/diagnosis.hpp"

namespace gpu_tuned::tools::report {

std::string as_text(const Profile& profile, const Diagnosis& diagnosis);
std::string as_json(const Profile& profile, const Diagnosis& diagnosis);
std::string as_html(const Profile& profile, const Diagnosis& diagnosis);

}  // namespace gpu_tuned::tools::report
