// The simulated times of small schedules, against arithmetic on the model's constants.
#include "scaling/interpreter.hpp"

#include <stdexcept>

#include "harness.hpp"
#include "scaling/model.hpp"
#include "scaling/schedule_stats.hpp"
#include "schedule/builder.hpp"

namespace gpu_tuned::scaling {
namespace {

using namespace model;
using Author = std::function<void(int rank, Builder&)>;

constexpr std::size_t KiB = 1024;
constexpr double envelope = 16;  // the bytes that SMPI adds to a message
constexpr double under_one_switch = 2 * link_latency;
constexpr double tolerance = 5e-9;

double on_wire(std::size_t bytes, double bandwidth = link_bandwidth) {
    return (static_cast<double>(bytes) + envelope) / bandwidth;
}

Schedule schedule_of(const Author& author, int rank) {
    Schedule schedule;
    Builder builder(schedule);
    author(rank, builder);
    builder.finish();
    return schedule;
}

struct Bench {
    explicit Bench(Placement where) : placement(where), cluster(where) {}

    std::optional<double> time(const Author& author, double limit = Cluster::no_limit) {
        return cluster.time(
            [&](int rank) { interpret(schedule_of(author, rank), rank, placement); }, limit);
    }

    void expect(const Author& author, double seconds) {
        const double simulated = time(author).value_or(-1);
        ck_assert_double_eq_tol(simulated, seconds, tolerance);
    }

