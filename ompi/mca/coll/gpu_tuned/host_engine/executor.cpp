#include "host_engine/executor.hpp"

#include <utility>

#include "common/cache_line.hpp"

namespace gpu_tuned {
namespace {

constexpr std::size_t most_copied_bytes = 8192;  // on the stack

// Packing would have to win each line of a slot from the reader's cache, and a long copy does not.
StepState send_packed_copy(const CollTask& task, FifoWriter& writer, const Place& from,
                           std::size_t bytes) {
    alignas(cache_line_bytes) std::array<std::byte, most_copied_bytes> copy;
    if (bytes > copy.size()) {
        return StepState::piecewise;
    }
    from.layout->pack({copy.data(), bytes}, from.data, from.offset);
    return send_in_node(task, writer, copy.data(), bytes);
}

}  // namespace

// Calls between these small functions would be a tenth of a small collective.
[[gnu::flatten]] void Executor::start(const BoundSchedule& bound, const Operands& operands,
                                      GpuOptions options) {
    const Schedule& schedule = bound.schedule();
    bound_ = &bound;
    list_ = &bound.list();
    task_.schedule = &schedule;
    task_.protocol = bound.protocol();
    task_.operands = &operands;
    task_.links = &bound.links();
    task_.gpu = nullptr;
    task_.exports_operands = options.exports_operands;
    task_.batch = &batch_;
    task_.may_wait = false;
    batch_.set_channels(options.channels);

    const bool is_plain = operands.input.is_plain_host() && operands.output.is_plain_host();
    task_.is_on_host =
        is_plain || (!operands.input.has_gpu_memory() && !operands.output.has_gpu_memory());
    may_be_short_ = task_.is_on_host && operands.reducer.element_bytes() <= max_granule;
    task_.is_plain = is_plain && may_be_short_;
    if (!task_.is_on_host) [[unlikely]] {
        device::Gpu* gpu = operands.gpu();
        task_.gpu = gpu != nullptr && operands.reducer.runs_on(*gpu) ? gpu : nullptr;
    }

    const bool is_short = may_be_short_ && bound.is_short();
    const Pace short_pace = is_plain ? Pace::plain : Pace::scattered;
    pace_ = is_short ? short_pace : Pace::general;
    if (is_short && channel_count_ == 1 && channels_.front().first_conn == 0 &&
        channels_.front().kept.size() >= bound.most_steps_in_group()) [[likely]] {
        channels_.front().start(bound, schedule.channels.front());
    } else {
        start_channels();
    }
    running_channels_ = channel_count_;
    has_scratch_ = schedule.scratch_bytes > 0 && !finished();
    locate_buffers();
}

[[gnu::noinline]] void Executor::start_channels() {
    channel_count_ = 0;
    for (int first_conn = 0; const Channel& channel : task_.schedule->channels) {
        if (channel.loops.count > 0) {
            ChannelState& state = channel_count_ < channels_.size() ? channels_[channel_count_]
                                                                    : channels_.emplace_back();
            ++channel_count_;
            state.start(*bound_, channel);
            state.first_conn = first_conn;
            if (state.kept.size() < bound_->most_steps_in_group()) {
                state.kept.resize(bound_->most_steps_in_group());
            }
        }
        first_conn += conns_per_channel;
    }
}

void Executor::start(const Schedule& schedule, Protocol protocol, const Operands& operands,
                     Links& links, GpuOptions options) {
    if (!own_schedule_) {
        own_schedule_ = std::make_unique<BoundSchedule>();
    }
    own_schedule_->bind(schedule, protocol, links);
    start(*own_schedule_, operands, options);
}

[[gnu::noinline]] void Executor::provide_scratch() {
    const std::size_t bytes = task_.schedule->scratch_bytes;
    task_.scratch.clear();
    if (task_.gpu != nullptr) {
        device_scratch_ = task_.gpu->acquire_device(bytes);
    }
    if (device_scratch_) {
        task_.scratch.append({device_scratch_.data(), task_.gpu}, bytes);
    } else {
        host_scratch_ = HostBuffer(bytes);
        task_.scratch.append({host_scratch_.data()}, bytes);
    }
}

// The next call is likely to send as much, and its stores then need not wait for their lines. A
// rank that has only sent does this while its peers are still reading. For any other it is extra
// time.
[[gnu::noinline]] void Executor::prefetch_slot() {
    const std::size_t bytes = std::exchange(task_.slot_bytes, 0);
    constexpr std::size_t most_in_extra_time = 4096;
    const bool has_only_sent =
        list_->most_steps_in_group == 1 && !list_->links->matching().has_received;
    if (bytes <= (has_only_sent ? most_lone_packet_bytes : most_in_extra_time)) {
        list_->links->prefetch_slot(bytes);
    }
}

[[gnu::flatten]] bool Executor::advance_channels() {
    bool changed = false;
    try {
        batch_.begin_turn();
        for (ChannelState& channel : std::span(channels_).first(channel_count_)) {
            if (channel.cursor.done()) {
                continue;
            }
            if (!may_be_short_ && channel.pending.data() != channel.kept.data()) {
                give_runners_to_group(channel);
            }
            if (task_.gpu != nullptr && channel.held != decltype(channel.held){}) {
                release_fusion_groups(channel);
            }
            changed |= advance_channel<Pace::general>(channel);
        }
        batch_.end_turn();
    } catch (...) {
        batch_.abandon();  // or kernels would go on using the buffers after the call has failed
        throw;
    }
    return changed;
}

[[gnu::flatten, gnu::noinline]] StepState Executor::try_short(const BoundStep& step,
                                                              std::size_t iteration,
                                                              bool may_write) const {
    using enum BoundStep::Kind;
    const auto sources = step.sources();
    const auto destinations = step.destinations();
    if (step.is_remote()) {
        return try_remote_step(task_, iteration, sources, destinations, step.bytes, may_write);
    }
    if (step.kind == sent) {
        return packets_have_left(destinations) ? StepState::finished : StepState::untouched;
    }
    if (sources.size() == 1 && destinations.size() == 1) {
        return try_short_step(task_, iteration, sources.first<1>(), destinations.first<1>(),
                              step.bytes, may_write);
    }
    return try_short_step(task_, iteration, sources, destinations, step.bytes, may_write);
}

// The network may still hold packets of the steps before the next.
[[gnu::noinline]] void Executor::leave_order(const BoundSchedule& bound, StepState state) {
    const BoundStep* next_step = bound.list().steps.data() + (next_step_ - list_->steps.data());
    start(bound, *task_.operands);
    ChannelState& channel = channels_.front();
    const BoundStep* first_to_do = state == StepState::sent ? next_step + 1 : next_step;
    while (channel.pending.end() <= std::min(next_step, &list_->steps.back())) {
        channel.cursor.next();
        channel.pending = bound_->steps_at(channel.cursor);
    }
    BoundStep* end = channel.kept.data();
    for (const BoundStep& next : channel.pending) {
        if (&next >= first_to_do) {
            *end++ = next;
        } else if (next.is_remote()) {
            (*end++ = next).kind = BoundStep::Kind::sent;
        }
    }
    channel.pending = {channel.kept.data(), end};
}

[[gnu::flatten, gnu::noinline]] bool Executor::all_packets_have_left() const {
    return std::ranges::all_of(list_->last_group(), [](const BoundStep& step) {
        return !step.is_remote() || packets_have_left(step.destinations());
    });
}

[[gnu::flatten, gnu::noinline]] StepState Executor::advance_scattered_in_order() {
    return advance_steps_in_order<false>();
}

[[gnu::flatten]] bool Executor::advance_scattered() {
    return advance_channel<Pace::scattered>(channels_.front());
}

// Makes the buffers look plain to this one step, if its bytes lie in one place in each.
[[gnu::noinline]] StepState Executor::try_scattered(const BoundStep& step, std::size_t iteration,
                                                    bool may_write) {
    if (step.is_simple() && step.source_count == 1 && may_write) {
        if (const StepState state = try_copy_with_gaps(step, iteration);
            state != StepState::piecewise) {
            return state;
        }
    }
    if (step.kind < BoundStep::Kind::sent) {
        std::array<const ShortPort*, 2> seen{};
        bool has_gaps = false;
        for (const ShortPort& port : step.all_ports()) {
            if (!port.is_operand()) {
                continue;
            }
            const auto buffer = static_cast<std::size_t>(port.buffer);
            const std::size_t offset = port.offset_in(iteration);
            const auto [place, bytes] = task_.buffer(port.buffer).at(offset);
            const ShortPort* earlier = std::exchange(seen[buffer], &port);
            if (bytes < step.bytes ||
                (earlier != nullptr && earlier->offset_in(iteration) != offset)) {
                return StepState::piecewise;
            }
            if (place.layout == nullptr) {
                task_.plain_buffers[buffer] = place.data - offset;
            } else {
                has_gaps = true;
            }
        }
        if (has_gaps) {
            return try_with_gaps(step, iteration, may_write);
        }
    }
    return try_short(step, iteration, may_write);
}

// Packs straight into a short packet or another buffer, or unpacks from one. Returns `piecewise`,
// having changed nothing, for any other step.
[[gnu::flatten, gnu::noinline]] StepState Executor::try_copy_with_gaps(const BoundStep& step,
                                                                       std::size_t iteration) {
    using enum StepState;
    using Kind = BoundStep::Kind;
    const std::size_t bytes = step.bytes;
    const auto place_of = [&](const ShortPort& port) {
        if (!port.is_operand()) {
            return Place{};
        }
        const BufferView::Span span = task_.buffer(port.buffer).at(port.offset_in(iteration));
        return span.bytes >= bytes ? span.place : Place{};
    };
    const ShortPort& source = step.ports[0];
    const ShortPort& destination = step.ports[1];
    const Place from = place_of(source);
    const Place to = place_of(destination);
    if (step.kind == Kind::send && from.layout != nullptr) {
        if (bytes > FifoRings::cell_bytes) {
            return send_packed_copy(task_, destination.writer(), from, bytes);
        }
        const std::span<std::byte> room = destination.writer().reserve(task_.protocol, bytes, 1);
        if (room.size() != bytes) {
            return piecewise;
        }
        from.layout->pack(room, from.data, from.offset);
        destination.writer().commit(bytes, true);
    } else if (step.kind == Kind::receive && to.layout != nullptr) {
        return receive_in_node(task_, source.recv_conn(), bytes, [&](const std::byte* payload) {
            to.layout->unpack({payload, bytes}, to.data, to.offset);
        });
    } else if (from.layout != nullptr && to.layout == nullptr && to.data != nullptr) {
        from.layout->pack({to.data, bytes}, from.data, from.offset);
    } else if (to.layout != nullptr && from.layout == nullptr && from.data != nullptr) {
        to.layout->unpack({from.data, bytes}, to.data, to.offset);
    } else {
        return piecewise;
    }
    return finished;
}

// The step works on packed copies. A source is packed again in each turn, so a reduction, which may
// have to wait for its other sources, must be very short.
[[gnu::flatten, gnu::noinline]] StepState Executor::try_with_gaps(const BoundStep& step,
                                                                  std::size_t iteration,
                                                                  bool may_write) {
    constexpr std::size_t most_reduced_bytes = 512;
    if (step.bytes > (step.source_count == 1 ? most_copied_bytes : most_reduced_bytes)) {
        return StepState::piecewise;
    }
    const auto for_each_with_gaps = [&](std::span<const ShortPort> ports, auto visit) {
        for (const ShortPort& port : ports) {
            const Place place = port.is_operand()
                                    ? task_.buffer(port.buffer).at(port.offset_in(iteration)).place
                                    : Place{};
            if (place.layout != nullptr) {
                visit(port, place);
            }
        }
    };
    alignas(cache_line_bytes) std::array<std::array<std::byte, most_copied_bytes>, 2> copies;
    const auto stand_in = [&](const ShortPort& port) {
        const auto buffer = static_cast<std::size_t>(port.buffer);
        task_.plain_buffers[buffer] = copies[buffer].data() - port.offset_in(iteration);
        return std::span(copies[buffer]).first(step.bytes);
    };

    const auto destinations = step.destinations();
    for_each_with_gaps(destinations, [&](const ShortPort& port, const Place&) { stand_in(port); });
    for_each_with_gaps(step.sources(), [&](const ShortPort& port, const Place& place) {
        place.layout->pack(stand_in(port), place.data, place.offset);
    });
    const StepState state = try_short(step, iteration, may_write);
    if (state == StepState::finished || state == StepState::sent) {
        for_each_with_gaps(destinations, [&](const ShortPort& port, const Place& place) {
            place.layout->unpack(stand_in(port), place.data, place.offset);
        });
    }
    return state;
}

void Executor::give_runners_to_group(ChannelState& channel) {
    BoundStep* end = channel.kept.data();
    for (const BoundStep& step : channel.pending) {
        *end = step;
        end++->kind = BoundStep::Kind::to_start;
    }
    channel.pending = {channel.kept.data(), end};
    channel.held = {false, true, true};
}

// Across a network, holding back would only keep transfers and copies from overlapping.
[[gnu::noinline]] void Executor::release_fusion_groups(ChannelState& channel) {
    std::array<bool, fusion_group_count> waiting{};
    for (BoundStep& step : std::span(channel.kept).first(channel.pending.size())) {
        if (channel.held[fusion_group_of(step)] &&
            !started_runner(channel, step).can_move(channel.limit_of(step))) {
            waiting[fusion_group_of(step)] = true;
        }
    }
    channel.held = task_.links->uses_network() ? decltype(channel.held){} : waiting;
}

bool Executor::advance_runner(ChannelState& channel, BoundStep& step) {
    StepRunner& runner = started_runner(channel, step);
    const bool is_held = task_.gpu != nullptr && channel.held[fusion_group_of(step)];
    return !is_held && runner.advance(channel.limit_of(step));
}

StepRunner& Executor::started_runner(ChannelState& channel, BoundStep& step) {
    if (step.kind != BoundStep::Kind::piecewise) {
        step.kind = BoundStep::Kind::piecewise;
        const BoundSteps group = bound_->steps_at(channel.cursor);
        channel.first_step = group.front().index;
        channel.runners.resize(std::max(channel.runners.size(), group.size()));
        const std::vector<Step>& steps = task_.schedule->steps;
        const bool has_dependent =
            step.index != group.back().index && steps[step.index + 1].depends_on_previous;
        channel.runner_of(step).start(
            task_, steps[step.index], task_.schedule->groups[channel.cursor.group()].steps,
            channel.cursor.iteration(), channel.first_conn, has_dependent);
    }
    return channel.runner_of(step);
}

std::size_t Executor::ChannelState::limit_of(const BoundStep& step) {
    const BoundStep* predecessor = predecessor_of(step, &step);
    if (predecessor == nullptr) {
        return step.bytes;
    }
    return predecessor->kind == BoundStep::Kind::piecewise ? runner_of(*predecessor).bytes_done()
                                                           : 0;
}

[[gnu::noinline]] void Executor::abandon() noexcept {
    batch_.abandon();
    channels_.clear();
    channel_count_ = 0;
    pace_ = Pace::general;
}

}  // namespace gpu_tuned
