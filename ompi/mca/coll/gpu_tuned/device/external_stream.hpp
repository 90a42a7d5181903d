// A stream of the application's, on which the component queues work.
#pragma once

#include <memory>

#include "common/function_ref.hpp"
#include "device/interface/gpu.hpp"
#include "device/interface/runtime.hpp"
#include "device/launch/layout_copies.hpp"

namespace gpu_tuned::device {

// Only allocate(), copy() and launch_host_function() are for a stream that is being captured.
class ExternalStream {
public:
    // Memory outside the pools, whose buffers may be reused while a graph still refers to them.
    using Allocation = std::shared_ptr<std::byte>;
    using RecordedEvent = std::shared_ptr<EventHandle>;

    // Of the calling thread's current GPU. Throws if there is none.
    explicit ExternalStream(void* stream);

    [[nodiscard]] Gpu& gpu() const { return *gpu_; }
    [[nodiscard]] StreamHandle handle() const { return handle_; }
    [[nodiscard]] bool is_capturing() const { return runtime_->is_capturing(handle_); }

    // Throws std::runtime_error if there is no such memory.
    [[nodiscard]] Allocation allocate(Memory kind, std::size_t bytes) const;

    void copy(std::byte* to, const std::byte* from, std::size_t bytes) const {
        runtime_->copy(handle_, to, from, bytes);
    }
    void copy(const Packing& packing) const { queue_as_copies(*runtime_, handle_, packing); }
    [[nodiscard]] bool launch_host_function(void (*function)(void*), void* data) const {
        return runtime_->launch_host_function(handle_, function, data);
    }

    [[nodiscard]] RecordedEvent record() const;
    void make_wait(const RecordedEvent& event) const { runtime_->make_wait(handle_, *event); }

    // Calls `idle` until the work that has been queued is done.
    void wait(FunctionRef<void()> idle) const;
    // For all streams of the GPU, since a graph may run on any. This one may have been destroyed.
    void wait_for_gpu(FunctionRef<void()> idle) const noexcept;
    // Lends a new stream of the same GPU.
    void with_another(FunctionRef<void(const ExternalStream&)> use) const;

private:
    Runtime* runtime_;
    Gpu* gpu_;
    StreamHandle handle_;
};

}  // namespace gpu_tuned::device
