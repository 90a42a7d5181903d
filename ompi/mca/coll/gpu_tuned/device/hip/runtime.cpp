#include "device/hip/runtime.hpp"

#include <type_traits>
#include <utility>

#include "device/hip/pointers.hpp"
#include "kernels/embed/device_code.hpp"

namespace gpu_tuned::device {
namespace {

using hip::any_gpu;

class HipRuntime final : public Runtime {
public:
    HipRuntime(const hip::Library& library, std::optional<hsa::Library> rocr)
        : hip_(library), locator_(hip_, rocr) {}

    [[nodiscard]] Vendor vendor() const override { return Vendor::amd; }
    [[nodiscard]] int gpu_count() const override { return hip_.gpu_count(); }

    std::optional<std::size_t> memory_bytes(int gpu) override {
        std::size_t bytes = 0;
        const hip::Status status = hip_.call(any_gpu, hip_.hipDeviceTotalMem, &bytes, gpu);
        return status == hip::success ? std::optional(bytes) : std::nullopt;
    }

    // The struct's layout differs between versions, but in all of them the target is the only text
    // after the GPU's name that starts with "gfx".
    std::string architecture(int gpu) override {
        constexpr std::size_t name_bytes = 256;
        alignas(std::max_align_t) std::array<char, 4096> properties{};
        if (hip_.call(any_gpu, hip_.hipGetDeviceProperties, properties.data(), gpu) !=
            hip::success) {
            return {};
        }
        const std::string_view text(properties.data(), properties.size());
        const std::size_t first = text.find("gfx", name_bytes);
        if (first == std::string_view::npos) {
            return {};
        }
        const std::string_view target = &text[first];
        return std::string(target.substr(0, target.find(':')));
    }

    std::string pci_bus_id(int gpu) override { return hip::pci_bus_id(hip_, gpu); }

    bool can_access_peer(int gpu, int peer) override {
        int can = 0;
        return hip_.call(any_gpu, hip_.hipDeviceCanAccessPeer, &can, gpu, peer) == hip::success &&
               can != 0;
    }

    bool has_direct_link(int gpu, int peer) override {
        unsigned type = 0;
        unsigned hops = 0;
        return hip_.attempt(any_gpu, hip_.hipExtGetLinkTypeAndHopCount, gpu, peer, &type, &hops)
                   .empty() &&
               type == hip::link_xgmi && hops == 1;
    }

    int current_gpu() override {
        int gpu = 0;
        return hip_.call(any_gpu, hip_.hipGetDevice, &gpu) == hip::success ? gpu : 0;
    }

    int current_ordinal() override { return current_gpu(); }

    void synchronize(int gpu) noexcept override { hip_.call(gpu, hip_.hipDeviceSynchronize); }

    Location locate(const void* address) override { return locator_.locate(address); }

    std::optional<std::uint64_t> allocation_id(const void* address) override {
        std::uint64_t id = 0;  // HIP writes only the low half.
        const hip::Status status =
            hip_.call(any_gpu, hip_.hipPointerGetAttribute, &id, hip::attribute_buffer_id, address);
        return status == hip::success ? std::optional(id) : std::nullopt;
    }

    bool has_allocation_id(const void* address, std::optional<std::uint64_t> id) override {
        return locate(address).kind != Memory::pageable && allocation_id(address) == id;
    }

    Expected<std::byte*> allocate(int gpu, Memory kind, std::size_t bytes) override {
        constexpr unsigned for_every_gpu =
            hip::host_malloc_portable | hip::host_malloc_mapped | hip::host_malloc_coherent;
        void* base = nullptr;
        std::string failure;
        if (kind == Memory::pinned) {
            failure = hip_.attempt(gpu, hip_.hipHostMalloc, &base, bytes, for_every_gpu);
        } else if (kind == Memory::device) {
            failure = hip_.attempt(gpu, hip_.hipMalloc, &base, bytes);
        } else {
            failure = hip_.attempt(gpu, hip_.hipExtMallocWithFlags, &base, bytes,
                                   kind == Memory::uncached ? hip::device_malloc_uncached
                                                            : hip::device_malloc_fine_grained);
        }
        return {static_cast<std::byte*>(base), std::move(failure)};
    }

