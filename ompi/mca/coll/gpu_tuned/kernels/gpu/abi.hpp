// What the host passes to device kernels. Freestanding: device code includes it too.
#pragma once

#include "kernels/ops/integers.hpp"

namespace gpu_tuned::kernels {

// The widest single access to device memory.
inline constexpr Size widest_access = 16;

// The most sources, and the most destinations, of one kernel.
inline constexpr unsigned max_operands = 64;

// Evenly spaced blocks of a datatype.
struct Run {
    Distance displacement;
    Distance stride;
    Size block_bytes;
    Size count;
    Size packed_offset;  // within one element
};

// The one parameter of a reduction kernel, passed by value.
struct ReduceArguments {
    Size bytes;  // of each operand
    unsigned source_count;
    unsigned destination_count;
    Address sources[max_operands];
    Address destinations[max_operands];
};

// The copy kernel cuts each copy into tiles, which this many threads share.
inline constexpr Size copy_tile_threads = 256;
inline constexpr Size copy_tile_bytes = 4 * copy_tile_threads * widest_access;

// The one parameter of the copy kernel, passed by value.
struct CopyArguments {
    Size count;
    Size tiles;  // of the longest copy
    Address to[max_operands];
    Address from[max_operands];
    Size bytes[max_operands];
};

// The one parameter of the fill kernel, passed by value.
struct FillArguments {
    Address begin;
    Size words;
    Size value;  // of each
};

enum class Direction : unsigned char { pack, unpack };

// The one parameter of the pack and unpack kernels, passed by value.
struct PackArguments {
    Address runs;  // a copy of Layout::runs() that the device can read
    Size run_count;
    Distance extent;
    Size element_bytes;
    Address base;
    Address packed;  // where packed byte number `offset` lies
    Size offset;
    Size bytes;
    Size unit;  // a power of two up to widest_access that all blocks are aligned to, on both sides
};

}  // namespace gpu_tuned::kernels
