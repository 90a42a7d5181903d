#include "host_engine/bound_schedule.hpp"

#include <algorithm>

namespace gpu_tuned {
namespace {

bool has_link(std::span<const ShortPort> ports) {
    return std::ranges::any_of(ports, [](const ShortPort& port) { return port.link != nullptr; });
}

BoundStep::Kind kind_of(std::span<const ShortPort> sources,
                        std::span<const ShortPort> destinations) {
    using enum BoundStep::Kind;
    const bool is_remote = std::ranges::any_of(sources, &ShortPort::is_remote) ||
                           std::ranges::any_of(destinations, &ShortPort::is_remote);
    const bool receives = has_link(sources);
    const bool sends = has_link(destinations);
    const bool has_one_incoming_link =
        sources.size() == 2 && (sources[0].link == nullptr) != (sources[1].link == nullptr);
    if (destinations.size() != 1 || (receives && sends) ||
        (sources.size() != 1 && !has_one_incoming_link)) {
        return is_remote ? other_remote : other_short;
    }
    if (sends) {
        return is_remote ? remote_send : send;
    }
    if (receives) {
        const BoundStep::Kind in_node = sources.size() == 1 ? receive : receive_and_reduce;
        return is_remote ? remote_receive : in_node;
    }
    return local_copy;
}

// In order, a step that waits for a peer holds up the later ones. That costs nothing only if they
// too wait for a FIFO, and send nothing.
bool no_step_holds_up_another(BoundSteps group) {
    bool has_waited = false;
    for (const BoundStep& step : group) {
        const bool receives = has_link(step.sources());
        if (has_waited && (!receives || step.is_remote() || has_link(step.destinations()))) {
            return false;
        }
        has_waited = has_waited || receives;
    }
    return true;
}

}  // namespace

void BoundSchedule::bind(const Schedule& schedule, Protocol protocol, Links& links) {
    schedule_ = &schedule;
    list_.links = &links;
    list_.protocol = protocol;
    is_short_ = schedule.channels.size() == 1 && !schedule.steps.empty();
    list_.most_steps_in_group = 0;
    most_short_bytes_ = SIZE_MAX;
    groups_.resize(schedule.groups.size());
    list_.steps.resize(schedule.steps.size());
    list_.ports.clear();
    for (int first_conn = 0; const Channel& channel : schedule.channels) {
        for (const Loop& loop : channel.loops.of(schedule.loops)) {
            for (std::size_t i = 0; i < loop.groups.count; ++i) {
                bind_group(loop.groups.first + i, first_conn);
            }
        }
        first_conn += conns_per_channel;
    }
    list_.link_ports();
    list_.last_group_start = schedule.groups.empty() ? 0 : schedule.groups.back().steps.first;
    longest_step_ =
        list_.steps.empty() ? SIZE_MAX : std::ranges::max(list_.steps, {}, &BoundStep::bytes).bytes;
    most_bytes_in_order_ = find_most_bytes_in_order();
}

std::size_t BoundSchedule::find_most_bytes_in_order() const {
    const auto runs_once = [](const Loop& loop) { return loop.iterations == 1; };
    if (!is_short_ || schedule_->scratch_bytes > 0 ||
        !std::ranges::all_of(schedule_->loops, runs_once) ||
        !std::ranges::all_of(groups_, no_step_holds_up_another)) {
        return 0;
    }
    // pml/ob1 does not complete a longer send at once, and the next group would have to wait for
    // it.
    constexpr std::size_t most_inline_bytes = 256;
    return groups_.size() > 1 && std::ranges::any_of(list_.ports, &ShortPort::is_remote)
               ? most_inline_bytes
               : most_short_bytes_;
}

// If all steps are short, their ports are the schedule's endpoints in order.
void BoundSchedule::resize() {
    longest_step_ = 0;
    for (const Step* step = schedule_->steps.data(); BoundStep& bound : list_.steps) {
        bound.bytes = step++->bytes;
        longest_step_ = std::max(longest_step_, bound.bytes);
    }
    if (!is_short_ || longest_step_ > most_short_bytes_) {
        return bind(*schedule_, list_.protocol, *list_.links);
    }
    for (const Endpoint* end = schedule_->endpoints.data(); ShortPort& port : list_.ports) {
        port.offset = end++->offset;
    }
}

void BoundSchedule::bind_group(std::size_t index, int first_conn) {
    const Range steps = schedule_->groups[index].steps;
    list_.most_steps_in_group = std::max(list_.most_steps_in_group, steps.count);
    const BoundStep* first = &list_.steps[steps.first];
    groups_[index] = {first, first + steps.count};
    for (std::uint32_t i = steps.first; i < steps.first + steps.count; ++i) {
        const Step& step = schedule_->steps[i];
        list_.steps[i] = {
            .bytes = step.bytes, .index = i, .depends_on_previous = step.depends_on_previous};
        std::size_t most_bytes = most_short_bytes(step, first_conn);
        if (sends_alone(*schedule_, step, steps)) {
            most_bytes = std::min(most_bytes, most_lone_packet_bytes);
        }
        most_short_bytes_ = std::min(most_short_bytes_, most_bytes);
        if (step.bytes <= most_bytes) {
            bind_ports(step, first_conn, list_.steps[i]);
        } else {
            is_short_ = false;
        }
    }
}

bool BoundSchedule::is_remote(const Endpoint& end, int first_conn) const {
    // A link that has been made answers sooner than a search of the node's ranks.
    const int conn_index = first_conn + end.conn_index;
    return end.is_peer() && list_.links->node_end<NodeRecvConn>(end.peer, conn_index) == nullptr &&
           !list_.links->shares_memory_with(end.peer);
}

std::size_t BoundSchedule::most_short_bytes(const Step& step, int first_conn) const {
    if (std::max(step.sources.count, step.destinations.count) > most_short_operands) {
        return 0;
    }
    std::size_t most = list_.links->largest_packet(list_.protocol);
    if (schedule_->segment_bytes > 0) {
        most = std::min(most, schedule_->segment_bytes);
    }
    const auto crosses_network = [&](const Endpoint& end) { return is_remote(end, first_conn); };
    const bool is_local = std::ranges::none_of(schedule_->sources(step), crosses_network) &&
                          std::ranges::none_of(schedule_->destinations(step), crosses_network);
    return is_local ? most : std::min(most, most_short_remote_bytes);
}

void BoundSchedule::bind_ports(const Step& step, int first_conn, BoundStep& bound) {
    bound.source_count = static_cast<std::uint8_t>(step.sources.count);
    bound.destination_count = static_cast<std::uint8_t>(step.destinations.count);
    const auto bind = [&](const auto& endpoints, auto conn_of) {
        for (const Endpoint& end : endpoints) {
            const int conn_index = first_conn + end.conn_index;
            list_.ports.push_back(
                {end.is_peer() ? &(list_.links->*conn_of)(end.peer, conn_index) : nullptr,
                 end.offset, end.stride, end.kind, is_remote(end, first_conn)});
        }
    };
    bind(schedule_->sources(step), &Links::recv_conn);
    bind(schedule_->destinations(step), &Links::send_conn);
    const auto ports = std::span(list_.ports).last(step.sources.count + step.destinations.count);
    bound.kind = kind_of(ports.first(step.sources.count), ports.last(step.destinations.count));
}

}  // namespace gpu_tuned
