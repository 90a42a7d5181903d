#include "oob/failed_communicators.hpp"

#include "bridge/clocks.hpp"
#include "bridge/guard.hpp"
#include "common/host_buffer.hpp"
#include "oob/pml_network.hpp"

namespace gpu_tuned {

bool FailedCommunicators::discard_one(void* communicator, int tag) {
    std::size_t length = 0;
    const int sender = services_.probe(communicator, GPU_TUNED_ANY_SOURCE, tag, &length);
    if (sender < 0) {
        return false;
    }
    const std::size_t bytes = traits_.unmatched_sends == GPU_TUNED_RECEIVE_WHOLE ? length : 1;
    HostBuffer room(bytes);
    void* request = nullptr;
    if (services_.receive(communicator, room.data(), bytes, sender, tag, &request) != 0) {
        return false;
    }
    room.abandon();
    abandon(request);
    return true;
}

void FailedCommunicators::keep(const CommInfo& comm, int first_tag) noexcept {
    guarded("keeping a communicator", [&] {
        const std::scoped_lock lock(mutex_);
        const bool retains = !comm.predefined;
        if (contexts_.try_emplace({comm.handle, first_tag}, retains).second && retains) {
            services_.retain(comm.handle);
        }
    });
}

void FailedCommunicators::abandon(void* request) noexcept {
    if (!discards()) {
        services_.abandon(request);
        return;
    }
    guarded("keeping a request", [&] {
        const std::scoped_lock lock(mutex_);
        requests_.push_back(request);
    });
}

void FailedCommunicators::discard_unmatched_messages() {
    if (!discards() || std::exchange(is_discarding_, true)) {
        return;
    }
    guarded("discarding messages", [this] {
        for (const auto& [context, is_retained] : contexts_) {
            for (int tag = 0; tag < PmlNetwork::tag_count; ++tag) {
                while (discard_one(context.first, context.second - tag)) {
                }
            }
        }
    });
    is_discarding_ = false;
}

// A receiver that comes later finds the sender in MPI_Finalize's barrier, which drives progress.
void FailedCommunicators::await_requests() {
    if (!discards() || contexts_.empty()) {
        return;
    }
    const auto has_ended = [this](void* request) {
        bool is_complete = false;
        std::size_t bytes = 0;
        services_.test(request, &is_complete, &bytes);
        return is_complete;
    };
    const auto deadline = coarse_time() + std::chrono::seconds(1);
    discard_unmatched_messages();  // its first probes may precede the progress that they need
    do {
        discard_unmatched_messages();
        services_.progress();
        std::erase_if(requests_, has_ended);
    } while (!requests_.empty() && coarse_time() < deadline);
}

void FailedCommunicators::release() {
    for (void* request : std::exchange(requests_, {})) {
        services_.abandon(request);
    }
    for (const auto& [context, is_retained] : std::exchange(contexts_, {})) {
        if (is_retained) {
            services_.release(context.first);
        }
    }
}

}  // namespace gpu_tuned
