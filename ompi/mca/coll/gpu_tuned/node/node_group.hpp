#pragma once

#include <memory>
#include <vector>

#include "bridge/guard.hpp"
#include "node/node_arena.hpp"

namespace gpu_tuned {

// This rank's hold on a key of the RegionDirectory, from when it is first needed. One that outlives
// its communicator spares the next one with that key the look-up, and the making of its regions.
class KeyHold {
public:
    KeyHold(std::shared_ptr<NodeArena> arena, RegionDirectory::Key key, std::vector<int> ranks)
        : arena_(std::move(arena)), key_(key), ranks_(std::move(ranks)) {}
    KeyHold(const KeyHold&) = delete;
    KeyHold& operator=(const KeyHold&) = delete;
    ~KeyHold() {
        if (entry_ != Arena::none) {
            guarded("leaving shared memory", [&] { arena_->directory().release(entry_); });
        }
    }

    [[nodiscard]] const std::shared_ptr<NodeArena>& arena() const { return arena_; }
    [[nodiscard]] RegionDirectory::Key key() const { return key_; }
    // In the communicator, ascending.
    [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }

    // Any thread may be the first to ask.
    [[nodiscard]] Arena::Offset entry() {
        if (Arena::Offset none = Arena::none; entry_ == none) {
            const Arena::Offset held = arena_->directory().hold(key_, ranks_.size());
            if (!entry_.compare_exchange_strong(none, held)) {
                arena_->directory().release(held);
            }
        }
        return entry_;
    }

private:
    std::shared_ptr<NodeArena> arena_;
    RegionDirectory::Key key_;
    std::vector<int> ranks_;
    std::atomic<Arena::Offset> entry_ = Arena::none;
};

// This rank's membership among the ranks of a communicator or persistent request on its node.
// What their regions hold lasts until each of them has destroyed its NodeGroup.
class NodeGroup {
public:
    explicit NodeGroup(std::shared_ptr<KeyHold> hold) : hold_(std::move(hold)) {}
    NodeGroup(std::shared_ptr<NodeArena> arena, RegionDirectory::Key key, std::vector<int> ranks)
        : hold_(std::make_shared<KeyHold>(std::move(arena), key, std::move(ranks))) {}
    NodeGroup(const NodeGroup&) = delete;
    NodeGroup& operator=(const NodeGroup&) = delete;
    ~NodeGroup() {
        guarded("leaving shared memory", [&] { arena()->directory().leave(hold_->entry()); });
    }

    [[nodiscard]] const std::shared_ptr<KeyHold>& hold() const { return hold_; }
    [[nodiscard]] const std::shared_ptr<NodeArena>& arena() const { return hold_->arena(); }
    [[nodiscard]] const std::vector<int>& ranks() const { return hold_->ranks(); }

    [[nodiscard]] std::optional<NodeRegion> region(std::size_t index) const {
        return arena()->directory().region(hold_->entry(), index);
    }

    // Of the communicator's persistent request with that number.
    [[nodiscard]] std::shared_ptr<NodeGroup> for_request(std::uint64_t number) const {
        const RegionDirectory::Key key{arena()->directory().serial_of(hold_->entry()), number};
        return std::make_shared<NodeGroup>(arena(), key, ranks());
    }

private:
    std::shared_ptr<KeyHold> hold_;
};

}  // namespace gpu_tuned
