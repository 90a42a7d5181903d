// Runs one channel of a program on one block. Freestanding.
//
// Like the host's executor, it gives the steps of a group turns, and starts a piece only when every
// source has it and every destination has room. So it cannot deadlock where the checker found that
// the schedule does not. Blocks never wait for others of their own grid.
#pragma once

#include "kernels/interpreter/ports.hpp"
#include "kernels/interpreter/protocols.hpp"

namespace gpu_tuned::kernels::in_kernel {

// The same for every thread of the block.
enum class Turn : unsigned char { idle, moved, stopped };

template <class Protocol>
GPU_TUNED_INLINE bool is_ready(const Operand& operand) {
    if (!operand.is_send_conn()) {
        return !operand.is_link() || Protocol::has_begun(operand);
    }
    if (operand.on_link < fifo::slots) {
        return true;
    }
    const Size credit = load_relaxed(operand.credit);
    return credit >> 32 == operand.epoch &&
           static_cast<unsigned>(credit) > operand.on_link - fifo::slots;
}

template <class Protocol>
GPU_TUNED_INLINE Turn try_piece(const Piece& piece) {
    bool waits = false;
    for (unsigned index = thread_in_block(); index < piece.step.operands.count;
         index += block_size()) {
        waits |= !is_ready<Protocol>(piece.operand(index));
    }
    if (block_any(waits)) {
        return Turn::idle;
    }
    if (block_any(!Protocol::move(piece))) {
        return Turn::stopped;
    }
    // Always the same thread, so that the values of a word arrive in order. It writes only what the
    // peer will wait for: a later write could land in the peer's next call.
    for (unsigned index = 0; thread_in_block() == 0 && index < piece.step.operands.count; ++index) {
        const Operand operand = piece.operand(index);
        if (operand.is_send_conn()) {
            Protocol::post(operand);
        } else if (operand.is_link() && operand.link_pieces - operand.on_link > fifo::slots) {
            store_relaxed(operand.credit, Size{operand.epoch} << 32 | (operand.on_link + 1));
        }
    }
    return Turn::moved;
}

// False if the call was given up.
template <class Protocol>
GPU_TUNED_INLINE bool run_group(const Arguments& args, Entries steps, unsigned iteration) {
    // Pieces done by each step. They rotate, as an index would move them out of registers.
    Vector<unsigned, max_group_steps> done{};
    for (Spin spin;;) {
        bool finished = true;
        bool moved = false;
        for (unsigned index = 0; index < max_group_steps; ++index) {
            unsigned next = done[0];
            const StepCode step =
                index < steps.count ? entry_of<StepCode>(args, steps, index) : StepCode{};
            if (next < step.pieces) {
                const Turn turn = try_piece<Protocol>({args, step, iteration, next});
                if (turn == Turn::stopped) {
                    return false;
                }
                next += turn == Turn::moved ? 1 : 0;
                moved |= turn == Turn::moved;
                finished &= next == step.pieces;
            }
            done = Vector<unsigned, max_group_steps>{done[1], done[2], done[3], next};
        }
        if (finished) {
            return true;
        }
        if (moved) {
            spin = {};
        } else if (spin.is_time_to_look(args.comm) &&
                   block_any(thread_in_block() == 0 && spin.must_stop(args.comm))) {
            return false;
        }
    }
}

template <class Protocol>
GPU_TUNED_INLINE void run_channel(const Arguments& args) {
    const auto [loops, ports] = entry_of<ChannelCode>(args, {}, block_index());
    if (!connect<Protocol>(args, ports)) {
        return;
    }
    for (unsigned index = 0; index < loops.count; ++index) {
        const auto loop = entry_of<LoopCode>(args, loops, index);
        for (unsigned iteration = 0; iteration < loop.iterations; ++iteration) {
            for (unsigned group = 0; group < loop.groups.count; ++group) {
                const auto steps = entry_of<Entries>(args, loop.groups, group);
                if (!run_group<Protocol>(args, steps, iteration)) {
                    return;
                }
            }
        }
    }
}

}  // namespace gpu_tuned::kernels::in_kernel
