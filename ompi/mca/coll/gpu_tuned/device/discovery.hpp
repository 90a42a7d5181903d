// Finds the GPU runtime among the libraries that the process has loaded.
#pragma once

#include <atomic>

#include "device/interface/runtime.hpp"

struct link_map;

namespace gpu_tuned::device {

// The first that turns out to have a GPU; null until then. CUDA counts once it is initialised.
Runtime* loaded_runtime();

// The same, but in a process that has only ROCr it loads HIP if `address` is on a GPU. Throws if it
// cannot.
Runtime* runtime_for(const void* address);

// Whether it has a runtime, or OpenMP or OpenACC offload on ROCr, which needs no HIP.
bool has_runtime_or_offload();

// While the process has no sign of a GPU, this points to the loader's link from the last library
// that has been searched to the next. C reads it too.
extern constinit std::atomic<link_map**> next_unsearched asm("gpu_tuned_next_unsearched");

// Makes no call, and so may be false although the process has none.
inline bool surely_has_no_gpu_memory() {
    link_map** next = next_unsearched.load(std::memory_order_acquire);
    return next != nullptr && std::atomic_ref(*next).load(std::memory_order_relaxed) == nullptr;
}

// As has_runtime_or_offload(), but a process without GPUs makes no call.
inline bool may_have_gpu_memory() {
    return !surely_has_no_gpu_memory() && has_runtime_or_offload();
}

// Lets go of what was held to make loaded_runtime() fast. No other thread may be calling that.
void end_search();

}  // namespace gpu_tuned::device