    void free(int gpu, Memory kind, std::byte* base) noexcept override {
        hip_.call(gpu, kind == Memory::pinned ? hip_.hipHostFree : hip_.hipFree, base);
    }

    Expected<std::byte*> pin(int gpu, std::span<std::byte> pages) override {
        void* address = nullptr;
        std::string failure = hip_.attempt(gpu, hip_.hipHostRegister, pages.data(), pages.size(),
                                           hip::host_register_portable | hip::host_register_mapped);
        if (failure.empty()) {
            failure = hip_.attempt(gpu, hip_.hipHostGetDevicePointer, &address, pages.data(), 0U);
            if (!failure.empty()) {
                unpin(gpu, pages.data());
            }
        }
        return {static_cast<std::byte*>(address), std::move(failure)};
    }

    void unpin(int gpu, std::byte* pages) noexcept override {
        hip_.call(gpu, hip_.hipHostUnregister, pages);
    }

    std::optional<std::span<std::byte>> extent_of(int gpu, const void* address) override {
        return hip::extent_of(hip_, gpu, address);
    }

    // HIP exports pinned memory without an error, though nobody can open it. It cannot say whether
    // memory is a pool's or a VMM mapping, so those are left to fail in the export or the open.
    std::optional<std::span<std::byte>> exportable_allocation(const void* address) override {
        const auto [kind, gpu] = locate(address);
        return kind == Memory::device ? extent_of(gpu, address) : std::nullopt;
    }

    Expected<IpcHandle> export_allocation(std::byte* base) override {
        hip::IpcMemHandle handle{};
        std::string failure =
            hip_.attempt(locate(base).gpu, hip_.hipIpcGetMemHandle, &handle, base);
        return {handle.bytes, std::move(failure)};
    }

    Expected<std::byte*> open(int gpu, const IpcHandle& handle) override {
        void* base = nullptr;
        std::string failure = hip_.attempt(gpu, hip_.hipIpcOpenMemHandle, &base,
                                           hip::IpcMemHandle{handle}, hip_.dialect().ipc_open_flag);
        return {static_cast<std::byte*>(base), std::move(failure)};
    }

    void close(int gpu, std::byte* base) noexcept override {
        hip_.call(gpu, hip_.hipIpcCloseMemHandle, base);
    }

    StreamHandle create_stream(int gpu) override {
        StreamHandle stream{gpu};
        int least = 0;
        int greatest = 0;
        hip_.require(gpu, hip_.hipDeviceGetStreamPriorityRange, &least, &greatest);
        hip_.require(gpu, hip_.hipStreamCreateWithPriority, &stream.raw, hip::stream_non_blocking,
                     greatest);
        return stream;
    }

    void drain(StreamHandle stream) noexcept override {
        hip_.call(stream.gpu, hip_.hipStreamSynchronize, stream.raw);
    }

    void destroy(StreamHandle stream) noexcept override {
        hip_.call(stream.gpu, hip_.hipStreamDestroy, stream.raw);
    }

    void copy(StreamHandle stream, std::byte* to, const std::byte* from,
              std::size_t bytes) override {
        hip_.require(stream.gpu, hip_.hipMemcpyAsync, to, from, bytes, hip::memcpy_default,
                     stream.raw);
    }

    void copy_rows(StreamHandle stream, const RowCopy& rows) override {
        hip_.require(stream.gpu, hip_.hipMemcpy2DAsync, rows.to,
                     static_cast<std::size_t>(rows.to_pitch), rows.from,
                     static_cast<std::size_t>(rows.from_pitch), rows.row_bytes, rows.rows,
                     hip::memcpy_default, stream.raw);
    }

