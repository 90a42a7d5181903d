// The process's MPIX_Stream handles. Any thread may call these functions.
#pragma once

#include "api.hpp"

namespace gpu_tuned::lib {

struct Stream {
    MPIX_Stream handle = MPIX_STREAM_NULL;
    bool on_gpu = false;
    void* gpu_stream = nullptr;  // null is a GPU stream too: the default one
};

// Returns MPIX_STREAM_NULL if memory or handles have run out. No handle is given out twice.
MPIX_Stream add_stream(bool on_gpu, void* gpu_stream);

// Ends the program's own hold. Returns false if it has none.
bool free_stream(MPIX_Stream handle);

// Keeps the handle valid for a communicator. The result has MPIX_STREAM_NULL if it is not valid.
Stream hold_stream(MPIX_Stream handle);
void release_stream(MPIX_Stream handle);

}  // namespace gpu_tuned::lib
