#include "engine/short_call.hpp"

#include <algorithm>

namespace gpu_tuned {
namespace {

constexpr std::size_t most_steps_in_group = 64;

// Without loops, each of the schedule's endpoints is used once.
bool is_short_call(const Schedule& schedule, Protocol protocol, const Links& links) {
    constexpr std::size_t most_endpoints = 512;
    const std::size_t most_bytes = most_short_bytes(schedule, protocol, links);
    const auto runs_once = [](const Loop& loop) { return loop.iterations == 1; };
    const auto fits_mask = [](const Group& group) {
        return group.steps.count > 0 && group.steps.count <= most_steps_in_group;
    };
    const auto is_on_node = [&](const Endpoint& end) {
        return !end.is_peer() || links.shares_memory_with(end.peer);
    };
    return schedule.lanes.size() == 1 && schedule.endpoints.size() <= most_endpoints &&
           std::ranges::all_of(schedule.loops, runs_once) &&
           std::ranges::all_of(schedule.groups, fits_mask) &&
           std::ranges::all_of(schedule.steps,
                               [&](const Step& step) { return is_short(step, most_bytes); }) &&
           std::ranges::all_of(schedule.endpoints, is_on_node);
}

void make_links(const Schedule& schedule, Links& links) {
    for (const Step& step : schedule.steps) {
        for (const Endpoint& from : schedule.sources(step)) {
            if (from.is_peer()) {
                (void)links.inlet(from.peer, from.track);
            }
        }
        for (const Endpoint& to : schedule.destinations(step)) {
            if (to.is_peer()) {
                (void)links.outlet(to.peer, to.track);
            }
        }
    }
}

}  // namespace

void ShortCall::bind(const Schedule& schedule, Protocol protocol, Links& links) {
    steps_.clear();
    groups_.clear();
    if (!is_short_call(schedule, protocol, links)) {
        return;
    }
    make_links(schedule, links);
    // A port has the index of its endpoint.
    sources_.resize(schedule.endpoints.size());
    destinations_.resize(schedule.endpoints.size());
    for (Cursor cursor(schedule, schedule.lanes.front()); !cursor.done(); cursor.next()) {
        add_group(schedule, cursor, links);
    }
}

void ShortCall::add_group(const Schedule& schedule, const Cursor& cursor, const Links& links) {
    BoundGroup group{steps_.size(), 0};
    for (std::uint64_t bit = 1; const Step& step : cursor.steps()) {
        ShortSource* from = sources_.data() + step.sources.first;
        ShortDestination* to = destinations_.data() + step.destinations.first;
        find_short_ports(links, cursor, schedule.sources(step), 0, from);
        find_short_ports(links, cursor, schedule.destinations(step), 0, to);
        steps_.push_back({from, to, step.sources.count, step.destinations.count, step.bytes,
                          step.trails ? bit >> 1 : 0});
        group.all_steps |= bit;
        bit <<= 1;
    }
    groups_.push_back(group);
}

[[gnu::flatten]] StepState ShortCall::try_wide_step(const Job& job, const BoundStep& step,
                                                    bool may_write) {
    return try_short_step(job, std::span(step.sources, step.source_count),
                          std::span(step.destinations, step.destination_count), step.bytes,
                          may_write);
}

}  // namespace gpu_tuned
