// Contiguous copies of a call's buffers, which are made in the order of a stream.
#pragma once

#include <memory>
#include <vector>

#include "call/call.hpp"
#include "stream/host_functions.hpp"

namespace gpu_tuned {

// For one of the two buffers of all calls on a stream. A graph may use the memory at any time, so
// none is freed before this is destroyed.
class StreamStaging {
public:
    StreamStaging(const device::ExternalStream& stream, HostFunctions& host_functions)
        : stream_(stream), host_functions_(host_functions) {}

    // Points `view`, which has some bytes, at a copy. That is pinned if it is `for_host` or the
    // buffer has host memory, and else on the GPU.
    void stand_in_for(BufferView& view, bool for_host);
    // Copies from or to that buffer. `call` owns its layouts.
    void fetch(const std::shared_ptr<Call>& call) { move(device::Direction::pack, call); }
    void deliver(const std::shared_ptr<Call>& call) { move(device::Direction::unpack, call); }

private:
    struct Latest {
        std::byte* data = nullptr;
        std::size_t bytes = 0;
    };

    void move(device::Direction direction, const std::shared_ptr<Call>& call);

    const device::ExternalStream& stream_;
    HostFunctions& host_functions_;
    std::vector<device::ExternalStream::Allocation> allocations_;
    Latest pinned_;
    Latest on_gpu_;

    BufferView original_;
    std::byte* copy_ = nullptr;
};

}  // namespace gpu_tuned
