#pragma once

#include "job_report/job_report.hpp"

namespace gpu_tuned::job_report {

// In the result, all text is printable ASCII, lists of ranks ascend, and at least one rank has
// reported. Throws std::runtime_error, as "PATH:LINE: cause".
JobReport load_report(const std::string& path);

}  // namespace gpu_tuned::job_report
