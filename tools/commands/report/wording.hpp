// Times, ranks and rows in words, the same on a terminal and on the page.
#pragma once

#include <span>
#include <string>

#include "job_report/job_report.hpp"

namespace gpu_tuned::tools::report {

std::string time_text(double seconds);                // "12.3 s", "750 ms"
std::string percent_text(double part, double whole);  // "6.2%"
// "ranks 0-3, 8". They must ascend. Of a long list, only the start and a count.
std::string ranks_text(std::span<const int> ranks);
std::string size_text(const job_report::Row& row);   // "2-4 MiB"; empty if it has none
std::string call_text(const job_report::Row& row);   // "persistent allreduce, 2-4 MiB, device"
std::string paths_text(const job_report::Row& row);  // "gpu_ipc, ipc_fallback (3)"
// Drops the middle, since names often differ only at their ends.
std::string shortened(std::string_view text, std::size_t most);

}  // namespace gpu_tuned::tools::report
