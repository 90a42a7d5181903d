#include "device/cuda/runtime.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "device/cuda/library.hpp"
#include "device/cuda/pointers.hpp"
#include "kernels/embed/nvidia_ptx.hpp"

namespace gpu_tuned::device {
namespace {

using cuda::to_address;
using cuda::to_pointer;

// Behind a Module: one of the driver's for each kernel that was asked for. See ptx_of_kernel().
struct LoadedKernels {
    std::mutex mutex;
    std::map<std::string, void*> by_name;
};

void throw_if_any(const std::string& failure) {
    if (!failure.empty()) {
        throw std::runtime_error(failure);
    }
}

class CudaRuntime final : public Runtime {
public:
    bool bind(void* library) { return cuda_.bind(library); }

    [[nodiscard]] Vendor vendor() const override { return Vendor::nvidia; }
    [[nodiscard]] int gpu_count() const override { return cuda_.gpu_count(); }

    std::optional<std::size_t> memory_bytes(int gpu) override {
        std::size_t bytes = 0;
        if (cuda_.cuDeviceTotalMem_v2.call(&bytes, cuda_.device(gpu)) != cuda::success) {
            return std::nullopt;
        }
        return bytes;
    }

    std::string architecture(int gpu) override {
        const auto get = [&](int attribute, int& value) {
            return cuda_.cuDeviceGetAttribute.call(&value, attribute, cuda_.device(gpu)) ==
                   cuda::success;
        };
        int major = 0;
        int minor = 0;
        const bool is_known = get(cuda::device_major, major) && get(cuda::device_minor, minor);
        return is_known ? fmt::format("sm_{}{}", major, minor) : "";
    }

    std::string pci_bus_id(int gpu) override {
        std::array<char, 32> id{};
        cuda_.cuDeviceGetPCIBusId.call(id.data(), static_cast<int>(id.size() - 1),
                                       cuda_.device(gpu));
        return id.data();
    }

    // A mapping serves only the context that opened it.
    bool can_access_peer(int /*gpu*/, int /*peer*/) override { return false; }

    // The driver does not name the link, but only NVLink carries all atomic operations.
    bool has_direct_link(int gpu, int peer) override {
        int has_atomics = 0;
        return cuda_.cuDeviceGetP2PAttribute.call(&has_atomics, cuda::peer_native_atomics,
                                                  cuda_.device(gpu),
                                                  cuda_.device(peer)) == cuda::success &&
               has_atomics != 0;
    }

    int current_gpu() override {
        int device = 0;
        const bool has_context = cuda_.cuCtxGetDevice.call(&device) == cuda::success;
        for (int gpu = 0; has_context && gpu < gpu_count(); ++gpu) {
            if (cuda_.device(gpu) == device) {
                return gpu;
            }
        }
        return 0;
    }

    int current_ordinal() override {
        void* context = nullptr;
        cuda_.check(cuda_.cuCtxGetCurrent.name, cuda_.cuCtxGetCurrent.call(&context));
        return context == nullptr ? 0 : cuda_.ordinal_of(context);
    }

    void synchronize(int gpu) noexcept override { cuda_.call(gpu, cuda_.cuCtxSynchronize); }

    Location locate(const void* address) override { return cuda::locate(cuda_, address); }

    std::optional<std::uint64_t> allocation_id(const void* address) override {
        return cuda::allocation_id(cuda_, address);
    }

    bool has_allocation_id(const void* address, std::optional<std::uint64_t> id) override {
        return id && allocation_id(address) == id;
    }

    // With accesses at system scope, ordinary device memory is coherent while kernels run.
    Expected<std::byte*> allocate(int gpu, Memory kind, std::size_t bytes) override {
        if (kind == Memory::uncached) {
            return {nullptr, "CUDA has no uncached memory"};
        }
        if (kind == Memory::pinned) {
            void* base = nullptr;
            std::string failure = cuda_.create(gpu, cuda_.cuMemHostAlloc, &base, bytes,
                                               cuda::host_alloc_portable | cuda::host_alloc_mapped);
            return {static_cast<std::byte*>(base), std::move(failure)};
        }
        cuda::Pointer base = 0;
        std::string failure = cuda_.create(gpu, cuda_.cuMemAlloc_v2, &base, bytes);
        return {to_address(base), std::move(failure)};
    }

    void free(int gpu, Memory kind, std::byte* base) noexcept override {
        if (kind == Memory::pinned) {
            cuda_.destroy(gpu, cuda_.cuMemFreeHost, base);
        } else {
            cuda_.destroy(gpu, cuda_.cuMemFree_v2, to_pointer(base));
        }
    }

    Expected<std::byte*> pin(int gpu, std::span<std::byte> pages) override {
        constexpr unsigned flags = cuda::host_register_portable | cuda::host_register_mapped;
        std::string failure =
            cuda_.create(gpu, cuda_.cuMemHostRegister_v2, pages.data(), pages.size(), flags);
        if (!failure.empty()) {
            return {nullptr, std::move(failure)};
        }
        cuda::Pointer alias = 0;
        failure = cuda_.attempt(gpu, cuda_.cuMemHostGetDevicePointer_v2, &alias, pages.data(), 0U);
        if (!failure.empty()) {
            unpin(gpu, pages.data());
        }
        return {to_address(alias), std::move(failure)};
    }

