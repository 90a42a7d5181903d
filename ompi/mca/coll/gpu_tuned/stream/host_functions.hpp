// Work for the CPU, in the order of a GPU stream.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "bridge/comm_info.hpp"
#include "device/external_stream.hpp"

namespace gpu_tuned {

// A runtime may run all host functions on one thread, as they become ready. Those that wait for
// other ranks must therefore become ready in the order of the program's calls, whatever their
// streams.
struct HostFunctionOrder {
    std::mutex mutex;
    device::ExternalStream::RecordedEvent latest;
};

// To be destroyed only once the stream and its graphs have run.
class HostFunctions {
public:
    HostFunctions(const CommInfo& comm, const device::ExternalStream& stream,
                  HostFunctionOrder& order)
        : comm_(comm), stream_(stream), order_(order) {}

    // `work` runs on a thread of the runtime's, and again in each replay of a graph. It must not
    // call the runtime. Nobody could be told of its failure, so that ends the job. It is destroyed
    // by a later call.
    void launch(std::function<void()> work);
    // The same for work that waits for other ranks.
    void launch_in_order(std::function<void()> work);
    // In the place of a launch that cannot be made, for that `reason`. Throws during a capture.
    void wait_for_stream(std::string_view reason) const;
    void refuse_capture(std::string_view reason) const;

private:
    struct Function {
        const CommInfo& comm;
        std::function<void()> work;
        std::atomic<bool> has_run = false;
    };

    static void run(void* data) noexcept;

    const CommInfo& comm_;
    const device::ExternalStream& stream_;
    HostFunctionOrder& order_;
    std::deque<std::unique_ptr<Function>> queued_;
    std::vector<std::unique_ptr<Function>> captured_;
};

}  // namespace gpu_tuned
