// The GPUs of this process, found through the runtime that the application has loaded.
#pragma once

#include <cstddef>
#include <string>

#include "device/gpu.hpp"

namespace gpu_tuned::device {

struct Limits {
    std::size_t device_pool_bytes = std::size_t{256} << 20;  // for each GPU
    std::size_t pinned_pool_bytes = std::size_t{64} << 20;
    // Of peers' memory, kept between calls. A mapping keeps memory alive after its owner has freed
    // it, so all the other ranks of the node together keep no more than a quarter of an owner's
    // GPU.
    std::size_t idle_mapping_bytes = std::size_t{4} << 30;
    std::size_t idle_mappings = 1024;
    std::size_t ranks_on_node = 2;
};

// Takes effect for what is allocated afterwards. Calls no runtime.
void set_limits(const Limits& limits);

// Whether the process has loaded a runtime that has a GPU. Never loads one, notices one that was
// loaded since the last call, and is cheap enough to ask in every collective.
bool runtime_in_use();

// The first GPU's target, such as "gfx942"; empty if unknown. Makes no context on any GPU.
std::string architecture();

// The GPU whose device or managed memory holds `address`; null for host memory, pinned or not.
// One runtime query. Only to be asked when runtime_in_use().
Gpu* owner_of(const void* address);

// Its number in this process.
int ordinal_of(const Gpu& gpu);

// Closes every mapping of a peer's memory that is not in use.
void drop_idle_mappings();

// The same, and keeps none until shut_down(). To be called before the job's last barrier, so that
// peers are free to release what they exported.
void stop_keeping_mappings();

// Gives everything back, quietly even if the application has reset the device. No other thread
// may be using this layer. Every Gpu ends here; leases and fences that are still out can only be
// destroyed. The layer starts afresh if it is used again.
void shut_down();

}  // namespace gpu_tuned::device
