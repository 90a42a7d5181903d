#pragma once

#include <array>
#include <exception>
#include <utility>

#include "bridge/process.hpp"
#include "call/argument_record.hpp"
#include "call/bounce_buffers.hpp"
#include "call/call_signature.hpp"
#include "call/default_stream.hpp"
#include "call/kept_steps.hpp"
#include "call/overlap.hpp"
#include "call/reduce_scatter_passes.hpp"
#include "call/typed_buffer.hpp"
#include "device/devices.hpp"
#include "host_engine/coll_task.hpp"
#include "rules/model/query.hpp"
#include "schedule/shape.hpp"

namespace gpu_tuned {

struct Plan;

// Which planner's plan a call has, and as it was when.
struct PlanStamp {
    std::uint64_t planner = 0;
    std::uint64_t version = 0;
};

// A call in the terms of the layers below. It keeps no pointer to the application's argument
// arrays. Its operands may point into it, so it stays where it is; assigning again reuses its
// storage.
struct Call {
    explicit Call(const Process& owner) : process(owner) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    void assign(const gpu_tuned_call& given, int rank, int ranks) {
        // A request lets go of its datatypes' layouts when it is freed, but keeps those of vectors.
        if (layouts.shared_count() != layout_count_ || rank != arguments_.rank() ||
            ranks != shape.ranks || !repeat(given)) {
            translate(given, rank, ranks);
        }
    }
    // For the same rank. With the arguments that it already has, only its buffers move, and it
    // keeps its plan. False if it has to be translated.
    [[nodiscard]] bool repeat(const gpu_tuned_call& given) {
        if (!repeatable) [[unlikely]] {
            return false;
        }
        if (given.receive.count != count_) [[unlikely]] {
            return takes_any_count_ && repeat_with_any_count(given);
        }
        return arguments_.matches(given, process.services) &&
               (given.collective == GPU_TUNED_BARRIER || move_buffers(given));
    }
    [[nodiscard]] bool can_scale() const { return element_size_ > 0; }
    // The same for a call that may differ in its count. Later repeats may then do so too.
    [[nodiscard]] bool repeat_with_any_count(const gpu_tuned_call& given);
    void translate(const gpu_tuned_call& given, int rank, int ranks);

    // For a caller that stages the buffers itself. They may overlap, and there are no passes.
    void translate_as_given(const gpu_tuned_call& given, int rank, int ranks);

    // At the moment when the application makes or starts the call, which may be long before it
    // runs.
    void begin(bool is_blocking) {
        if (device::has_seen_gpu_memory()) [[unlikely]] {
            device::release_freed_memory(is_blocking);
            if (process.settings->wait_for_default_stream) {
                default_stream.begin({&operands.input, &operands.output, &bounce.before.input,
                                      &bounce.after.output});
            }
        }
    }

    [[nodiscard]] bool moves_nothing() const { return bytes == 0 && size_is_common; }
    // An empty call gets no number, since Open MPI lets a rank with a count of 0 skip it, but not
    // one with an empty datatype. An empty gather or scatter gets one if its peers enter it too, or
    // those with spare room would take the next call for this one.
    [[nodiscard]] bool needs_number(bool is_blocking) const {
        return !moves_nothing() || ((shape.collective == Collective::gather ||
                                     shape.collective == Collective::scatter) &&
                                    (!is_blocking || operands.output.size() > 0));
    }

    // As Query::bytes.
    [[nodiscard]] std::uint64_t common_bytes() const { return size_is_common ? bytes : 0; }
    [[nodiscard]] Query query(int nodes, bool persistent) const;

    // For a bcast, scatter or gather whose senders turn out to have fewer bytes than its `room`.
    void resize(std::uint64_t new_bytes);

    // Whether bounce.after is to be copied once the schedule has run.
    [[nodiscard]] bool copies_out() const {
        return bounce.is_used() && (bounces_each_pass_ || passes.is_last());
    }
    // Only if it has passes. False after the last, when it is ready to run again.
    bool next_pass();

    // The call runs as if nothing were wrong, so that its communicator stays usable.
    template <class Error>
    void fail_at_end(const Error& cause) {
        if (!error) {
            error = std::make_exception_ptr(cause);
        }
        repeatable = false;
    }

    // Whether it gives a device buffer that is significant on this rank.
    [[nodiscard]] static bool has_gpu_memory(const Process& process, const gpu_tuned_call& given,
                                             int rank, int ranks);

    const Process& process;
    std::exception_ptr error;
    std::uint64_t bytes = 0;     // of the larger of this rank's buffers
    bool size_is_common = true;  // `bytes` is the same on all ranks
    bool commutative = true;
    bool gpus_in_use = false;         // the process may have GPU memory
    bool runs_in_background = false;  // as a request that the progress thread advances
    // The same counts and handles, with any buffers that are apart, will always give this same
    // call.
    bool repeatable = false;
    KeptSteps kept;
    Shape shape;
    Operands operands;
    BounceBuffers bounce{process.settings->device_pool_limit};
    Passes passes;  // if used, `shape` and `operands` are those of one
    CallSignature signature;
    DefaultStreamWait default_stream;  // no buffer may be used before it is over
    std::uint64_t room = 0;            // `bytes` before any resize()
    LayoutOwners layouts;
    std::array<std::byte, 2> barrier_tokens{};
    // Only the planner can tell whether it is still there and fits.
    Plan* plan = nullptr;
    PlanStamp plan_stamp;

private:
    [[nodiscard]] bool move_buffers(const gpu_tuned_call& now) {
        const auto input = reinterpret_cast<std::uintptr_t>(now.send.address);
        const auto output = reinterpret_cast<std::uintptr_t>(now.receive.address);
        if (overlapping_.contains(input - output) || device::may_have_gpu_memory() != gpus_in_use)
            [[unlikely]] {
            return false;
        }
        if (input != input_address_ || output != output_address_) {
            operands.input.shift(input - std::exchange(input_address_, input));
            operands.output.shift(output - std::exchange(output_address_, output));
        }
        return !gpus_in_use || find_memory_again();
    }
    [[nodiscard]] bool find_memory_again();
    void prepare_to_repeat(const gpu_tuned_call& given);
    [[nodiscard]] bool has_absolute_addresses() const;
    void reset(const gpu_tuned_call& given, int ranks);
    void forget_plan() {
        repeatable = false;
        plan = nullptr;
        kept.forget();
    }

    void fit_own_block(int rank, std::size_t sent, std::size_t space);
    void fit_gathered_block(int rank, std::size_t sent, std::size_t space);
    template <class BytesOfRank>
    void shorten_blocks(BufferView& view, Blocks& blocks, BytesOfRank bytes_of);
    [[nodiscard]] bool is_implicitly_in_place(int rank) const;
    void separate_buffers(int rank);
    void copy_own_block_apart(const BufferView& output, const Blocks& blocks);
    void join_split_elements(int rank);
    void narrow_to_pass();

    std::uintptr_t input_address_ = 0;
    std::uintptr_t output_address_ = 0;
    Distances overlapping_;     // from the output's address to the input's
    std::ptrdiff_t count_ = 0;  // of the receive buffer
    bool takes_any_count_ = false;
    ArgumentRecord arguments_;
    std::size_t element_size_ = 0;  // of its datatype, if another count would only scale the call
    std::size_t layout_count_ = 0;

    std::size_t own_bytes_ = 0;  // that this rank sends to itself
    bool bounces_each_pass_ = false;
    OverlapTest overlap_test_;
    // As they were before shorten_blocks().
    BufferView whole_view_;
    Blocks whole_blocks_;
};

}  // namespace gpu_tuned
