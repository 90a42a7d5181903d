#include "call/call.hpp"

#include <stdexcept>
#include <utility>

#include "call/neighbour_blocks.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

static_assert(GPU_TUNED_COLLECTIVES == served_collective_count);
static_assert(GPU_TUNED_NO_OP == kernels::op_count && GPU_TUNED_NO_ELEMENT == kernels::type_count);

// Reads the arguments that are significant on this rank, and no others.
class Translator {
public:
    Translator(Call& call, ArgumentRecord& record, const gpu_tuned_call& given, int rank)
        : call_(call),
          record_(record),
          shape_(call.shape),
          given_(given),
          send_(given.send),
          receive_(given.receive),
          input_address_(given.send.address),
          op_(given.op),
          rank_(rank),
          is_root_(rank == given.root),
          gpus_in_use_(given.collective != GPU_TUNED_BARRIER && device::may_have_gpu_memory()) {}

    void run() {
        switch (shape_.collective) {
            case Collective::allreduce:
            case Collective::scan:
            case Collective::reduce_local:
                return reduction(true);
            case Collective::reduce:
                return reduction(is_root_);
            case Collective::exscan:  // In place, rank 0 has no result but still its input there.
                return reduction(rank_ > 0 || shape_.in_place);
            case Collective::reduce_scatter:
            case Collective::reduce_scatter_block:
                return reduce_scatter();
            case Collective::bcast:
                return bcast();
            case Collective::allgather:
            case Collective::allgatherv:
                return allgather();
            case Collective::alltoall:
            case Collective::alltoallv:
            case Collective::alltoallw:
                return alltoall();
            case Collective::gather:
            case Collective::gatherv:
                return gather();
            case Collective::scatter:
            case Collective::scatterv:
                return scatter();
            case Collective::barrier:
                return barrier();
            case Collective::neighbor_allgather:
            case Collective::neighbor_allgatherv:
            case Collective::neighbor_alltoall:
            case Collective::neighbor_alltoallv:
            case Collective::neighbor_alltoallw:
                return among_neighbours();
        }
    }

    [[nodiscard]] bool gpus_in_use() const { return gpus_in_use_; }

    // What the rank sends to itself, and the room for that. Both are 0 if it sends nothing.
    struct OwnBlock {
        std::size_t sent = 0;
        std::size_t room = 0;
    };
    [[nodiscard]] OwnBlock own_block() const { return own_block_; }

private:
    void barrier() {
        call_.operands.input.append({&call_.barrier_tokens.front()}, 1);
        call_.operands.output.append({&call_.barrier_tokens.back()}, 1);
        call_.operands.reducer = Reducer::of_tokens();
        call_.size_is_common = false;  // it has no size, and yet must run
        shape_.bytes = 1;
    }

    void bcast() { call_.bytes = shape_.bytes = whole(output(), receive_); }

    void reduction(bool has_output) {
        const Datatype type = datatype(receive_.datatype);
        const auto count = static_cast<std::size_t>(receive_.count);
        if (!shape_.in_place) {
            input().add(0, count, type);
        }
        if (has_output) {
            output().add(0, count, type);
        }
        call_.bytes = shape_.bytes = count * type->size;
        choose_reducer(type);
    }

    [[gnu::noinline]] void reduce_scatter() {
        const Datatype type = datatype(receive_.datatype);
        if (!gpu_tuned_has_counts(&receive_)) {
            shape_.sent.assign_equal(count_for(receive_, 0) * type->size);
        } else {
            shape_.sent.assign(shape_.ranks,
                               [&](int r) { return count_for(receive_, r) * type->size; });
        }
        call_.bytes = shape_.sent.offset(shape_.ranks);
        shape_.bytes = shape_.sent.bytes(rank_);
        // In place, the result overlaps operands, and the rest of them must stay as they are.
        if (std::exchange(shape_.in_place, false)) {
            input_address_ = receive_.address;
        }
        if (call_.bytes > 0) {
            input().add(0, call_.bytes / type->size, type);
        }
        output().add(0, count_for(receive_, rank_), type);
        choose_reducer(type);
    }

    void allgather() { all_and_own(output(), receive_, shape_.received, input(), send_); }

