#pragma once

#include <map>
#include <mutex>

#include "device/interface/gpu.hpp"
#include "transport/shm/arena.hpp"

namespace gpu_tuned {

// The windows of an arena that a GPU reads and writes in place. Each is pinned when it is first
// asked for, and stays so.
class PinnedWindows {
public:
    explicit PinnedWindows(Arena& arena) : arena_(arena) {}

    // Null for memory outside the arena, or if `gpu` cannot reach it.
    [[nodiscard]] std::byte* address_on(device::Gpu& gpu, const std::byte* address) {
        const std::span<std::byte> window = arena_.window_of(address);
        if (window.empty()) {
            return nullptr;
        }
        const std::scoped_lock lock(mutex_);
        const auto [entry, is_new] = pinned_.try_emplace(window.data(), Pinned{&gpu, {}});
        Pinned& pinned = entry->second;
        if (is_new) {
            pinned.pages = gpu.pin(window);
        }
        return pinned.gpu == &gpu && pinned.pages ? pinned.pages.data() + (address - window.data())
                                                  : nullptr;
    }

private:
    struct Pinned {
        device::Gpu* gpu;
        device::PooledBuffer pages;  // empty if that failed
    };

    Arena& arena_;
    std::mutex mutex_;
    std::map<const std::byte*, Pinned> pinned_;
};

}  // namespace gpu_tuned
