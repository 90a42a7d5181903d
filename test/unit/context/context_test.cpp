// The state machine of a call, from its communicator's bootstrap to its end or failure.
#include "context/context.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "harness.hpp"
#include "local_job.hpp"

namespace gpu_tuned::test {
namespace {

using namespace std::chrono_literals;
using Calls = std::vector<RankCall*>;

constexpr std::array collectives = {
    GPU_TUNED_ALLREDUCE, GPU_TUNED_REDUCE,  GPU_TUNED_SCAN,   GPU_TUNED_REDUCE_SCATTER_BLOCK,
    GPU_TUNED_BCAST,     GPU_TUNED_SCATTER, GPU_TUNED_GATHER, GPU_TUNED_ALLGATHER,
    GPU_TUNED_ALLTOALL,  GPU_TUNED_BARRIER};

constexpr std::array job_starts = {JobStart::init, JobStart::init_beside_gpus, JobStart::session};

CallSpec random_spec(LocalJob& job) {
    constexpr std::array counts = {1, 2, 31, 700, 9001};
    return {collectives[job.random() % collectives.size()], counts[job.random() % counts.size()],
            static_cast<int>(job.random() % job.ranks()),
            job.random() % 3 == 0 ? FakeOp::composition : FakeOp::sum};
}

int count_status(const Calls& calls, std::optional<gpu_tuned_status> status) {
    return static_cast<int>(std::ranges::count(calls, status, &RankCall::status));
}

// On all ranks but the first.
Calls call_without_rank_0(LocalJob& job, const CallSpec& spec) {
    Calls calls;
    for (int rank = 1; rank < job.ranks(); ++rank) {
        calls.push_back(&job.call(rank, spec));
    }
    return calls;
}

TEST(context, runs_after_any_start_of_the_job) {
    unsigned seed = 0;
    for (const int ranks : {1, 2, 3, 7, 16, 33}) {
        for (const int ranks_per_node : {ranks, 5, 1}) {
            for (const JobStart start : job_starts) {
                LocalJob job({.ranks = ranks,
                              .ranks_per_node = ranks_per_node,
                              .seed = ++seed,
                              .start = start});
                job.expect_success(job.call_all({.op = FakeOp::composition}));
                for (const gpu_tuned_collective collective : collectives) {
                    job.expect_success(job.call_all({collective, 3, ranks / 2}));
                }
                ck_assert_int_eq(job.mpi.open_requests(), 0);
            }
        }
    }
}

TEST(context, any_collective_may_be_the_first) {
    for (const gpu_tuned_collective collective : collectives) {
        for (const JobStart start : job_starts) {
            LocalJob job({.ranks = 7, .ranks_per_node = 3, .seed = collective, .start = start});
            job.expect_success(job.call_all({collective, 300, 4}));
            job.expect_success(job.call_all({}));
        }
    }
}

TEST(context, a_first_call_sends_no_more_messages_than_a_later_one) {
    for (const gpu_tuned_collective collective : collectives) {
        for (const int ranks_per_node : {7, 3}) {
            LocalJob job({.ranks = 7, .ranks_per_node = ranks_per_node});
            const auto messages_of_call = [&] {
                const std::size_t before = job.mpi.messages_sent();
                job.expect_success(job.call_all({collective, 3, 4}));
                return job.mpi.messages_sent() - before;
            };
            const std::size_t first = messages_of_call();
            ck_assert_uint_eq(first, messages_of_call());
            ck_assert((first == 0) == (ranks_per_node == 7));
        }
    }
}

TEST(context, a_root_ends_its_first_calls_before_any_peer_comes) {
    for (const JobStart start : job_starts) {
        for (const int ranks_per_node : {4, 2}) {
            LocalJob job({.ranks = 4,
                          .ranks_per_node = ranks_per_node,
                          .form = CallForm::non_blocking,
                          .start = start});
            constexpr int calls = 120;
            for (int call = 0; call < calls; ++call) {
                job.expect_success({&job.call(0, {GPU_TUNED_BCAST})});
            }
            for (int call = 0; call < calls; ++call) {
                job.expect_success(call_without_rank_0(job, {GPU_TUNED_BCAST}));
            }
        }
    }
}

// Even if it never makes a call in which all ranks wait.
TEST(context, of_a_session_gets_shared_memory) {
    for (const auto& [collective, calls] :
         {std::pair{GPU_TUNED_BARRIER, 1}, {GPU_TUNED_BCAST, 150}}) {
        LocalJob job({.ranks = 7, .start = JobStart::session});
        for (int call = 0; call < calls; ++call) {
            job.expect_success(job.call_all({collective}));
        }
        const std::size_t messages = job.mpi.messages_sent();
        ck_assert_uint_gt(messages, 0);
        job.expect_success(job.call_all({GPU_TUNED_ALLTOALL, 700}));
        ck_assert_uint_eq(job.mpi.messages_sent(), messages);
    }
}

TEST(requests, of_a_session_share_one_arena) {
    LocalJob job({.ranks = 3, .form = CallForm::persistent, .start = JobStart::session});
    const auto descriptors = [] {
        return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    };
    const auto before = descriptors();
    Calls calls;
    for (int rank = 0; rank < job.ranks(); ++rank) {  // so that all bootstrap at once
        for (int request = 0; request < 20; ++request) {
            calls.push_back(&job.call(rank, {}));
        }
    }
    std::ranges::for_each(calls, [&](RankCall* call) { job.start(*call); });
    job.expect_success(calls);
    ck_assert_int_eq(descriptors(), before + job.ranks());
}

// Each has buffers and data of its own. There are more kinds than the plan cache holds.
TEST(context, calls_repeat_and_change) {
    for (const int ranks_per_node : {6, 4}) {
        LocalJob job({.ranks = 6, .ranks_per_node = ranks_per_node});
        for (int kind = 0; kind < 60; ++kind) {
            const CallSpec spec = random_spec(job);
            for (auto repeats = 1 + job.random() % 3; repeats > 0; --repeats) {
                job.expect_success(job.call_all(spec));
            }
        }
    }
}

// The plan cache does not keep a schedule of this length bound.
TEST(context, a_long_schedule_runs_again) {
    LocalJob job({.ranks = 140, .ranks_per_node = 4});
    for (int repeat = 0; repeat < 2; ++repeat) {
        job.expect_success(job.call_all({GPU_TUNED_ALLTOALL, 100}));
        job.expect_success(job.call_all({}));
    }
}

// On one node its steps are all short, so the warm path repeats what the executor has bound.
TEST(context, a_long_schedule_repeats) {
    LocalJob job({.ranks = 140, .ranks_per_node = 140});
    for (int repeat = 0; repeat < 3; ++repeat) {
        job.expect_success(job.call_all({GPU_TUNED_ALLTOALL, 100}));
    }
}

TEST(context, waits_for_a_late_rank) {
    LocalJob job({.ranks = 5,
                  .ranks_per_node = 3,
                  .form = CallForm::non_blocking,
                  .start = JobStart::init_beside_gpus});
    for (int call = 0; call < 2; ++call) {  // in the bootstrap, and after it
        Calls calls = call_without_rank_0(job, {});
        job.progress_for(350ms);  // the watchdog has read the logs and asked the other node
        ck_assert_int_eq(count_status(calls, std::nullopt), 4);
        calls.push_back(&job.call(0, {}));
        job.expect_success(calls);
    }
}

TEST(requests, queue_up_on_one_context) {
    for (unsigned seed = 1; seed <= 6; ++seed) {
        LocalJob job({.ranks = 7,
                      .ranks_per_node = seed % 2 == 0 ? 7 : 2,
                      .form = CallForm::non_blocking,
                      .seed = seed});
        std::array<CallSpec, 12> specs;
        std::ranges::generate(specs, [&] { return random_spec(job); });
        Calls calls;
        // Each rank starts all before the next starts any.
        for (int rank = 0; rank < job.ranks(); ++rank) {
            for (const CallSpec& spec : specs) {
                calls.push_back(&job.call(rank, spec));
                job.progress();
            }
        }
        job.expect_success(calls);
        ck_assert_int_eq(job.mpi.open_requests(), 0);
    }
}

TEST(requests, persistent_ones_start_in_any_order) {
    for (const JobStart start : job_starts) {
        LocalJob job(
            {.ranks = 7, .ranks_per_node = 4, .form = CallForm::persistent, .start = start});
        Calls calls;
        for (const gpu_tuned_collective collective : collectives) {
            std::ranges::copy(job.call_all({collective, 700, 5}), std::back_inserter(calls));
        }
        for (int round = 0; round < 3; ++round) {  // the first comes while they still bootstrap
            std::ranges::shuffle(calls, job.random);
            for (RankCall* call : calls) {
                job.start(*call);
            }
            job.expect_success(calls);
        }
    }
}

// With no bootstrap between them, a root may fill its FIFO before a peer has made the request.
TEST(requests, a_persistent_one_that_a_peer_has_yet_to_make_is_not_taken_for_freed) {
    LocalJob job({.ranks = 2, .form = CallForm::persistent});
    RankCall& root = job.call(0, {GPU_TUNED_BCAST});
    int starts = 0;
    for (; starts == 0 || root.status; ++starts) {
        job.start(root);
        job.progress_for(1ms);
    }
    job.progress_for(12s);  // the watchdog takes 10 s to be sure
    ck_assert(starts > 128 && !root.status);
    RankCall& late = job.call(1, {GPU_TUNED_BCAST});
    for (; starts > 0; --starts) {
        job.start(late);
        job.expect_success({&late});
    }
    job.expect_success({&root});
}

TEST(mismatch, in_a_bootstrap_is_found_by_every_rank) {
    for (const CallSpec& odd :
         {CallSpec{.count = 3}, CallSpec{.op = FakeOp::composition}, CallSpec{GPU_TUNED_BARRIER}}) {
        LocalJob job({.ranks = 7, .ranks_per_node = 3, .start = JobStart::session});
        const Calls calls = job.call_all({}, 4, odd);
        job.wait(calls);
        ck_assert_int_eq(count_status(calls, GPU_TUNED_MISMATCH), 7);
    }
}

TEST(mismatch, in_the_first_call_fails_every_rank) {
    for (const JobStart start : job_starts) {
        for (const CallSpec& odd : {CallSpec{.count = 3}, CallSpec{GPU_TUNED_BCAST}}) {
            LocalJob job({.ranks = 7, .ranks_per_node = 3, .start = start});
            const Calls calls = job.call_all({}, 4, odd);
            job.wait(calls);
            ck_assert_int_gt(count_status(calls, GPU_TUNED_MISMATCH), 0);
            ck_assert_int_eq(count_status(calls, GPU_TUNED_OK), 0);
        }
    }
}

TEST(mismatch, in_a_later_call_fails_every_rank_and_all_that_follows) {
    for (const int ranks_per_node : {4, 2}) {
        for (const CallSpec& odd : {CallSpec{.count = 9001}, CallSpec{GPU_TUNED_ALLGATHER}}) {
            LocalJob job({.ranks = 4, .ranks_per_node = ranks_per_node});
            job.expect_success(job.call_all({}));
            Calls calls = job.call_all({}, 1, odd);
            job.wait(calls);
            ck_assert_int_gt(count_status(calls, GPU_TUNED_MISMATCH), 0);
            ck_assert_int_eq(count_status(calls, GPU_TUNED_OK), 0);

            calls = job.call_all({});
            job.wait(calls);
            ck_assert_int_eq(count_status(calls, GPU_TUNED_FAILED), 4);
        }
    }
}

// No message shows this one: each rank waits for the next to be the root.
TEST(mismatch, without_a_message_is_found_by_the_watchdog) {
    for (const int ranks_per_node : {3, 1}) {
        LocalJob job({.ranks = 3, .ranks_per_node = ranks_per_node});
        job.expect_success(job.call_all({}));
        Calls calls;
        for (int rank = 0; rank < 3; ++rank) {
            calls.push_back(&job.call(rank, {GPU_TUNED_BCAST, 2, (rank + 1) % 3}));
        }
        job.wait(calls);
        ck_assert_int_gt(count_status(calls, GPU_TUNED_MISMATCH), 0);
        ck_assert_int_eq(count_status(calls, GPU_TUNED_OK), 0);
    }
}

TEST(mismatch, is_found_in_a_request_that_is_seldom_tested) {
    LocalJob job({.ranks = 2, .form = CallForm::non_blocking});
    job.expect_success(job.call_all({}));
    const Calls calls{&job.call(0, {GPU_TUNED_BCAST, 2, 1}), &job.call(1, {GPU_TUNED_BCAST, 2, 0})};
    for (int turn = 0; turn < 40 && count_status(calls, GPU_TUNED_MISMATCH) == 0; ++turn) {
        std::this_thread::sleep_for(30ms);
        job.progress();
    }
    ck_assert_int_gt(count_status(calls, GPU_TUNED_MISMATCH), 0);
    job.wait(calls);
}

// Without the check, the root would send and return.
TEST(mismatch, check_arguments_on_one_rank_stops_all_before_data_moves) {
    LocalJob job({.ranks = 7, .ranks_per_node = 4, .checking_rank = 2});
    for (int call = 0; call < 10; ++call) {
        job.expect_success(job.call_all(random_spec(job)));
    }
    const Calls calls = job.call_all({GPU_TUNED_BCAST}, 5, {GPU_TUNED_BCAST, 2, 1});
    job.wait(calls);
    ck_assert_int_eq(count_status(calls, GPU_TUNED_MISMATCH), 7);
    ck_assert_int_eq(std::ranges::count(calls, calls[0]->output, &RankCall::output), 1);
}

TEST(revocation, ends_waiting_and_later_calls) {
    for (const bool has_bootstrapped : {false, true}) {
        for (const int ranks_per_node : {7, 3}) {
            LocalJob job({.ranks = 7,
                          .ranks_per_node = ranks_per_node,
                          .form = CallForm::non_blocking,
                          .tolerates_faults = true,
                          .start = JobStart::session});
            if (has_bootstrapped) {
                job.expect_success(job.call_all({}));
            }
            Calls calls = call_without_rank_0(job, {.count = 9001});
            std::ranges::copy(call_without_rank_0(job, {}), std::back_inserter(calls));
            job.progress_for(5ms);
            ck_assert_int_eq(count_status(calls, std::nullopt), 12);

            job.mpi.revoke();
            std::ranges::copy(job.call_all({}), std::back_inserter(calls));
            job.wait(calls);
            ck_assert_int_eq(count_status(calls, GPU_TUNED_REVOKED), 19);
            ck_assert_int_eq(job.mpi.open_requests(), 0);
        }
    }
}

TEST(revocation, fails_a_blocking_call) {
    LocalJob job({.ranks = 3, .tolerates_faults = true});
    job.expect_success(job.call_all({}));
    job.mpi.revoke();
    ck_assert(job.call(2, {}).status == GPU_TUNED_REVOKED);
}

TEST(timeout, says_once_that_fault_tolerance_rules_out_a_report) {
    std::array<int, 2> ends{};
    ck_assert_int_eq(pipe2(ends.data(), O_NONBLOCK), 0);
    ck_assert_int_eq(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    gpu_tuned_settings settings{};
    settings.report = true;
    Process process{.services = FakeMpi::services(), .settings = &settings};
    process.traits.tolerates_faults = true;
    const auto time_out = [&] {
        report_timeout({.process = process, .forced = {}}, "a call", "rank 1");
        std::string text(1000, '\0');
        ck_assert_int_gt(read(ends[0], text.data(), text.size()), 0);
        return text;
    };
    ck_assert(time_out().find("since under --with-ft") != std::string::npos);
    ck_assert(time_out().find("--with-ft") == std::string::npos);
}

}  // namespace
}  // namespace gpu_tuned::test
