// One way to make a workload's call.
#pragma once

#include <mpi.h>

#include <vector>

#include "measure/workload.hpp"
#include "mpi_job/graph.hpp"

namespace gpu_tuned::measure {

class Implementation {
public:
    Implementation() = default;
    Implementation(const Implementation&) = delete;
    Implementation& operator=(const Implementation&) = delete;
    virtual ~Implementation() = default;

    // Returns when the result is complete.
    virtual void run() = 0;
    [[nodiscard]] virtual int calls_in_a_run() const { return 1; }
};

class MpiImplementation final : public Implementation {
public:
    // Collective if `form` is persistent. With View::staged, MPI sees host memory only.
    MpiImplementation(const Workload& workload, MPI_Comm comm, job::Form form, View view);
    ~MpiImplementation() override;

    void run() override;
    [[nodiscard]] int calls_in_a_run() const override {
        return graph_ ? job::calls_in_a_timed_graph : 1;
    }
    // Makes one call, and says whether gpu_tuned counted it on this rank.
    [[nodiscard]] bool is_served_by_gpu_tuned();

private:
    const Workload& workload_;
    MPI_Comm comm_;
    job::Call call_;
    bool stages_;
    job::Arguments send_;
    job::Arguments receive_;
    std::vector<int> block_counts_;
    MPI_Request request_ = MPI_REQUEST_NULL;
    std::optional<job::Graph> graph_;
    unsigned long long captured_calls_ = 0;  // that gpu_tuned counted
};

// Collective. The number of ranks on which gpu_tuned serves such a call. It asks with host memory,
// since another component may serve some collectives or forms only, and would crash on any other.
int ranks_served_by_gpu_tuned(MPI_Comm comm, Collective collective, job::Form form);

}  // namespace gpu_tuned::measure
