#include "call/recent_calls.hpp"

namespace gpu_tuned {

[[gnu::flatten]] Call& RecentCalls::assign_other(const gpu_tuned_call& given, int rank, int ranks) {
    const std::uint32_t hash = ArgumentRecord::hash_of(given, rank);
    for (std::size_t index = 0; index < used_; ++index) {
        if (hashes_[index] == hash && &at(index) != latest_->successor &&
            at(index).call.repeat(given, rank, ranks)) {
            return go_on_to(index);
        }
    }
    if (at(newest_).call.repeatable) {
        const std::size_t next = (newest_ + 1) % capacity;
        if (next == used_) {
            others_[next - 1] = std::make_unique<Entry>(first_.call.process);
            ++used_;
        }
        newest_ = next;
    }
    hashes_[newest_] = hash;
    Call& call = go_on_to(newest_);
    latest_->successor = latest_;
    call.translate(given, rank, ranks);
    return call;
}

Call& RecentCalls::go_on_to(std::size_t index) {
    latest_->successor = &at(index);
    latest_ = latest_->successor;
    return latest_->call;
}

void RecentCalls::release_layouts() {
    for (std::size_t index = 0; index < used_; ++index) {
        if (Call& call = at(index).call; call.layouts.shared_count() > 0) {
            call.repeatable = false;
            call.layouts.clear();
        }
    }
}

}  // namespace gpu_tuned
