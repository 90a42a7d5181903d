#include "domains/traffic.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "common/cache_line.hpp"
#include "common/rounding.hpp"
#include "decision/fixed_table.hpp"
#include "schedule/cursor.hpp"

namespace gpu_tuned::domains {
namespace {

using enum Collective;

std::size_t lines_of(std::size_t bytes) { return divide_up(bytes, cache_line_bytes); }

// What one reader fetches.
std::size_t message_lines(std::size_t bytes) {
    return bytes <= ll128_max_bytes ? 1 : lines_of(bytes) + 1;
}

// Runs the schedules over links that hold any number of messages.
class Run {
public:
    Run(const Job& job, std::span<const Schedule> schedules)
        : job_(job), schedules_(schedules), lines_(schedules.size()) {
        for (int rank = 0; const Schedule& schedule : schedules) {
            for (int channel = 0; const Channel& steps : schedule.channels) {
                walkers_.push_back({rank, channel++, Cursor(schedule, steps)});
            }
            ++rank;
        }
    }

    Traffic finish() && {
        while (!walkers_.empty()) {
            const std::size_t before = steps_run_;
            std::erase_if(walkers_, [&](Walker& walker) { return advance(walker); });
            if (steps_run_ == before && !walkers_.empty()) {
                throw std::logic_error("the schedules wait for each other");
            }
        }
        traffic_.busiest_lines = std::ranges::max(lines_);
        return traffic_;
    }

private:
    struct Walker {
        int rank;
        int channel;
        Cursor cursor;
        std::set<const Step*> done{};  // of the current group
        std::size_t hops_at_start = 0;
        std::size_t hops = 0;
    };

    // For each message, the hops that it has behind it.
    std::deque<std::size_t>& link(int from, int to, int channel, int conn_index) {
        return links_[{from, to, channel, conn_index}];
    }

    // True once the channel has ended.
    bool advance(Walker& walker) {
        for (; !walker.cursor.done(); walker.cursor.next()) {
            for (const Step& step : walker.cursor.steps()) {
                if (!walker.done.contains(&step) && try_step(walker, step)) {
                    walker.done.insert(&step);
                }
            }
            if (walker.done.size() < walker.cursor.steps().size()) {
                return false;
            }
            walker.done.clear();
            walker.hops_at_start = walker.hops;
        }
        traffic_.hops = std::max(traffic_.hops, walker.hops);
        return true;
    }

    bool try_step(Walker& walker, const Step& step) {
        const auto rank = static_cast<std::size_t>(walker.rank);
        const Schedule& schedule = schedules_[rank];
        const auto inbox = [&](const Endpoint& from) -> auto& {
            return link(from.peer, walker.rank, walker.channel, from.conn_index);
        };
        if (std::ranges::any_of(schedule.sources(step), [&](const Endpoint& from) {
                return from.is_peer() && inbox(from).empty();
            })) {
            return false;
        }
        std::size_t hops = walker.hops_at_start;
        for (const Endpoint& from : schedule.sources(step)) {
            lines_[rank] += from.is_peer() ? message_lines(step.bytes) : lines_of(step.bytes);
            if (from.is_peer()) {
                hops = std::max(hops, inbox(from).front());
                inbox(from).pop_front();
            }
        }
        for (const Endpoint& to : schedule.destinations(step)) {
            if (to.is_peer()) {
                link(walker.rank, to.peer, walker.channel, to.conn_index).push_back(hops + 1);
                count_crossings(rank, static_cast<std::size_t>(to.peer), step.bytes);
            }
        }
        count_writes(rank, schedule.destinations(step), step.bytes);
        walker.hops = std::max(walker.hops, hops);
        ++steps_run_;
        return true;
    }

    void count_writes(std::size_t rank, std::span<const Endpoint> destinations, std::size_t bytes) {
        const auto readers =
            static_cast<std::size_t>(std::ranges::count_if(destinations, &Endpoint::is_peer));
        const bool has_slot = readers > 0 && bytes > ll128_max_bytes;
        const std::size_t copies = destinations.size() - readers + (has_slot ? 1 : 0);
        traffic_.copied_bytes += (copies + (has_slot ? 0 : readers)) * bytes;
        lines_[rank] += copies * lines_of(bytes) + readers;
    }

