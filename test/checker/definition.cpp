#include "checker/definition.hpp"

namespace gpu_tuned::checker {
namespace {

using enum Collective;

BufferRange of_output(std::size_t begin, std::size_t end) {
    return {Endpoint::Kind::output, begin, end};
}

BufferRange block_of_output(const Blocks& blocks, int rank) {
    return of_output(blocks.offset(rank), blocks.offset(rank + 1));
}

Buffers apart(std::size_t input_bytes, std::size_t output_bytes) {
    return {input_bytes, output_bytes, {Endpoint::Kind::input, 0, input_bytes}, {}};
}

Buffers in_place(std::size_t bytes, const BufferRange& untouched = {}) {
    return {0, bytes, of_output(0, bytes), untouched};
}

Buffers reducing(const Shape& shape) {
    return shape.in_place ? in_place(shape.bytes) : apart(shape.bytes, shape.bytes);
}

Buffers gathering(const Shape& shape, int rank) {
    const std::size_t total = shape.received.offset(shape.ranks);
    const BufferRange own = block_of_output(shape.received, rank);
    return shape.in_place ? Buffers{0, total, own, own} : apart(shape.bytes, total);
}

int indegree(const Shape& shape) { return static_cast<int>(shape.neighbourhood->sources().size()); }

Buffers buffers_of(const Shape& shape, int rank) {
    const bool is_root = rank == shape.root;
    const auto whole = [&](const Blocks& blocks) { return blocks.offset(shape.ranks); };
    switch (shape.collective) {
        case allreduce:
        case scan:
            return reducing(shape);
        case exscan: {
            Buffers buffers = reducing(shape);
            buffers.untouched = of_output(0, rank == 0 ? shape.bytes : 0);
            return buffers;
        }
        case reduce:
            return is_root ? reducing(shape) : apart(shape.bytes, 0);
        case bcast:
            return is_root ? in_place(shape.bytes, of_output(0, shape.bytes))
                           : apart(0, shape.bytes);
        case allgather:
        case allgatherv:
            return gathering(shape, rank);
        case gather:
        case gatherv:
            return is_root ? gathering(shape, rank) : apart(shape.bytes, 0);
        case scatter:
        case scatterv:
            return is_root ? apart(whole(shape.sent), shape.in_place ? 0 : shape.bytes)
                           : apart(0, shape.bytes);
        case alltoall:
        case alltoallv:
        case alltoallw:
            return shape.in_place
                       ? in_place(whole(shape.received), block_of_output(shape.received, rank))
                       : apart(whole(shape.sent), whole(shape.received));
        case reduce_scatter:
        case reduce_scatter_block:
            return apart(whole(shape.sent), shape.bytes);
        case reduce_local:
            return apart(shape.bytes, shape.bytes);
        case neighbor_allgather:
        case neighbor_allgatherv:
            return apart(shape.bytes, shape.received.offset(indegree(shape)));
        case neighbor_alltoall:
        case neighbor_alltoallv:
        case neighbor_alltoallw:
            return apart(
                shape.sent.offset(static_cast<int>(shape.neighbourhood->destinations().size())),
                shape.received.offset(indegree(shape)));
        case barrier:
            break;
    }
    return apart(1, 1);
}

}  // namespace

Definition::Definition(std::span<const Shape> shapes) : shapes_(shapes) {
    for (int rank = 0; rank < ranks(); ++rank) {
        buffers_.push_back(buffers_of(shapes[index(rank)], rank));
    }
    contributions_.assign(ranks(), [&](int rank) {
        return buffers(rank).contribution.end - buffers(rank).contribution.begin;
    });
}

bool Definition::reduces() const {
    constexpr std::array reductions{allreduce,    barrier, exscan,         reduce,
                                    reduce_local, scan,    reduce_scatter, reduce_scatter_block};
    return std::ranges::find(reductions, collective()) != reductions.end();
}

void Definition::fill(int rank, Contents& input, Contents& output) const {
    const std::size_t bytes = contributions_.bytes(rank);
    const auto put = [&](Contents& contents, std::size_t at, std::size_t origin, int operand) {
        contents.write(at, std::array{Piece{bytes, origin, static_cast<Expression>(operand)}});
    };
    const BufferRange& own = buffers(rank).contribution;
    Contents& holder = own.buffer == Endpoint::Kind::input ? input : output;
    if (collective() == reduce_local) {
        put(input, 0, 0, 0);
        put(output, 0, 0, 1);
    } else if (reduces()) {
        put(holder, own.begin, 0, rank);
    } else {
        put(holder, own.begin, contributions_.offset(rank), 0);
    }
}

void Definition::expect(int rank, std::vector<Piece>& pieces) const {
    const Shape& shape = shapes_[index(rank)];
    const auto add = [&](std::size_t bytes, std::size_t origin) {
        if (bytes > 0) {
            pieces.push_back({bytes, origin});
        }
    };
    if (is_among_neighbours(collective())) {
        for (int block = 0; block < indegree(shape); ++block) {
            if (shape.received.bytes(block) > 0) {
                add(shape.received.bytes(block), origin_on_edge(rank, block));
            }
        }
        return;
    }
    switch (collective()) {
        case scatter:
        case scatterv:
            add(buffers(rank).output_bytes, shapes_[index(shape.root)].sent.offset(rank));
            break;
        case alltoall:
        case alltoallv:
        case alltoallw:
            for (int peer = 0; peer < ranks(); ++peer) {
                add(shape.received.bytes(peer),
                    contributions_.offset(peer) + sent_by(peer).offset(rank));
            }
            break;
        case reduce_scatter:
        case reduce_scatter_block:
            add(shape.sent.bytes(rank), shape.sent.offset(rank));
            break;
        default:
            add(operands(rank) == 0 ? 0 : buffers(rank).output_bytes, 0);
    }
}

int Definition::operands(int rank) const {
    switch (collective()) {
        case scan:
            return rank + 1;
        case exscan:
            return rank;
        case reduce_local:
            return 2;
        default:
            return reduces() ? ranks() : 1;
    }
}

std::string Definition::describe_origin(std::size_t origin) const {
    if (reduces()) {
        return fmt::format("byte {} of the contributions", origin);
    }
    int rank = 0;
    while (rank + 1 < ranks() && contributions_.offset(rank + 1) <= origin) {
        ++rank;
    }
    return fmt::format("byte {} of rank {}'s contribution", origin - contributions_.offset(rank),
                       rank);
}

// From the lists of neighbours alone, and not from the edges that the algorithm uses.
std::size_t Definition::origin_on_edge(int rank, int block) const {
    const Neighbourhood& own = *shapes_[index(rank)].neighbourhood;
    const int source = own.sources()[index(block)];
    const Shape& sender = shapes_[index(source)];
    if (sends_one_block(collective())) {
        return contributions_.offset(source);
    }
    int sent = block ^ 1;
    if (own.pairing() == Neighbourhood::Pairing::in_order) {
        auto earlier = std::ranges::count(own.sources().first(index(block)), source);
        for (sent = 0;
             sender.neighbourhood->destinations()[index(sent)] != rank || earlier-- > 0;) {
            ++sent;
        }
    }
    return contributions_.offset(source) + sender.sent.offset(sent);
}

const Blocks& Definition::sent_by(int rank) const {
    const Shape& shape = shapes_[index(rank)];
    return shape.in_place ? shape.received : shape.sent;
}

}  // namespace gpu_tuned::checker
