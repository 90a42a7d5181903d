#include "device/devices.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "device/dev_comm.hpp"
#include "device/discovery.hpp"
#include "device/launch/launcher.hpp"
#include "device/launch/stream.hpp"
#include "device/memory/ipc_handle_cache.hpp"
#include "device/memory/ipc_mapping_cache.hpp"
#include "device/memory/pool.hpp"
#include "device/memory/registration_cache.hpp"

namespace gpu_tuned::device {
namespace {

constinit std::atomic<std::size_t> device_pool_bytes = Limits{}.device_pool_bytes;
constinit std::atomic<std::size_t> pinned_pool_bytes = Limits{}.pinned_pool_bytes;
constinit std::atomic<std::size_t> idle_mapping_bytes = Limits{}.idle_mapping_bytes;
constinit std::atomic<std::size_t> idle_mappings = Limits{}.idle_mappings;

// What the GPUs of a process have in common.
struct SharedResources {
    explicit SharedResources(Runtime& runtime)
        : pinned(runtime, Memory::pinned, pinned_pool_bytes),
          registrations(pinned_pool_bytes),
          exports(runtime),
          mappings(runtime, idle_mapping_bytes, idle_mappings) {}

    Pool pinned;
    RegistrationCache registrations;
    IpcHandleCache exports;
    IpcMappingCache mappings;
};

class ActiveGpu final : public Gpu {
public:
    ActiveGpu(Runtime& runtime, int ordinal, SharedResources& shared)
        : ordinal_(ordinal),
          shared_(shared),
          stream_(runtime, ordinal),
          launcher_(stream_),
          scratch_(runtime, Memory::device, device_pool_bytes) {}

    [[nodiscard]] int ordinal() const { return ordinal_; }

    void copy_all(std::span<const Copy> copies, int channels) override {
        launcher_.copy_all(copies, channels);
    }

    bool can_reduce(kernels::Reduction reduction) override {
        return launcher_.can_reduce(reduction);
    }
    void reduce(kernels::Reduction reduction, std::span<const std::byte* const> sources,
                std::span<std::byte* const> destinations, std::size_t count,
                int channels) override {
        launcher_.reduce(reduction, sources, destinations, count, channels);
    }

    void pack(const kernels::Layout& layout, std::span<std::byte> packed, const std::byte* base,
              std::size_t offset) override {
        launcher_.move({Direction::pack, layout, packed, const_cast<std::byte*>(base), offset});
    }
    void unpack(const kernels::Layout& layout, std::span<const std::byte> packed, std::byte* base,
                std::size_t offset) override {
        const std::span source(const_cast<std::byte*>(packed.data()), packed.size());
        launcher_.move({Direction::unpack, layout, source, base, offset});
    }

    Event event() override { return stream_.event(); }
    Event default_stream_event() override { return stream_.default_stream_event(); }
    void drain() noexcept override { stream_.drain(); }

    PooledBuffer acquire_device(std::size_t bytes) override {
        return scratch_.acquire(ordinal_, bytes);
    }
    PooledBuffer acquire_pinned(std::size_t bytes) override {
        return shared_.pinned.acquire(ordinal_, bytes);
    }
    PooledBuffer acquire_pinned_to_keep(std::size_t bytes) override {
        return shared_.pinned.acquire_to_keep(ordinal_, bytes);
    }

    PooledBuffer pin(std::span<std::byte> pages) override {
        return shared_.registrations.pin(stream_, pages);
    }

    std::optional<SharedAllocation> share(const std::byte* address,
                                          std::size_t buffer_bytes) override {
        return shared_.exports.share(address, buffer_bytes);
    }
    PooledBuffer map(const SharedAllocation& allocation) override {
        return shared_.mappings.map(ordinal_, allocation);
    }
    std::optional<PooledBuffer> map_if_cacheable(const SharedAllocation& allocation) override {
        return shared_.mappings.map_if_cacheable(ordinal_, allocation);
    }

    DevComm& dev_comm(unsigned index) override {
        const std::scoped_lock lock(dev_comms_mutex_);
        std::unique_ptr<DevComm>& dev_comm = dev_comms_.at(index);
        if (!dev_comm) {
            dev_comm =
                std::make_unique<DevComm>(*this, stream_, launcher_, scratch_, shared_.exports);
        }
        return *dev_comm;
    }

    // Those that have been asked for.
    void for_each_dev_comm(void (DevComm::*visit)() noexcept) {
        const std::scoped_lock lock(dev_comms_mutex_);
        for (const auto& dev_comm : dev_comms_) {
            if (dev_comm) {
                (*dev_comm.*visit)();
            }
        }
    }

private:
    int ordinal_;
    SharedResources& shared_;
    Stream stream_;
    Launcher launcher_;
    Pool scratch_;
    std::mutex dev_comms_mutex_;
    std::array<std::unique_ptr<DevComm>, dev_comms> dev_comms_;
};

// Everything between the first device buffer and shut_down().
class Devices {
public:
    explicit Devices(Runtime& runtime)
        : runtime_(runtime), shared_(std::make_unique<SharedResources>(runtime)) {}

