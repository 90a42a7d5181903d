#include "device/launch/launcher.hpp"

#include <stdexcept>
#include <string>

#include "common/log.hpp"
#include "kernels/embed/device_code.hpp"

namespace gpu_tuned::device {

Launcher::~Launcher() {
    if (module_ && *module_ && !stream_.was_reset()) {
        stream_.runtime().destroy(module_->value);
    }
}

template <class Args>
void Launcher::launch(Kernel kernel, Args args, int channels) {
    const kernels::Grid grid = kernels::grid_for(args).within(channels);
    stream_.runtime().launch(stream_.handle(), kernel, grid.blocks, grid.threads_per_block, &args);
}

bool Launcher::can_reduce(kernels::Reduction reduction) {
    return kernel_for(reduction).raw != nullptr;
}

void Launcher::reduce(kernels::Reduction reduction, std::span<const std::byte* const> sources,
                      std::span<std::byte* const> destinations, std::size_t count, int channels) {
    const Kernel kernel = kernel_for(reduction);
    if (kernel.raw == nullptr) {
        throw std::invalid_argument("the GPU has no kernel for this reduction");
    }
    if (count != 0) {
        launch(kernel, kernels::reduce_arguments(reduction.type, sources, destinations, count),
               channels);
    }
}

// The runtime's copies run one after another, and so keep only one link busy. It also hands even a
// single one to a copy engine, which costs signals between the queues.
void Launcher::copy_all(std::span<const Copy> copies, int channels) {
    if (const Kernel kernel = find(copy_, kernels::copy_kernel_name); kernel.raw != nullptr) {
        return launch(kernel, kernels::copy_arguments(copies), channels);
    }
    for (const Copy& copy : copies) {
        stream_.runtime().copy(stream_.handle(), copy.to, copy.from, copy.bytes);
    }
}

void Launcher::move(const Packing& packing) {
    if (packing.packed.empty()) {
        return;
    }
    if (packing.layout.element_bytes() == 0) {
        throw std::invalid_argument("cannot move bytes of a datatype that has none");
    }
    // Held until the launch is queued, or another thread could overwrite the table.
    const std::scoped_lock lock(mutex_);
    const Kernel kernel = packing.direction == Direction::pack
                              ? look_up(pack_, kernels::pack_kernel_name)
                              : look_up(unpack_, kernels::unpack_kernel_name);
    if (kernel.raw == nullptr) {
        return queue_as_copies(stream_.runtime(), stream_.handle(), packing);
    }
    launch(kernel, kernels::pack_arguments(packing.layout, tables_.table_of(packing.layout),
                                           packing.packed, packing.base, packing.offset));
}

Kernel Launcher::find(Slot& slot, const char* name) {
    const std::scoped_lock lock(mutex_);
    return look_up(slot, name);
}

Kernel Launcher::kernel_for(kernels::Reduction reduction) {
    const char* name = kernels::device_kernel_name(reduction);
    auto& by_type = reductions_[static_cast<std::size_t>(reduction.op)];
    return name == nullptr ? Kernel{}
                           : find(by_type[static_cast<std::size_t>(reduction.type)], name);
}

Kernel Launcher::look_up(Slot& slot, const char* name) {
    if (slot) {
        return *slot;
    }
    Runtime& runtime = stream_.runtime();
    const int gpu = stream_.handle().gpu;
    if (!module_) {
        module_ = runtime.load_kernels(gpu);
    }
    const Expected<Kernel> kernel = *module_ ? runtime.find_kernel(module_->value, name)
                                             : Expected<Kernel>{{}, module_->failure};
    if (!kernel) {
        warn_once("GPU kernels",
                  fmt::format("no kernel for GPU {}, a {} ({}); reducing on the host "
                              "instead, which is slower",
                              gpu, runtime.architecture(gpu), kernel.failure));
    }
    return slot.emplace(kernel ? kernel.value : Kernel{});
}

}  // namespace gpu_tuned::device
