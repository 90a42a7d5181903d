#include "bootstrap/arena_setup.hpp"

#include <algorithm>
#include <stdexcept>

namespace gpu_tuned {

std::shared_ptr<NodeArena> ArenaCache::oldest() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(all_, [](const auto& arena) { return arena.expired(); });
    return all_.empty() ? nullptr : all_.front().lock();
}

std::shared_ptr<NodeArena> ArenaCache::find(std::uint64_t id) {
    const std::scoped_lock lock(mutex_);
    for (const std::weak_ptr<NodeArena>& known : all_) {
        if (auto arena = known.lock(); arena && arena->id() == id) {
            return arena;
        }
    }
    return nullptr;
}

void ArenaCache::add(const std::shared_ptr<NodeArena>& arena) {
    const std::scoped_lock lock(mutex_);
    all_.push_back(arena);
}

bool ArenaCache::keep(const std::shared_ptr<NodeArena>& arena) {
    const std::scoped_lock lock(mutex_);
    latest_ = arena;
    first_ = first_ ? first_ : arena;
    return first_ == arena;
}

void ArenaCache::clear() {
    all_.clear();
    first_ = latest_ = nullptr;
}

template <class Work>
bool ArenaSetup::attempt(Work work) {
    try {
        work();
        return true;
    } catch (const std::runtime_error& error) {
        fault_ = error.what();
        return false;
    }
}

ArenaSetup::ArenaSetup(const Process& process, ArenaCache& cache)
    : process_(process), cache_(cache), arena_(cache.oldest()) {
    constexpr std::size_t least_limit = 2 * Arena::least_window_bytes;  // for its slots and FIFOs
    if (process.settings->shared_memory) {
        attempt([&] {
            if (process.settings->shared_memory_limit < least_limit) {
                throw std::runtime_error("its coll_gpu_tuned_shared_memory_limit is below 4 MiB");
            }
            inbox_.emplace();
        });
    }
}

ArenaSetup::Request ArenaSetup::request() const {
    return {arena_ ? arena_->id() : 0, inbox_ ? inbox_->name() : 0};
}

ArenaSetup::Offer ArenaSetup::offer(std::span<const Request> requests, int numa_node) {
    arena_ = cache_.oldest();  // another bootstrap may have made one meanwhile
    if (!arena_ || NodeRegion::bytes_for(requests.size()) > arena_->arena.largest_block()) {
        const std::size_t ranks = std::max(requests.size(), process_.traits.ranks_on_node);
        if (!inbox_ ||
            !attempt([&] { arena_ = std::make_shared<NodeArena>(process_, ranks, numa_node); })) {
            return {};
        }
        cache_.add(arena_);
    }
    for (const Request& request : requests.subspan(1)) {
        if (request.held_arena != arena_->id()) {  // if it gets nothing, it reports that itself
            attempt([&] { send_descriptor(arena_->arena.descriptor(), request.inbox); });
        }
    }
    return {arena_->id(), arena_->directory().new_serial()};
}

bool ArenaSetup::accept(const Offer& offer, int numa_node) {
    arena_ = cache_.find(offer.arena);
    if (arena_ || offer.arena == 0 || !inbox_) {
        return arena_ != nullptr;
    }
    return attempt([&] {
        arena_ = std::make_shared<NodeArena>(process_, inbox_->receive(), numa_node);
        if (arena_->id() != offer.arena) {
            throw std::runtime_error("it has been sent the shared memory of another job");
        }
        cache_.add(arena_);
    });
}

}  // namespace gpu_tuned