    void alltoall() {
        call_.bytes = divided(output(), receive_, shape_.received);
        if (shape_.in_place) {
            shape_.sent = shape_.received;
        } else {
            call_.bytes = std::max(call_.bytes, divided(input(), send_, shape_.sent));
            own_block_ = {shape_.sent.bytes(rank_), shape_.received.bytes(rank_)};
        }
    }

    [[gnu::noinline]] void among_neighbours() {
        translate_neighbour_blocks(
            given_, input(), output(), [this](void* handle) { return datatype(handle); }, shape_);
        call_.bytes = std::max(call_.operands.input.size(), call_.operands.output.size());
        // The worst fit stands for them all.
        for (const Neighbourhood::SelfLoop& loop : shape_.neighbourhood->self_loops()) {
            const OwnBlock block{shape_.sent_on_edge(loop.sent_block),
                                 shape_.received.bytes(loop.received_block)};
            if (block.sent != block.room && own_block_.sent <= own_block_.room) {
                own_block_ = block;
            }
        }
    }

    void gather() { rooted(output(), receive_, shape_.received, input(), send_); }
    void scatter() {
        rooted(input(), send_, shape_.sent, output(), receive_);
        std::swap(own_block_.sent, own_block_.room);
    }

    Datatype datatype(void* handle) {
        const Datatype type(call_.process.services, handle, op_ != nullptr);
        if (!type->predefined) {
            record_.note_derived(handle, type.description());
        }
        return type;
    }

    ViewBuilder input() {
        return {call_.operands.input, call_.layouts, input_address_, gpus_in_use_};
    }
    ViewBuilder output() {
        return {call_.operands.output, call_.layouts, receive_.address, gpus_in_use_};
    }

    static std::size_t count_for(const gpu_tuned_buffer& buffer, int rank) {
        return static_cast<std::size_t>(gpu_tuned_count_of(&buffer, rank));
    }

    std::size_t whole(ViewBuilder view, const gpu_tuned_buffer& buffer) {
        return view.add(0, static_cast<std::size_t>(buffer.count), datatype(buffer.datatype));
    }

    // A buffer with a block for each rank. Returns its packed size.
    std::uint64_t divided(ViewBuilder view, const gpu_tuned_buffer& buffer, Blocks& blocks) {
        if (buffer.datatypes != nullptr) {
            blocks.assign(shape_.ranks, [&](int r) -> std::size_t {
                const std::size_t count = count_for(buffer, r);
                return count == 0 ? 0
                                  : view.add(gpu_tuned_entry(buffer.displacements, r), count,
                                             datatype(buffer.datatypes[r]));
            });
        } else if (const Datatype type = datatype(buffer.datatype); gpu_tuned_has_counts(&buffer)) {
            blocks.assign(shape_.ranks, [&](int r) {
                return view.add(gpu_tuned_entry(buffer.displacements, r) * type->extent,
                                count_for(buffer, r), type);
            });
        } else {
            view.add(0, count_for(buffer, 0) * shape_.ranks, type);
            blocks.assign_equal(count_for(buffer, 0) * type->size);
        }
        return blocks.offset(shape_.ranks);
    }

    // One buffer has a block for each rank, and the other this rank's own.
    void all_and_own(ViewBuilder all_view, const gpu_tuned_buffer& all, Blocks& blocks,
                     ViewBuilder own_view, const gpu_tuned_buffer& own) {
        call_.bytes = divided(all_view, all, blocks);
        shape_.bytes = blocks.bytes(rank_);
        if (!shape_.in_place) {
            own_block_ = {whole(own_view, own), shape_.bytes};
        }
    }

    void rooted(ViewBuilder all_view, const gpu_tuned_buffer& all, Blocks& blocks,
                ViewBuilder own_view, const gpu_tuned_buffer& own) {
        if (is_root_) {
            all_and_own(all_view, all, blocks, own_view, own);
            return;
        }
        call_.bytes = shape_.bytes = whole(own_view, own);
        if (call_.size_is_common) {
            blocks.assign_equal(shape_.bytes);
            call_.bytes = blocks.offset(shape_.ranks);
        }
    }

