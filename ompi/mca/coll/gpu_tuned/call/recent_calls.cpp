#include "call/recent_calls.hpp"

namespace gpu_tuned {

[[gnu::flatten]] Call& RecentCalls::assign_other(const gpu_tuned_call& given) {
    const std::uint32_t hash = ArgumentRecord::hash_of(given, rank_, first_.call.process.services);
    for (std::size_t index = 0; index < used_; ++index) {
        if (hashes_[index] == hash && &at(index) != latest_->successor &&
            at(index).call.repeat(given)) {
            return go_on_to(index);
        }
    }
    // Rather than push out other calls one by one, the latest of its kind takes every new count.
    if (used_ == capacity && given.receive.count > 1 &&
        moves_whole_buffers(static_cast<Collective>(given.collective))) {
        for (std::size_t age = 0; age < capacity; ++age) {
            if (const std::size_t index = (newest_ - age) % capacity;
                at(index).call.can_scale() && at(index).call.repeat_with_any_count(given)) {
                return go_on_to(index);
            }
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
    call.translate(given, rank_, ranks_);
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