    // Work ends first, then imports are closed, and only then are our own exports freed.
    ~Devices() {
        for_each_gpu([](ActiveGpu& gpu) {
            gpu.for_each_dev_comm(&DevComm::abort);
            gpu.drain();
        });
        shared_.reset();
    }

    template <class Visit>
    void for_each_gpu(Visit visit) {
        for (const Slot& slot : gpus_) {
            if (slot.ready.load(std::memory_order_acquire)) {
                visit(*slot.gpu);
            }
        }
    }

    IpcHandleCache& exports() { return shared_->exports; }
    IpcMappingCache& mappings() { return shared_->mappings; }

    Gpu& gpu(int ordinal) {
        Slot& slot = gpus_[static_cast<std::size_t>(ordinal)];
        if (!slot.ready.load(std::memory_order_acquire)) {
            const std::scoped_lock lock(mutex_);
            if (!slot.gpu) {
                slot.gpu = std::make_unique<ActiveGpu>(runtime_, ordinal, *shared_);
                slot.ready = true;
            }
        }
        return *slot.gpu;
    }

private:
    struct Slot {
        std::atomic<bool> ready = false;
        std::unique_ptr<ActiveGpu> gpu;
    };

    Runtime& runtime_;
    std::unique_ptr<SharedResources> shared_;
    std::mutex mutex_;
    std::array<Slot, Runtime::ordinal_limit> gpus_;
};

// A plain pointer, because the runtime may be gone by the time static destructors run.
constinit std::atomic<Devices*> current = nullptr;

constinit std::atomic<bool> is_exiting = false;

Devices& devices(Runtime& runtime) {
    Devices* existing = current.load(std::memory_order_acquire);
    if (existing != nullptr) {
        return *existing;
    }
    // The runtime has been initialised by now, so this handler runs before its own.
    [[maybe_unused]] static const int registered =
        on_exit([](int, void*) { is_exiting = true; }, nullptr);
    auto fresh = std::make_unique<Devices>(runtime);
    gpu_memory_seen = true;
    return current.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

void set_limits(const Limits& limits) {
    device_pool_bytes = limits.device_pool_bytes;
    pinned_pool_bytes = limits.pinned_pool_bytes;
    idle_mapping_bytes = limits.idle_mapping_bytes;
    idle_mappings = limits.idle_mappings;
}

std::optional<Vendor> vendor_in_use() {
    const Runtime* runtime = loaded_runtime();
    return runtime == nullptr ? std::nullopt : std::optional(runtime->vendor());
}

std::string architecture() {
    Runtime* runtime = loaded_runtime();
    return runtime == nullptr ? std::string() : runtime->architecture(0);
}

int visible_gpu_count() { return loaded_runtime()->gpu_count(); }

int current_gpu() { return loaded_runtime()->current_gpu(); }

std::string bus_id_of(int gpu) { return loaded_runtime()->pci_bus_id(gpu); }

std::vector<std::pair<int, int>> linked_gpus() {
    Runtime& runtime = *loaded_runtime();
    std::vector<std::pair<int, int>> pairs;
    for (int gpu = 0; gpu < runtime.gpu_count(); ++gpu) {
        for (int peer = gpu + 1; peer < runtime.gpu_count(); ++peer) {
            if (runtime.has_direct_link(gpu, peer)) {
                pairs.emplace_back(gpu, peer);
            }
        }
    }
    return pairs;
}

Gpu* owner_of(const void* address) {
    Runtime* runtime = address == nullptr ? nullptr : runtime_for(address);
    if (runtime == nullptr) {
        return nullptr;
    }
    const auto [kind, ordinal] = runtime->locate(address);
    const bool on_gpu = kind == Memory::device || kind == Memory::managed;
    return on_gpu ? &devices(*runtime).gpu(ordinal) : nullptr;
}

Gpu& gpu_of_this_thread() {
    Runtime& runtime = *loaded_runtime();
    return devices(runtime).gpu(runtime.current_ordinal());
}

bool runtime_may_have_ended() { return is_exiting; }

int ordinal_of(const Gpu& gpu) { return static_cast<const ActiveGpu&>(gpu).ordinal(); }

constinit std::atomic<bool> gpu_memory_seen = false;

void release_freed_memory(bool waits) noexcept {
    if (Devices* all = current) {
        all->exports().revoke_freed();
        all->mappings().close_revoked(waits);
    }
}

void abort_kernels() noexcept {
    if (Devices* all = current) {
        all->for_each_gpu([](Gpu& gpu) { gpu.dev_comm(0).abort(); });
    }
}

void drop_idle_mappings() {
    if (Devices* all = current) {
        all->mappings().drop_idle();
    }
}

void stop_keeping_mappings() {
    if (Devices* all = current) {
        all->for_each_gpu([](ActiveGpu& gpu) { gpu.for_each_dev_comm(&DevComm::close); });
        all->mappings().stop_keeping();
    }
}

void abandon_if_exiting() {
    if (is_exiting) {
        PoolHandle::invalidate_all();
        current = nullptr;
        gpu_memory_seen = false;
    }
}

void shut_down() {
    abandon_if_exiting();
    end_search();
    PoolHandle::invalidate_all();
    gpu_memory_seen = false;
    delete current.exchange(nullptr);
}

}  // namespace gpu_tuned::device
