// Jobs whose reports and traces profile.tap reads. The last rank is the one that is late.
#include <unistd.h>

#include <numeric>
#include <thread>

#include "support/test_case.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

bool is_last(const Communicator& comm) { return comm.rank() == comm.size() - 1; }

void be_late(const Communicator& comm, int milliseconds) {
    if (is_last(comm)) {
        usleep(milliseconds * 1000);
    }
}

void sum(int count, MPI_Comm comm = MPI_COMM_WORLD) {
    std::vector<int> values(count, 1);
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm);
    expect(values.back() == ranks, "the sum is {}", values.back());
}

SCENARIO(a_rank_is_a_second_late) {
    sum(100);
    be_late(world(), 1000);
    sum(100);
}

// Every rank's total is alike, so totals alone would show no wait.
SCENARIO(ranks_are_late_in_turn) {
    for (int late = 0; late < world().size(); ++late) {
        if (world().rank() == late) {
            usleep(300'000);
        }
        sum(200);
    }
}

// The last rank is later still, but nobody needs it.
SCENARIO(a_root_is_late) {
    std::array<char, 300> data{};
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(world().rank() == 0 ? 400'000 : 0);
    be_late(world(), 1200);
    MPI_Bcast(data.data(), data.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
}

SCENARIO(a_sender_of_a_gatherv_is_late) {
    const int ranks = world().size();
    std::vector<int> all(ranks);
    const std::vector<int> counts(ranks, 1);
    std::vector<int> places(ranks);
    std::iota(places.begin(), places.end(), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    be_late(world(), 400);
    MPI_Gatherv(&ranks, 1, MPI_INT, all.data(), counts.data(), places.data(), MPI_INT, 0,
                MPI_COMM_WORLD);
}

// The others compute for a second of the 1.5 that the last is late, and then wait for two requests.
SCENARIO(requests_overlap_computation) {
    std::array<std::array<int, 1000>, 2> values{};
    std::array<MPI_Request, 2> requests{};
    const Communicator twin = world().duplicate();
    MPI_Barrier(MPI_COMM_WORLD);
    be_late(world(), 1500);
    for (const int i : {0, 1}) {
        MPI_Iallreduce(MPI_IN_PLACE, values[i].data(), 1000, MPI_INT, MPI_SUM,
                       i == 0 ? MPI_COMM_WORLD : twin.handle(), &requests[i]);
    }
    for (int part = 0; part < 2 && !is_last(world()); ++part) {
        usleep(500'000);
        int has_ended = 0;
        MPI_Testall(2, requests.data(), &has_ended, MPI_STATUSES_IGNORE);
    }
    const double start = MPI_Wtime();
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    std::printf("rank %d waited %f s\n", world().rank(), MPI_Wtime() - start);
    std::fflush(stdout);
}

// With each count, so that plans are resized and steps are kept.
SCENARIO(counts_change_without_rank_0) {
    for (int round = 0; round < 3; ++round) {
        MPI_Comm others = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, world().rank() == 0 ? MPI_UNDEFINED : 0, 0, &others);
        if (others != MPI_COMM_NULL) {
            MPI_Comm_set_name(others, round == 0 ? "the \"others\"" : "again");
            for (int count = 1; count <= 64; ++count) {
                sum(count, others);
            }
            MPI_Comm_free(&others);
        }
    }
}

SCENARIO(device_sums_of_three_sizes) {
    for (const std::size_t bytes : {512, 1 << 16, 4 << 20}) {
        Call call{allreduce, bytes / sizeof(int)};
        call.on(Memory::device);
        for (int repeat = 0; repeat < 2; ++repeat) {
            run(world(), call);
        }
    }
}

SCENARIO(a_long_run_of_sums) {
    for (int call = 0; call < 70'000; ++call) {
        sum(2);
    }
    sum(300);
}

SCENARIO(threads_sum_side_by_side) {
    const std::array comms{world().duplicate(), world().duplicate()};
    std::vector<std::jthread> threads;
    threads.reserve(comms.size());
    for (const Communicator& comm : comms) {
        threads.emplace_back([&] {
            for (int call = 0; call < 500; ++call) {
                sum(400, comm.handle());
                MPI_Request request = MPI_REQUEST_NULL;
                MPI_Ibarrier(comm.handle(), &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }
        });
    }
}

SCENARIO(rank_0_hangs_after_a_sum) {
    sum(100);
    sleep(world().rank() == 0 ? 60 : 0);
    sum(100);
}

// Open MPI then calls no older hook of that rank.
SCENARIO(a_finalize_hook_fails) {
    int key = MPI_KEYVAL_INVALID;
    const auto fails = [](MPI_Comm, int, void*, void*) { return MPI_ERR_OTHER; };
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, fails, &key, nullptr);
    if (is_last(world())) {
        MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    }
    sum(100);
}

SCENARIO(the_program_moves_on_and_leaves_mpi_t_open) {
    int provided = 0;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    expect(chdir("/") == 0, "chdir failed");
    sum(100);
}

}  // namespace
}  // namespace gpu_tuned::test
