#include "measure/bench_runner.hpp"

#include <sys/resource.h>

#include <chrono>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::measure {
namespace {

long page_faults() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

// The same clock for all ranks of a node.
std::int64_t nanoseconds() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Never 0, since times are divided by each other.
double seconds_between(std::int64_t start, std::int64_t end) {
    return static_cast<double>(std::max<std::int64_t>(end - start, 1)) * 1e-9;
}

// MPI_DOUBLE_INT
struct RankTime {
    double seconds;
    int rank;
};

}  // namespace

job::Communicator stock_communicator(const job::Communicator& comm) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "ompi_comm_coll_preference", "^gpu_tuned");
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Comm_dup_with_info(comm.handle(), info, &handle);
    MPI_Info_free(&info);
    return job::Communicator(handle);
}

struct BenchRunner::Measurement {
    Implementation* implementation;
    std::vector<int> times_slowest;  // by rank
    Result result{};
};

double BenchRunner::largest_of_all_ranks(double value) const {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, comm_.handle());
    return value;
}

std::string BenchRunner::first_fault(std::string mine) const {
    int first = mine.empty() ? comm_.size() : comm_.rank();
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm_.handle());
    if (first == comm_.size()) {
        return {};
    }
    auto length = static_cast<int>(mine.size());
    MPI_Bcast(&length, 1, MPI_INT, first, comm_.handle());
    mine.resize(length);
    MPI_Bcast(mine.data(), length, MPI_CHAR, first, comm_.handle());
    return first == 0 ? mine : fmt::format("on rank {}, {}", first, mine);
}

bool BenchRunner::has_passed(const job::Deadline& deadline) const {
    return deadline.is_set() && largest_of_all_ranks(-deadline.seconds_left()) >= 0;
}

double BenchRunner::take_sample(Measurement& timed, TimedBuffers& buffers, int calls) {
    job::now_testing(buffers.describe());
    std::vector<std::int64_t> starts(calls);
    std::vector<std::int64_t> ends(calls);
    std::vector<double> durations(calls);
    std::string fault;
    for (int call = 0; call < calls; ++call) {
        const std::int64_t begin = nanoseconds();
        buffers.rewrite();
        barrier_.pass();
        starts[call] = nanoseconds();
        timed.implementation->run();
        ends[call] = nanoseconds();
        barrier_.pass();  // or checking would take cores and bandwidth from ranks still in the call
        if (fault.empty()) {
            fault = buffers.fault();
        }
        durations[call] = seconds_between(begin, nanoseconds());
    }
    timed.result.fault = first_fault(fault);
    timed.result.seconds_per_iteration = largest_of_all_ranks(median(durations));
    if (barrier_.is_oversubscribed()) {
        // Ranks that share a core start one after another. By their own clocks, a broadcast would
        // take no time at all whenever the root happens to come first.
        MPI_Allreduce(MPI_IN_PLACE, starts.data(), calls, MPI_INT64_T, MPI_MIN, comm_.handle());
    }
    std::vector<RankTime> times(calls);
    for (int call = 0; call < calls; ++call) {
        times[call] = {seconds_between(starts[call], ends[call]), comm_.rank()};
    }
    MPI_Allreduce(MPI_IN_PLACE, times.data(), calls, MPI_DOUBLE_INT, MPI_MAXLOC, comm_.handle());
    std::vector<double> slowest;
    for (const auto& [seconds, rank] : times) {
        slowest.push_back(seconds);
        ++timed.times_slowest[rank];
    }
    return median(slowest) / timed.implementation->calls_in_a_run();
}

// A new communicator's slots take many calls to go round once, and a call that is the first to
// touch a page takes several times longer. That would favour whatever sends the most messages.
void BenchRunner::warm_up(Measurement& timed, TimedBuffers& buffers,
                          const job::Deadline& deadline) {
    constexpr std::size_t enough_bytes = 8 << 20;
    constexpr std::size_t one_for_each_data_set = 3;
    constexpr std::size_t enough_calls = 256;
    const std::size_t bytes = buffers.bytes_to_a_peer();
    const std::size_t most = std::clamp(enough_bytes / bytes, one_for_each_data_set, enough_calls);
    const std::size_t calls = std::clamp<std::size_t>(most / 8, one_for_each_data_set, 16);
    bool is_cold = true;
    for (std::size_t done = 0; done < most && is_cold && timed.result.fault.empty();
         done += calls) {
        const long before = page_faults();
        take_sample(timed, buffers, static_cast<int>(calls));
        is_cold = largest_of_all_ranks(static_cast<double>(page_faults() - before)) > 0 &&
                  !has_passed(deadline);
    }
    std::ranges::fill(timed.times_slowest, 0);
}

std::vector<Result> BenchRunner::compare(std::span<Implementation* const> implementations,
                                         TimedBuffers& buffers, const IterationLimits& limits,
                                         const std::function<void()>& before_each_sample) {
    std::vector<Measurement> all;
    for (Implementation* implementation : implementations) {
        before_each_sample();
        all.push_back({implementation, std::vector<int>(comm_.size())});
        warm_up(all.back(), buffers, limits.deadline.share(implementations.size() + 1));
    }
    for (int round = 0; round < limits.rounds && (round == 0 || !has_passed(limits.deadline));
         ++round) {
        for (std::size_t turn = 0; turn < all.size(); ++turn) {
            // The order rotates from round to round, so that it favours none.
            Measurement& timed = all[(turn + round) % all.size()];
            const double calls =
                std::clamp<double>(limits.sample_seconds / timed.result.seconds_per_iteration,
                                   limits.least_calls, limits.most_calls);
            if (timed.result.fault.empty()) {
                before_each_sample();
                timed.result.samples.push_back(
                    take_sample(timed, buffers, static_cast<int>(calls)));
            }
        }
    }
    std::vector<Result> results;
    for (auto& [implementation, times_slowest, result] : all) {
        result.slowest_rank =
            static_cast<int>(std::ranges::max_element(times_slowest) - times_slowest.begin());
        if (!result.fault.empty()) {
            result.samples.clear();
        }
        results.push_back(std::move(result));
    }
    return results;
}

}  // namespace gpu_tuned::measure
