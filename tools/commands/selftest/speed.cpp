// The time and bus bandwidth of allreduce, at the sizes for which others publish theirs.
#include <cmath>

#include "commands/selftest/parts.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/timing.hpp"
#include "verify/float_sum.hpp"

namespace gpu_tuned::selftest {
namespace {

using namespace job;

constexpr double seconds_for_each_size = 0.25;

void measure_size(TestRunner& runner, FloatSum sum, const std::string& setting, Path path,
                  Form form) {
    const std::string description = fmt::format("allreduce of {} bytes, {}", sum.bytes, setting);
    now_testing(description);
    // The launch of a graph no longer shows beside a long call.
    const int calls = form == Form::graph && sum.bytes <= 1 << 20 ? calls_in_a_timed_graph : 1;
    std::optional<Graph> graph;
    if (form == Form::graph) {
        graph.emplace(calls, [&] { sum.enqueue(); });
    }
    const auto run = [&] {
        if (graph) {
            graph->launch();
            gpu_runtime().finish();
        } else {
            sum.run();
        }
    };
    std::string fault;
    std::string skip_reason;
    // Collective: true if the result is right, and took `path`, on all ranks.
    const auto works = [&] {
        ++sum.round;
        sum.fill();
        skip_reason = run_on_path(path, run);
        fault = sum.fault();
        return holds_on_all_ranks(fault.empty() && skip_reason.empty());
    };
    if (works()) {
        const double seconds = seconds_per_call(run, seconds_for_each_size) / calls;
        // As nccl-tests have it: what each rank must at least send, in that time.
        const double ranks = world().size();
        const double sent = 2 * (ranks - 1) / ranks * static_cast<double>(sum.bytes);
        if (works()) {
            runner.speeds.push_back({setting, sum.bytes,
                                     std::string(latest_algorithm(Collective::allreduce)), seconds,
                                     sent / seconds});
        }
    }
    runner.results.record(
        fault.empty() ? "" : fmt::format("{}; rank {}: {}", description, world().rank(), fault),
        skip_reason);
}

// Collective. Going by the latest time, since one large case can outlast a whole time limit.
bool fits_in_time(const TestRunner& runner, std::size_t bytes) {
    constexpr double least_calls = 12;
    if (bytes <= 1 << 20 || std::isinf(runner.seconds_left())) {
        return true;
    }
    if (runner.speeds.empty()) {
        return false;
    }
    const Speed& last = runner.speeds.back();
    const double growth = static_cast<double>(bytes) / static_cast<double>(last.bytes);
    return holds_on_all_ranks(least_calls * growth * last.seconds < runner.seconds_left());
}

}  // namespace

void measure(TestRunner& runner, const Communicator& comm, const std::string& setting, Path path,
             Form form) {
    for (const std::size_t bytes : {1 << 10, 1 << 20, 16 << 20, 256 << 20}) {
        if (bytes > runner.settings.max_bytes) {
            runner.results.skip("the size is beyond --max-bytes");
            continue;
        }
        if (!runner.has_time_for_case()) {
            continue;
        }
        if (!fits_in_time(runner, bytes)) {
            runner.results.skip(lack_of_time);
            continue;
        }
        const Allocation input(Memory::device, bytes);
        const Allocation output(Memory::device, bytes);
        measure_size(runner, {input.data(), output.data(), bytes, 0, comm.handle()}, setting, path,
                     form);
    }
}

void check_speed(TestRunner& runner) {
    measure(runner, world(), runner.settings.uses_rule_files ? "as configured" : "no rule file",
            Path::any);
}

}  // namespace gpu_tuned::selftest
