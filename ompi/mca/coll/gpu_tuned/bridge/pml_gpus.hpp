// What Open MPI can do with this process's GPU memory by itself.
#pragma once

#include "bridge/process.hpp"
#include "device/devices.hpp"

namespace gpu_tuned {

static_assert(static_cast<int>(device::Vendor::nvidia) == GPU_TUNED_CUDA &&
              static_cast<int>(device::Vendor::amd) == GPU_TUNED_ROCM);

// `support` has an entry for each vendor.
inline bool has_vendor_in_use(const gpu_tuned_gpu_support* support) {
    const auto vendor = device::vendor_in_use();
    return vendor && support[static_cast<int>(*vendor)] != GPU_TUNED_UNSUPPORTED;
}

// Contiguous buffers, which are all that the component sends.
inline bool pml_takes_gpu_memory(const Process& process) {
    const int declared = process.settings->gpu_aware_pml;
    return declared == GPU_TUNED_DETECT ? has_vendor_in_use(process.traits.pml_gpus)
                                        : declared != 0;
}

// The convertor is what packs and unpacks datatypes.
inline bool convertor_takes_gpu_memory(const Process& process) {
    return has_vendor_in_use(process.traits.convertor_gpus);
}

}  // namespace gpu_tuned
