// A job whose ranks all live in this process, and make progress in a seeded random order.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "entry/library.hpp"
#include "fake_mpi.hpp"

namespace gpu_tuned::test {

struct CallSpec {
    gpu_tuned_collective collective = GPU_TUNED_ALLREDUCE;
    int count = 2;
    int root = 0;
    FakeOp op = FakeOp::sum;
};

// One rank's part in a call.
struct RankCall {
    RankCall(const CallSpec& call, int own_rank, int all_ranks);

    // Fills the buffers with new data, and works out the right result.
    void prepare();
    [[nodiscard]] gpu_tuned_call arguments();
    [[nodiscard]] bool has_succeeded() const {
        return status == GPU_TUNED_OK && output == expected;
    }

    CallSpec spec;
    int rank;
    int ranks;
    std::vector<Element> input;
    std::vector<Element> output;
    std::vector<Element> expected;
    std::optional<gpu_tuned_status> status;  // once it has ended
    Request* request = nullptr;
    unsigned seed = 0;  // of its data, and the same on all ranks
};

// A session has no bootstrap of the job. With GPUs, a context bootstraps to find them.
enum class JobStart : std::uint8_t { init, init_beside_gpus, session };

struct JobOptions {
    int ranks = 1;
    int ranks_per_node = ranks;
    CallForm form = CallForm::blocking;
    unsigned seed = 1;
    bool tolerates_faults = false;
    int checking_rank = -1;  // has coll_gpu_tuned_check_arguments
    JobStart start = JobStart::init;
};

// Only one rank can wait at a time. In the blocking form the last does, in Context::run(), whose
// calls of progress drive the others. Those take turns as requests do, on blocking contexts.
class LocalJob {
public:
    explicit LocalJob(const JobOptions& options);
    LocalJob(const LocalJob&) = delete;
    LocalJob& operator=(const LocalJob&) = delete;
    ~LocalJob();

    // The rank's next call. A persistent one is only made, and needs start().
    RankCall& call(int rank, const CallSpec& spec);
    void start(RankCall& call);
    // On every rank, without waiting for all. `odd_rank` makes `odd_spec` instead.
    std::vector<RankCall*> call_all(const CallSpec& spec, int odd_rank = -1,
                                    const CallSpec& odd_spec = {});
    // Waits, and fails the test unless all have the right result.
    void expect_success(const std::vector<RankCall*>& calls);
    void wait(const std::vector<RankCall*>& calls);

    // Of one rank. Fails the test if the job has been running for much too long.
    void progress();
    void progress_for(std::chrono::milliseconds time);

    [[nodiscard]] int ranks() const { return options_.ranks; }

    FakeMpi mpi;
    std::mt19937 random;

private:
    struct Rank;

    void bootstrap_job();

    JobOptions options_;
    std::chrono::steady_clock::time_point deadline_;
    std::deque<RankCall> calls_;
    std::vector<std::unique_ptr<Rank>> ranks_;
};

}  // namespace gpu_tuned::test
