#include "device_engine/launch_queue.hpp"

#include <thread>
#include <utility>

namespace gpu_tuned {

void LaunchQueue::add(Entry& entry, FunctionRef<Vote()> cast) {
    const std::scoped_lock lock(mutex_);
    entries_.push_back(&entry);
    entry.vote = cast();
}

void LaunchQueue::remove(Entry& entry) noexcept {
    const std::scoped_lock lock(mutex_);
    std::erase(entries_, &entry);
}

void LaunchQueue::cancel(Entry& entry, FunctionRef<void()> abort) noexcept {
    const std::scoped_lock lock(mutex_);
    abort();
    std::erase(entries_, &entry);
    running_ = running_ == &entry ? nullptr : running_;
}

bool LaunchQueue::advance() {
    const std::scoped_lock lock(mutex_);
    if (running_ == nullptr || running_->poll()) {
        running_ = first_in_turn();
        if (running_ != nullptr) {
            std::erase(entries_, running_);
            running_->launch();
        }
    }
    return running_ != nullptr;
}

void LaunchQueue::finish() {
    {
        const std::scoped_lock lock(mutex_);
        for (Entry* entry : entries_) {
            entry->vote.withdraw();
            while (entry->vote.outcome().state == Vote::State::counted) {
                std::this_thread::yield();
            }
        }
    }
    while (advance()) {
        std::this_thread::yield();
    }
}

// A vote that is still open after a ticket has been seen will get a higher one. So the search ends
// with a whole pass that has found no lower.
LaunchQueue::Entry* LaunchQueue::first_in_turn() const {
    Entry* first = nullptr;
    std::uint64_t lowest = UINT64_MAX;
    for (bool has_found = true; std::exchange(has_found, false);) {
        for (Entry* entry : entries_) {
            const auto [state, ticket, needs_setup] = entry->vote.outcome();
            if (state == Vote::State::counted) {
                return nullptr;
            }
            if (state == Vote::State::won && !needs_setup && ticket < lowest) {
                first = entry;
                lowest = ticket;
                has_found = true;
            }
        }
    }
    return first;
}

}  // namespace gpu_tuned
