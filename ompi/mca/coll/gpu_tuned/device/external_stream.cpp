#include "device/external_stream.hpp"

#include <stdexcept>

#include "device/devices.hpp"

namespace gpu_tuned::device {
namespace {

Runtime* required_runtime() {
    if (!runtime_in_use()) {
        throw std::invalid_argument("this process has no HIP or CUDA runtime with a GPU");
    }
    return loaded_runtime();
}

template <class Tag>
auto destroyed_on_exit(Runtime& runtime, Handle<Tag>& handle) {
    const auto destroy = [&runtime](Handle<Tag>* owned) { runtime.destroy(*owned); };
    return std::unique_ptr<Handle<Tag>, decltype(destroy)>(&handle, destroy);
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

void ExternalStream::wait(FunctionRef<void()> idle) const {
    EventHandle event = runtime_->create_event(handle_.gpu);
    const auto owner = destroyed_on_exit(*runtime_, event);
    runtime_->record(event, handle_);
    while (!runtime_->reached(event)) {
        idle();
    }
}

void ExternalStream::wait_for_gpu() const noexcept {
    if (!runtime_may_have_ended()) {
        runtime_->synchronize(handle_.gpu);
    }
}

void ExternalStream::with_another(FunctionRef<void(const ExternalStream&)> use) const {
    ExternalStream other = *this;
    other.handle_ = runtime_->create_stream(handle_.gpu);
    const auto owner = destroyed_on_exit(*runtime_, other.handle_);
    use(other);
}

}  // namespace gpu_tuned::device
