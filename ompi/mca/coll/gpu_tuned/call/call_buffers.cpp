// A schedule needs buffers that are apart and just as long as its blocks. These members of Call
// make them so for a program whose buffers are not.
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "bridge/errors.hpp"
#include "call/violations.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

using enum Collective;

// Whether `own` lies just where that rank's block of `all` does.
bool is_block_of(const BufferView& own, const BufferView& all, const Blocks& blocks, int rank) {
    const std::size_t bytes = std::min(blocks.bytes(rank), own.size());
    if (bytes == 0) {
        return false;
    }
    const BufferView::Span block = all.at(blocks.offset(rank));
    return own.at(0).bytes >= bytes && block.bytes >= bytes && own.front() == block.place;
}

}  // namespace

// Leaves the end of each block out of the view.
template <class BytesOfRank>
void Call::shorten_blocks(BufferView& view, Blocks& blocks, BytesOfRank bytes_of) {
    std::swap(view, whole_view_);
    std::swap(blocks, whole_blocks_);
    view.clear();
    blocks.assign(shape.ranks, [&](int rank) {
        const std::size_t kept = bytes_of(rank, whole_blocks_.bytes(rank));
        view.append(whole_view_, whole_blocks_.offset(rank), kept);
        return kept;
    });
}

void Call::fit_own_block(int rank, std::size_t sent, std::size_t space) {
    if (sent < space) {
        tolerate_spare_room(*this, sent, space);
    } else {
        // The rank takes part all the same, so that its peers get their data and stay in step.
        fail_at_end(Truncation(fmt::format(
            "this rank's own block has {} bytes, and its receive count is for {}", sent, space)));
    }
    if (is_among_neighbours(shape.collective)) {
        return;  // its schedule copies as much as fits
    }
    switch (shape.collective) {
        case scatter:
        case scatterv:
            if (sent > space) {
                shape.in_place = true;
                operands.output.clear();
            }
            return;
        case alltoall:
            if (sent < space) {
                shorten_blocks(operands.output, shape.received,
                               [&](int, std::size_t) { return sent; });
            } else {
                bounce.discard_output(operands.output, sent * shape.ranks);
            }
            shape.received = shape.sent;
            bytes = sent * shape.ranks;
            return;
        case alltoallv:
        case alltoallw:
            return shorten_blocks(sent < space ? operands.output : operands.input,
                                  sent < space ? shape.received : shape.sent,
                                  [&](int owner, std::size_t whole) {
                                      return owner == rank ? std::min(sent, space) : whole;
                                  });
        default:
            return fit_gathered_block(rank, sent, space);
    }
}

void Call::fit_gathered_block(int rank, std::size_t sent, std::size_t space) {
    if (shape.collective == gatherv) {
        shape.bytes = std::min(sent, space);
        return shorten_blocks(operands.output, shape.received, [&](int owner, std::size_t whole) {
            return owner == rank ? shape.bytes : whole;
        });
    }
    if (sent < space) {
        // The peers of an allgather expect the whole block, and so get its spare room too.
        if (shape.collective != gather) {
            operands.input.append(operands.output, shape.received.offset(rank) + sent,
                                  space - sent);
        }
        return;
    }
    if (shape.collective == allgatherv) {
        std::swap(shape.received, whole_blocks_);
        shape.received.assign(shape.ranks, [&](int owner) {
            return owner == rank ? sent : whole_blocks_.bytes(owner);
        });
    } else {
        shape.received.assign_equal(sent);
    }
    shape.bytes = sent;
    bytes = shape.received.offset(shape.ranks);
    bounce.discard_output(operands.output, bytes);
}

// Whether the buffers alias just as they would with MPI_IN_PLACE.
bool Call::is_implicitly_in_place(int rank) const {
    switch (shape.collective) {
        case gather:
        case gatherv:
        case allgather:
        case allgatherv:
            return is_block_of(operands.input, operands.output, shape.received, rank);
        case scatter:
        case scatterv:
            return is_block_of(operands.output, operands.input, shape.sent, rank);
        case allreduce:
        case reduce:
        case scan:
        case exscan:
            return operands.input == operands.output;
        default:
            return false;
    }
}

void Call::separate_buffers(int rank) {
    const bool scatters = shape.collective == scatter || shape.collective == scatterv ||
                          shape.collective == reduce_scatter ||
                          shape.collective == reduce_scatter_block;
    if (is_implicitly_in_place(rank)) {
        shape.in_place = true;
        (scatters ? operands.output : operands.input).clear();
    } else if (shape.ranks == 1 && operands.input == operands.output && has_op(shape.collective)) {
        // A step may write exactly what it reads.
    } else if (scatters) {  // The smaller of the two.
        bounce.replace_output(operands.output, shape.bytes);
    } else {
        bounce.replace_input(operands.input);
    }
}

// The blocks of a gather's schedule are all alike, so one of another length stays out of it.
void Call::copy_own_block_apart(const BufferView& output, const Blocks& blocks) {
    if (shape.collective == gather && !shape.in_place && arguments_.rank() == shape.root &&
        own_bytes_ != shape.bytes) {
        bounce.copy_afterwards(operands.input, output, blocks.offset(shape.root), own_bytes_);
        shape.in_place = true;
    }
}

// A datatype of absolute addresses may have each element partly on a GPU.
void Call::join_split_elements(int rank) {
    if (!operands.output.keeps_whole(shape.element_bytes)) {
        if (shape.collective == reduce_local) {
            throw std::invalid_argument("an element to be reduced spans two kinds of memory");
        }
        if (std::exchange(shape.in_place, false)) {
            operands.input = operands.output;
        }
        if (shape.collective == exscan && rank == 0) {
            operands.output.clear();
        } else {
            bounce.replace_output(operands.output, shape.bytes);
        }
    }
    if (!operands.input.keeps_whole(shape.element_bytes)) {
        bounce.replace_input(operands.input);
    }
}

void Call::narrow_to_pass() {
    passes.narrow(shape, operands, arguments_.rank());
    if (bounces_each_pass_) {
        bounce.release();
        if (shape.bytes > 0) {
            bounce.replace_output(operands.output, shape.bytes);
        }
    }
    forget_plan();
}

bool Call::next_pass() {
    passes.advance();
    narrow_to_pass();
    return !passes.is_first();
}

void Call::resize(std::uint64_t new_bytes) {
    const std::size_t block = shape.collective == bcast ? new_bytes : new_bytes / shape.ranks;
    tolerate_spare_room(*this, block, shape.collective == bcast ? room : room / shape.ranks);
    if (shape.collective == scatter) {
        shape.sent.assign_equal(block);
    } else if (shape.collective == gather) {
        if (bytes != room) {  // It has been shortened before.
            std::swap(operands.output, whole_view_);
            std::swap(shape.received, whole_blocks_);
        }
        shorten_blocks(operands.output, shape.received, [&](int, std::size_t) { return block; });
        shape.received.assign_equal(block);
    }
    shape.bytes = block;
    copy_own_block_apart(whole_view_, whole_blocks_);
    signature.bytes = bytes = new_bytes;
    forget_plan();
}

}  // namespace gpu_tuned
