#include "call/recent_calls.hpp"

namespace gpu_tuned {

[[gnu::flatten]] Call& RecentCalls::assign_other(const gpu_tuned_call& given, int rank, int ranks) {
    const std::uint32_t hash = ArgumentRecord::hash_of(given, rank);
    for (std::size_t index = 0; index < used_; ++index) {
        if (hashes_[index] == hash && index != latest_index_ &&
            at(index).repeat(given, rank, ranks)) {
            latest_index_ = index;
            return *(latest_ = &at(index));
        }
    }
    if (latest_->repeatable) {
        const std::size_t next = (newest_ + 1) % capacity;
        if (next == used_) {
            others_[next - 1] = std::make_unique<Call>(first_.process);
            ++used_;
        }
        latest_index_ = newest_ = next;
        latest_ = &at(next);
    }
    hashes_[latest_index_] = hash;
    latest_->translate(given, rank, ranks);
    return *latest_;
}

void RecentCalls::release_layouts() {
    for (std::size_t index = 0; index < used_; ++index) {
        if (Call& call = at(index); call.layouts.shared_count() > 0) {
            call.repeatable = false;
            call.layouts.clear();
        }
    }
}

}  // namespace gpu_tuned
