#pragma once

#include <memory>
#include <vector>

#include "bridge/guard.hpp"
#include "node/node_arena.hpp"

namespace gpu_tuned {

// This rank's membership among the ranks of a communicator or persistent request on its node.
// Their regions last until each of them has destroyed its NodeGroup.
class NodeGroup {
public:
    NodeGroup(std::shared_ptr<NodeArena> arena, RegionDirectory::Key key, std::vector<int> ranks)
        : arena_(std::move(arena)), key_(key), ranks_(std::move(ranks)) {}
    NodeGroup(const NodeGroup&) = delete;
    NodeGroup& operator=(const NodeGroup&) = delete;
    ~NodeGroup() {
        guarded("leaving shared memory", [&] { arena_->directory().leave(key_, ranks_.size()); });
    }

    [[nodiscard]] const std::shared_ptr<NodeArena>& arena() const { return arena_; }
    // In the communicator, ascending.
    [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }

    [[nodiscard]] std::optional<NodeRegion> region(std::size_t index) const {
        return arena_->directory().region(key_, index, ranks_.size());
    }

    // Of the communicator's persistent request with that number.
    [[nodiscard]] std::shared_ptr<NodeGroup> for_request(std::uint64_t number) const {
        return std::make_shared<NodeGroup>(
            arena_, RegionDirectory::Key{arena_->directory().serial_of(key_), number}, ranks_);
    }

private:
    std::shared_ptr<NodeArena> arena_;
    RegionDirectory::Key key_;
    std::vector<int> ranks_;
};

}  // namespace gpu_tuned
