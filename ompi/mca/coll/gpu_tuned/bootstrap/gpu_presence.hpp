// Signs that a process will use GPUs. Looking for them starts no runtime, which in MPI_Init would
// be too early: a program may yet choose the GPUs that it is to see.
#pragma once

namespace gpu_tuned {

bool has_gpu_library();
bool has_gpu_driver();

}  // namespace gpu_tuned
