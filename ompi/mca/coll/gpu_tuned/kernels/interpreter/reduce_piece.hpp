// Reducing the units of a piece, whatever protocol carries them. Freestanding.
#pragma once

#include "kernels/in_kernel/units.hpp"
#include "kernels/interpreter/piece.hpp"
#include "kernels/interpreter/reductions.hpp"

namespace gpu_tuned::kernels::in_kernel {

// Loops over units are unrolled, or their arrays would move out of registers.
template <Op op, Type type, unsigned count>
GPU_TUNED_INLINE void reduce_each_in(Partial<2> (&partials)[count], Unit (&units)[count],
                                     bool first, bool last) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; ++i) {
        reduce_in<op, type>(partials[i], units[i], first, last);
    }
}

// The branch is the same for the whole grid and is cheap beside the loads, whereas a kernel for
// each reduction would take minutes to compile.
template <unsigned count>
GPU_TUNED_INLINE void reduce_in(unsigned reduction, Partial<2> (&partials)[count],
                                Unit (&units)[count], bool first, bool last) {
#define GPU_TUNED_CASE(op, type)         \
    case index_of({Op::op, Type::type}): \
        return reduce_each_in<Op::op, Type::type>(partials, units, first, last);
    switch (reduction) {
        GPU_TUNED_IN_KERNEL_REDUCTIONS(GPU_TUNED_CASE)
        default:
            return;
    }
#undef GPU_TUNED_CASE
}

// Reduces `count` units, `spacing` apart from byte `at` of the piece on, in the order of the step's
// sources. Several units must all be whole. False, with nothing written, if a wait was given up.
template <class Wire, unsigned count>
GPU_TUNED_INLINE bool reduce_units(const Piece& piece, unsigned at, unsigned spacing) {
    const unsigned bytes = count > 1 ? unit_bytes : piece.bytes() - at;
    const unsigned sources = piece.step.sources;
    Unit units[count]{};
    Partial<2> partials[count]{};
    for (unsigned index = 0; index < sources; ++index) {
        const Operand source = piece.operand(index);
#pragma GCC unroll 4
        for (unsigned i = 0; i < count; ++i) {
            if (!Wire::read(piece.args, source, at + i * spacing, bytes, units[i])) {
                return false;
            }
        }
        if (sources > 1) {  // A copy keeps every bit, even of a NaN.
            reduce_in(piece.args.reduction, partials, units, index == 0, index + 1 == sources);
        }
    }
    for (unsigned index = sources; index < piece.step.operands.count; ++index) {
        const Operand destination = piece.operand(index);
#pragma GCC unroll 4
        for (unsigned i = 0; i < count; ++i) {
            Wire::write(destination, at + i * spacing, bytes, units[i]);
        }
    }
    return true;
}

}  // namespace gpu_tuned::kernels::in_kernel
