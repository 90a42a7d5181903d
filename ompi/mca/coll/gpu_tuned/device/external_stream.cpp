#include "device/external_stream.hpp"

#include <atomic>
#include <stdexcept>

#include "common/helper_thread.hpp"
#include "device/devices.hpp"

namespace gpu_tuned::device {
namespace {

Runtime* required_runtime() {
    if (!runtime_in_use()) {
        throw std::invalid_argument("this process has no HIP or CUDA runtime with a GPU");
    }
    return loaded_runtime();
}

}  // namespace

ExternalStream::ExternalStream(void* stream)
    : runtime_(required_runtime()),
      gpu_(&gpu_of_this_thread()),
      handle_{ordinal_of(*gpu_), stream} {}

ExternalStream::Allocation ExternalStream::allocate(Memory kind, std::size_t bytes) const {
    const auto memory = runtime_->allocate(handle_.gpu, kind, bytes);
    if (!memory) {
        throw std::runtime_error(memory.failure);
    }
    return {memory.value,
            [runtime = runtime_, kind,
             owned = OwnedAllocation(*runtime_, handle_.gpu, memory.value)](std::byte*) {
                if (!runtime_may_have_ended()) {
                    owned.free(*runtime, kind);
                }
            }};
}

ExternalStream::RecordedEvent ExternalStream::record() const {
    RecordedEvent event(new EventHandle(runtime_->create_event(handle_.gpu)),
                        [runtime = runtime_](const EventHandle* owned) {
                            if (!runtime_may_have_ended()) {
                                runtime->destroy(*owned);
                            }
                            delete owned;
                        });
    runtime_->record(*event, handle_);
    return event;
}

void ExternalStream::wait(FunctionRef<void()> idle) const {
    for (const RecordedEvent event = record(); !runtime_->reached(*event);) {
        idle();
    }
}

void ExternalStream::wait_for_gpu(FunctionRef<void()> idle) const noexcept {
    if (runtime_may_have_ended()) {
        return;
    }
    std::atomic<bool> is_done = false;
    const auto synchronize = [&] {
        runtime_->synchronize(handle_.gpu);
        is_done = true;
    };
    try {
        std::thread thread = start_helper_thread(synchronize);
        while (!is_done) {
            idle();
            std::this_thread::yield();
        }
        thread.join();
    } catch (const std::exception&) {  // There is no thread to be had.
        synchronize();
    }
}

void ExternalStream::with_another(FunctionRef<void(const ExternalStream&)> use) const {
    ExternalStream other = *this;
    other.handle_ = runtime_->create_stream(handle_.gpu);
    const auto destroy = [&](const StreamHandle* owned) { runtime_->destroy(*owned); };
    const std::unique_ptr<StreamHandle, decltype(destroy)> owner(&other.handle_, destroy);
    use(other);
}

}  // namespace gpu_tuned::device
