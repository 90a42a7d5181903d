// Where the ranks of a node find the regions of a communicator, without a message between them.
//
// All of them can work out the communicator's key. The first to ask for a region makes it, and the
// last to leave the communicator empties it. So a root may send, and even free the communicator,
// before its peers have made their first call. An empty region stays for the next communicator
// with that key, as long as some rank holds the key.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "node/node_region.hpp"

namespace gpu_tuned {

class RegionDirectory {
public:
    // For a communicator's blocking calls, its non-blocking calls and its id rounds.
    static constexpr std::size_t regions_per_key = 3;

    // No two communicators or requests that exist on a node at one time have equal keys.
    struct Key {
        std::uint64_t owner = 0;
        std::uint64_t index = 0;

        bool operator==(const Key&) const = default;
    };

    // In shared memory, and zeroed at first.
    struct Table {
        pthread_mutex_t mutex;
        std::atomic<std::uint64_t> serials;
        std::array<Arena::Offset, 4096> buckets;
    };

    RegionDirectory(Arena& arena, Table& table) : arena_(arena), table_(table) {}

    // By the arena's creator.
    void initialize() const;

    // An `owner` that no key has had. It is above 0, and below 2^63.
    [[nodiscard]] std::uint64_t new_serial() const { return ++table_.serials; }

    // The key's entry, which stays until each hold() has had its release(). Throws if the system
    // refuses memory for it.
    [[nodiscard]] Arena::Offset hold(Key key, std::size_t ranks) const;
    void release(Arena::Offset held) const;

    // Empty, for all of the key's ranks, if the first found no room for it.
    [[nodiscard]] std::optional<NodeRegion> region(Arena::Offset held, std::size_t index) const;
    // Unlike the key, this is never used again.
    [[nodiscard]] std::uint64_t serial_of(Arena::Offset held) const;
    // Each of the key's ranks does so once for each communicator, whether it has asked for a region
    // or not.
    void leave(Arena::Offset held) const;

private:
    struct Entry;
    class Lock;

    // What points to the key's entry, or would.
    [[nodiscard]] Arena::Offset& link_to(Key key) const;

    Arena& arena_;
    Table& table_;
};

}  // namespace gpu_tuned
