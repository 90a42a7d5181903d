// The choice of a report's rows, and the savings, on made-up times.
#include "commands/tune/job_calls.hpp"

#include <numeric>

#include "harness.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::tune;
using job_report::Communicator;
using job_report::Row;

namespace {

Row row(double transfer, const char* collective = "allreduce", std::uint64_t most = 4096) {
    Row made;
    made.collective = collective;
    made.form = "blocking";
    made.memory = "host";
    made.size = {most == 0 ? 0 : most / 2 + 1, most};
    made.source = "fixed";
    made.calls = 100;
    made.bytes = 75.0 * static_cast<double>(most);
    made.transfer_seconds = transfer;
    return made;
}

Row with(Row changed, std::string Row::* field, const char* value) {
    changed.*field = value;
    return changed;
}

Communicator comm(CommShape shape, std::vector<Row> rows) {
    std::vector<int> ranks(shape.ranks);
    std::iota(ranks.begin(), ranks.end(), 0);
    for (Row& each : rows) {
        each.ranks = shape.ranks;
    }
    return {{}, shape.ranks, shape.nodes, ranks, rows};
}

// Of a job of 4 ranks, for a tuning job with two on each of two nodes.
std::vector<JobCalls> calls_in(std::vector<Communicator> comms, bool has_gpus = true) {
    job_report::JobReport report;
    report.ranks = 4;
    report.communicators = std::move(comms);
    return calls_of(report, {{"a", "a", "b", "b"}, has_gpus, 4});
}

// Only "chain" takes another time than 1 ms.
struct Model final : Measurer {
    std::vector<Use> uses;
    double blocking = 1;
    double otherwise = 1;  // 0 for a wrong result

    std::vector<measure::Samples> compare(Collective, std::size_t, std::span<const Entry> entries,
                                          int rounds) override {
        return weighted_mean(uses, [&](const Use& use) {
            std::vector<measure::Samples> all;
            for (const Entry& entry : entries) {
                const auto* candidate = std::get_if<Candidate>(&entry);
                const bool is_chain = candidate != nullptr && candidate->algorithm->name == "chain";
                const double time = !is_chain                         ? 1
                                    : use.form == job::Form::blocking ? blocking
                                                                      : otherwise;
                all.emplace_back(time == 0 ? 0 : rounds, time * 1e-3);
            }
            return all;
        });
    }
    bool is_late() override { return false; }
};

// -1 for no rule.
double saving(std::vector<Row> rows, double blocking, double otherwise = 1) {
    const JobCalls calls = calls_in({comm({4, 2}, std::move(rows))}).at(0);
    const Target target = calls.target.value_or(Target{});
    Model model;
    model.uses = target.uses;
    model.blocking = blocking;
    model.otherwise = otherwise;
    const auto winner = search(target.range, {{.ranks = 4}, {}, false, {}}, model).winner;
    return winner ? seconds_saved(calls, *winner) : -1;
}

void expect_obstacle(const Communicator& communicator, const char* words) {
    const JobCalls calls = calls_in({communicator}, false).at(0);
    ck_assert_msg(!calls.target && calls.obstacle.find(words) != std::string::npos,
                  "'%s', not '%s'", calls.obstacle.c_str(), words);
}

}  // namespace

TEST(job_calls, are_ordered_by_the_transfer_time_of_the_average_rank) {
    Row waiting = row(1, "bcast");
    waiting.waiting_seconds = waiting.mean_seconds = 50;
    const auto calls = calls_in({comm({4, 2}, {waiting, row(4, "scan")}), comm({2, 1}, {row(3)}),
                                 comm({2, 1}, {row(3)}), comm({2, 2}, {row(3)})});
    ck_assert_uint_eq(calls.size(), 4);
    ck_assert(calls[0].collective == "scan" && calls[3].collective == "bcast");
    ck_assert((calls[1].shape == CommShape{2, 1} && calls[2].shape == CommShape{2, 2}));
    ck_assert(calls[1].all.seconds == 3 && calls[1].all.calls == 100);
    ck_assert(calls[2].all.seconds == 1.5 && calls[2].all.calls == 50);
}