    bool is_capturing(StreamHandle stream) override {
        int status = 0;
        hip_.require(stream.gpu, hip_.hipStreamIsCapturing, stream.raw, &status);
        return status != 0;
    }

    bool launch_host_function(StreamHandle stream, void (*function)(void*), void* data) override {
        if (hip_.hipLaunchHostFunc.call == nullptr) {
            return false;
        }
        hip_.require(stream.gpu, hip_.hipLaunchHostFunc, stream.raw, function, data);
        return true;
    }

    EventHandle create_event(int gpu) override {
        EventHandle event{gpu};
        hip_.require(gpu, hip_.hipEventCreateWithFlags, &event.raw,
                     hip::event_disable_timing | hip::event_release_to_system);
        return event;
    }

    void record(EventHandle event, StreamHandle stream) override {
        hip_.require(stream.gpu, hip_.hipEventRecord, event.raw, stream.raw);
    }

    void make_wait(StreamHandle stream, EventHandle event) override {
        hip_.require(stream.gpu, hip_.hipStreamWaitEvent, stream.raw, event.raw, 0U);
    }

    bool default_stream_is_idle(int gpu) override {
        return hip_.is_done(gpu, hip_.hipStreamQuery, hip::null_stream);
    }

    void record_on_default_stream(EventHandle event) override {
        record(event, {event.gpu, hip::null_stream});
    }

    bool reached(EventHandle event) override {
        return hip_.is_done(event.gpu, hip_.hipEventQuery, event.raw);
    }

    void destroy(EventHandle event) noexcept override {
        hip_.call(event.gpu, hip_.hipEventDestroy, event.raw);
    }

    Expected<Module> load_kernels(int gpu) override {
        const auto bundle = kernels::amd_code_objects();
        if (bundle.empty()) {
            return {{}, "the component was built without a compiler for AMD GPUs"};
        }
        Module module{gpu};
        std::string failure = hip_.attempt(gpu, hip_.hipModuleLoadData, &module.raw, bundle.data());
        if (!failure.empty()) {
            failure += "; the component has kernels for";
            for (const std::string_view target : kernels::amd_targets()) {
                failure.append(" ").append(target);
            }
        }
        return {module, std::move(failure)};
    }

    Expected<Kernel> find_kernel(Module module, const char* name) override {
        Kernel kernel{module.gpu};
        std::string failure =
            hip_.attempt(module.gpu, hip_.hipModuleGetFunction, &kernel.raw, module.raw, name);
        return {kernel, std::move(failure)};
    }

    // HIP suggests the largest block that is allowed and can run.
    unsigned resident_blocks(Kernel kernel, unsigned threads) override {
        int blocks = 0;
        int suggested_threads = 0;
        hip_.require(kernel.gpu, hip_.hipModuleOccupancyMaxPotentialBlockSize, &blocks,
                     &suggested_threads, kernel.raw, std::size_t{0}, static_cast<int>(threads));
        return static_cast<unsigned>(blocks);
    }

    void launch(StreamHandle stream, Kernel kernel, unsigned blocks, unsigned threads,
                void* arguments) override {
        hip_.require(stream.gpu, hip_.hipModuleLaunchKernel, kernel.raw, blocks, 1U, 1U, threads,
                     1U, 1U, 0U, stream.raw, &arguments, nullptr);
    }

    void destroy(Module module) noexcept override {
        hip_.call(module.gpu, hip_.hipModuleUnload, module.raw);
    }

private:
    hip::Library hip_;
    hip::Locator locator_;
};

}  // namespace

Runtime* bind_hip(void* library) {
    // An exit handler may call MPI_Finalize after static objects have been destroyed.
    static_assert(std::is_trivially_destructible_v<HipRuntime>);
    const auto bound = hip::Library::bind(library);
    if (!bound) {
        return nullptr;
    }
    static HipRuntime runtime(*bound, hsa::Library::bind(library));
    return &runtime;
}

}  // namespace gpu_tuned::device
