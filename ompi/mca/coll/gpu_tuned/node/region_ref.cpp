#include "node/region_ref.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "bridge/guard.hpp"
#include "device/devices.hpp"

namespace gpu_tuned {
namespace {

constinit std::atomic<bool> has_final_barrier = false;
constinit std::mutex attach_mutex;
// Regions that this rank has detached from before its peers.
constinit std::vector<std::pair<std::shared_ptr<NodeGroup>, NodeRegion>> watched;

// An aborted region may count a dead rank, which never detaches.
void forget_detached_regions() {
    std::erase_if(watched, [](const auto& entry) {
        return !entry.second.has_attached_rank() || entry.second.aborted();
    });
}

}  // namespace

RegionRef::RegionRef(std::shared_ptr<NodeGroup> group, std::size_t index, int rank)
    : group_(std::move(group)), region_(group_ ? group_->region(index) : std::nullopt) {
    if (region_) {
        const std::vector<int>& ranks = group_->ranks();
        is_attached_ = &region_->is_attached(std::ranges::lower_bound(ranks, rank) - ranks.begin());
        is_attached_->store(true, std::memory_order_release);
    }
}

RegionRef::~RegionRef() {
    if (!region_) {
        return;
    }
    if (has_final_barrier || !device::runtime_in_use()) {
        is_attached_->store(false, std::memory_order_release);
        return;
    }
    guarded("closing GPU mappings", [&] {
        device::drop_idle_mappings();
        is_attached_->store(false, std::memory_order_release);
        const std::scoped_lock lock(attach_mutex);
        watched.emplace_back(std::move(group_), *region_);
        forget_detached_regions();
    });
}

void expect_final_barrier(bool expected) { has_final_barrier = expected; }

void await_peers_detached() {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    const std::scoped_lock lock(attach_mutex);
    forget_detached_regions();
    while (!watched.empty() && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(100us);
        forget_detached_regions();
    }
    watched.clear();
}

}  // namespace gpu_tuned