    Placement placement;
    Cluster cluster;
};

struct Transfer {
    int from;
    int to;
};

// All at once.
Author transfers(std::vector<Transfer> all, std::size_t bytes, std::size_t segment = 0) {
    return [all = std::move(all), bytes, segment](int rank, Builder& builder) {
        builder.stream_in_segments(segment);
        for (const auto [from, to] : all) {
            if (rank == from) {
                builder.step(bytes).from(Endpoint::input()).to(Endpoint::rank(to));
            } else if (rank == to) {
                builder.step(bytes).from(Endpoint::rank(from)).to(Endpoint::output());
            }
        }
    };
}

TEST(scaling, device_buffers_cost_a_wait_for_the_gpu_at_each_end) {
    Bench bench({.ranks = 4, .ranks_per_node = 2});
    const auto program = [&](int rank) {
        interpret(schedule_of(transfers({{0, 2}}, 8), rank), rank, bench.placement, true);
    };
    ck_assert_double_eq_tol(bench.cluster.time(program, Cluster::no_limit).value_or(-1),
                            2 * gpu_turn + 2 * overhead + under_one_switch + on_wire(8), tolerance);
}

TEST(scaling, a_message_pays_overhead_latency_and_bandwidth) {
    Bench bench({.ranks = 34, .ranks_per_node = 2});
    bench.expect(transfers({{0, 1}}, 8),
                 2 * overhead + memory_latency + on_wire(8, copy_bandwidth));
    bench.expect(transfers({{0, 2}}, 8), 2 * overhead + under_one_switch + on_wire(8));
    bench.expect(transfers({{0, 32}}, 8), 2 * overhead + 4 * link_latency + on_wire(8));
    bench.expect(transfers({{0, 2}}, 256 * KiB), overhead + under_one_switch + on_wire(256 * KiB));
}

TEST(scaling, a_fan_out_costs_its_sender_each_message) {
    Bench({.ranks = 4, .ranks_per_node = 1})
        .expect(transfers({{0, 1}, {0, 2}, {0, 3}}, 8),
                4 * overhead + under_one_switch + on_wire(8));
}

TEST(scaling, a_node_shares_its_nic_in_each_direction) {
    Bench bench({.ranks = 4, .ranks_per_node = 2});
    const double alone = on_wire(256 * KiB);
    bench.expect(transfers({{0, 2}, {1, 3}}, 256 * KiB), overhead + under_one_switch + 2 * alone);
    bench.expect(transfers({{0, 2}, {3, 1}}, 256 * KiB), overhead + under_one_switch + alone);
}

TEST(scaling, a_node_shares_its_memory) {
    std::vector<Transfer> pairs;
    for (int from = 0; from < 32; from += 2) {
        pairs.push_back({from, from + 1});
    }
    Bench({.ranks = 32, .ranks_per_node = 32})
        .expect(transfers(pairs, 256 * KiB),
                overhead + memory_latency + 16 * on_wire(256 * KiB, memory_bandwidth));
}

// Rank 1 passes on what rank 0 sends: in one step, or in a group after the one that receives.
Author relay(bool streams) {
    return [streams](int rank, Builder& builder) {
        constexpr std::size_t bytes = 640 * KiB;
        builder.stream_in_segments(64 * KiB);
        builder.step(bytes).from(rank == 0 ? Endpoint::input() : Endpoint::rank(rank - 1));
        if (rank == 1 && !streams) {
            builder.to(Endpoint::output());
            builder.group();
            builder.step(bytes).from(Endpoint::output());
        }
        builder.to(rank == 2 ? Endpoint::output() : Endpoint::rank(rank + 1));
    };
}

TEST(scaling, steps_stream_and_groups_follow_each_other) {
    Bench bench({.ranks = 3, .ranks_per_node = 3});
    const double piece = memory_latency + on_wire(64 * KiB, copy_bandwidth);
    bench.expect(relay(false), 2 * (overhead + 10 * piece));
    // The relay posts its next receive only when it has paid for a send.
    bench.expect(relay(true), 11 * (overhead + piece));
}

TEST(scaling, channels_run_side_by_side_and_loops_repeat) {
    const Author author = [](int rank, Builder& builder) {
        for (int channel = 0; channel < 2; ++channel) {
            builder.channel();
            builder.loop(3);
            transfers({{channel, 1 - channel}}, 256 * KiB)(rank, builder);
        }
    };
    Bench({.ranks = 2, .ranks_per_node = 1})
        .expect(author, 3 * (overhead + under_one_switch + on_wire(256 * KiB)));
}

// Rank 0 sends five pieces to a rank that is late, and refills their buffer from rank 2.
TEST(scaling, a_dependent_step_waits_for_the_piece_that_the_window_holds_back) {
    constexpr std::size_t bytes = 5 * (64 * KiB);
    const auto author = [](bool depends_on_previous) -> Author {
        return [depends_on_previous](int rank, Builder& builder) {
            const Endpoint buffer = Endpoint::output();
            builder.stream_in_segments(64 * KiB);
            if (rank == 0) {
                builder.step(bytes).from(buffer).to(Endpoint::rank(1));
                builder.step(bytes).from(Endpoint::rank(2)).to(buffer).to(Endpoint::rank(3));
                depends_on_previous ? builder.after_previous() : builder;
            } else if (rank == 1) {  // it takes nothing before rank 3 has it all
                builder.step(8).from(Endpoint::rank(3)).to(buffer);
                builder.group();
                builder.step(bytes).from(Endpoint::rank(0)).to(buffer);
            } else if (rank == 2) {
                builder.step(bytes).from(buffer).to(Endpoint::rank(0));
            } else {
                builder.step(bytes).from(Endpoint::rank(0)).to(buffer);
                builder.group();
                builder.step(8).from(buffer).to(Endpoint::rank(1));
            }
        };
    };
    Bench bench({.ranks = 4, .ranks_per_node = 1});
    ck_assert(bench.time(author(false)).has_value());
    try {
        bench.time(author(true));
        ck_abort_msg("the fifth piece overtook");
    } catch (const std::runtime_error& error) {
        ck_assert_str_eq(error.what(), "the ranks deadlocked");
    }
}

TEST(scaling, a_limit_ends_only_a_run_that_exceeds_it) {
    Bench bench({.ranks = 2, .ranks_per_node = 1});
    const double seconds = 2 * overhead + under_one_switch + on_wire(8);
    ck_assert(bench.time(transfers({{0, 1}}, 8), 1.05 * seconds).has_value());
    ck_assert(!bench.time(transfers({{0, 1}}, 8), 0.95 * seconds).has_value());
}

TEST(scaling, stats_count_pieces_and_what_leaves_a_node) {
    const auto stats_of = [](std::size_t segment) {
        ScheduleStats stats({.ranks = 4, .ranks_per_node = 2});
        for (int rank = 0; rank < 4; ++rank) {
            stats.add(schedule_of(transfers({{0, 1}, {0, 2}, {1, 3}}, 1100 * KiB, segment), rank),
                      rank);
        }
        return stats;
    };
    const ScheduleStats stats = stats_of(0);
    ck_assert_uint_eq(stats.messages(), 9);
    ck_assert_uint_eq(stats.network_bytes(), 2200 * KiB);
    ck_assert_double_eq_tol(stats.least_seconds(), 2200.0 * KiB / link_bandwidth, tolerance);
    ck_assert_uint_eq(stats_of(100 * KiB).messages(), 33);
    ck_assert(stats_of(512 * KiB).fingerprint() == stats.fingerprint());
    ck_assert(stats_of(100 * KiB).fingerprint() != stats.fingerprint());
}

}  // namespace
}  // namespace gpu_tuned::scaling
