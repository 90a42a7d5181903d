// What all of a process's contexts share of the device engine.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device_engine/launch_queue.hpp"
#include "device_engine/refusal.hpp"
#include "node/node_arena.hpp"

namespace gpu_tuned {

// Thread-safe.
class DeviceEngine {
public:
    struct Claim {
        device::Gpu* gpu = nullptr;
        RefusalReason refusal = RefusalReason::none;
        unsigned number = 0;  // in the arena's GpuTable
    };

    // Enters the GPU in the arena's table, unless this process has done so before. The numbers and
    // tickets of two arenas do not fit together, so only the first that is named here will do.
    [[nodiscard]] Claim claim(device::Gpu& gpu, NodeArena& arena);
    // When the GPUs have been shut down.
    void clear();

    LaunchQueue launches;

private:
    std::mutex mutex_;
    std::uint64_t arena_ = 0;
    std::vector<Claim> claims_;
};

}  // namespace gpu_tuned
