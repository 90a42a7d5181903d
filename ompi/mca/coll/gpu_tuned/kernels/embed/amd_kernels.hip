// The device kernels for AMD GPUs. Needs no ROCm header or library.

// Spares the shared source an attribute on every function.
#pragma clang force_cuda_host_device begin

#include "kernels/gpu/abi.hpp"
#include "kernels/ops/simd.hpp"

#define GPU_TUNED_MOST_THREADS 1024
#define GPU_TUNED_KERNEL(name, Arguments)                                                    \
    extern "C"                                                                               \
        __attribute__((global, amdgpu_flat_work_group_size(1, GPU_TUNED_MOST_THREADS))) void \
        name(const Arguments arguments)

namespace gpu_tuned::kernels {

GPU_TUNED_INLINE Size thread_index() {
    return __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
           __builtin_amdgcn_workitem_id_x();
}

GPU_TUNED_INLINE Size thread_count() { return __builtin_amdgcn_grid_size_x(); }

// Naming the global address space gives global accesses instead of the slower flat ones.
template <class T>
GPU_TUNED_INLINE T* global(Address address) {
    return (T*)reinterpret_cast<__attribute__((address_space(1))) T*>(address);
}

template <class T>
GPU_TUNED_INLINE T load(Address address) {
    return *global<T>(address);
}

template <class T>
GPU_TUNED_INLINE void store(Address address, const T& value) {
    *global<T>(address) = value;
}

}  // namespace gpu_tuned::kernels

#include "kernels/gpu/entry_points.hpp"

// Smaller blocks leave each thread enough registers to keep these out of scratch memory.
#undef GPU_TUNED_MOST_THREADS
#define GPU_TUNED_MOST_THREADS in_kernel::threads_per_block
#include "kernels/embed/collectives.hpp"

#pragma clang force_cuda_host_device end
