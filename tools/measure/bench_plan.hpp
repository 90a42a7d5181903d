// The options that say which calls bench and tune time, and the job around them and selftest.
#pragma once

#include <functional>
#include <stdexcept>

#include "cli/command.hpp"
#include "mpi_job/session.hpp"
#include "verify/call.hpp"

namespace gpu_tuned::measure {

// Ends a job with exit_cannot_run, if all ranks throw it.
class CannotRun : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct JobOptions {
    job::Memory memory = job::Memory::host;
    std::string runtime{};
    int most_gpus = INT_MAX;
    int timeout = 120;
    bool may_use_gpus = false;  // whatever `memory` is

    tools::Options declare_job();  // all but the memory
};

struct BenchPlan : JobOptions {
    std::vector<Collective> collectives;
    std::uint64_t min_bytes = 8;  // counted as rule files count them
    std::uint64_t max_bytes = 16 << 20;
    int factor = 2;
    std::string type = "float";
    std::string op{};

    tools::Options declare();
    [[nodiscard]] std::vector<std::size_t> sizes() const;  // ascending
};

// These throw UsageError. After MPI_Init, since it depends on Open MPI which ops a type has.
job::Operation operation_of(const BenchPlan& plan);
void require_one_element(Collective collective, const BenchPlan& plan,
                         const job::Operation& operation);

// The largest such call of at most `bytes`. Its count is 0 if there is none.
job::Call call_of(Collective collective, std::size_t bytes, const job::Operation& operation,
                  job::Memory memory, int ranks = job::world_size());
std::size_t bytes_of(const job::Call& call);

// Collective. Throws CannotRun unless gpu_tuned serves such calls on MPI_COMM_WORLD.
void require_gpu_tuned(Collective collective, job::Form form);

// On stderr, from rank 0.
void notify(const std::string& message);

// Collective. Takes a GPU unless the memory is the host's. Throws CannotRun.
void start_job(const JobOptions& options);

// Runs `body` between MPI_Init and MPI_Finalize, and reports what it throws.
tools::ExitCode run_session(std::string_view command, int timeout,
                            const std::function<tools::ExitCode()>& body);
// The same after start_job().
tools::ExitCode run_job(std::string_view command, const JobOptions& options,
                        const std::function<tools::ExitCode()>& body);

}  // namespace gpu_tuned::measure
