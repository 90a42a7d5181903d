#include "entry/context_cache.hpp"

#include <algorithm>
#include <cstring>

namespace gpu_tuned {

ContextSet::ContextSet(Process& process, const gpu_tuned_new_communicator& facts)
    : comm{process,
           facts.handle,
           facts.rank,
           facts.ranks,
           facts.predefined,
           facts.spans_the_job,
           forced_parameters(process)},
      ranks_in_world_(facts.ranks) {
    for (int rank = 0; rank < facts.ranks; ++rank) {
        ranks_in_world_[rank] = process.services.rank_in_world(facts.handle, rank);
    }
    std::memcpy(&settings_, process.settings, sizeof settings_);  // with its padding
}

bool ContextSet::suits(const gpu_tuned_new_communicator& facts) const {
    if (facts.ranks != comm.ranks || facts.rank != comm.rank ||
        facts.spans_the_job != comm.spans_the_job) {
        return false;
    }
    for (int rank = 0; rank < facts.ranks; ++rank) {
        if (ranks_in_world_[rank] != comm.services().rank_in_world(facts.handle, rank)) {
            return false;
        }
    }
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a copy of the same bytes
    return std::memcmp(&settings_, &comm.settings(), sizeof settings_) == 0;
}

bool ContextSet::detach() noexcept {
    const auto detach_or_destroy = [](auto& context) {
        if (context && !context->detach()) {
            context.reset();
        }
    };
    detach_or_destroy(id_rounds);
    detach_or_destroy(non_blocking);
    detach_or_destroy(blocking);
    comm.handle = nullptr;
    return blocking || non_blocking || id_rounds;
}

std::unique_ptr<ContextSet> ContextCache::take(Process& process,
                                               const gpu_tuned_new_communicator& facts) {
    {
        const std::scoped_lock lock(mutex_);
        for (auto* set = sets_.begin(); set != sets_.end() && *set; ++set) {
            if ((*set)->suits(facts)) {
                (*set)->comm.handle = facts.handle;
                std::rotate(set, set + 1, sets_.end());
                return std::move(sets_.back());
            }
        }
    }
    return std::make_unique<ContextSet>(process, facts);
}

// What is dropped is destroyed outside the lock.
void ContextCache::keep(std::unique_ptr<ContextSet> contexts) noexcept {
    if (!contexts->detach()) {
        return;
    }
    const std::scoped_lock lock(mutex_);
    for (auto* set = sets_.begin(); set != sets_.end() && contexts && !is_closed_; ++set) {
        contexts.swap(*set);
    }
}

void ContextCache::close() noexcept {
    Sets dropped;
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    dropped.swap(sets_);
}

}  // namespace gpu_tuned
