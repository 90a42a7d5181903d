#pragma once

#include <array>
#include <memory>
#include <vector>

#include "host_engine/bound_schedule.hpp"
#include "host_engine/simple_step.hpp"
#include "host_engine/step_runner.hpp"

namespace gpu_tuned {

// Runs schedules, one at a time, in short turns that never wait. Blocking, non-blocking and
// persistent calls differ only in who gives it those turns. A short schedule may run in order,
// with less state: see start_in_order().
class Executor {
public:
    // The arguments must outlive the run.
    void start(const BoundSchedule& bound, const Operands& operands, GpuOptions options = {});
    // The same for a schedule that is not bound yet.
    void start(const Schedule& schedule, Protocol protocol, const Operands& operands, Links& links,
               GpuOptions options = {});

    // In place of start(), for a schedule that suits it, and elements of up to max_granule in host
    // memory. Each step then runs to its end before the next, so the only state is which is next.
    void start_in_order(const StepList& list, const Operands& operands, bool may_wait) {
        list_ = &list;
        task_.may_wait = may_wait;
        next_step_ = list.steps.data();
        has_sent_ = false;
        pace_ = Pace::general;  // so that repeat() is not taken for this schedule
        task_.protocol = list.protocol;
        task_.operands = &operands;
        task_.is_plain = list.has_located_ports ||
                         (operands.input.is_contiguous() && operands.output.is_contiguous());
        task_.plain_buffers[0] = operands.input.front().data;
        task_.plain_buffers[1] = operands.output.front().data;
    }
    // In place of advance(). Goes on until all steps have `finished`, or one has to wait and is
    // `untouched`. After any other result, only leave_order() can go on.
    [[nodiscard]] StepState advance_in_order() {
        return task_.is_plain ? advance_steps_in_order<true>() : advance_scattered_in_order();
    }
    // Starts a run of the remaining steps, given the last result and the schedule of the list.
    void leave_order(const BoundSchedule& bound, StepState state);

    // Whether the last run began with start(), and was one channel of short steps to its end.
    [[nodiscard]] bool can_repeat() const { return pace_ != Pace::general; }
    // Starts it again. Only the addresses in its operands may have changed.
    void repeat() {
        locate_buffers();
        channels_.front().start(*bound_, bound_->schedule().channels.front());
        running_channels_ = 1;
    }

    // Gives every running step one turn. True if anything changed.
    bool advance() {
        if (pace_ == Pace::plain) [[likely]] {
            return advance_channel<Pace::plain>(channels_.front());
        }
        return pace_ == Pace::scattered ? advance_scattered() : advance_channels();
    }
    [[nodiscard]] bool finished() const { return running_channels_ == 0; }
    // Ends the work that is queued on GPUs, and gives back its staging memory, which other calls
    // may be waiting for. The run cannot go on afterwards.
    void abandon() noexcept;
    // For when the network may still touch the scratch memory: it is never handed out again.
    void abandon_scratch() noexcept {
        host_scratch_.abandon();
        device_scratch_.abandon();
    }

private:
    // The first two are one channel of short steps on host memory, so that a turn need not look at
    // the batch, at other channels or at runners. Scattered buffers have several pieces, or gaps.
    enum class Pace : std::uint8_t { plain, scattered, general };

    struct ChannelState {
        void start(const BoundSchedule& bound, const Channel& channel) {
            cursor = Cursor(bound.schedule(), channel);
            pending = bound.steps_at(cursor);
        }
        // The step that it depends on, if that has yet to move bytes: the last one kept before
        // `end`.
        [[nodiscard]] const BoundStep* predecessor_of(const BoundStep& step,
                                                      const BoundStep* end) const {
            return step.depends_on_previous && end != kept.data() &&
                           end[-1].index + 1 == step.index && end[-1].kind != BoundStep::Kind::sent
                       ? end - 1
                       : nullptr;
        }
        [[nodiscard]] StepRunner& runner_of(const BoundStep& step) {
            return runners[step.index - first_step];
        }
        // How far one of `kept` may go just now.
        [[nodiscard]] std::size_t limit_of(const BoundStep& step);

        Cursor cursor;
        // The group's unfinished steps: at first the schedule's own, and after a turn copies at the
        // front of `kept`. So a step that ends at once needs no state.
        BoundSteps pending;
        std::vector<BoundStep> kept;
        std::vector<StepRunner> runners;  // by place in the group, once a step has needed one
        std::uint32_t first_step = 0;     // the index of that group's first step
        int first_conn = 0;
        std::array<bool, fusion_group_count> held{};
    };

