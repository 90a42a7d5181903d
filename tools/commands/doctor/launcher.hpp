// What starts doctor's job, and whether that job runs to its end.
#pragma once

#include <cstdint>
#include <string>

#include "commands/doctor/findings.hpp"

namespace gpu_tuned::doctor {

struct Launcher {
    enum class Kind : std::uint8_t { missing, unknown, mpirun, srun };

    Kind kind = Kind::missing;
    std::string path;
    std::string answer;  // to --version
};

Launcher find_launcher(const Request& request);
Findings check_open_mpi(const Launcher& launcher);
ChildResult run_job(const Launcher& launcher, const Request& request);
Findings check_progress(const Launcher& launcher, const ChildResult& result, CheckInput& input);

}  // namespace gpu_tuned::doctor
