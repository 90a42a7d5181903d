#include "dispatch/failed_communicators.hpp"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "common/host_buffer.hpp"
#include "dispatch/clocks.hpp"
#include "dispatch/guard.hpp"
#include "dispatch/pml_network.hpp"

namespace gpu_tuned {
namespace {

// The lock is for calls that fail in several threads. One thread finalizes.
struct Failed {
    std::mutex mutex;
    std::map<std::pair<void*, int>, bool> contexts;  // communicator, first tag: whether retained
    std::vector<void*> requests;
    bool is_discarding = false;  // a probe drives Open MPI's progress, which leads here again
};

Failed& failed() {
    static Failed only;
    return only;
}

bool discards() { return process.traits.unmatched_sends != GPU_TUNED_LEAVE_UNMATCHED; }

// False if no message has that tag.
bool discard_one(void* communicator, int tag) {
    std::size_t length = 0;
    const int sender = process.services.probe(communicator, tag, &length);
    if (sender < 0) {
        return false;
    }
    const std::size_t bytes =
        process.traits.unmatched_sends == GPU_TUNED_RECEIVE_WHOLE ? length : 1;
    HostBuffer room(bytes);
    void* request = nullptr;
    if (process.services.receive(communicator, room.data(), bytes, sender, tag, &request) != 0) {
        return false;
    }
    room.abandon();
    abandon_failed_request(request);
    return true;
}

bool has_ended(void* request) {
    bool is_complete = false;
    std::size_t bytes = 0;
    process.services.test(request, &is_complete, &bytes);
    return is_complete;
}

}  // namespace

void keep_failed_communicator(const Membership& member, int first_tag) noexcept {
    guarded("keeping a communicator", [&] {
        const std::scoped_lock lock(failed().mutex);
        const bool retains = !member.predefined;
        if (failed().contexts.try_emplace({member.communicator, first_tag}, retains).second &&
            retains) {
            process.services.retain(member.communicator);
        }
    });
}

void abandon_failed_request(void* request) noexcept {
    if (!discards()) {
        process.services.abandon(request);
        return;
    }
    guarded("keeping a request", [&] {
        const std::scoped_lock lock(failed().mutex);
        failed().requests.push_back(request);
    });
}

void discard_unmatched_messages() {
    if (!discards() || std::exchange(failed().is_discarding, true)) {
        return;
    }
    guarded("discarding messages", [] {
        for (const auto& [context, is_retained] : failed().contexts) {
            for (int tag = 0; tag < PmlNetwork::tag_count; ++tag) {
                while (discard_one(context.first, context.second - tag)) {
                }
            }
        }
    });
    failed().is_discarding = false;
}

// A receiver that comes later finds the sender in MPI_Finalize's barrier, which drives progress.
void await_failed_requests() {
    if (!discards() || failed().contexts.empty()) {
        return;
    }
    const auto deadline = coarse_time() + std::chrono::seconds(1);
    discard_unmatched_messages();  // its first probes may precede the progress that they need
    do {
        discard_unmatched_messages();
        process.services.progress();
        std::erase_if(failed().requests, has_ended);
    } while (!failed().requests.empty() && coarse_time() < deadline);
}

void release_failed_communicators() {
    for (void* request : std::exchange(failed().requests, {})) {
        process.services.abandon(request);
    }
    for (const auto& [context, is_retained] : std::exchange(failed().contexts, {})) {
        if (is_retained) {
            process.services.release(context.first);
        }
    }
}

}  // namespace gpu_tuned
