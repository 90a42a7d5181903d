// The program and the parameter of the kernels that interpret a schedule. Freestanding.
//
// A message travels in *pieces*, which its sender writes into the slots of a *device FIFO* in the
// receiver's memory. A kernel begins with an epoch in which each receiver names its FIFO and a flag
// above all that this has seen. Piece n then has that flag plus n, so any link may use any FIFO,
// and what an earlier call left there is never taken for new data.
#pragma once

#include "kernels/in_kernel/abi.hpp"

namespace gpu_tuned::kernels::in_kernel {

inline constexpr unsigned max_group_steps = 4;
inline constexpr Size last_flag = 0xffffffff;  // `ll` has 32 bits for it

// Offsets in a FIFO. No byte is payload in one protocol and a flag in another.
namespace fifo {

inline constexpr unsigned slots = 4;
inline constexpr Size ll_piece_bytes = 8 << 10;
inline constexpr Size ll128_piece_bytes = 32 << 10;
inline constexpr Size simple_piece_bytes = 64 << 10;
inline constexpr Size line_bytes = 128;
inline constexpr Size line_flags_per_slot = ll128_piece_bytes / line_bytes;

inline constexpr Size posted = 0;  // `simple`: the flag of the latest piece
inline constexpr Size line_flags = 256;
inline constexpr Size ll_slots = line_flags + slots * line_flags_per_slot * sizeof(Size);
inline constexpr Size plain_slots = ll_slots + slots * (2 * ll_piece_bytes);
inline constexpr Size bytes = plain_slots + slots * simple_piece_bytes;

}  // namespace fifo

// A program is a schedule's arrays, entry for entry, with the links and pieces numbered. It starts
// with a ChannelCode for each channel. A group is the Entries of its steps.
struct Entries {
    unsigned at;  // bytes into the program
    unsigned count;
};

struct ChannelCode {
    Entries loops;
    Entries ports;
};

struct LoopCode {
    Entries groups;
    unsigned iterations;
    unsigned unused;  // keeps what follows aligned
};

struct StepCode {
    Size bytes;
    Entries operands;  // the sources, then the destinations
    unsigned sources;
    unsigned pieces;
};

// An operand's *target* is a buffer, numbered as in a schedule, or one of its channel's ports.
inline constexpr unsigned first_recv_conn = 3;
inline constexpr unsigned first_send_conn = first_recv_conn + max_ports;
inline constexpr unsigned target_count = first_send_conn + max_ports;

struct OperandCode {
    Size offset;           // bytes into a buffer, or pieces that the link has carried before
    Size stride;           // added by each iteration of the loop
    unsigned link_pieces;  // in the whole call
    unsigned target;
};

struct alignas(Size) PortCode {
    unsigned target;
    unsigned peer;
    unsigned conn_index;
    unsigned pieces;
    unsigned fifo;  // of a receiver, from Arguments::first_fifo on
};

// The one parameter of a kernel, passed by value. Block k runs channel k.
struct Arguments {
    CommArguments comm;
    Address program;
    Address buffers[first_recv_conn];
    unsigned first_fifo;
    unsigned piece_bytes;  // a multiple of unit_bytes
    unsigned reduction;    // its index_of()
};

}  // namespace gpu_tuned::kernels::in_kernel