    void unpin(int gpu, std::byte* pages) noexcept override {
        cuda_.destroy(gpu, cuda_.cuMemHostUnregister, pages);
    }

    std::optional<std::span<std::byte>> exportable_allocation(const void* address) override {
        const auto [kind, gpu] = locate(address);
        if (kind != Memory::device || !cuda::is_ipc_capable(cuda_, address)) {
            return std::nullopt;
        }
        return extent_of(gpu, address);
    }

    std::optional<std::span<std::byte>> extent_of(int gpu, const void* address) override {
        cuda::Pointer base = 0;
        std::size_t bytes = 0;
        if (!cuda_.attempt(gpu, cuda_.cuMemGetAddressRange_v2, &base, &bytes, to_pointer(address))
                 .empty()) {
            return std::nullopt;
        }
        return std::span(to_address(base), bytes);
    }

    Expected<IpcHandle> export_allocation(std::byte* base) override {
        cuda::IpcMemHandle handle{};
        std::string failure =
            cuda_.attempt(locate(base).gpu, cuda_.cuIpcGetMemHandle, &handle, to_pointer(base));
        return {handle.bytes, std::move(failure)};
    }

    Expected<std::byte*> open(int gpu, const IpcHandle& handle) override {
        cuda::Pointer base = 0;
        std::string failure = cuda_.create(gpu, cuda_.cuIpcOpenMemHandle_v2, &base,
                                           cuda::IpcMemHandle{handle}, cuda::ipc_lazy_peer_access);
        return {to_address(base), std::move(failure)};
    }

    void close(int gpu, std::byte* base) noexcept override {
        cuda_.destroy(gpu, cuda_.cuIpcCloseMemHandle, to_pointer(base));
    }

    StreamHandle create_stream(int gpu) override {
        return create_stream(gpu, cuda::stream_non_blocking);
    }

    void drain(StreamHandle stream) noexcept override {
        cuda_.call(stream.gpu, cuda_.cuStreamSynchronize, stream.raw);
    }

    void destroy(StreamHandle stream) noexcept override {
        cuda_.destroy(stream.gpu, cuda_.cuStreamDestroy_v2, stream.raw);
    }

    void copy(StreamHandle stream, std::byte* to, const std::byte* from,
              std::size_t bytes) override {
        cuda_.require(stream.gpu, cuda_.cuMemcpyAsync, to_pointer(to), to_pointer(from), bytes,
                      stream.raw);
    }

    // Within a GPU, the driver may refuse a pitch that cuMemAllocPitch would not have chosen.
    void copy_rows(StreamHandle stream, const RowCopy& rows) override {
        const auto side = [](const std::byte* first, std::ptrdiff_t pitch) {
            return cuda::Memcpy2D::Side{.device = to_pointer(first),
                                        .pitch = static_cast<std::size_t>(pitch)};
        };
        const cuda::Memcpy2D whole{side(rows.from, rows.from_pitch), side(rows.to, rows.to_pitch),
                                   rows.row_bytes, rows.rows};
        const cuda::Status status =
            cuda_.call(stream.gpu, cuda_.cuMemcpy2DAsync_v2, &whole, stream.raw);
        if (status != cuda::invalid_value) {
            cuda_.check(cuda_.cuMemcpy2DAsync_v2.name, status);
            return;
        }
        for (std::size_t row = 0; row < rows.rows; ++row) {
            copy(stream, rows.to + row * whole.to.pitch, rows.from + row * whole.from.pitch,
                 rows.row_bytes);
        }
    }

    bool is_capturing(StreamHandle stream) override {
        int status = 0;
        cuda_.require(stream.gpu, cuda_.cuStreamIsCapturing, stream.raw, &status);
        return status != 0;
    }

    bool launch_host_function(StreamHandle stream, void (*function)(void*), void* data) override {
        cuda_.require(stream.gpu, cuda_.cuLaunchHostFunc, stream.raw, function, data);
        return true;
    }

    EventHandle create_event(int gpu) override {
        EventHandle event{gpu};
        throw_if_any(
            cuda_.create(gpu, cuda_.cuEventCreate, &event.raw, cuda::event_disable_timing));
        return event;
    }

    void record(EventHandle event, StreamHandle stream) override {
        cuda_.require(stream.gpu, cuda_.cuEventRecord, event.raw, stream.raw);
    }

    void make_wait(StreamHandle stream, EventHandle event) override {
        cuda_.require(stream.gpu, cuda_.cuStreamWaitEvent, stream.raw, event.raw, 0U);
    }

    bool default_stream_is_idle(int gpu) override {
        return legacy_stream_is_usable(gpu) &&
               cuda_.is_done(gpu, cuda_.cuStreamQuery, cuda::legacy_stream);
    }

