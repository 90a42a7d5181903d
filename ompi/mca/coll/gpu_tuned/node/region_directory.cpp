#include "node/region_directory.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include "common/cache_line.hpp"

namespace gpu_tuned {

struct RegionDirectory::Entry {
    std::atomic<Arena::Offset> of_arena;  // see Arena::free()
    Arena::Offset next;
    Key key;
    std::uint64_t serial;  // 0 until it is asked for
    std::uint32_t ranks;
    std::uint32_t holds;
    // These two are also read without the lock.
    std::atomic<std::uint32_t> departures;
    std::array<std::atomic<Arena::Offset>, regions_per_key> regions;
    std::array<bool, regions_per_key> had_no_room;
};

// A rank may die with it. Each change under it takes effect by one store, so that costs a block at
// most.
class RegionDirectory::Lock {
public:
    explicit Lock(Table& table) : mutex_(table.mutex) {
        // The ranks of a communicator tend to come together, and sleeping takes many times as long
        // as any of them holds it.
        constexpr int most_tries = 64;
        int error = pthread_mutex_trylock(&mutex_);
        for (int tries = 1; error == EBUSY; ++tries) {
            relax();
            error =
                tries < most_tries ? pthread_mutex_trylock(&mutex_) : pthread_mutex_lock(&mutex_);
        }
        if (error == EOWNERDEAD) {
            pthread_mutex_consistent(&mutex_);
        } else if (error != 0) {
            throw std::system_error(error, std::generic_category(), "locking shared memory");
        }
    }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t& mutex_;
};

void RegionDirectory::initialize() const {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    const int error = pthread_mutex_init(&table_.mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), "making a lock in shared memory");
    }
}

Arena::Offset& RegionDirectory::link_to(Key key) const {
    Arena::Offset* link = &table_.buckets[(key.owner * 31 + key.index) % table_.buckets.size()];
    while (*link != Arena::none && arena_.at<Entry>(*link).key != key) {
        link = &arena_.at<Entry>(*link).next;
    }
    return *link;
}

Arena::Offset RegionDirectory::hold(Key key, std::size_t ranks) const {
    static_assert(sizeof(Entry) <= cache_line_bytes);
    const Lock lock(table_);
    Arena::Offset& link = link_to(key);
    if (link == Arena::none) {
        const Arena::Offset made = arena_.allocate(sizeof(Entry));
        auto& entry = arena_.at<Entry>(made);
        entry.next = Arena::none;
        entry.key = key;
        entry.serial = entry.holds = 0;
        entry.ranks = static_cast<std::uint32_t>(ranks);
        entry.departures.store(0, std::memory_order_relaxed);
        for (std::atomic<Arena::Offset>& region : entry.regions) {
            region.store(Arena::none, std::memory_order_relaxed);
        }
        entry.had_no_room = {};
        link = made;
    }
    ++arena_.at<Entry>(link).holds;
    return link;
}

// A rank that has used the regions holds the key until it has left. From then on its departure
// keeps them, until the last rank has left too.
void RegionDirectory::release(Arena::Offset held) const {
    arena_.annotate_hand_over();
    auto& entry = arena_.at<Entry>(held);
    {
        const Lock lock(table_);
        if (--entry.holds > 0 || entry.departures > 0) {
            return;
        }
        link_to(entry.key) = entry.next;
    }
    for (const Arena::Offset block : entry.regions) {
        if (block != Arena::none) {
            NodeRegion(arena_, block, entry.ranks).fifos().destroy_fifos();
            arena_.free(block, NodeRegion::bytes_for(entry.ranks));
        }
    }
    arena_.free(held, sizeof(Entry));
}

std::optional<NodeRegion> RegionDirectory::region(Arena::Offset held, std::size_t index) const {
    auto& entry = arena_.at<Entry>(held);
    std::atomic<Arena::Offset>& block = entry.regions.at(index);
    if (block == Arena::none) {
        const Lock lock(table_);
        if (block == Arena::none && !entry.had_no_room[index]) {
            const Arena::Offset made = arena_.try_allocate(NodeRegion::bytes_for(entry.ranks));
            if (made != Arena::none) {
                NodeRegion(arena_, made, entry.ranks).initialize();
            }
            entry.had_no_room[index] = made == Arena::none;
            block.store(made, std::memory_order_release);
        }
    }
    return block == Arena::none ? std::nullopt
                                : std::optional(NodeRegion(arena_, block, entry.ranks));
}

std::uint64_t RegionDirectory::serial_of(Arena::Offset held) const {
    const Lock lock(table_);
    auto& entry = arena_.at<Entry>(held);
    if (entry.serial == 0) {
        entry.serial = new_serial();
    }
    return entry.serial;
}

// The last rank needs no lock: the key is not used again before it has freed the communicator.
void RegionDirectory::leave(Arena::Offset held) const {
    arena_.annotate_hand_over();
    auto& entry = arena_.at<Entry>(held);
    if (++entry.departures < entry.ranks) {
        return;
    }
    for (const Arena::Offset block : entry.regions) {
        if (block != Arena::none) {
            NodeRegion(arena_, block, entry.ranks).clear();
        }
    }
    entry.serial = 0;
    entry.had_no_room = {};
    entry.departures.store(0, std::memory_order_release);
}

}  // namespace gpu_tuned
