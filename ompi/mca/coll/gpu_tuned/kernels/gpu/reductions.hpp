// The reductions that have a device kernel, named gpu_tuned_OP_TYPE. Each serves all of which it is
// the representative().
#pragma once

// clang-format off
#define GPU_TUNED_ON_UNSIGNED(X, op) X(op, u8) X(op, u16) X(op, u32) X(op, u64)
#define GPU_TUNED_ON_SIGNED(X, op) X(op, i8) X(op, i16) X(op, i32) X(op, i64)
#define GPU_TUNED_ON_REAL(X, op) X(op, f16) X(op, bf16) X(op, f32) X(op, f64)
#define GPU_TUNED_ON_FLOAT8(X, op) X(op, e4m3) X(op, e5m2)
#define GPU_TUNED_ON_PAIRS(X, op) \
    X(op, i16_i32) X(op, i32_i32) X(op, i64_i32) X(op, f32_i32) X(op, f64_i32) \
    X(op, f32_f32) X(op, f64_f64)

// Calls X(op, type) for each.
#define GPU_TUNED_DEVICE_REDUCTIONS(X) \
    GPU_TUNED_ON_UNSIGNED(X, sum) GPU_TUNED_ON_REAL(X, sum) \
    GPU_TUNED_ON_UNSIGNED(X, prod) GPU_TUNED_ON_REAL(X, prod) \
    X(prod, complex_f32) X(prod, complex_f64) \
    GPU_TUNED_ON_UNSIGNED(X, min) GPU_TUNED_ON_SIGNED(X, min) GPU_TUNED_ON_REAL(X, min) \
    GPU_TUNED_ON_UNSIGNED(X, max) GPU_TUNED_ON_SIGNED(X, max) GPU_TUNED_ON_REAL(X, max) \
    GPU_TUNED_ON_FLOAT8(X, sum) GPU_TUNED_ON_FLOAT8(X, prod) \
    GPU_TUNED_ON_FLOAT8(X, min) GPU_TUNED_ON_FLOAT8(X, max) \
    GPU_TUNED_ON_UNSIGNED(X, land) GPU_TUNED_ON_UNSIGNED(X, lor) GPU_TUNED_ON_UNSIGNED(X, lxor) \
    X(band, u8) X(bor, u8) X(bxor, u8) \
    GPU_TUNED_ON_PAIRS(X, minloc) GPU_TUNED_ON_PAIRS(X, maxloc)
// clang-format on