    void start_channels();
    template <bool is_plain>
    StepState advance_steps_in_order();
    StepState advance_scattered_in_order();
    [[nodiscard]] bool all_packets_have_left() const;
    template <bool is_plain>
    StepState try_step(const BoundStep& step, std::size_t iteration, bool may_write);
    template <Pace pace>
    bool advance_channel(ChannelState& channel);
    bool advance_scattered();
    bool advance_channels();
    StepState try_short(const BoundStep& step, std::size_t iteration, bool may_write) const;
    StepState try_scattered(const BoundStep& step, std::size_t iteration, bool may_write);
    StepState try_copy_with_gaps(const BoundStep& step, std::size_t iteration);
    StepState try_with_gaps(const BoundStep& step, std::size_t iteration, bool may_write);
    bool advance_runner(ChannelState& channel, BoundStep& step);
    StepRunner& started_runner(ChannelState& channel, BoundStep& step);
    static void give_runners_to_group(ChannelState& channel);
    void release_fusion_groups(ChannelState& channel);
    [[nodiscard]] std::size_t fusion_group_of(const BoundStep& step) const {
        return static_cast<std::size_t>(task_.schedule->steps[step.index].fusion_group);
    }

    void locate_buffers() {
        if (has_scratch_) {
            provide_scratch();
        }
        task_.plain_buffers = {task_.operands->input.front().data,
                               task_.operands->output.front().data, host_scratch_.data()};
    }
    void provide_scratch();
    void end_channel() {
        if (--running_channels_ == 0 && has_scratch_) {
            host_scratch_ = {};
            device_scratch_ = {};
        }
        if (task_.slot_bytes > 0) {
            prefetch_slot();
        }
    }
    void prefetch_slot();

    const StepList* list_ = nullptr;
    const BoundStep* next_step_ = nullptr;  // while it runs in order
    bool has_sent_ = false;                 // and the network may still hold a packet
    Pace pace_ = Pace::general;
    bool may_be_short_ = false;  // the operands allow it
    bool has_scratch_ = false;
    CollTask task_;
    const BoundSchedule* bound_ = nullptr;
    LaunchBatch batch_;
    std::vector<ChannelState> channels_;
    std::size_t channel_count_ = 0;
    std::size_t running_channels_ = 0;
    HostBuffer host_scratch_;
    device::PooledBuffer device_scratch_;
    std::unique_ptr<BoundSchedule> own_schedule_;
};

// Tries each pending step once. One that needs a runner gets it only at the general pace.
template <Executor::Pace pace>
bool Executor::advance_channel(ChannelState& channel) {
    bool changed = false;
    BoundStep* end = channel.kept.data();
    for (const BoundStep& step : channel.pending) {
        const bool may_write = channel.predecessor_of(step, end) == nullptr;
        const bool is_plain = pace == Pace::general ? task_.is_plain : pace == Pace::plain;
        const StepState state = is_plain
                                    ? try_step<true>(step, channel.cursor.iteration(), may_write)
                                    : try_step<false>(step, channel.cursor.iteration(), may_write);
        if (state == StepState::finished) {
            changed = true;
            continue;
        }
        BoundStep& kept = *end++ = step;
        if (state == StepState::sent) {
            kept.kind = BoundStep::Kind::sent;
            changed = true;
        } else if (state == StepState::piecewise && pace == Pace::general) {
            changed |= advance_runner(channel, kept);
            end -= channel.runner_of(kept).finished() ? 1 : 0;
        } else if (state == StepState::piecewise) [[unlikely]] {
            pace_ = Pace::general;
            changed = true;
        }
    }
    if (end != channel.kept.data()) {
        channel.pending = {channel.kept.data(), end};
        return changed;
    }
    channel.cursor.next();
    if (channel.cursor.done()) {
        end_channel();
    } else {
        channel.pending = bound_->steps_at(channel.cursor);
    }
    return true;
}

template <bool is_plain>
StepState Executor::advance_steps_in_order() {
    const BoundStep* const end = list_->last_group().end();
    for (const BoundStep* step = next_step_; step != end; ++step) {
        const StepState state = try_step<is_plain>(*step, 0, true);
        if (state == StepState::finished) [[likely]] {
            continue;
        }
        if (state != StepState::sent || step < list_->last_group().begin()) {
            next_step_ = step;
            return state;
        }
        has_sent_ = true;  // no other step of its group uses the link
    }
    if (has_sent_ && !all_packets_have_left()) [[unlikely]] {
        next_step_ = end;
        return StepState::untouched;
    }
    if (task_.slot_bytes > 0) {
        prefetch_slot();
    }
    return StepState::finished;
}

template <bool is_plain>
StepState Executor::try_step(const BoundStep& step, std::size_t iteration, bool may_write) {
    if (step.is_simple() && may_write) [[likely]] {
        const StepState state = try_simple_step(task_, step, [&](const ShortPort& port) {
            if constexpr (is_plain) {
                std::byte* address = port.address(task_, iteration);
                if (address == nullptr) {
                    __builtin_unreachable();
                }
                return address;
            } else {
                const auto [place, bytes] = task_.buffer(port.buffer).at(port.offset_in(iteration));
                return place.layout == nullptr && bytes >= step.bytes ? place.data : nullptr;
            }
        });
        if (state != StepState::piecewise) [[likely]] {
            return state;
        }
    }
    if (step.kind > BoundStep::Kind::sent) {
        return StepState::piecewise;
    }
    return is_plain ? try_short(step, iteration, may_write)
                    : try_scattered(step, iteration, may_write);
}

}  // namespace gpu_tuned
