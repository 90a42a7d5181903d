// Copies, memsets and kernels.
#include <cstdlib>

#include "driver.hpp"
#include "ptx.hpp"

namespace hipsim::cuda {
namespace {

constexpr unsigned unified_memory = 4;

struct Side {
    std::size_t x_bytes;
    std::size_t y;
    unsigned memory_type;
    const void* host;
    Address device;
    const void* array;
    std::size_t pitch;

    [[nodiscard]] Address start() const {
        if (memory_type != unified_memory) {
            fault("cuMemcpy2DAsync_v2: memory type %u is not simulated", memory_type);
        }
        return device + y * pitch + x_bytes;
    }
};

struct Copy2D {
    Side from;
    Side to;
    std::size_t width;
    std::size_t height;
};

// Within a device, CUDA promises to accept only the pitches that cuMemAllocPitch gives.
void require_pitches_fit(const Copy2D& copy) {
    constexpr std::size_t pitch_alignment = 512;
    locked([&](Runtime& runtime, Driver& /*driver*/) {
        const Region* from = runtime.memory.find(copy.from.start());
        const Region* to = runtime.memory.find(copy.to.start());
        if (from != nullptr && to != nullptr && from->place != on_host &&
            from->place == to->place) {
            require((copy.from.pitch | copy.to.pitch) % pitch_alignment == 0);
        }
    });
}

// Ends a synchronous copy or memset, which may still be queued on the legacy stream.
Error finish_memop(std::initializer_list<Address> operands) {
    locked([&](Runtime& runtime, Driver& driver) {
        const Point done = runtime.stream(0).end();
        for (const Address address : operands) {
            if (const Region* region = runtime.memory.find(address)) {
                Origin& origin = driver.origins[region->id];
                if (origin.syncs_memops) {
                    runtime.streams.reach(done);
                } else {
                    origin.lagging.push_back(done);
                }
            }
        }
    });
    return Error::success;
}

}  // namespace

HIPSIM_API Error cuMemsetD8Async(Address start, std::uint8_t value, std::size_t count,
                                 Handle stream) {
    return on_stream(stream, [&] { return hipMemsetD8Async(start, value, count, stream); });
}

HIPSIM_API Error cuMemsetD32Async(Address start, std::uint32_t value, std::size_t count,
                                  Handle stream) {
    return on_stream(stream, [&] { return hipMemsetD32Async(start, value, count, stream); });
}

HIPSIM_API Error cuMemcpyDtoD_v2(Address to, Address from, std::size_t bytes) {
    return in_context([&] {
        succeed(hipMemcpyDtoD(to, from, bytes));
        return finish_memop({to, from});
    });
}

HIPSIM_API Error cuMemsetD8_v2(Address start, std::uint8_t value, std::size_t count) {
    return in_context([&] {
        succeed(hipMemsetD8(start, value, count));
        return finish_memop({start});
    });
}

HIPSIM_API Error cuMemcpyAsync(Address to, Address from, std::size_t bytes, Handle stream) {
    return on_stream(stream,
                     [&] { return hipMemcpyAsync(to, from, bytes, CopyKind::inferred, stream); });
}

HIPSIM_API Error cuMemcpy2DAsync_v2(const Copy2D* shape, Handle stream) {
    return on_stream(stream, [&] {
        const Copy2D& copy = output(shape);
        require_pitches_fit(copy);
        return hipMemcpy2DAsync(copy.to.start(), copy.to.pitch, copy.from.start(), copy.from.pitch,
                                copy.width, copy.height, CopyKind::inferred, stream);
    });
}

HIPSIM_API Error cuModuleLoadData(Handle* result, const char* image) {
    const auto load = [&](Runtime& runtime, Driver& /*driver*/) {
        require(result != nullptr && image != nullptr);
        require(std::getenv("CUDA_DISABLE_PTX_JIT") == nullptr, jit_compilation_disabled);
        const int capability = compute_capability(runtime.gpu(current_context().device));
        Module module{runtime.owner(), kernels_in_ptx(image, capability)};
        runtime.streams.drain(module.owner.device, "loading a module");
        current_context();  // which may have been destroyed meanwhile
        *result = runtime.new_handle();
        runtime.modules.emplace(*result, std::move(module));
    };
    return answer(load, "hipModuleLoadData");
}

HIPSIM_API Error cuModuleUnload(Handle module) {
    return in_context([&] { return hipModuleUnload(module); });
}

HIPSIM_API Error cuModuleGetFunction(Handle* result, Handle module, const char* name) {
    return in_context([&] { return hipModuleGetFunction(result, module, name); });
}

HIPSIM_API Error cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle function,
                                                             int block_threads,
                                                             std::size_t shared_bytes) {
    return in_context([&] {
        const Error error = hipModuleOccupancyMaxPotentialBlockSize(
            blocks, &block_threads, function, shared_bytes, block_threads);
        if (error == Error::success) {
            *blocks = threads_per_compute_unit / block_threads;
        }
        return error;
    });
}

HIPSIM_API Error cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                unsigned block_x, unsigned block_y, unsigned block_z,
                                unsigned shared_bytes, Handle stream, void** pointers,
                                void** extra) {
    return on_stream(stream, [&] {
        if (extra != nullptr) {
            fault("cuLaunchKernel: the extra list is not simulated");
        }
        return hipModuleLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                     shared_bytes, stream, pointers, nullptr);
    });
}

}  // namespace hipsim::cuda