    void choose_reducer(const Datatype& type) {
        if (call_.bytes == 0) {
            return;
        }
        gpu_tuned_reduction reduction{};
        if (!call_.process.services.describe_reduction(op_, receive_.datatype, &reduction)) {
            throw std::invalid_argument("the op is not defined on the datatype");
        }
        record_.note_reduction(reduction);
        call_.commutative = reduction.commutative;
        if (reduction.op != GPU_TUNED_NO_OP) {
            call_.operands.reducer = Reducer({static_cast<kernels::Op>(reduction.op),
                                              static_cast<kernels::Type>(reduction.element)});
        } else {
            call_.operands.reducer = Reducer(user_function(type), type->size);
        }
        shape_.element_bytes = call_.operands.reducer.element_bytes();
    }

    [[gnu::noinline]] UserFunction user_function(const Datatype& type) {
        const bool packed = type.contiguous(2) && type->true_lower_bound == 0;
        return {.apply = call_.process.services.apply_op,
                .op = op_,
                .datatype = receive_.datatype,
                .layout = packed ? nullptr : &call_.layouts.share(type.map().unrolled()),
                .extent = type->extent,
                .lowest = std::min(type->true_lower_bound, near_data(type, type->lower_bound)),
                .highest = std::max(type->true_lower_bound + type->true_extent,
                                    near_data(type, type->lower_bound + type->extent))};
    }

    // A function that assigns whole structs touches their padding, which lies between the true
    // bounds and the declared ones. A bound that is far from the data is no padding, and needs no
    // memory.
    static std::ptrdiff_t near_data(const Datatype& type, std::ptrdiff_t bound) {
        constexpr std::ptrdiff_t most_padding = std::ptrdiff_t{1} << 20;
        return std::clamp(bound, type->true_lower_bound - most_padding,
                          type->true_lower_bound + type->true_extent + most_padding);
    }

    Call& call_;
    ArgumentRecord& record_;
    Shape& shape_;
    const gpu_tuned_call& given_;
    const gpu_tuned_buffer& send_;
    const gpu_tuned_buffer& receive_;
    const void* input_address_;
    void* op_;
    int rank_;
    bool is_root_;
    bool gpus_in_use_;
    OwnBlock own_block_;
};

}  // namespace

Query Call::query(int nodes, bool persistent) const {
    return {.collective = shape.collective,
            .bytes = common_bytes(),
            .element_bytes = shape.element_bytes,
            .attributes = {shape.ranks, nodes, shape.root, commutative},
            .persistent = persistent};
}

void Call::reset(const gpu_tuned_call& given, int ranks) {
    shape.collective = static_cast<Collective>(given.collective);
    shape.ranks = ranks;
    shape.root = given.root;
    shape.in_place = given.in_place;
    shape.element_bytes = 1;
    shape.bytes = 0;
    shape.sent.assign_equal(0);
    shape.received.assign_equal(0);
    shape.neighbourhood = nullptr;
    shape.neighbourhood_id = 0;
    operands.input.clear();
    operands.output.clear();
    if (operands.reducer.reduces()) {
        operands.reducer = {};
    }
    commutative = true;
    bytes = 0;
    size_is_common = ranks_know_all_counts(shape.collective);
    layouts.clear();
    error = nullptr;
    passes.clear();
    bounces_each_pass_ = false;
    bounce.release();
}

// Calls between its many small parts would double its instructions.
[[gnu::flatten]] void Call::translate(const gpu_tuned_call& given, int rank, int ranks) {
    forget_plan();
    reset(given, ranks);
    arguments_.begin(given, rank, ranks);
    Translator translator(*this, arguments_, given, rank);
    translator.run();
    gpus_in_use = translator.gpus_in_use();

    const auto [sent, space] = translator.own_block();
    own_bytes_ = sent;
    if (sent != space) [[unlikely]] {
        fit_own_block(rank, sent, space);
    }
    const bool has_passes = bytes > Passes::most_block_bytes && Passes::are_needed(shape);
    bool overlapped = has_passes && given.in_place;
    overlapping_ = overlapping_shifts(operands.input, operands.output);
    if (!overlapped && !shape.in_place && overlapping_.contains(0) &&
        overlap_test_.may_overlap(operands.input, operands.output)) [[unlikely]] {
        overlapped = true;
        separate_buffers(rank);
    }
    if (sent != space) [[unlikely]] {
        copy_own_block_apart(operands.output, shape.received);
    }
    if (gpus_in_use && shape.element_bytes > 1 && layouts.shared_count() > 0) {
        join_split_elements(rank);
    }

    room = bytes;
    signature = CallSignature::of(shape, common_bytes(), operands.reducer, commutative);
    // In place, the input of a reduce-scatter is not at the address of the send buffer.
    if (sent == space && !overlapped && shape.in_place == given.in_place && !bounce.is_used()) {
        prepare_to_repeat(given);
    }

    if (has_passes) [[unlikely]] {
        bounces_each_pass_ = given.in_place && !bounce.is_used();
        passes.divide(shape, operands);
        narrow_to_pass();
    }
}

