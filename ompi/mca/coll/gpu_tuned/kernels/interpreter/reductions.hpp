// The reductions of the interpreter. Each serves all of which it is the representative().
#pragma once

#include "kernels/gpu/reductions.hpp"

// Calls X(op, type) for each.
// clang-format off
#define GPU_TUNED_IN_KERNEL_REDUCTIONS(X) \
    X(sum, u32) X(sum, u64) GPU_TUNED_ON_REAL(X, sum) \
    X(min, i32) X(min, i64) GPU_TUNED_ON_REAL(X, min) \
    X(max, i32) X(max, i64) GPU_TUNED_ON_REAL(X, max)
// clang-format on
