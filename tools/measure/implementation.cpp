#include "measure/implementation.hpp"

#include <algorithm>

#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"
#include "verify/communicator.hpp"

namespace gpu_tuned::measure {

using namespace job;

MpiImplementation::MpiImplementation(const Workload& workload, MPI_Comm comm, Form form, View view)
    : workload_(workload),
      comm_(comm),
      call_(workload.call()),
      stages_(view == View::staged && lives_on_gpu(call_.send.memory)),
      send_(workload.send(view)),
      receive_(workload.receive(view)),
      block_counts_(world().size(), static_cast<int>(call_.count)) {
    call_.form = form;
    if (form == Form::persistent) {
        issue(call_, send_, receive_, block_counts_, comm_, &request_);
    } else if (form == Form::graph) {
        const unsigned long long before = read_counter(call_.collective, "calls");
        graph_.emplace(calls_in_a_timed_graph,
                       [&] { issue(call_, send_, receive_, block_counts_, comm_, nullptr); });
        captured_calls_ = read_counter(call_.collective, "calls") - before;
    }
}

MpiImplementation::~MpiImplementation() {
    if (request_ != MPI_REQUEST_NULL) {
        MPI_Request_free(&request_);
    }
}

void MpiImplementation::run() {
    if (stages_) {
        workload_.stage_input();
    }
    if (call_.form == Form::persistent) {
        MPI_Start(&request_);
    } else if (graph_) {
        graph_->launch();
    } else {
        issue(call_, send_, receive_, block_counts_, comm_, &request_);
    }
    if (is_on_stream(call_.form)) {
        gpu_runtime().finish();
    } else if (call_.form != Form::blocking) {
        MPI_Wait(&request_, MPI_STATUS_IGNORE);
    }
    if (stages_) {
        workload_.unstage_result();
    }
}

bool MpiImplementation::is_served_by_gpu_tuned() {
    const unsigned long long before = read_counter(call_.collective, "calls");
    run();
    return read_counter(call_.collective, "calls") > before || captured_calls_ > 0;
}

int ranks_served_by_gpu_tuned(MPI_Comm comm, Collective collective, Form form) {
    const Workload probe({.collective = collective});
    const bool served = MpiImplementation(probe, comm, form, View::direct).is_served_by_gpu_tuned();
    return static_cast<int>(std::ranges::count(values_of_all_ranks(served ? 1 : 0), 1U));
}

}  // namespace gpu_tuned::measure
