// The collectives of a communicator that has a GPU stream.
//
// A call is the direct kernel where all ranks can run that. Otherwise a host function runs it in a
// context, on pinned copies of its buffers. Which of the two it is depends only on what MPI
// requires to be equal on all ranks, so they need not agree on it.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "context/request.hpp"
#include "stream/stream_kernels.hpp"
#include "stream/stream_staging.hpp"

namespace gpu_tuned {

class StreamComm {
public:
    // Waits for the other ranks.
    StreamComm(const CommInfo& comm, ContextResources& resources, ProgressQueue& requests,
               HostFunctionOrder& order, TagSpace& tags, CommConfig config, void* stream);
    StreamComm(const StreamComm&) = delete;
    StreamComm& operator=(const StreamComm&) = delete;
    // Waits for the GPU.
    ~StreamComm() {
        stream_.wait_for_gpu([this] { comm_.services().progress(); });
    }

    void enqueue(const gpu_tuned_call& given);

private:
    void choose_path(DeviceEngine& engine);
    [[nodiscard]] bool suits_kernel() const;
    [[nodiscard]] bool enqueue_as_copy();
    void enqueue_kernel();
    void enqueue_on_host(const gpu_tuned_call& given);
    // Around the work that it queues.
    void with_staging(bool stages_input, bool stages_output, bool for_host,
                      FunctionRef<void()> enqueue_work);
    [[nodiscard]] bool buffers_overlap();
    void run_off_thread(Call& call);
    void log(std::string_view path) const;

    const CommInfo& comm_;
    ProgressQueue& requests_;
    TagSpace::Reservation tags_;
    device::ExternalStream stream_;
    Context context_;
    bool needs_open_mpi_ = true;
    std::unique_ptr<StreamKernels> kernels_;
    std::shared_ptr<Call> call_;  // the latest, which its host functions share
    OverlapTest overlap_test_;
    HostFunctions host_functions_;
    StreamStaging input_{stream_, host_functions_};
    StreamStaging output_{stream_, host_functions_};
};

// The owners of those that exist, which must let go of them before MPI ends. Thread-safe.
class StreamComms {
public:
    using Owner = std::unique_ptr<StreamComm>;

    void add(Owner& owner);
    void destroy(Owner& owner);
    void destroy_all();

    HostFunctionOrder order;

private:
    std::mutex mutex_;
    std::set<Owner*> owners_;
};

}  // namespace gpu_tuned
