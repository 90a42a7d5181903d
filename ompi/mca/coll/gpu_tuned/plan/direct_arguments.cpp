#include "plan/direct_arguments.hpp"

#include <algorithm>

#include "algorithms/base/parts.hpp"
#include "common/rounding.hpp"

namespace gpu_tuned {
namespace {

using namespace kernels::in_kernel;
using enum Collective;

// How an element lies in memory. The kernel moves a pair with its padding.
struct Element {
    std::size_t packed = 1;
    std::size_t extent = 1;
    std::size_t end = 1;  // of its last byte
    unsigned short gaps = 0;

    [[nodiscard]] std::size_t in_memory(std::size_t bytes) const { return bytes / packed * extent; }
};

Element element_of(const Shape& shape, const std::optional<kernels::Reduction>& reduction) {
    if (reduction && is_padded(reduction->type)) {
        return reduction->type == kernels::Type::i16_i32 ? Element{6, 8, 8, 0x0c0c}
                                                         : Element{12, 16, 12, 0xf000};
    }
    return {shape.element_bytes, shape.element_bytes, shape.element_bytes};
}

bool holds(const BufferView& buffer, std::size_t bytes, const Element& element,
           const device::Gpu* gpu) {
    if (bytes == 0 || buffer.size() == 0) {
        return bytes == 0;
    }
    const auto [place, length] = buffer.at(0);
    if (place.gpu != gpu || length < bytes) {
        return false;
    }
    if (const kernels::Layout* layout = place.layout) {
        return element.gaps != 0 && place.offset == 0 && layout->lowest() == 0 &&
               layout->element_bytes() == element.packed &&
               std::cmp_equal(layout->highest(), element.end) &&
               std::cmp_equal(layout->extent(), element.extent);
    }
    return element.gaps == 0 || (bytes == element.packed && element.end == element.packed);
}

// What a buffer holds of the message, in packed bytes.
struct Extent {
    std::size_t offset = 0;
    std::size_t bytes = 0;
};

// Who does what, as the algorithm's schedule has it.
class Roles {
public:
    Roles(const Shape& shape, int rank, const Element& element, DirectArguments& arguments)
        : shape_(shape),
          rank_(rank),
          element_(element),
          args_(arguments),
          self_(static_cast<RankSet>(1U << rank)),
          root_(static_cast<RankSet>(1U << shape.root)),
          all_(static_cast<RankSet>((1U << shape.ranks) - 1)),
          others_(all_ ^ self_) {}

    void assign(bool is_two_shot) {
        switch (shape_.collective) {
            case allreduce:
                return is_two_shot ? two_shot() : one_shot();
            case reduce:
                two_shot();
                output = self_ == root_ ? output : Extent{0, 0};
                return take(others_, all_, root_, self_ == root_ ? others_ : 0);
            case bcast:
                return broadcast(is_two_shot);
            case alltoall:
                args_.parts = Parts::exchanged;
                input = output = divide(shape_.received);
                return take(others_, all_, 0, 0);
            case allgather:
            case allgatherv:
                output = divide(shape_.received);
                input = shape_.in_place ? output : own_of(shape_.received);
                return take(0, self_, shape_.in_place ? others_ : all_, others_);
            default:
                input = divide(shape_.sent);
                output = own_of(shape_.sent);
                return take(others_, all_, self_, 0);
        }
    }

    Extent input{0, 0};
    Extent output{0, 0};

private:
    void take(unsigned owners, unsigned contributors, unsigned recipients, unsigned producers) {
        args_.owners = static_cast<RankSet>(owners);
        args_.contributors = static_cast<RankSet>(contributors);
        args_.recipients = static_cast<RankSet>(recipients);
        args_.producers = static_cast<RankSet>(producers);
    }

    // `offset_of` takes the rank count too. A buffer may end where its last element's data does.
    template <class OffsetOf>
    Extent divide_at(OffsetOf offset_of) {
        const std::size_t bytes = offset_of(shape_.ranks);
        const std::size_t end = element_.in_memory(bytes) - (element_.extent - element_.end);
        for (int owner = 0; owner <= shape_.ranks; ++owner) {
            args_.offsets[owner] = std::min(element_.in_memory(offset_of(owner)), end);
        }
        return {0, bytes};
    }
    Extent divide(const Blocks& blocks) {
        return divide_at([&](int owner) { return blocks.offset(owner); });
    }
    [[nodiscard]] Extent own_of(const Blocks& blocks) const {
        return {blocks.offset(rank_), blocks.bytes(rank_)};
    }

