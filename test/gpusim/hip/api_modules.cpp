// Loading code objects and launching their kernels.
#include <algorithm>

#include "../core/code_object.hpp"
#include "../core/launch.hpp"
#include "../core/script.hpp"

namespace hipsim {
namespace {

constexpr std::size_t most_threads_per_block = 1024;

// The keys in the `extra` list of a launch.
constexpr Address extra_buffer = 1;
constexpr Address extra_size = 2;
constexpr Address extra_end = 3;

const Kernel& kernel_on(const Runtime& runtime, int device, Handle function) {
    for (const auto& [handle, module] : runtime.modules) {
        if (module.owner.device == device && module.owner.context == Runtime::thread().context &&
            module.functions.contains(function)) {
            return *module.functions.at(function);
        }
    }
    throw Error::invalid_handle;
}

bool is_loaded(const Runtime& runtime, Handle function) {
    return std::ranges::any_of(runtime.modules, [&](const auto& item) {
        return item.second.functions.contains(function);
    });
}

const void* packed_arguments(const Kernel& kernel, void* const* extra) {
    require(address_of(extra[0]) == extra_buffer && address_of(extra[2]) == extra_size &&
            address_of(extra[4]) == extra_end);
    const std::size_t bytes = output(static_cast<const std::size_t*>(extra[3]));
    if (bytes != kernel.argument_bytes) {
        fault("%s takes %zu bytes of arguments, not %zu", kernel.name, kernel.argument_bytes,
              bytes);
    }
    return extra[1];
}

std::vector<std::byte> copy_arguments(const Kernel& kernel, void* const* pointers,
                                      void* const* extra) {
    require((pointers == nullptr) != (extra == nullptr));
    const auto* start = static_cast<const std::byte*>(
        pointers != nullptr ? pointers[0] : packed_arguments(kernel, extra));
    require(start != nullptr);
    return {start, start + kernel.argument_bytes};
}

}  // namespace

HIPSIM_API Error hipModuleLoadData(Handle* result, const char* image) {
    return serve([&](Runtime& runtime) {
        require(result != nullptr && image != nullptr);
        Module module{runtime.owner(),
                      kernels_in(image, runtime.gpu(runtime.current_device()).arch)};
        *result = runtime.new_handle();
        runtime.modules.emplace(*result, std::move(module));
    });
}

HIPSIM_API Error hipModuleUnload(Handle handle) {
    return serve([&](Runtime& runtime) {
        runtime.streams.drain(look_up(runtime.modules, handle).owner.device, "unloading a module");
        runtime.modules.erase(handle);
    });
}

HIPSIM_API Error hipModuleGetFunction(Handle* result, Handle handle, const char* name) {
    return serve([&](Runtime& runtime) {
        require(result != nullptr && name != nullptr);
        Module& module = look_up(runtime.modules, handle);
        const int device = runtime.current_device();
        if (module.owner.device != device && runtime.personality().aborts_on_foreign_module) {
            fault("hipModuleGetFunction: the module is on device %d, but device %d is current",
                  module.owner.device, device);
        }
        require(module.owner.device == device, Error::invalid_device);
        require(module.kernels.contains(name) || std::string_view(name) == script_kernel_name,
                Error::not_found);
        const Kernel* kernel = find_kernel(name);
        if (kernel == nullptr) {
            fault(
                "cannot run %s: only the kernels of coll/gpu_tuned and its examples are simulated",
                name);
        }
        *result = runtime.new_handle();
        module.functions[*result] = kernel;
    });
}

HIPSIM_API Error hipModuleOccupancyMaxPotentialBlockSize(int* blocks, int* block_threads,
                                                         Handle function,
                                                         std::size_t /*shared_bytes*/, int limit) {
    return serve([&](Runtime& runtime) {
        kernel_on(runtime, runtime.current_device(), function);
        require(limit >= 0);
        const int most = static_cast<int>(most_threads_per_block);
        output(block_threads) = limit == 0 ? most : std::min(limit, most);
        output(blocks) =
            runtime.settings.compute_units * (threads_per_compute_unit / *block_threads);
    });
}

HIPSIM_API Error hipModuleLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned /*shared_bytes*/, Handle handle,
                                       void** pointers, void** extra) {
    return serve([&](Runtime& runtime) {
        const Kernel& kernel = kernel_on(runtime, runtime.current_device(), function);
        Stream& stream = runtime.stream(handle);
        require(stream.owner.device == runtime.current_device(), Error::invalid_handle);
        const std::size_t threads = std::size_t{grid_x} * block_x;
        require(threads > 0 && threads <= UINT32_MAX && block_x <= most_threads_per_block,
                Error::invalid_configuration);
        if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1) {
            fault("%s needs a one-dimensional grid", kernel.name);
        }
        const std::vector<std::byte> arguments = copy_arguments(kernel, pointers, extra);
        runtime.submit(stream, [=, &runtime, &kernel](Stream& target) {
            if (!is_loaded(runtime, function)) {
                fault("a graph launches %s, whose module was unloaded", kernel.name);
            }
            launch(runtime, target, kernel, grid_x, block_x, arguments);
        });
    });
}

}  // namespace hipsim
