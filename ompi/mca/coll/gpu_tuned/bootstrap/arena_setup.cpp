#include "bootstrap/arena_setup.hpp"

#include <algorithm>
#include <stdexcept>

namespace gpu_tuned {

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

ArenaSetup::ArenaSetup(const Process& process, std::shared_ptr<NodeArena> held)
    : process_(process), arena_(std::move(held)) {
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
    const bool serves_all =
        arena_ && NodeRegion::bytes_for(requests.size()) <= arena_->arena.largest_block() &&
        std::ranges::count(requests, arena_->id(), &Request::held_arena) == std::ssize(requests);
    if (!serves_all) {
        arena_.reset();
        const std::size_t ranks = std::max(requests.size(), process_.traits.ranks_on_node);
        if (!inbox_ ||
            !attempt([&] { arena_ = std::make_shared<NodeArena>(process_, ranks, numa_node); })) {
            return {};
        }
        // A rank that gets nothing reports that itself.
        for (const Request& request : requests.subspan(1)) {
            attempt([&] { send_descriptor(arena_->arena.descriptor(), request.inbox); });
        }
    }
    return {arena_->id(), arena_->directory().new_serial()};
}

bool ArenaSetup::accept(const Offer& offer, int numa_node) {
    if (arena_ && arena_->id() == offer.arena) {
        return true;
    }
    return offer.arena != 0 && inbox_ && attempt([&] {
               arena_ = std::make_shared<NodeArena>(process_, inbox_->receive(), numa_node);
               if (arena_->id() != offer.arena) {
                   throw std::runtime_error("it has been sent the shared memory of another job");
               }
           });
}

}  // namespace gpu_tuned
