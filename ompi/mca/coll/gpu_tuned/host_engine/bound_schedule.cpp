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
        return is_remote ? remote_receive : receive;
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
    links_ = &links;
    protocol_ = protocol;
    is_short_ = schedule.channels.size() == 1 && !schedule.steps.empty();
    most_steps_in_group_ = 0;
    most_short_bytes_ = SIZE_MAX;
    groups_.resize(schedule.groups.size());
    steps_.resize(schedule.steps.size());
    ports_.clear();
    for (int first_conn = 0; const Channel& channel : schedule.channels) {
        for (const Loop& loop : channel.loops.of(schedule.loops)) {
            for (std::size_t i = 0; i < loop.groups.count; ++i) {
                bind_group(loop.groups.first + i, first_conn);
            }
        }
        first_conn += conns_per_channel;
    }
    // Only now have the ports stopped moving.
    for (const ShortPort* next = ports_.data(); BoundStep& step : steps_) {
        step.ports = next;
        next += step.source_count + step.destination_count;
    }
    longest_step_ =
        steps_.empty() ? SIZE_MAX : std::ranges::max(steps_, {}, &BoundStep::bytes).bytes;
    most_bytes_in_order_ = most_bytes_in_order();
}

std::size_t BoundSchedule::most_bytes_in_order() const {
    const auto runs_once = [](const Loop& loop) { return loop.iterations == 1; };
    if (!is_short_ || schedule_->scratch_bytes > 0 ||
        !std::ranges::all_of(schedule_->loops, runs_once) ||
        !std::ranges::all_of(groups_, no_step_holds_up_another)) {
        return 0;
    }
    // pml/ob1 does not complete a longer send at once, and the next group would have to wait for
    // it.
    constexpr std::size_t most_inline_bytes = 256;
    return groups_.size() > 1 && std::ranges::any_of(ports_, &ShortPort::is_remote)
               ? most_inline_bytes
               : most_short_bytes_;
}

// If all steps are short, their ports are the schedule's endpoints in order.
void BoundSchedule::resize() {
    longest_step_ = 0;
    for (const Step* step = schedule_->steps.data(); BoundStep& bound : steps_) {
        bound.bytes = step++->bytes;
        longest_step_ = std::max(longest_step_, bound.bytes);
    }
    if (!is_short_ || longest_step_ > most_short_bytes_) {
        return bind(*schedule_, protocol_, *links_);
    }
    for (const Endpoint* end = schedule_->endpoints.data(); ShortPort& port : ports_) {
        port.offset = end++->offset;
    }
}

void BoundSchedule::bind_group(std::size_t index, int first_conn) {
    const Range steps = schedule_->groups[index].steps;
    most_steps_in_group_ = std::max(most_steps_in_group_, steps.count);
    const BoundStep* first = &steps_[steps.first];
    groups_[index] = {first, first + steps.count};
    for (std::uint32_t i = steps.first; i < steps.first + steps.count; ++i) {
        const Step& step = schedule_->steps[i];
        steps_[i] = {
            .bytes = step.bytes, .index = i, .depends_on_previous = step.depends_on_previous};
        std::size_t most_bytes = most_short_bytes(step, first_conn);
        if (sends_alone(*schedule_, step, steps)) {
            most_bytes = std::min(most_bytes, most_lone_packet_bytes);
        }
        most_short_bytes_ = std::min(most_short_bytes_, most_bytes);
        if (step.bytes <= most_bytes) {
            bind_ports(step, first_conn, steps_[i]);
        } else {
            is_short_ = false;
        }
    }
}

bool BoundSchedule::is_remote(const Endpoint& end, int first_conn) const {
    // A link that has been made answers sooner than a search of the node's ranks.
    const int conn_index = first_conn + end.conn_index;
    return end.is_peer() && links_->node_end<NodeRecvConn>(end.peer, conn_index) == nullptr &&
           !links_->shares_memory_with(end.peer);
}

std::size_t BoundSchedule::most_short_bytes(const Step& step, int first_conn) const {
    if (std::max(step.sources.count, step.destinations.count) > most_short_operands) {
        return 0;
    }
    std::size_t most = links_->largest_packet(protocol_);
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
            ports_.push_back({end.is_peer() ? &(links_->*conn_of)(end.peer, conn_index) : nullptr,
                              end.offset, end.stride, end.kind, is_remote(end, first_conn)});
        }
    };
    bind(schedule_->sources(step), &Links::recv_conn);
    bind(schedule_->destinations(step), &Links::send_conn);
    const auto ports = std::span(ports_).last(step.sources.count + step.destinations.count);
    bound.kind = kind_of(ports.first(step.sources.count), ports.last(step.destinations.count));
}

}  // namespace gpu_tuned
