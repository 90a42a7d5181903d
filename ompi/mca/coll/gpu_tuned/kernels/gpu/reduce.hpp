// The body of the reduction kernels. Needs the shim that entry_points.hpp describes.
#pragma once

#include "kernels/gpu/abi.hpp"
#include "kernels/ops/ops.hpp"

namespace gpu_tuned::kernels {

// 8-bit numbers widen to four times their size. Left alone, AMD's compiler widens many sources at
// once, and then puts off loads or spills for want of registers.
template <class Partial>
GPU_TUNED_INLINE void keep_order() {
#if defined(__AMDGCN__) && __has_builtin(__builtin_amdgcn_sched_barrier)
    if constexpr (sizeof(Partial) > 2 * widest_access) {
        __builtin_amdgcn_sched_barrier(0);
    }
#endif
}

// Reduces byte `at` onwards of the sources from `next` to `sources` into `partial`. Each load may
// cross a link to another GPU, so a whole batch is issued before any is waited for.
template <class F, class Access, unsigned batch, class Partial>
GPU_TUNED_INLINE void reduce_sources(const ReduceArguments& args, Size at, unsigned next,
                                     unsigned sources, Partial& partial) {
#pragma GCC unroll 1
    for (; next + batch <= sources; next += batch) {
        typename F::Stored loaded[batch];
#pragma GCC unroll 8
        for (unsigned i = 0; i < batch; ++i) {
            loaded[i] = bits_as<typename F::Stored>(load<Access>(args.sources[next + i] + at));
        }
        keep_order<Partial>();
        // Without a branch, across which each loaded byte would take a register of its own.
        const Partial first = F::start(loaded[0]);
        const Partial combined = F::combine(partial, first);
        partial = next == 0 ? first : combined;
#pragma GCC unroll 8
        for (unsigned i = 1; i < batch; ++i) {
            keep_order<Partial>();
            partial = F::combine(partial, F::start(loaded[i]));
        }
    }
    if constexpr (batch > 1) {
        reduce_sources<F, Access, batch / 2>(args, at, next, sources, partial);
    }
}

// Reduces the bytes from `begin` to `end` of every operand, `lanes` elements to a thread at a time.
template <Op op, class T, Size lanes, Size alignment>
GPU_TUNED_INLINE void reduce_range(const ReduceArguments& args, Size begin, Size end) {
    using F = Reduce<op, T, lanes>;
    using Access = Bytes<sizeof(typename F::Stored), alignment>;
    // The main path takes a whole node of 8 GPUs at once. The others are kept short, and so is
    // arithmetic on narrow integers, which needs a register for each lane.
    constexpr bool is_narrow = Integer<T> && sizeof(T) < 4 && op < Op::band;
    constexpr bool is_main = alignment == widest_access && !is_narrow;
    constexpr bool is_head_or_tail = lanes < lanes_in<T>(widest_access);
    constexpr unsigned batch = is_main ? 8 : is_head_or_tail ? 1 : 2;
    const Size step = thread_count() * sizeof(Access);
    // Read inside the loop, these would count as differing between threads, and so would every
    // branch on them.
    const unsigned sources = args.source_count;
    const unsigned destinations = args.destination_count;

    for (Size at = begin + thread_index() * sizeof(Access); at < end; at += step) {
        decltype(F::start(typename F::Stored{})) partial{};
        reduce_sources<F, Access, batch>(args, at, 0, sources, partial);
        const auto result = bits_as<Access>(F::finish(partial));
        for (unsigned i = 0; i < destinations; ++i) {
            store<Access>(args.destinations[i] + at, result);
        }
    }
}

// Whether byte `at` of every operand starts an aligned access of the widest kind.
GPU_TUNED_INLINE bool all_aligned(const ReduceArguments& args, Size at) {
    Address bits = 0;
    for (unsigned i = 0; i < args.source_count; ++i) {
        bits |= args.sources[i] + at;
    }
    for (unsigned i = 0; i < args.destination_count; ++i) {
        bits |= args.destinations[i] + at;
    }
    return bits % widest_access == 0;
}

// An access of alignment 1 is as wide as the target allows: AMD GPUs do not split it.
template <Op op, class T>
GPU_TUNED_INLINE void reduce_on_grid(const ReduceArguments& args) {
    constexpr Size lanes = lanes_in<T>(widest_access);
    if constexpr (lanes == 1) {
        reduce_range<op, T, 1, 1>(args, 0, args.bytes);
    } else {
        const Size to_boundary = -args.destinations[0] % widest_access / sizeof(T) * sizeof(T);
        const Size head = to_boundary < args.bytes ? to_boundary : args.bytes;
        const Size tail = args.bytes - (args.bytes - head) % widest_access;

        reduce_range<op, T, 1, 1>(args, 0, head);
        if (all_aligned(args, head)) {
            reduce_range<op, T, lanes, widest_access>(args, head, tail);
        } else {
            reduce_range<op, T, lanes, 1>(args, head, tail);
        }
        reduce_range<op, T, 1, 1>(args, tail, args.bytes);
    }
}

}  // namespace gpu_tuned::kernels
