// What this layer needs of a vendor's runtime.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace gpu_tuned::device {

// The last two are device memory that stays coherent while kernels run. They can be asked for, but
// Runtime::locate() calls them `device`.
enum class Memory { pageable, pinned, device, managed, fine_grained, uncached };

enum class Vendor { nvidia, amd };

struct Location {
    Memory kind = Memory::pageable;
    int gpu = 0;  // of device and managed memory
};

// A runtime's object, with the ordinal of the GPU that it belongs to.
template <class Tag>
struct Handle {
    int gpu = 0;
    void* raw = nullptr;
};
using StreamHandle = Handle<struct StreamTag>;
using EventHandle = Handle<struct EventTag>;
using Module = Handle<struct ModuleTag>;
using Kernel = Handle<struct KernelTag>;

using IpcHandle = std::array<std::byte, 64>;

// The result of a call that the caller can do without.
template <class Value>
struct Expected {
    Value value{};
    std::string failure;  // the call and the cause

    explicit operator bool() const { return failure.empty(); }
};

// `rows` pieces of `row_bytes`, evenly spaced on each side.
struct RowCopy {
    std::byte* to;
    std::ptrdiff_t to_pitch;
    const std::byte* from;
    std::ptrdiff_t from_pitch;
    std::size_t row_bytes;
    std::size_t rows;
};

// Thread-safe. A call makes the GPU that it concerns current, restores the caller's, disturbs no
// stream capture, and leaves no error of its own as the thread's last. Calls that free something
// fail quietly; those that return neither an Expected nor an optional throw std::runtime_error.
class Runtime {
public:
    // Above every ordinal that locate() gives. One from gpu_count() on stands for a further context
    // on one of the GPUs, and serves wherever an ordinal does.
    static constexpr int ordinal_limit = 256;

    [[nodiscard]] virtual Vendor vendor() const = 0;
    [[nodiscard]] virtual int gpu_count() const = 0;
    virtual std::optional<std::size_t> memory_bytes(int gpu) = 0;
    virtual std::string architecture(int gpu) = 0;  // empty if unknown
    // The same in every process that sees the GPU, unlike its ordinal. Empty if unknown.
    virtual std::string pci_bus_id(int gpu) = 0;
    // Whether `gpu` can use a mapping that was opened for `peer`.
    virtual bool can_access_peer(int gpu, int peer) = 0;
    // Whether xGMI or NVLink joins two different GPUs without a third.
    virtual bool has_direct_link(int gpu, int peer) = 0;
    // The calling thread's, or 0.
    virtual int current_gpu() = 0;
    // The same, but it may stand for a further context.
    virtual int current_ordinal() = 0;
    // Waits for the work on all of its streams.
    virtual void synchronize(int gpu) noexcept = 0;

    // For a buffer that is about to be used: on CUDA it also makes later copies to it synchronous.
    virtual Location locate(const void* address) = 0;
    // Differs between allocations that had the same address. Not for pageable memory.
    virtual std::optional<std::uint64_t> allocation_id(const void* address) = 0;
    // Whether `address`, which may have been freed, still has that id.
    virtual bool has_allocation_id(const void* address, std::optional<std::uint64_t> id) = 0;

    // `kind` is neither pageable nor managed. Fails for one that the runtime does not have.
    virtual Expected<std::byte*> allocate(int gpu, Memory kind, std::size_t bytes) = 0;
    virtual void free(int gpu, Memory kind, std::byte* base) noexcept = 0;

    // Pins whole pages of a shared-memory region, and returns their address on `gpu`.
    virtual Expected<std::byte*> pin(int gpu, std::span<std::byte> pages) = 0;
    virtual void unpin(int gpu, std::byte* pages) noexcept = 0;

    // The allocation or mapping around `address`, which `gpu` can reach.
    virtual std::optional<std::span<std::byte>> extent_of(int gpu, const void* address) = 0;
    // The allocation around `address`, if it is of a kind that another process can open.
    virtual std::optional<std::span<std::byte>> exportable_allocation(const void* address) = 0;
    virtual Expected<IpcHandle> export_allocation(std::byte* base) = 0;
    virtual Expected<std::byte*> open(int gpu, const IpcHandle& handle) = 0;
    virtual void close(int gpu, std::byte* base) noexcept = 0;

    // The stream waits for none of the application's, the default stream included. It has the
    // greatest priority, since streams of one priority may share a hardware queue.
    virtual StreamHandle create_stream(int gpu) = 0;
    virtual void drain(StreamHandle stream) noexcept = 0;
    virtual void destroy(StreamHandle stream) noexcept = 0;
    virtual void copy(StreamHandle stream, std::byte* to, const std::byte* from,
                      std::size_t bytes) = 0;
    // Pitches are at least `row_bytes` and below 2 GiB.
    virtual void copy_rows(StreamHandle stream, const RowCopy& rows) = 0;
    virtual bool is_capturing(StreamHandle stream) = 0;
    // The function must not call the runtime. False if this release has no host functions.
    virtual bool launch_host_function(StreamHandle stream, void (*function)(void*), void* data) = 0;

    // The event releases the work before it to the whole system.
    virtual EventHandle create_event(int gpu) = 0;
    virtual void record(EventHandle event, StreamHandle stream) = 0;
    virtual void make_wait(StreamHandle stream, EventHandle event) = 0;
    virtual bool default_stream_is_idle(int gpu) = 0;
    virtual void record_on_default_stream(EventHandle event) = 0;
    virtual bool reached(EventHandle event) = 0;
    virtual void destroy(EventHandle event) noexcept = 0;

    // The component's kernels, as compiled for this vendor.
    virtual Expected<Module> load_kernels(int gpu) = 0;
    virtual Expected<Kernel> find_kernel(Module module, const char* name) = 0;
    // Of that kernel, that its GPU can run at once in blocks of `threads`.
    virtual unsigned resident_blocks(Kernel kernel, unsigned threads) = 0;
    // Each kernel has one parameter, which `arguments` points to.
    virtual void launch(StreamHandle stream, Kernel kernel, unsigned blocks, unsigned threads,
                        void* arguments) = 0;
    virtual void destroy(Module module) noexcept = 0;

protected:
    ~Runtime() = default;
};

// An allocation or a mapping that the application can take from us, by freeing it or by resetting
// its GPU. It may then be given the same address again.
class OwnedAllocation {
public:
    OwnedAllocation() = default;
    OwnedAllocation(Runtime& runtime, int gpu, std::byte* base)
        : gpu_(gpu), base_(base), id_(runtime.allocation_id(base)) {}

    [[nodiscard]] int gpu() const { return gpu_; }
    [[nodiscard]] std::byte* base() const { return base_; }
    [[nodiscard]] bool still_ours(Runtime& runtime) const noexcept;
    // For what came from Runtime::allocate().
    void free(Runtime& runtime, Memory kind) const noexcept;

private:
    int gpu_ = 0;
    std::byte* base_ = nullptr;
    std::optional<std::uint64_t> id_;
};

}  // namespace gpu_tuned::device
