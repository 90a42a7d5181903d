// What all of a process's contexts share of the device engine.
#pragma once

#include <atomic>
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
    // A bit for each DevComm that no stream uses, on whichever GPU.
    [[nodiscard]] unsigned free_dev_comms() const { return free_dev_comms_; }
    // False if another thread was quicker.
    [[nodiscard]] bool take_dev_comm(unsigned index) {
        return (free_dev_comms_.fetch_and(~(1U << index)) >> index & 1) != 0;
    }
    void release_dev_comm(unsigned index) { free_dev_comms_ |= 1U << index; }

    // When the GPUs have been shut down.
    void clear();

    LaunchQueue launches;

private:
    std::mutex mutex_;
    std::uint64_t arena_ = 0;
    std::vector<Claim> claims_;
    std::atomic<unsigned> free_dev_comms_ = (1U << device::Gpu::dev_comms) - 2;
};

}  // namespace gpu_tuned
