// What the rest of the component sees of a GPU. Everything here is thread-safe, leaves the calling
// thread's current device and last error as they were, and waits for queued work only where a full
// pool or cache has to make room. A runtime failure that has no fallback throws std::runtime_error
// with the call and the cause.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "common/shm_region.hpp"
#include "device/interface/pool_handle.hpp"
#include "kernels/datatype/layout.hpp"
#include "kernels/embed/device_code.hpp"
#include "kernels/ops/reduction.hpp"

namespace gpu_tuned::device {

// Memory that belongs to a pool or a cache. Movable; returns it there when destroyed.
class PooledBuffer {
public:
    PooledBuffer() = default;
    PooledBuffer(PoolHandle pool_handle, std::span<std::byte> memory)
        : pool_handle_(std::move(pool_handle)), memory_(memory) {}

    explicit operator bool() const { return static_cast<bool>(pool_handle_); }
    [[nodiscard]] std::byte* data() const { return pool_handle_ ? memory_.data() : nullptr; }
    [[nodiscard]] std::size_t size() const { return pool_handle_ ? memory_.size() : 0; }

    // For memory that somebody else may still write: it is never handed out again.
    void abandon() { pool_handle_.abandon(); }

private:
    PoolHandle pool_handle_;
    std::span<std::byte> memory_;
};

// A point in a stream. Movable. An empty one counts as reached.
class Event {
public:
    Event() = default;

    // True once the work before it is done and visible to the host and to other GPUs.
    [[nodiscard]] bool reached() { return !event_ || poll(); }

private:
    friend class Stream;
    explicit Event(PoolHandle event) : event_(std::move(event)) {}
    bool poll();

    PoolHandle event_;
};

// Describes an allocation to another process on the node. Trivially copyable.
struct SharedAllocation {
    std::array<std::byte, 64> handle;
    std::uint64_t process;  // tells the exporter from every other process on the node
    std::uint64_t base;     // in the exporter's address space
    std::uint64_t bytes;
    std::uint64_t id;  // differs when an address is reused

    // Of the application's buffer that it was shared for. 0 for the component's own memory, which
    // is not freed while peers map it.
    std::uint64_t buffer_bytes = 0;
    // Peers may keep such a buffer mapped while it is listed there. Of 0 bytes if it is not listed.
    ShmHandle export_table{};
    std::uint64_t slot = 0;
};

using kernels::Copy;

class DevComm;

// One device and the component's own stream on it. Work runs in the order it was queued. Pointers
// are into this GPU's memory, a mapping that it imported, or pinned memory.
class Gpu {
public:
    // Up to kernels::max_operands copies at once, of which none writes what another touches. Here
    // and below, `channels` limits the kernel as kernels::Grid::within() says.
    virtual void copy_all(std::span<const Copy> copies, int channels) = 0;
    void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
        if (const Copy one{to, from, bytes}; bytes != 0) {
            copy_all({&one, 1}, 0);
        }
    }

    [[nodiscard]] virtual bool can_reduce(kernels::Reduction reduction) = 0;
    // As kernels::HostKernel, for up to kernels::max_operands sources and as many destinations.
    virtual void reduce(kernels::Reduction reduction, std::span<const std::byte* const> sources,
                        std::span<std::byte* const> destinations, std::size_t count,
                        int channels = 0) = 0;

    // As kernels::Layout's, for a buffer on this GPU. The layout need not outlive the call.
    virtual void pack(const kernels::Layout& layout, std::span<std::byte> packed,
                      const std::byte* base, std::size_t offset) = 0;
    virtual void unpack(const kernels::Layout& layout, std::span<const std::byte> packed,
                        std::byte* base, std::size_t offset) = 0;

    [[nodiscard]] virtual Event event() = 0;
    // Behind what the application has queued on the GPU's default stream so far.
    [[nodiscard]] virtual Event default_stream_event() = 0;
    // Waits for all queued work. Unlike an event, it takes nothing that could run out.
    virtual void drain() noexcept = 0;

    // At least `bytes` of memory that peers can map. Empty at the cap, or if the GPU has no more.
    [[nodiscard]] virtual PooledBuffer acquire_device(std::size_t bytes) = 0;
    // At least `bytes` that the CPU and every GPU can use. Empty while buffers in use fill the cap,
    // so the caller tries again later; throws if none is in use and there is no memory. A buffer
    // may exceed the cap only if no other is in use, and then none is given until it is released.
    [[nodiscard]] virtual PooledBuffer acquire_pinned(std::size_t bytes) = 0;
    // The same memory, for a caller that keeps it while it waits for other ranks. acquire_pinned()
    // never waits for these buffers, and they leave it a quarter of the cap. Empty if there is no
    // room or no memory, and the caller must then do without.
    [[nodiscard]] virtual PooledBuffer acquire_pinned_to_keep(std::size_t bytes) = 0;

    // Pins whole pages of a shared region, once, and gives their address on this GPU. Empty at the
    // cap, or if they cannot be pinned. Giving them back waits for all work on the GPU.
    [[nodiscard]] virtual PooledBuffer pin(std::span<std::byte> pages) = 0;

    // The allocation that holds `address`, or nothing if it cannot be exported. `buffer_bytes` is
    // as in the result.
    [[nodiscard]] virtual std::optional<SharedAllocation> share(const std::byte* address,
                                                                std::size_t buffer_bytes = 0) = 0;
    // The whole of a peer's allocation, mapped for this GPU. Empty if it cannot be opened.
    [[nodiscard]] virtual PooledBuffer map(const SharedAllocation& allocation) = 0;
    // The same, but also empty for a buffer that could not stay mapped until its next use. It never
    // waits for other mappings to be closed: nothing means that it has to be asked again.
    [[nodiscard]] virtual std::optional<PooledBuffer> map_if_cacheable(
        const SharedAllocation& allocation) = 0;

    // The first is for the component's stream. Each other serves one of the application's.
    static constexpr unsigned dev_comms = 9;
    [[nodiscard]] virtual DevComm& dev_comm(unsigned index) = 0;

protected:
    ~Gpu() = default;
};

}  // namespace gpu_tuned::device