    void record_on_default_stream(EventHandle event) override {
        if (legacy_stream_is_usable(event.gpu)) {
            return record(event, {event.gpu, cuda::legacy_stream});
        }
        // A blocking stream follows the legacy one without using it.
        const StreamHandle follower = create_stream(event.gpu, cuda::stream_blocking);
        const cuda::Status status =
            cuda_.call(event.gpu, cuda_.cuEventRecord, event.raw, follower.raw);
        destroy(follower);
        cuda_.check(cuda_.cuEventRecord.name, status);
    }

    bool reached(EventHandle event) override {
        return cuda_.is_done(event.gpu, cuda_.cuEventQuery, event.raw);
    }

    void destroy(EventHandle event) noexcept override {
        cuda_.destroy(event.gpu, cuda_.cuEventDestroy_v2, event.raw);
    }

    Expected<Module> load_kernels(int gpu) override {
        if (kernels::nvidia_ptx().empty()) {
            return {{}, "the component was built without a compiler for NVIDIA GPUs"};
        }
        return {{gpu, new LoadedKernels}, {}};
    }

    Expected<Kernel> find_kernel(Module module, const char* name) override {
        auto& all = *static_cast<LoadedKernels*>(module.raw);
        const std::scoped_lock lock(all.mutex);
        auto loaded = all.by_name.find(name);
        if (loaded == all.by_name.end()) {
            const Expected<void*> fresh = load_kernel(module.gpu, name);
            if (!fresh) {
                return {{}, fresh.failure};
            }
            loaded = all.by_name.emplace(name, fresh.value).first;
        }
        Kernel kernel{module.gpu};
        std::string failure =
            cuda_.attempt(module.gpu, cuda_.cuModuleGetFunction, &kernel.raw, loaded->second, name);
        return {kernel, std::move(failure)};
    }

    unsigned resident_blocks(Kernel kernel, unsigned threads) override {
        int multiprocessors = 0;
        int on_each = 0;
        cuda_.require(kernel.gpu, cuda_.cuDeviceGetAttribute, &multiprocessors,
                      cuda::device_multiprocessors, cuda_.device(kernel.gpu));
        cuda_.require(kernel.gpu, cuda_.cuOccupancyMaxActiveBlocksPerMultiprocessor, &on_each,
                      kernel.raw, static_cast<int>(threads), std::size_t{0});
        return static_cast<unsigned>(multiprocessors * on_each);
    }

    void launch(StreamHandle stream, Kernel kernel, unsigned blocks, unsigned threads,
                void* arguments) override {
        cuda_.require(stream.gpu, cuda_.cuLaunchKernel, kernel.raw, blocks, 1U, 1U, threads, 1U, 1U,
                      0U, stream.raw, &arguments, nullptr);
    }

    void destroy(Module module) noexcept override {
        const std::unique_ptr<LoadedKernels> all(static_cast<LoadedKernels*>(module.raw));
        for (const auto& [name, loaded] : all->by_name) {
            cuda_.destroy(module.gpu, cuda_.cuModuleUnload, loaded);
        }
    }

private:
    StreamHandle create_stream(int gpu, unsigned flags) {
        StreamHandle stream{gpu};
        int least = 0;
        int greatest = 0;
        throw_if_any(cuda_.attempt(gpu, cuda_.cuCtxGetStreamPriorityRange, &least, &greatest));
        throw_if_any(
            cuda_.create(gpu, cuda_.cuStreamCreateWithPriority, &stream.raw, flags, greatest));
        return stream;
    }

    // While a blocking stream is being captured, any other use of it would ruin the capture.
    [[nodiscard]] bool legacy_stream_is_usable(int gpu) const {
        int capture_status = 0;
        return cuda_.call(gpu, cuda_.cuStreamIsCapturing, cuda::legacy_stream, &capture_status) !=
               cuda::stream_capture_implicit;
    }

    Expected<void*> load_kernel(int gpu, const char* name) {
        const std::string ptx = kernels::ptx_of_kernel(kernels::nvidia_ptx(), name);
        if (ptx.empty()) {
            return {nullptr, std::string("the component has no PTX for ") + name};
        }
        void* module = nullptr;
        std::string failure = cuda_.create(gpu, cuda_.cuModuleLoadData, &module, ptx.c_str());
        if (!failure.empty()) {
            failure +=
                "; the kernels are PTX for sm_70 and later, which the driver compiles with its "
                "libnvidia-ptxjitcompiler";
        }
        return {module, std::move(failure)};
    }

    cuda::Library cuda_;
};

}  // namespace

CudaDriver::CudaDriver(void* library) : library_(library) {
    auto count_gpus = cuda::Functions{}.cuDeviceGetCount;
    Symbols(library).find(count_gpus);
    count_gpus_ = count_gpus.call;
}

bool CudaDriver::is_dormant() const {
    int count = 0;
    return count_gpus_ != nullptr && count_gpus_(&count) == cuda::not_initialized;
}

Runtime* CudaDriver::bind() const {
    // An exit handler may call MPI_Finalize after static objects have been destroyed.
    static_assert(std::is_trivially_destructible_v<CudaRuntime>);
    static CudaRuntime runtime;
    return runtime.bind(library_) ? &runtime : nullptr;
}

}  // namespace gpu_tuned::device
