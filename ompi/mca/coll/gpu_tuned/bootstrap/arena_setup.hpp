#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/descriptor_inbox.hpp"
#include "node/node_arena.hpp"

namespace gpu_tuned {

// The arenas that a process has. It has several only if its communicators span jobs, or if a
// session has made some whose nodes have different first ranks.
class ArenaCache {
public:
    // Both are null if it has none.
    [[nodiscard]] std::shared_ptr<NodeArena> oldest();
    [[nodiscard]] std::shared_ptr<NodeArena> find(std::uint64_t id);

    // For as long as anything else holds it.
    void add(const std::shared_ptr<NodeArena>& arena);
    // For one that a node's ranks have all got. The first such stays until clear(), and so does the
    // latest. True if this is the first.
    bool keep(const std::shared_ptr<NodeArena>& arena);
    void clear();

private:
    std::mutex mutex_;
    std::vector<std::weak_ptr<NodeArena>> all_;
    std::shared_ptr<NodeArena> first_;
    std::shared_ptr<NodeArena> latest_;
};

// One rank's part in giving the ranks of a node an arena. The first of them makes one unless it has
// one, and sends it to those that lack it. What fails leaves this rank without an arena, and with
// a fault.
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

    ArenaSetup(const Process& process, ArenaCache& cache);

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
    ArenaCache& cache_;
    std::shared_ptr<NodeArena> arena_;
    std::optional<DescriptorInbox> inbox_;
    std::string fault_;
};

}  // namespace gpu_tuned
