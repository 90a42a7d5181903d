#include "node/region_directory.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

namespace gpu_tuned {

struct RegionDirectory::Entry {
    std::atomic<Arena::Offset> of_arena;  // see Arena::free()
    Arena::Offset next;
    Key key;
    std::uint64_t serial;
    std::uint32_t departures;
    struct Region {
        Arena::Offset block;
        bool is_decided;
    };
    std::array<Region, regions_per_key> regions;
};

// A rank may die with it. Each change under it takes effect by one store, so that costs a block at
// most.
class RegionDirectory::Lock {
public:
    explicit Lock(Table& table) : mutex_(table.mutex) {
        const int error = pthread_mutex_lock(&mutex_);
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
    if (*link == Arena::none) {
        const Arena::Offset made = arena_.allocate(sizeof(Entry));
        auto& entry = arena_.at<Entry>(made);
        entry.next = Arena::none;
        entry.key = key;
        entry.serial = new_serial();
        entry.departures = 0;
        entry.regions = {};
        *link = made;
    }
    return *link;
}

std::optional<NodeRegion> RegionDirectory::region(Key key, std::size_t index,
                                                  std::size_t ranks) const {
    const Lock lock(table_);
    Entry::Region& region = arena_.at<Entry>(link_to(key)).regions.at(index);
    if (!region.is_decided) {
        const Arena::Offset block = arena_.try_allocate(NodeRegion::bytes_for(ranks));
        if (block != Arena::none) {
            NodeRegion(arena_, block, ranks).initialize();
        }
        region = {block, true};
    }
    return region.block == Arena::none ? std::nullopt
                                       : std::optional(NodeRegion(arena_, region.block, ranks));
}

std::uint64_t RegionDirectory::serial_of(Key key) const {
    const Lock lock(table_);
    return arena_.at<Entry>(link_to(key)).serial;
}

void RegionDirectory::leave(Key key, std::size_t ranks) const {
    Arena::Offset ended = Arena::none;
    {
        const Lock lock(table_);
        Arena::Offset& link = link_to(key);
        auto& entry = arena_.at<Entry>(link);
        if (++entry.departures < ranks) {
            return;
        }
        ended = std::exchange(link, entry.next);
    }
    for (const Entry::Region& region : arena_.at<Entry>(ended).regions) {
        if (region.block != Arena::none) {
            NodeRegion(arena_, region.block, ranks).fifos().destroy_fifos();
            arena_.free(region.block, NodeRegion::bytes_for(ranks));
        }
    }
    arena_.free(ended, sizeof(Entry));
}

}  // namespace gpu_tuned