void Call::translate_as_given(const gpu_tuned_call& given, int rank, int ranks) {
    forget_plan();
    reset(given, ranks);
    arguments_.begin(given, rank, ranks);
    Translator translator(*this, arguments_, given, rank);
    translator.run();
    if (const auto [sent, space] = translator.own_block(); sent != space) {
        throw std::invalid_argument(fmt::format(
            "this rank's own block has {} bytes, and its receive count is for {}", sent, space));
    }
    room = bytes;
    signature = CallSignature::of(shape, common_bytes(), operands.reducer, commutative);
}

void Call::prepare_to_repeat(const gpu_tuned_call& given) {
    input_address_ = reinterpret_cast<std::uintptr_t>(given.send.address);
    output_address_ = reinterpret_cast<std::uintptr_t>(given.receive.address);
    overlapping_.first += input_address_ - output_address_;
    layout_count_ = layouts.shared_count();
    count_ = given.receive.count;
    takes_any_count_ = false;
    // With a count of 1, a datatype that has gaps between its elements may be contiguous too.
    const bool scales = moves_whole_buffers(shape.collective) && count_ > 1 &&
                        !has_absolute_addresses() && operands.input.is_contiguous() &&
                        operands.output.is_contiguous();
    element_size_ = scales ? bytes / count_ : 0;
    repeatable = !(gpus_in_use && has_absolute_addresses()) && arguments_.finish(process.services);
}

// Its buffers keep their first bytes, and so how far apart these are.
[[gnu::flatten, gnu::noinline]] bool Call::repeat_with_any_count(const gpu_tuned_call& given) {
    const std::ptrdiff_t count = given.receive.count;
    if (!repeatable || !can_scale() || count <= 0 || !arguments_.matches(given, process.services)) {
        return false;
    }
    takes_any_count_ = true;
    const std::uint64_t new_bytes = count * element_size_;
    if (overlapping_.count > 0) {
        overlapping_ = {overlapping_.first + bytes - new_bytes, 2 * new_bytes - 1};
    }
    operands.input.stretch(new_bytes);
    operands.output.stretch(new_bytes);
    count_ = count;
    signature.bytes = shape.bytes = room = bytes = new_bytes;
    plan = nullptr;
    return move_buffers(given);
}

// With MPI_BOTTOM, a buffer may be in several kinds of memory.
bool Call::has_absolute_addresses() const {
    return (input_address_ == 0 && operands.input.size() > 0) ||
           (output_address_ == 0 && operands.output.size() > 0);
}

[[gnu::flatten]] bool Call::find_memory_again() {
    if (has_absolute_addresses()) {
        return repeatable = false;
    }
    const auto look_up = [&](BufferView& view) {
        device::Gpu* gpu = view.size() > 0 ? device::owner_of(view.some_byte()) : nullptr;
        if (gpu != view.front().gpu) [[unlikely]] {
            view.move_to(gpu);
            plan = nullptr;
            kept.forget();
        }
    };
    look_up(operands.input);
    look_up(operands.output);
    return true;
}

bool Call::has_gpu_memory(const Process& process, const gpu_tuned_call& given, int rank,
                          int ranks) {
    Call call(process);
    call.reset(given, ranks);
    Translator(call, call.arguments_, given, rank).run();
    return call.operands.input.has_gpu_memory() || call.operands.output.has_gpu_memory();
}

}  // namespace gpu_tuned
