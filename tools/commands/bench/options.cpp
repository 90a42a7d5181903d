#include "commands/bench/options.hpp"

#include <algorithm>

namespace gpu_tuned::bench {
namespace {

using tools::Option;
using tools::Options;

Options point_to_point_options(BenchOptions& options) {
    const auto has_no_stream = [&] {
        return std::ranges::none_of(options.forms, job::is_on_stream);
    };
    const auto has_window = [&] {
        return std::ranges::count(options.patterns, Pattern::bandwidth) > 0;
    };
    return {
        Option("--p2p TEST,...", options.patterns,
               "Time messages between two ranks, and no collective", pattern_names)
            .only_if(has_no_stream, "has no --form enqueued or graph")
            .only_if([&] { return options.plan.max_bytes <= INT_MAX; },
                     "needs --max-bytes below 2G"),
        Option("--window N", options.window, "Messages in flight, as far as 64M allows", 1, 4096)
            .only_if(has_window, "needs --p2p bandwidth"),
        Option("--peer RANK", options.peer, "The rank that exchanges messages with rank 0", 1)
            .by_default("the last")
            .only_if([&] { return !options.patterns.empty(); }, "needs --p2p")};
}

}  // namespace

Options BenchOptions::declare() {
    const auto allows_streams = [this] {
        return plan.memory != job::Memory::host || std::ranges::none_of(forms, job::is_on_stream);
    };
    const auto allows_nccl = [this] {
        return plan.memory == job::Memory::device || nccl.empty() || nccl == "none";
    };
    Options all =
        plan.declare() + point_to_point_options(*this) +
        Options{
            Option("--form FORM,...", forms, "all means the first three", job::form_names)
                .all_means(job::all_forms.size())
                .by_default("blocking, or non-blocking for --p2p bandwidth")
                .only_if(allows_streams, "needs a GPU for enqueued and graph: add --memory device"),
            {"--in-place", in_place, "Use MPI_IN_PLACE where MPI allows it"},
            {"--root RANK", root, "Root of the calls"},
            {"--rounds N", rounds, "Samples of each implementation at each size", 1, 10000},
            Option("--iterations N", iterations, "Calls in a sample", 1, 1000000)
                .by_default("those of 5 ms, from 3 to 2000"),
            Option("--nccl LIBRARY", nccl, "NCCL's or RCCL's library, installed, or none")
                .by_default("the installed one, if it works"),
            Option("--time-limit N", time_limit,
                   "Drop rounds, and sizes above 1M, to fit in N seconds")
                .by_default("no limit"),
            Option("--csv", csv, "Print the result as CSV")
                .only_if([this] { return !json; }, "and --json exclude each other")};
    const auto named = [&](const char* name) {
        return std::ranges::find(all, name, &Option::name);
    };
    for (const char* name : {"--coll", "--type", "--op", "--in-place", "--root", "--nccl"}) {
        named(name)->only_if([this] { return patterns.empty(); },
                             "is for collectives, and does not go with --p2p");
    }
    // After that, or it would advise a --memory that does not help.
    named("--nccl")->only_if(allows_nccl, "needs --memory device");
    return all;
}

std::vector<job::Form> BenchOptions::forms_or(job::Form usual) const {
    std::vector<job::Form> sorted = forms.empty() ? std::vector{usual} : forms;
    std::ranges::sort(sorted);
    return sorted;
}

Layout BenchOptions::layout() const {
    return csv ? Layout::csv : json ? Layout::json : Layout::table;
}

measure::IterationLimits BenchOptions::limits(const job::Deadline& deadline) const {
    measure::IterationLimits chosen{
        .rounds = rounds, .sample_seconds = 0.005, .least_calls = 3, .deadline = deadline};
    if (iterations > 0) {
        chosen.least_calls = chosen.most_calls = iterations;
    }
    return chosen;
}

}  // namespace gpu_tuned::bench
