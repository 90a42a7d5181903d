// The installed header, with its functions made visible.
#pragma once

#include <mpi.h>

#pragma GCC visibility push(default)
#include <mpi_gpu_tuned_stream.h>
#pragma GCC visibility pop
