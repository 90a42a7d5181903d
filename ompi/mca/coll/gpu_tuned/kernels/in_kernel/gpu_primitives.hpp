// The primitives that kernels/embed/collectives.hpp lists, on AMD and NVIDIA GPUs. Freestanding.
#pragma once

#include "kernels/in_kernel/abi.hpp"
#include "kernels/ops/simd.hpp"

namespace gpu_tuned::kernels {

#if defined(__AMDGCN__)

GPU_TUNED_INLINE unsigned block_index() { return __builtin_amdgcn_workgroup_id_x(); }
GPU_TUNED_INLINE unsigned thread_in_block() {
    return __builtin_amdgcn_workitem_id_x() % in_kernel::threads_per_block;  // shows its range
}
GPU_TUNED_INLINE unsigned block_size() { return in_kernel::threads_per_block; }

GPU_TUNED_INLINE void block_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Through local memory, since a ballot would cover one wavefront only.
GPU_TUNED_INLINE bool block_any(bool mine) {
    static __attribute__((shared)) unsigned any;
    if (thread_in_block() == 0) {
        any = 0;
    }
    block_barrier();
    if (mine) {
        __atomic_store_n(&any, 1, __ATOMIC_RELAXED);
    }
    block_barrier();
    const bool result = __builtin_amdgcn_readfirstlane(any) != 0;
    block_barrier();
    return result;
}

GPU_TUNED_INLINE void drain_stores() {
#ifdef __GFX9__
    asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#else  // Later GPUs count stores apart from loads, each generation in its own way.
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
#endif
}

// The compiler drops the wait for a fence's write-back where it sees no access pending
// (llvm/llvm-project#178316), and a flag could then overtake its payload.
GPU_TUNED_INLINE void fence_release() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
    drain_stores();
}

// These builtins have system scope.
GPU_TUNED_INLINE Size load_acquire(Address word) {
    return __atomic_load_n(global<Size>(word), __ATOMIC_ACQUIRE);
}
GPU_TUNED_INLINE Size load_relaxed(Address word) {
    return __atomic_load_n(global<Size>(word), __ATOMIC_RELAXED);
}
GPU_TUNED_INLINE void store_relaxed(Address word, Size value) {
    __atomic_store_n(global<Size>(word), value, __ATOMIC_RELAXED);
}
GPU_TUNED_INLINE void store_release(Address word, Size value) {
    fence_release();
    store_relaxed(word, value);
}
GPU_TUNED_INLINE void fence_system() {
    fence_release();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
}

GPU_TUNED_INLINE void back_off() { __builtin_amdgcn_s_sleep(1); }

#elif defined(__NVPTX__)

GPU_TUNED_INLINE unsigned block_index() { return __nvvm_read_ptx_sreg_ctaid_x(); }
GPU_TUNED_INLINE unsigned thread_in_block() { return __nvvm_read_ptx_sreg_tid_x(); }
GPU_TUNED_INLINE unsigned block_size() { return in_kernel::threads_per_block; }

// Unlike `bar`, `barrier` allows the threads of a warp to arrive apart, as they do after a spin.
GPU_TUNED_INLINE void block_barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }

GPU_TUNED_INLINE bool block_any(bool mine) {
    unsigned any = mine;
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; barrier.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
        : "+r"(any)::"memory");
    return any != 0;
}

GPU_TUNED_INLINE Size load_acquire(Address word) {
    Size value;
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}
GPU_TUNED_INLINE Size load_relaxed(Address word) {
    Size value;
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}
GPU_TUNED_INLINE void store_release(Address word, Size value) {
    asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}
GPU_TUNED_INLINE void store_relaxed(Address word, Size value) {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}
GPU_TUNED_INLINE void fence_system() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }
GPU_TUNED_INLINE void drain_stores() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }
GPU_TUNED_INLINE void back_off() { asm volatile("nanosleep.u32 32;"); }

#endif

}  // namespace gpu_tuned::kernels