    void count_crossings(std::size_t from, std::size_t to, std::size_t bytes) {
        for (std::size_t at = 0; at < boundaries.size(); ++at) {
            if (job_.places[from].*boundaries[at] != job_.places[to].*boundaries[at]) {
                traffic_.crossings[at].lines += message_lines(bytes);
                traffic_.crossings[at].bytes += bytes;
            }
        }
    }

    const Job& job_;
    std::span<const Schedule> schedules_;
    std::vector<Walker> walkers_;
    std::map<std::tuple<int, int, int, int>, std::deque<std::size_t>> links_;
    std::vector<std::size_t> lines_;  // that each rank reads and writes
    std::size_t steps_run_ = 0;
    Traffic traffic_;
};

}  // namespace

std::span<const Call> sample_calls() {
    constexpr std::size_t KiB = 1024;
    static constexpr auto calls = std::to_array<Call>({
        {barrier, 0, "dissemination"},
        {allreduce, 8, "recursive_doubling"},
        {allreduce, 64 * KiB, "tree"},
        {allreduce, 2048 * KiB, "ring"},
        {bcast, 8, "binomial"},
        {bcast, 64 * KiB, "binomial"},
        {bcast, 2048 * KiB, "tree"},
        {reduce, 8, "binomial"},
        {reduce, 64 * KiB, "binomial"},
        {reduce, 2048 * KiB, "tree"},
        {allgather, 8, "bruck"},
        {allgather, 1 * KiB, "bruck"},
        {allgather, 64 * KiB, "ring"},
    });
    return calls;
}

const Algorithm& default_algorithm(const Job& job, const Call& call) {
    const std::size_t blocks = call.collective == allgather ? job.places.size() : 1;
    const Query query{call.collective, call.bytes * blocks, 1, {job.topology.ranks()}};
    return *algorithm_of(*find_fixed_row(query));
}

Shape shape_of(const Call& call, int ranks) {
    Shape shape;
    shape.collective = call.collective;
    shape.ranks = ranks;
    shape.in_place = call.collective == bcast;
    shape.element_bytes = has_op(call.collective) ? sizeof(double) : 1;
    shape.bytes = call.collective == barrier ? 1 : call.bytes;
    if (call.collective == allgather) {
        shape.received.assign_equal(call.bytes);
    }
    return shape;
}

std::vector<Schedule> schedules_of(Job& job, const Call& call, const Algorithm& algorithm) {
    const Shape shape = shape_of(call, job.topology.ranks());
    std::vector<Schedule> schedules(job.places.size());
    for (int rank = 0; Schedule& schedule : schedules) {
        job.topology.view_from(rank);
        build_schedule(algorithm, {job.topology, shape, rank++, {}, true}, schedule);
    }
    return schedules;
}

Traffic traffic_of(Job& job, const Call& call, const Algorithm& algorithm) {
    return Run(job, schedules_of(job, call, algorithm)).finish();
}

// A reduction takes a message from all but one of the members that it is over, be they ranks or
// domains, and all but one must be told the result.
Traffic least_traffic(const Job& job, const Call& call) {
    const std::size_t ranks = job.places.size();
    const bool gathers = call.collective == allgather;
    const bool up = !gathers && call.collective != bcast;
    const bool down = call.collective != reduce;
    const std::size_t bytes = shape_of(call, 1).bytes * (gathers ? ranks : 1);
    const std::size_t ways = (up ? 1 : 0) + (down ? 1 : 0);

    const std::size_t outputs = !down ? 1 : call.collective == bcast ? ranks - 1 : ranks;
    const std::size_t written = (up ? ranks - 1 : 0) + (down ? 1 : 0) + outputs;
    const std::size_t read = (up ? ranks : 1) + ways * (ranks - 1);
    Traffic least{.copied_bytes = written * bytes,
                  .hops = 1,
                  .busiest_lines = divide_up((read + written) * lines_of(bytes), ranks)};
    for (std::size_t at = 0; at < boundaries.size(); ++at) {
        std::set<int> domains;
        for (const Locality& place : job.places) {
            domains.insert(place.*boundaries[at]);
        }
        const std::size_t times = ways * (domains.size() - 1);
        least.crossings[at] = {times * lines_of(bytes), times * bytes};
    }
    return least;
}

}  // namespace gpu_tuned::domains
