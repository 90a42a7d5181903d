// Starting and ending the driver, the names of errors, and what a device says about itself.
#include <cstdio>
#include <cstdlib>

#include "driver.hpp"
#include "ptx.hpp"

namespace hipsim::cuda {

// Exit handlers that were registered before this call find the driver gone.
HIPSIM_API Error cuInit(unsigned flags) {
    if (flags != 0) {
        return Error::invalid_value;
    }
    if (Runtime::instance().device_count() == 0) {
        return Error::no_device;
    }
    auto dormant = Driver::Phase::dormant;
    if (Driver::phase.compare_exchange_strong(dormant, Driver::Phase::running)) {
        std::atexit([] { Driver::phase = Driver::Phase::ended; });
    }
    return Driver::phase == Driver::Phase::running ? Error::success : deinitialized;
}

HIPSIM_API Error cuDriverGetVersion(int* version) {
    if (version == nullptr) {
        return Error::invalid_value;
    }
    *version = 13'000;
    return Error::success;
}

HIPSIM_API Error cuGetErrorName(Error error, const char** result) {
    static const auto* const names = new std::map<Error, const char*>{
        {Error::success, "CUDA_SUCCESS"},
        {Error::invalid_value, "CUDA_ERROR_INVALID_VALUE"},
        {Error::out_of_memory, "CUDA_ERROR_OUT_OF_MEMORY"},
        {not_initialized, "CUDA_ERROR_NOT_INITIALIZED"},
        {deinitialized, "CUDA_ERROR_DEINITIALIZED"},
        {Error::no_device, "CUDA_ERROR_NO_DEVICE"},
        {Error::invalid_device, "CUDA_ERROR_INVALID_DEVICE"},
        {Error::invalid_image, "CUDA_ERROR_INVALID_IMAGE"},
        {Error::invalid_context, "CUDA_ERROR_INVALID_CONTEXT"},
        {map_failed, "CUDA_ERROR_MAP_FAILED"},
        {Error::no_binary_for_gpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
        {invalid_ptx, "CUDA_ERROR_INVALID_PTX"},
        {Error::invalid_handle, "CUDA_ERROR_INVALID_HANDLE"},
        {Error::not_found, "CUDA_ERROR_NOT_FOUND"},
        {Error::not_ready, "CUDA_ERROR_NOT_READY"},
        {context_is_destroyed, "CUDA_ERROR_CONTEXT_IS_DESTROYED"},
        {Error::already_registered, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED"},
        {Error::not_registered, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED"},
        {Error::not_supported, "CUDA_ERROR_NOT_SUPPORTED"},
        {Error::already_mapped, "CUDA_ERROR_ALREADY_MAPPED"},
        {jit_compilation_disabled, "CUDA_ERROR_JIT_COMPILATION_DISABLED"},
        {Error::capture_unsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
        {Error::capture_invalidated, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"},
        {Error::capture_implicit, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"},
    };
    const auto found = names->find(error);
    *result = found == names->end() ? nullptr : found->second;
    return *result == nullptr ? Error::invalid_value : Error::success;
}

HIPSIM_API Error cuDeviceGetCount(int* count) {
    return drive([&] { return hipGetDeviceCount(count); });
}

HIPSIM_API Error cuDeviceGet(int* device, int ordinal) {
    return answer([&](Runtime& runtime, Driver& /*driver*/) {
        runtime.require_device(ordinal);
        output(device) = ordinal;
    });
}

HIPSIM_API Error cuDeviceGetAttribute(int* value, int attribute, int device) {
    return answer([&](Runtime& runtime, Driver& /*driver*/) {
        constexpr int major = 75;
        constexpr int minor = 76;
        constexpr int multiprocessors = 16;
        if (attribute != multiprocessors && attribute != major && attribute != minor) {
            fault("cuDeviceGetAttribute: attribute %d is not simulated", attribute);
        }
        const int capability = compute_capability(runtime.gpu(device));
        output(value) = attribute == multiprocessors ? runtime.settings.compute_units
                        : attribute == major         ? capability / 10
                                                     : capability % 10;
    });
}

HIPSIM_API Error cuDeviceGetP2PAttribute(int* value, int attribute, int device, int peer) {
    return answer([&](Runtime& runtime, Driver& /*driver*/) {
        constexpr int native_atomics = 3;
        if (attribute != native_atomics) {
            fault("cuDeviceGetP2PAttribute: attribute %d is not simulated", attribute);
        }
        require(device != peer, Error::invalid_device);
        output(value) = runtime.settings.are_linked(runtime.gpu(device), runtime.gpu(peer)) ? 1 : 0;
    });
}

HIPSIM_API Error cuDeviceGetName(char* name, int length, int device) {
    return answer([&](Runtime& runtime, Driver& /*driver*/) {
        runtime.require_device(device);
        require(length > 0);
        std::snprintf(&output(name), length, "Simulated NVIDIA GPU (hipsim)");
    });
}

HIPSIM_API Error cuDeviceGetPCIBusId(char* id, int length, int device) {
    return drive([&] { return hipDeviceGetPCIBusId(id, length, device); });
}

HIPSIM_API Error cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
    return drive([&] { return hipDeviceTotalMem(bytes, device); });
}

}  // namespace hipsim::cuda
