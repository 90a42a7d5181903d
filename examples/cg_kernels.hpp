// The kernels of cg.cpp. Each takes one struct, and works with any number of threads.
//
// cg_kernels.hip compiles them for AMD GPUs. The simulated GPUs compile the same source for the
// host, with a pointer type of their own that checks every access.
#pragma once

#ifndef CG_POINTER
#define CG_POINTER double*
#endif

namespace cg {

inline constexpr int partial_sums = 1024;

// x has a row of halo before its first row, and another after its last.
struct Multiply {
    CG_POINTER product;
    CG_POINTER x;
    int count;
    int columns;
};

struct Dot {
    CG_POINTER result;
    CG_POINTER partial;
    CG_POINTER x;
    CG_POINTER y;
    int count;
};

// The factor is numerator / denominator. Both are dot products, which stay on the GPU.
struct Update {
    CG_POINTER y;
    CG_POINTER x;
    CG_POINTER numerator;
    CG_POINTER denominator;
    int count;
};

#ifdef CG_KERNEL

// The five-point Laplacian, with zeros left and right of the grid.
CG_KERNEL(cg_multiply, Multiply) {
    const auto [product, x, count, columns] = arguments;
    for (int i = thread_index(); i < count; i += thread_count()) {
        const int column = i % columns;
        const double left = column > 0 ? x[i - 1] : 0.0;
        const double right = column < columns - 1 ? x[i + 1] : 0.0;
        product[i] = 4 * x[i] - left - right - x[i - columns] - x[i + columns];
    }
}

// Two kernels and no atomics, so that every run gives the same bits.
CG_KERNEL(cg_start_dot, Dot) {
    const auto [result, partial, x, y, count] = arguments;
    for (int slot = thread_index(); slot < partial_sums; slot += thread_count()) {
        double sum = 0;
        for (int i = slot; i < count; i += partial_sums) {
            sum += x[i] * y[i];
        }
        partial[slot] = sum;
    }
}

CG_KERNEL(cg_finish_dot, Dot) {
    const auto [result, partial, x, y, count] = arguments;
    if (thread_index() == 0) {
        double sum = 0;
        for (int slot = 0; slot < partial_sums; ++slot) {
            sum += partial[slot];
        }
        result[0] = sum;
    }
}

// y += factor x
CG_KERNEL(cg_add_scaled, Update) {
    const auto [y, x, numerator, denominator, count] = arguments;
    const double factor = numerator[0] / denominator[0];
    for (int i = thread_index(); i < count; i += thread_count()) {
        y[i] = y[i] + factor * x[i];
    }
}

// y -= factor x
CG_KERNEL(cg_subtract_scaled, Update) {
    const auto [y, x, numerator, denominator, count] = arguments;
    const double factor = numerator[0] / denominator[0];
    for (int i = thread_index(); i < count; i += thread_count()) {
        y[i] = y[i] - factor * x[i];
    }
}

// y = x + factor y
CG_KERNEL(cg_scale_and_add, Update) {
    const auto [y, x, numerator, denominator, count] = arguments;
    const double factor = numerator[0] / denominator[0];
    for (int i = thread_index(); i < count; i += thread_count()) {
        y[i] = x[i] + factor * y[i];
    }
}

#endif

}  // namespace cg
