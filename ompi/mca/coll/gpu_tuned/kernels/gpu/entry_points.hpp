// Every device kernel. Freestanding, so that the same source compiles for a GPU and for the host.
//
// Include this in one file, after a shim that supplies the following in gpu_tuned::kernels:
//
//   GPU_TUNED_KERNEL(name, Arguments)
//       The head of a kernel's definition; a body in braces follows. Its one parameter is an
//       `Arguments` (by value or by const reference) called `arguments`. A shim that wants a table
//       from names to functions registers each kernel here.
//   Size thread_index(), Size thread_count()
//       This thread's place in the whole one-dimensional grid, and the grid's size.
//   template <class T> T load(Address), template <class T> void store(Address, const T&)
//       Every access to memory other than `arguments`. T is trivially copyable. An access covers
//       sizeof(T) bytes, and its address is a multiple of alignof(T).
//
// Any number of threads gives the same result, in any order: they share nothing, and no thread
// touches a byte that another writes. See ops.hpp for the compiler flags that exact results need.
#pragma once

#include "kernels/gpu/copy.hpp"
#include "kernels/gpu/pack.hpp"
#include "kernels/gpu/reduce.hpp"
#include "kernels/gpu/reductions.hpp"

namespace gpu_tuned::kernels {

// NOLINTBEGIN(misc-definitions-in-headers): only one file includes this
#define GPU_TUNED_REDUCE_KERNEL(op, type)                        \
    GPU_TUNED_KERNEL(gpu_tuned_##op##_##type, ReduceArguments) { \
        reduce_on_grid<Op::op, Element<Type::type>>(arguments);  \
    }
GPU_TUNED_DEVICE_REDUCTIONS(GPU_TUNED_REDUCE_KERNEL)
#undef GPU_TUNED_REDUCE_KERNEL

GPU_TUNED_KERNEL(gpu_tuned_copy, CopyArguments) { copy_on_grid(arguments); }

GPU_TUNED_KERNEL(gpu_tuned_fill, FillArguments) {
    for (Size word = thread_index(); word < arguments.words; word += thread_count()) {
        store(arguments.begin + word * sizeof(Size), arguments.value);
    }
}

GPU_TUNED_KERNEL(gpu_tuned_pack, PackArguments) { move_on_grid<Direction::pack>(arguments); }

GPU_TUNED_KERNEL(gpu_tuned_unpack, PackArguments) { move_on_grid<Direction::unpack>(arguments); }
// NOLINTEND(misc-definitions-in-headers)

}  // namespace gpu_tuned::kernels
