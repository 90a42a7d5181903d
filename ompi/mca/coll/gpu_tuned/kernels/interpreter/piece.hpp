// One piece of one step, as the threads of a block see it. Freestanding.
#pragma once

#include "kernels/interpreter/abi.hpp"
#include "kernels/ops/simd.hpp"

namespace gpu_tuned::kernels::in_kernel {

template <class Entry>
GPU_TUNED_INLINE Entry entry_of(const Arguments& args, Entries entries, unsigned index) {
    return load<Entry>(args.program + (entries.at + index * unsigned{sizeof(Entry)}));
}

GPU_TUNED_INLINE Address address_of_port(const CommArguments& comm, unsigned target) {
    return comm.state + __builtin_offsetof(State, ports) +
           (block_index() * 2 * max_ports + target - first_recv_conn) * sizeof(Port);
}

// Where an operand has the piece.
struct Operand {
    unsigned target;
    Address data;  // the first byte in a buffer, or a link's FIFO
    // A word with the link's epoch, and below that the number of pieces that have been read.
    Address credit;
    unsigned epoch;
    unsigned on_link;  // the piece's number
    unsigned link_pieces;
    unsigned flag;

    [[nodiscard]] GPU_TUNED_INLINE bool is_link() const { return target >= first_recv_conn; }
    [[nodiscard]] GPU_TUNED_INLINE bool is_send_conn() const { return target >= first_send_conn; }
    [[nodiscard]] GPU_TUNED_INLINE unsigned slot() const { return on_link % fifo::slots; }
};

struct Piece {
    const Arguments& args;
    StepCode step;
    unsigned iteration;
    unsigned number;  // within the step

    [[nodiscard]] GPU_TUNED_INLINE Size start() const { return Size{number} * args.piece_bytes; }

    [[nodiscard]] GPU_TUNED_INLINE unsigned bytes() const {
        const Size left = step.bytes - start();
        return left < args.piece_bytes ? static_cast<unsigned>(left) : args.piece_bytes;
    }

    [[nodiscard]] GPU_TUNED_INLINE Operand operand(unsigned index) const {
        const auto code = entry_of<OperandCode>(args, step.operands, index);
        const Size offset = code.offset + iteration * code.stride;
        if (code.target < first_recv_conn) {
            return {code.target, args.buffers[code.target] + offset + start(), 0, 0, 0, 0, 0};
        }
        const unsigned on_link = static_cast<unsigned>(offset) + number;
        const auto port = load<Port>(address_of_port(args.comm, code.target));
        return {code.target,
                port.fifo,
                port.credit,
                port.epoch,
                on_link,
                code.link_pieces,
                port.first_flag + on_link};
    }
};

}  // namespace gpu_tuned::kernels::in_kernel