    void one_shot() {
        args_.parts = Parts::whole;
        input = output = divide_at([&](int owner) { return owner == 0 ? 0 : shape_.bytes; });
        take(others_, all_, self_, 0);
    }

    void two_shot() {
        const Partition slices({0, shape_.bytes}, shape_.ranks, shape_.element_bytes);
        input = output = divide_at([&](int owner) { return slices.span(0, owner).bytes; });
        take(others_, all_, all_, others_);
    }

    // The root owns all of the message, or else none of it. It never writes its buffer.
    void broadcast(bool is_two_shot) {
        const int root = shape_.root;
        const bool is_root = rank_ == root;
        if (is_two_shot) {
            const Partition shares({0, shape_.bytes}, shape_.ranks - 1, 1);
            output = divide_at(
                [&](int owner) { return shares.span(0, owner > root ? owner - 1 : owner).bytes; });
        } else {
            output = divide_at([&](int owner) { return owner > root ? shape_.bytes : 0; });
        }
        input = output;
        take(is_root ? others_ : 0, root_, all_ ^ root_, is_root ? 0 : others_);
    }

    const Shape& shape_;
    int rank_;
    const Element& element_;
    DirectArguments& args_;
    RankSet self_;
    RankSet root_;
    RankSet all_;
    RankSet others_;
};

void deal_tiles(DirectArguments& args, std::size_t tiles, unsigned blocks) {
    args.blocks = static_cast<unsigned char>(blocks);
    args.rounds = static_cast<unsigned>(tiles / blocks);
    args.longer_blocks = static_cast<unsigned char>(tiles % blocks);
}

}  // namespace

bool has_direct_kernel(const Reducer& reducer) {
    const auto& reduction = reducer.reduction();
    return !reducer.reduces() || (reduction && kernels::device_kernel_name(*reduction) != nullptr);
}

bool lies_on(const device::Gpu* gpu, const BufferView& buffer, std::size_t bytes) {
    return holds(buffer, bytes, {}, gpu);
}

bool replaces_first_block(const Shape& shape, const BufferView& input, const BufferView& output) {
    return shape.collective == reduce_scatter_block && output.front().data == input.front().data;
}

std::optional<DirectArguments> direct_arguments(const Shape& shape, int rank, const Choice& choice,
                                                const std::optional<kernels::Reduction>& reduction,
                                                const BufferView& input, const BufferView& output,
                                                const device::Gpu* gpu) {
    DirectArguments args{};
    const Element element = element_of(shape, reduction);
    Roles roles(shape, rank, element, args);
    roles.assign(choice.algorithm->name == "two_shot");

    const BufferView& source = shape.in_place || shape.collective == bcast ? output : input;
    if (!holds(source, roles.input.bytes, element, gpu) ||
        !holds(output, roles.output.bytes, element, gpu) ||
        (shape.collective == alltoall && shape.sent != shape.received)) {
        return std::nullopt;
    }
    const auto start_of = [&](const BufferView& buffer, const Extent& extent) {
        return reinterpret_cast<kernels::Address>(buffer.front().data) -
               element.in_memory(extent.offset);
    };
    args.input = start_of(source, roles.input);
    args.output = start_of(output, roles.output);
    args.reduction =
        static_cast<unsigned short>(reduction ? index_of(representative(*reduction)) : 0);
    args.gaps = element.gaps;
    std::size_t tiles = 1;
    for (int owner = 0; owner < shape.ranks; ++owner) {
        const std::size_t bytes = args.offsets[owner + 1] - args.offsets[owner];
        tiles = std::max(tiles, divide_up(bytes, inbox::tile_bytes));
    }
    const kernels::Grid grid{static_cast<unsigned>(std::min<std::size_t>(tiles, max_blocks)),
                             threads_per_block};
    deal_tiles(args, tiles, grid.within(choice.params.kernel_channels).blocks);
    return args;
}

void limit_blocks(DirectArguments& arguments, unsigned most_blocks) {
    if (arguments.blocks > most_blocks) {
        deal_tiles(arguments,
                   std::size_t{arguments.rounds} * arguments.blocks + arguments.longer_blocks,
                   most_blocks);
    }
}

}  // namespace gpu_tuned
