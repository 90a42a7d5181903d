// Communicators that have a stream.
#pragma once

#include "api.hpp"
#include "bridge/stream_calls.h"

namespace gpu_tuned::lib {

// Finds the component's functions for a call on `comm`. It has reported any error that it returns.
int find_calls(const char* function, MPI_Comm comm, const gpu_tuned_stream_calls*& calls);

}  // namespace gpu_tuned::lib
