#include "stream/host_functions.hpp"

#include <stdexcept>
#include <utility>

#include "bridge/guard.hpp"
#include "common/log.hpp"

namespace gpu_tuned {

void HostFunctions::run(void* data) noexcept {
    auto& function = *static_cast<Function*>(data);
    if (guarded("a call on a stream", std::ref(function.work)) != GPU_TUNED_OK) {
        function.comm.services().abort_job(function.comm.handle);
    }
    function.has_run = true;
}

void HostFunctions::launch(std::function<void()> work) {
    while (!queued_.empty() && queued_.front()->has_run) {
        queued_.pop_front();
    }
    auto fresh = std::make_unique<Function>(comm_, std::move(work));
    Function& function = stream_.is_capturing() ? *captured_.emplace_back(std::move(fresh))
                                                : *queued_.emplace_back(std::move(fresh));
    if (!stream_.launch_host_function(run, &function)) {
        function.has_run = true;
        wait_for_stream("this HIP runtime has no hipLaunchHostFunc");
        function.work();
    }
}

void HostFunctions::launch_in_order(std::function<void()> work) {
    if (stream_.is_capturing()) {
        return launch(std::move(work));
    }
    if (const std::scoped_lock lock(order_.mutex); order_.latest) {
        stream_.make_wait(order_.latest);
    }
    launch(std::move(work));
    auto event = stream_.record();
    const std::scoped_lock lock(order_.mutex);
    order_.latest.swap(event);
}

void HostFunctions::refuse_capture(std::string_view reason) const {
    if (stream_.is_capturing()) {
        throw std::invalid_argument(fmt::format("it cannot be captured in a graph: {}", reason));
    }
}

void HostFunctions::wait_for_stream(std::string_view reason) const {
    refuse_capture(reason);
    warn_once_if(comm_.rank == 0, reason,
                 fmt::format("enqueued calls wait for their stream and their peers: {}", reason));
    stream_.wait([&] { comm_.services().progress(); });
}

}  // namespace gpu_tuned
