// The kernels of cg.cpp for AMD GPUs. Clang's own names stand for threadIdx and the like, so that
// a plain clang can compile this file too.
#define CG_KERNEL(name, Arguments) \
    extern "C" __attribute__((global)) void name(const Arguments arguments)

static __attribute__((device)) int thread_index() {
    return __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
           __builtin_amdgcn_workitem_id_x();
}

static __attribute__((device)) int thread_count() { return __builtin_amdgcn_grid_size_x(); }

#include "cg_kernels.hpp"
