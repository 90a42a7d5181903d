// Times what the wrappers of the PML cost 8-byte messages between host buffers.
//
//     mpirun -n 2 --bind-to core wrapper_cost [--rounds N] [--runtime hip|cuda|LIBRARY] [--threads]
//
// Two jobs differ by more than that cost, so one job switches between the tables in short turns.
// The PML's own table runs twice in each round, and the ratio of those two is the noise. With a GPU
// runtime in the process, the wrappers must also find out where each buffer is.
#include <mpi.h>

#include <array>
#include <charconv>
#include <iostream>
#include <optional>
#include <span>

#include "measure/samples.hpp"
#include "mpi_job/failure.hpp"
#include "mpi_job/memory.hpp"
#include "mpi_job/session.hpp"
#include "pml_tables.h"

namespace {

using namespace gpu_tuned;

constexpr int window = 64;
constexpr int messages_in_a_turn = 8 * window;

struct Arguments {
    int rounds = 3000;
    std::string runtime;  // empty for none
    int thread_level = MPI_THREAD_SINGLE;
};

std::optional<Arguments> parse(std::span<char*> words) {
    Arguments arguments;
    while (!words.empty()) {
        const std::string_view name = words[0];
        if (name == "--threads") {
            arguments.thread_level = MPI_THREAD_MULTIPLE;
            words = words.subspan(1);
            continue;
        }
        if (words.size() < 2) {
            return std::nullopt;
        }
        const std::string value = words[1];
        const char* const end = value.data() + value.size();
        if (name == "--runtime" && !value.empty()) {
            arguments.runtime = value;
        } else if (const auto read = std::from_chars(value.data(), end, arguments.rounds);
                   name != "--rounds" || read.ec != std::errc() || read.ptr != end) {
            return std::nullopt;
        }
        words = words.subspan(2);
    }
    return arguments.rounds > 0 ? std::optional(arguments) : std::nullopt;
}

// Messages are numbered, so that a lost or stale one shows.
class Pair {
public:
    // Persistent requests belong to the table that made them.
    void begin_turn() {
        MPI_Recv_init(numbers_.data(), 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD,
                      persistent_.data());
        MPI_Send_init(&numbers_[1], 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD, &persistent_[1]);
    }

    void end_turn() {
        for (MPI_Request& request : persistent_) {
            MPI_Request_free(&request);
        }
    }

    void blocking_round_trip() {
        std::uint64_t& number = numbers_[0];
        if (rank_ == 0) {
            number = next_;
            MPI_Send(&number, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD);
        }
        MPI_Recv(&number, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank_ == 1) {
            ++number;
            MPI_Send(&number, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD);
        }
        is_right_ &= number == next_ + 1;
        next_ += 2;
    }

    void non_blocking_round_trip() {
        std::uint64_t& in = numbers_[0];
        std::uint64_t& out = numbers_[1];
        out = next_ + rank_;
        MPI_Irecv(&in, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD, requests_.data());
        if (rank_ == 1) {
            MPI_Waitall(1, requests_.data(), MPI_STATUSES_IGNORE);
        }
        MPI_Isend(&out, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD, &requests_[1]);
        MPI_Waitall(2, requests_.data(), MPI_STATUSES_IGNORE);
        is_right_ &= in == next_ + peer_;
        next_ += 2;
    }

    void persistent_round_trip() {
        std::uint64_t& in = numbers_[0];
        numbers_[1] = next_ + rank_;
        MPI_Start(persistent_.data());
        if (rank_ == 1) {
            MPI_Waitall(1, persistent_.data(), MPI_STATUSES_IGNORE);
        }
        MPI_Start(&persistent_[1]);
        MPI_Waitall(2, persistent_.data(), MPI_STATUSES_IGNORE);
        is_right_ &= in == next_ + peer_;
        next_ += 2;
    }

