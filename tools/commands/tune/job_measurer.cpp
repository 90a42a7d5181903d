#include "commands/tune/job_measurer.hpp"

#include <csignal>
#include <deque>

#include "common/text.hpp"
#include "measure/bench_plan.hpp"
#include "mpi_job/failure.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::tune {
namespace {

using namespace job;

volatile std::sig_atomic_t is_interrupted = 0;

void write_forced(Collective collective, const ForcedParams& forced) {
    const auto write = [&](std::string_view name, int value) {
        if (read_parameter(collective, name) != value) {
            write_parameter(collective, name, value);
        }
    };
    write("algorithm", forced.algorithm);
    write("algorithm_protocol", forced.protocol ? static_cast<int>(*forced.protocol) + 1 : 0);
    write("algorithm_channels", forced.channels);
    write("algorithm_segmentsize", static_cast<int>(forced.segment_bytes));
    write("algorithm_tree_fanout", forced.tree_fanout);
    write("algorithm_chain_fanout", forced.chain_fanout);
    write("algorithm_max_requests", forced.max_requests);
}

// A candidate runs as its rule would: what it leaves open comes from the job's parameters.
Communicator communicator_for(const Communicator& parent, Collective collective,
                              const Entry& entry) {
    const ForcedParams by_job = forced_parameters(collective);
    ForcedParams forced = entry == Entry(Baseline::fixed) ? ForcedParams{} : by_job;
    if (const auto* candidate = std::get_if<Candidate>(&entry)) {
        forced.algorithm = candidate->algorithm->number;
        forced.protocol = candidate->protocol;
        forced.channels = candidate->channels;
        if (candidate->segment_bytes != 0) {
            forced.segment_bytes = candidate->segment_bytes;
        }
    }
    write_forced(collective, forced);
    Communicator comm = parent.duplicate();
    write_forced(collective, by_job);
    return comm;
}

std::string describe(const Entry& entry) {
    if (const auto* candidate = std::get_if<Candidate>(&entry)) {
        return tune::describe(*candidate);
    }
    return fmt::format("the {} choice", name_of(std::get<Baseline>(entry)));
}

// A barrier has no result to check, so one rank comes late and probes for any that has left.
std::string fault_of_barrier(const Communicator& comm) {
    constexpr double delay_seconds = 1e-3;
    int has_left = 0;
    for (const int late : {0, comm.size() - 1}) {
        MPI_Barrier(comm.handle());  // the first one waits for all ranks to bootstrap
        for (const double start = MPI_Wtime();
             comm.rank() == late && has_left == 0 && MPI_Wtime() - start < delay_seconds;) {
            MPI_Iprobe(MPI_ANY_SOURCE, 0, comm.handle(), &has_left, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(comm.handle());
        if (comm.rank() != late) {
            MPI_Send(nullptr, 0, MPI_BYTE, late, 0, comm.handle());
        }
        for (int received = 1; comm.rank() == late && received < comm.size(); ++received) {
            MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, comm.handle(), MPI_STATUS_IGNORE);
        }
    }
    return has_left != 0 ? "a rank left before this one had come" : "";
}

void require_served_as_asked(measure::MpiImplementation& implementation, Collective collective,
                             const Entry& entry) {
    now_testing(fmt::format("{} by {}", name_of(collective), describe(entry)));
    expect(implementation.is_served_by_gpu_tuned(), "gpu_tuned did not serve it");
    if (const auto* candidate = std::get_if<Candidate>(&entry)) {
        const auto number = static_cast<int>(read_counter(collective, "last_algorithm"));
        expect(number == candidate->algorithm->number, "algorithm {} served it", number);
    }
}

}  // namespace

void stop_on_signals() {
    struct sigaction action{};
    action.sa_handler = [](int) { is_interrupted = 1; };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

ForcedParams forced_parameters(Collective collective) {
    const auto read = [&](std::string_view name) {
        return std::max(read_parameter(collective, name), 0);
    };
    const int protocol = read("algorithm_protocol");  // numbered from 1
    return {read("algorithm"),
            static_cast<std::size_t>(read("algorithm_segmentsize")),
            read("algorithm_tree_fanout"),
            read("algorithm_chain_fanout"),
            read("algorithm_max_requests"),
            protocol > 0 ? std::optional(static_cast<Protocol>(protocol - 1)) : std::nullopt,
            read("algorithm_channels")};
}

JobMeasurer::JobMeasurer(Communicator comm, Operation operation, Deadline deadline)
    : comm_(std::move(comm)), operation_(std::move(operation)), deadline_(deadline) {}

double JobMeasurer::seconds_left() const {
    return -runner_.largest_of_all_ranks(-deadline_.seconds_left());
}

void JobMeasurer::begin(std::vector<Use> uses, double share) {
    constexpr double samples_in_a_range = 800;  // up to 500, and the bootstrap and untimed calls
    constexpr double long_enough_seconds = 1e-3;
    uses_ = std::move(uses);
    const double left = seconds_left();
    left_after_share_ = left * (1 - share);
    const double samples = samples_in_a_range * static_cast<double>(uses_.size());
    sample_seconds_ = std::min(left * share / samples, long_enough_seconds);
}

void JobMeasurer::stop_if_due() const {
    if (runner_.largest_of_all_ranks(is_interrupted) > 0) {
        throw Stop::interrupted;
    }
    if (seconds_left() <= 0) {
        throw Stop::out_of_time;
    }
}

void JobMeasurer::note_fault(Collective collective, std::size_t bytes, const Entry& entry,
                             const std::string& fault) {
    const std::string who = fmt::format("{} by {}", name_of(collective), describe(entry));
    if (faulty_.insert(who).second) {
        faults_.push_back(fmt::format("{} at {} bytes: {}", who, bytes, fault));
    }
}

std::vector<measure::Samples> JobMeasurer::compare(Collective collective, std::size_t bytes,
                                                   std::span<const Entry> entries, int rounds) {
    return weighted_mean(
        uses_, [&](const Use& use) { return compare_in(use, collective, bytes, entries, rounds); });
}

std::vector<measure::Samples> JobMeasurer::compare_in(const Use& use, Collective collective,
                                                      std::size_t bytes,
                                                      std::span<const Entry> entries, int rounds) {
    measure::Workload workload(
        measure::call_of(collective, bytes, operation_, use.memory, comm_.size()), comm_);
    std::vector<Communicator> comms;
    std::deque<measure::MpiImplementation> owners;
    std::vector<measure::Implementation*> implementations;
    std::vector<std::size_t> entry_of;
    for (std::size_t index = 0; index < entries.size(); ++index) {
        stop_if_due();
        const Communicator& comm =
            comms.emplace_back(communicator_for(comm_, collective, entries[index]));
        auto& implementation =
            owners.emplace_back(workload, comm.handle(), use.form, measure::View::direct);
        require_served_as_asked(implementation, collective, entries[index]);
        const std::string fault =
            collective == Collective::barrier ? runner_.first_fault(fault_of_barrier(comm)) : "";
        if (fault.empty()) {
            implementations.push_back(&implementation);
            entry_of.push_back(index);
        } else {
            note_fault(collective, bytes, entries[index], fault);
        }
    }
    const std::vector<measure::Result> results = runner_.compare(
        implementations, workload, {.rounds = rounds, .sample_seconds = sample_seconds_},
        [&] { stop_if_due(); });
    std::vector<measure::Samples> samples(entries.size());
    for (std::size_t place = 0; place < results.size(); ++place) {
        const std::size_t index = entry_of[place];
        samples[index] = results[place].samples;
        if (!results[place].fault.empty()) {
            note_fault(collective, bytes, entries[index], results[place].fault);
        }
    }
    return samples;
}

}  // namespace gpu_tuned::tune
