// What the host and all in-kernel collectives agree on. Freestanding.
//
// A GPU has an *inbox* for each block of each peer, which only that block writes. Data travels in
// words of 8 bytes, half of which is the flag, so no fence is needed and a word that is late or
// lost can only be waited for.
//
// In an *epoch*, two blocks of the same number write to each other and read what the other wrote.
// The epoch's number is its flag, and picks one of the inbox's two *banks*. A block begins an epoch
// only after it has heard from the peer in the one before, and so after the peer has read the bank.
// Each pair of blocks counts its own epochs, so any communicator may use the inboxes, as long as
// two GPUs run the kernels that they have in common in the same order. Flags wrap around, so no
// store may be delayed by as much as half their cycle.
#pragma once

#include "kernels/gpu/abi.hpp"

namespace gpu_tuned::kernels::in_kernel {

inline constexpr unsigned threads_per_block = 256;
inline constexpr unsigned max_blocks = 64;
inline constexpr unsigned max_gpus = 16;  // of a node

// What a thread moves or reduces at a time.
inline constexpr Size unit_bytes = widest_access;
inline constexpr unsigned words_per_unit = unit_bytes / sizeof(unsigned);

// Offsets in a bank.
namespace inbox {

inline constexpr unsigned phases = 2;
// What a block sends to one peer in one phase of an epoch.
inline constexpr unsigned tile_units = threads_per_block;
inline constexpr Size tile_bytes = tile_units * unit_bytes;

inline constexpr Size presence = 2 * tile_bytes * phases;  // a word that every epoch writes
inline constexpr Size credits = presence + sizeof(Size);   // one for each connection
inline constexpr Size bank_bytes = presence + 128;

inline constexpr Size bytes_for_a_peer = 2 * bank_bytes * max_blocks;

// Of a new inbox. Its flag is retired half a cycle before it comes round.
inline constexpr Size first_word = Size{1} << 63;

}  // namespace inbox

// Epochs and the flags of FIFOs start this close to the end of their 32 bits, so that every job
// wraps around early, and not a rare one after hours.
inline constexpr unsigned first_flag = 0xffffffff - 1000;

inline constexpr unsigned max_ports = 8;  // links into a channel, and links out of it

// FIFOs come in sets, each four times as large as the last, and are numbered through all of them.
inline constexpr unsigned fifo_sets = 4;
constexpr unsigned fifos_in_set(unsigned set) { return 16U << 2 * set; }
constexpr unsigned first_fifo_of_set(unsigned set) { return (fifos_in_set(set) - 16) / 3; }

// One end of a link, for the length of a kernel.
struct alignas(widest_access) Port {
    Address fifo;    // on the receiver's GPU
    Address credit;  // on the sender's, so that nobody spins on another GPU's memory
    unsigned first_flag;
    unsigned epoch;
    Size unused = 0;  // so that it is stored whole
};

// A GPU's memory, as another has mapped it.
struct PeerMemory {
    Address inboxes;
    Address fifos[fifo_sets];
};

// Where a block of the latest direct kernel has stopped.
struct Checkpoint {
    unsigned rounds;                   // that it has finished
    unsigned next[threads_per_block];  // the unit that each thread was to reduce, if it gave up
};

// In device memory that only this GPU uses, and zeroed at first. The host writes `peers`.
struct State {
    PeerMemory peers[max_gpus];
    unsigned epochs[max_blocks][max_gpus];         // that have passed
    unsigned flags[first_fifo_of_set(fifo_sets)];  // that each FIFO has used
    Port ports[max_blocks][2 * max_ports];
    Checkpoint checkpoints[max_blocks];
};

// In pinned memory.
struct HostWords {
    Size stop;  // the *stop word*, which is 0 until the host or a block gives up
    // Written again and again while the direct kernel waits: a number for its epoch in the high
    // half, and in the low one a bit for each rank that has not begun that epoch.
    Size absent;
};

inline constexpr Size stopped_by_host = 1;
inline constexpr Size spin_exhausted = 2;  // plus the block's number

// As a spin limit: only the stop word ends a wait.
inline constexpr unsigned host_keeps_time = ~0U;

// The start of every kernel's one parameter.
struct CommArguments {
    Address state;
    Address inboxes;
    Address stop;         // of the HostWords
    Size gpus;            // four bits for each rank: its GPU's number in the node
    unsigned spin_limit;  // turns of one wait
    unsigned char rank;
    unsigned char ranks;
    // Words in cached pages have been seen to linger on gfx950, so a fence follows them there.
    bool flushes;
    bool names_absent = false;  // in HostWords::absent
};

}  // namespace gpu_tuned::kernels::in_kernel
