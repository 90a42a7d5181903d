// The GPUs of this process, found through the runtime that the application has loaded.
#pragma once

#include <atomic>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "device/discovery.hpp"
#include "device/interface/gpu.hpp"

namespace gpu_tuned::device {

struct Limits {
    std::size_t device_pool_bytes = std::size_t{256} << 20;  // for each GPU
    std::size_t pinned_pool_bytes = std::size_t{64} << 20;
    // Of peers' memory, kept between calls.
    std::size_t idle_mapping_bytes = std::numeric_limits<std::size_t>::max();
    std::size_t idle_mappings = 4096;
};

// Takes effect for what is allocated afterwards. Calls no runtime.
void set_limits(const Limits& limits);

// Whether the process has loaded a runtime that has a GPU. Never loads one, notices one that was
// loaded since the last call, and is cheap enough to ask in every collective.
bool runtime_in_use();
// That runtime's.
std::optional<Vendor> vendor_in_use();
// Whether owner_of() has found a GPU since shut_down().
extern constinit std::atomic<bool> gpu_memory_seen;
inline bool has_seen_gpu_memory() { return gpu_memory_seen.load(std::memory_order_relaxed); }

// The first GPU's target, such as "gfx942"; empty if unknown. Makes no context on any GPU.
std::string architecture();

// These make no context either, and are only to be asked when runtime_in_use().
int visible_gpu_count();
int current_gpu();  // the calling thread's; 0 unless the application has chosen another
std::string bus_id_of(int gpu);  // such as "0000:c1:00.0"; empty if unknown
// The pairs that xGMI or NVLink joins in one hop. Neither runtime tells a link's width.
std::vector<std::pair<int, int>> linked_gpus();

// The GPU whose device or managed memory holds `address`; null for host memory, pinned or not.
// Only to be asked when may_have_gpu_memory().
Gpu* owner_of(const void* address);

// The current one. Only to be asked when runtime_in_use().
Gpu& gpu_of_this_thread();

// Whether the process is in its exit handlers.
bool runtime_may_have_ended();

// Its number in this process.
int ordinal_of(const Gpu& gpu);

// Tells peers which of this process's allocations have been freed, and closes the mappings of those
// that peers have told of. Cheap enough for every collective. Another thread does the closing,
// and if `waits`, this one waits a bounded time for it.
void release_freed_memory(bool waits) noexcept;

// Ends the in-kernel collectives on the component's streams for good, and waits for them.
void abort_kernels() noexcept;

// Closes every mapping of a peer's memory that is not in use.
void drop_idle_mappings();

// The same, with those of in-kernel collectives, and keeps none until shut_down(). To be called
// before the job's last barrier, so that peers are free to release what they exported.
void stop_keeping_mappings();

// Frees everything, quietly even if the application has reset the device. No other thread
// may be using this layer. Every Gpu ends here; pooled buffers and events that still exist can only
// be destroyed. The layer starts afresh if it is used again.
void shut_down();
// For the end of MPI. If that is in an exit handler, after which the runtime may have ended itself,
// all that it holds for us is left to the end of the process.
void abandon_if_exiting();

}  // namespace gpu_tuned::device
