// What configure knew when this program was built, unless Open MPI has been moved since.
#pragma once

namespace gpu_tuned::doctor {

struct Installation {
    const char* program_directory;
    const char* component_directory;
    const char* share_directory;
    const char* open_mpi_version;
    const char* open_mpi_launcher;
    const char* open_mpi_component_directory;
};

extern const Installation installation;

}  // namespace gpu_tuned::doctor
