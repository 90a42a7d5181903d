// The kernels of the in-kernel collectives, which poll flags that peers write. Freestanding.
//
// Include this in one file, after kernels/gpu/entry_points.hpp. Besides what that asks for, these
// kernels use the following. It comes from gpu_primitives.hpp on a GPU, and from the shim on the
// host.
//
//   unsigned block_index(), thread_in_block(), block_size()
//   void block_barrier()
//       Waits for every thread of the block.
//   bool block_any(bool)
//       A barrier that also tells whether any thread of the block passed true.
//   Size load_acquire(Address), void store_release(Address, Size)
//       An aligned word of 8 bytes, ordered at system scope.
//   Size load_relaxed(Address), void store_relaxed(Address, Size)
//       An aligned word of 8 bytes that is indivisible and is never kept in a register.
//   void fence_system()
//       Orders this thread's accesses at system scope, and writes caches back.
//   void drain_stores()
//       Waits for this thread's stores without writing caches back. Enough for uncached memory.
//   void back_off()
//       Called in every turn of a spin.
#pragma once

#include "kernels/in_kernel/gpu_primitives.hpp"
// The primitives come first.
#include "kernels/direct/direct.hpp"
#include "kernels/interpreter/interpreter.hpp"

namespace gpu_tuned::kernels::in_kernel {

// NOLINTBEGIN(misc-definitions-in-headers): only one file includes this
GPU_TUNED_KERNEL(gpu_tuned_coll_direct, DirectArguments) { run_direct(arguments); }

GPU_TUNED_KERNEL(gpu_tuned_coll_ll, Arguments) { run_channel<Ll>(arguments); }

GPU_TUNED_KERNEL(gpu_tuned_coll_ll128, Arguments) { run_channel<Ll128>(arguments); }

GPU_TUNED_KERNEL(gpu_tuned_coll_simple, Arguments) {
    run_channel<Simple<Release::system>>(arguments);
}

GPU_TUNED_KERNEL(gpu_tuned_coll_simple_cheap, Arguments) {
    run_channel<Simple<Release::cheap>>(arguments);
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace gpu_tuned::kernels::in_kernel
