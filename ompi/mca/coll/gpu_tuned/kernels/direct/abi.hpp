// The parameter of the kernel that runs the direct algorithms. Freestanding.
//
// Each rank owns one *part* of the message. In the first phase, ranks send their input's parts to
// the owners, who reduce them in rank order. In the second, owners send their results on. Sets of
// ranks, a bit for each, say who takes part in which, and that makes every direct algorithm.
#pragma once

#include "kernels/in_kernel/abi.hpp"

namespace gpu_tuned::kernels::in_kernel {

using RankSet = unsigned short;

enum class Parts : unsigned char {
    divided,
    whole,      // each rank's is the whole message, which ends at offsets[1]
    exchanged,  // they are equal, and what a rank sends is not reduced but replaces its own part
};

struct DirectArguments {
    CommArguments comm;
    // Where the message would start, even if the buffer holds only this rank's part.
    Address input;
    Address output;
    // The blocks take tiles in turn, as long as the longest part has any.
    unsigned rounds;  // that all of them take part in
    unsigned char blocks;
    unsigned char longer_blocks;  // that have one round more
    RankSet owners;               // the others that get a part of this rank's input
    RankSet contributors;         // to this rank's part, itself included
    RankSet recipients;           // of this rank's result, itself included
    RankSet producers;            // the others whose results this rank gets
    unsigned short reduction;     // its index_of(), if there are several contributors
    unsigned short gaps;          // as store_unit() takes them
    Parts parts;
    bool resumes;                // the kernel before it, which had the same arguments and gave up
    Size offsets[max_gpus + 1];  // of the parts, which are whole elements
};

}  // namespace gpu_tuned::kernels::in_kernel