    void answered_window() {
        for (int index = 0; index < window; ++index) {
            std::uint64_t& number = numbers_[index];
            if (rank_ == 0) {
                number = next_ + index;
                MPI_Isend(&number, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD, &requests_[index]);
            } else {
                MPI_Irecv(&number, 1, MPI_UINT64_T, peer_, 0, MPI_COMM_WORLD, &requests_[index]);
            }
        }
        MPI_Waitall(window, requests_.data(), MPI_STATUSES_IGNORE);
        if (rank_ == 0) {
            MPI_Recv(nullptr, 0, MPI_BYTE, peer_, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Send(nullptr, 0, MPI_BYTE, peer_, 1, MPI_COMM_WORLD);
        }
        for (const std::uint64_t number : numbers_) {
            is_right_ &= number == next_++;
        }
    }

    [[nodiscard]] bool is_right() const { return is_right_; }

private:
    int rank_ = job::world_rank();
    int peer_ = 1 - rank_;
    std::uint64_t next_ = 1;
    bool is_right_ = true;
    std::array<std::uint64_t, window> numbers_{};
    std::array<MPI_Request, window> requests_{};
    std::array<MPI_Request, 2> persistent_{};
};

struct Case {
    const char* name;
    void (Pair::*step)();
    int messages;  // in a step
};

constexpr auto cases = std::to_array<Case>({
    {"send_recv", &Pair::blocking_round_trip, 2},
    {"isend_irecv", &Pair::non_blocking_round_trip, 2},
    {"persistent", &Pair::persistent_round_trip, 2},
    {"message_rate", &Pair::answered_window, window},
});

// Nanoseconds for one message. Untimed steps line the ranks up, and train the branch predictors
// on the new table.
double time_turn(Pair& pair, const Case& timed) {
    const auto exchange = [&](int messages) {
        for (int done = 0; done < messages; done += timed.messages) {
            (pair.*timed.step)();
        }
    };
    pair.begin_turn();
    exchange(window);
    const double start = MPI_Wtime();
    exchange(messages_in_a_turn);
    const double seconds = MPI_Wtime() - start;
    pair.end_turn();
    return seconds * 1e9 / messages_in_a_turn;
}

void compare(const Case& timed, int rounds) {
    enum Arm : std::uint8_t { own, wrapped, control };
    std::array order{own, wrapped, control};
    std::array<measure::Samples, order.size()> samples;
    Pair pair;
    for (int round = 0; round < rounds; ++round) {
        for (const Arm arm : order) {
            use_pml_table(arm == wrapped);
            samples[arm].push_back(time_turn(pair, timed));
        }
        std::ranges::next_permutation(order);  // so that no arm keeps its place or predecessor
    }
    use_pml_table(true);
    job::expect(pair.is_right(), "a message of {} was wrong", timed.name);
    if (job::world_rank() == 0) {
        const double base = measure::median(samples[own]);
        const double ours = measure::median(samples[wrapped]);
        std::cout << fmt::format("{:12} {:10.1f} {:12.1f} {:11.4f} {:9.4f}\n", timed.name, base,
                                 ours, ours / base, measure::median(samples[control]) / base);
    }
}

// Returns why it cannot run, or "".
std::string run(const Arguments& arguments, const std::string& runtime_failure) {
    if (job::world_size() != 2) {
        return "it needs 2 ranks";
    }
    const char* const no_tables = find_pml_tables();
    std::string failure = job::first_of_any_rank(
        !runtime_failure.empty() || no_tables == nullptr ? runtime_failure : no_tables);
    if (!failure.empty()) {
        return failure;
    }
    std::optional<job::Allocation> on_gpu;  // a runtime that is not in use may answer sooner
    if (!arguments.runtime.empty()) {
        job::gpu_runtime().select(job::rank_on_node() % job::gpu_runtime().gpu_count());
        on_gpu.emplace(job::Memory::device, 1 << 20);
    }
    if (job::world_rank() == 0) {
        std::cout << fmt::format("# pml/{}, {} rounds, GPU runtime: {}\n", name_of_pml(),
                                 arguments.rounds, on_gpu ? job::gpu_runtime().describe() : "none");
        std::cout << fmt::format("{:12} {:>10} {:>12} {:>11} {:>9}\n", "# case", "own (ns)",
                                 "wrapped (ns)", "wrapped/own", "own/own");
    }
    for (const Case& timed : cases) {
        compare(timed, arguments.rounds);
    }
    return {};
}

}  // namespace

int main(int argc, char** argv) {
    const std::optional<Arguments> arguments = parse(std::span(argv, argc).subspan(1));
    if (!arguments) {
        std::cerr << "usage: wrapper_cost [--rounds N] [--runtime hip|cuda|LIBRARY] [--threads]\n";
        return 2;
    }
    const std::string runtime_failure =
        arguments->runtime.empty() ? "" : job::load_gpu_runtime(arguments->runtime);
    const job::Session session(arguments->thread_level, 0);
    const std::string failure = run(*arguments, runtime_failure);
    if (!failure.empty() && job::world_rank() == 0) {
        std::cerr << fmt::format("wrapper_cost: {}\n", failure);
    }
    return failure.empty() ? 0 : 3;
}
