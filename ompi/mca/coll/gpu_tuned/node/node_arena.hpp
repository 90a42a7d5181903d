#pragma once

#include <cstdint>
#include <optional>

#include "bridge/process.hpp"
#include "common/log.hpp"
#include "node/gpu_table.hpp"
#include "node/region_directory.hpp"
#include "transport/shm/pinned_windows.hpp"
#include "transport/shm/slot_pool.hpp"

namespace gpu_tuned {

// A process's hold on its node's arena, with all that it keeps there outside any communicator.
class NodeArena {
public:
    // Both throw std::runtime_error with the cause. `numa_node` is this rank's, or negative.
    NodeArena(const Process& process, std::size_t ranks, int numa_node);
    NodeArena(const Process& process, Descriptor file, int numa_node);

    // Never 0, and no other arena's.
    [[nodiscard]] std::uint64_t id() const { return root().id; }
    [[nodiscard]] RegionDirectory directory() { return {arena, root().directory}; }
    [[nodiscard]] GpuTable& gpus() const { return root().gpus; }

    // For an arena that all the job's ranks on the node have.
    void share_warnings() {
        if (!warn_once_table_) {
            warn_once_table_.emplace(root().topics);
        }
    }

    Arena arena;
    SlotPool slots;
    PinnedWindows pinned{arena};

private:
    struct Root {
        std::uint64_t id;
        WarnOnceTable::Topics topics;
        RegionDirectory::Table directory;
        GpuTable gpus;
    };
    static_assert(sizeof(Root) <= Arena::root_bytes);

    [[nodiscard]] Root& root() const { return *static_cast<Root*>(arena.root()); }

    std::optional<WarnOnceTable> warn_once_table_;
};

}  // namespace gpu_tuned
