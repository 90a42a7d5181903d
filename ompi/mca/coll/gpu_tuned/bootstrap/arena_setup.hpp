#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "common/descriptor_inbox.hpp"
#include "node/node_arena.hpp"

namespace gpu_tuned {

// The first arena that a process has shared with all the ranks of a communicator on its node.
class ArenaCache {
public:
    [[nodiscard]] std::shared_ptr<NodeArena> get() {
        const std::scoped_lock lock(mutex_);
        return arena_;
    }
    void keep_if_first(const std::shared_ptr<NodeArena>& arena) {
        const std::scoped_lock lock(mutex_);
        arena_ = arena_ ? arena_ : arena;
    }
    void clear() { arena_.reset(); }

private:
    std::mutex mutex_;
    std::shared_ptr<NodeArena> arena_;
};

// One rank's part in giving the ranks of a node an arena. They use the one that they all have, or
// else the first of them makes one and sends it to the others. Nothing here throws: what fails
// leaves this rank without an arena, and with a fault.
class ArenaSetup {
public:
    // From each rank to the first.
    struct Request {
        std::uint64_t held_arena = 0;
        DescriptorInbox::Name inbox = 0;  // 0 if the rank can take none
    };
    // From the first rank to all.
    struct Offer {
        std::uint64_t arena = 0;   // 0 for none
        std::uint64_t serial = 0;  // for the key of their regions
    };

    ArenaSetup(const Process& process, std::shared_ptr<NodeArena> held);

    [[nodiscard]] Request request() const;
    // `numa_node` is this rank's, or negative. The first of the requests is its own.
    [[nodiscard]] Offer offer(std::span<const Request> requests, int numa_node);
    // True if this rank now has the arena.
    [[nodiscard]] bool accept(const Offer& offer, int numa_node);

    [[nodiscard]] const std::shared_ptr<NodeArena>& arena() const { return arena_; }
    // Empty if it has had none, as when shared memory is switched off.
    [[nodiscard]] const std::string& fault() const { return fault_; }

private:
    template <class Work>
    bool attempt(Work work);

    const Process& process_;
    std::shared_ptr<NodeArena> arena_;
    std::optional<DescriptorInbox> inbox_;
    std::string fault_;
};

}  // namespace gpu_tuned