TEST(job_calls, are_timed_at_their_mean_size_and_checked_at_both_ends) {
    const auto calls = calls_in({comm({4, 2}, {row(2, "allgather"), row(1, "barrier", 0)})});
    const SizeRange range = calls.at(0).target.value_or(Target{}).range;
    ck_assert((range.bytes == Bounds{2049, 4096} && range.timed_bytes == 3072));
    ck_assert((range.other_bytes == std::vector<std::size_t>{2064, 4096}));
    ck_assert(calls.at(1).target && !calls.at(1).bytes);
}

TEST(job_calls, that_cannot_be_measured_have_a_reason) {
    expect_obstacle(comm({1, 1}, {row(1)}), "one rank");
    expect_obstacle(comm({5, 2}, {row(1)}), "more ranks than");
    expect_obstacle(comm({3, 3}, {row(1)}), "more nodes");
    expect_obstacle(comm({3, 1}, {row(1)}), "more ranks on a node");
    expect_obstacle(comm({4, 2}, {row(1, "neighbor_alltoall")}), "no rules");
    expect_obstacle(comm({4, 2}, {row(1, "alltoallv")}), "--coll alltoallv");
    expect_obstacle(comm({4, 2}, {row(1, "bcast", 0)}), "no data");
    expect_obstacle(comm({4, 2}, {row(1, "bcast", 2)}), "--type");
    expect_obstacle(comm({4, 2}, {row(1, "bcast", 1UL << 62)}), "2 GiB");
    expect_obstacle(comm({4, 2}, {with(row(1), &Row::form, "graph")}), "unknown call form");
    expect_obstacle(comm({4, 2}, {with(row(1), &Row::memory, "device")}), "no GPU");
    Communicator partial = comm({4, 1}, {row(1)});
    partial.ranks = {0};
    expect_obstacle(partial, "nodes are unknown");
}

TEST(job_calls, save_their_number_times_the_gain_but_no_more_than_they_took) {
    ck_assert_double_eq_tol(saving({row(1)}, 0.75), 0.025, 1e-9);
    ck_assert_double_eq_tol(saving({row(0.01)}, 0.75), 0.01, 1e-9);
    ck_assert(saving({row(1)}, 0.99) == -1);
    for (const char* source : {"file:site.csv:3", "forced"}) {
        ck_assert_double_eq_tol(saving({row(1), with(row(1), &Row::source, source)}, 0.75), 0.025,
                                1e-9);
    }
}

TEST(job_calls, in_several_forms_get_the_best_for_their_sum) {
    Row request = with(row(1), &Row::form, "non-blocking");
    ck_assert(saving({row(1), request}, 0.5, 2) == -1);
    request.calls = 10;
    ck_assert_double_eq_tol(saving({row(1), request}, 0.5, 2), 0.05 - 0.01, 1e-9);
    ck_assert(saving({row(1), request}, 0.5, 0) == -1);
}

TEST(job_calls, in_each_kind_of_memory_have_a_search_of_their_own) {
    const auto calls = calls_in({comm({4, 2}, {row(3), with(row(2), &Row::memory, "device"),
                                               with(row(1, "bcast"), &Row::memory, "device")})});
    ck_assert(calls.at(0).target.value_or(Target{}).memory() == MemoryKind::host);
    ck_assert(calls.at(1).target.value_or(Target{}).memory() == MemoryKind::device);
    ck_assert(calls.at(2).obstacle.starts_with("the rules for host memory decide such calls"));
}

TEST(ranks_for, spreads_a_shape_over_the_fullest_nodes) {
    const std::vector<std::string> nodes{"a", "b", "c", "b", "c", "b"};
    ck_assert((ranks_for({3, 1}, nodes) == std::vector{1, 3, 5}));
    ck_assert((ranks_for({4, 2}, nodes) == std::vector{1, 2, 3, 4}));
    ck_assert((ranks_for({3, 3}, nodes) == std::vector{0, 1, 2}));
    ck_assert(ranks_for({6, 2}, nodes).empty() && ranks_for({2, 3}, nodes).empty());
}
