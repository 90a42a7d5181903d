// The part of the CUDA driver's binary interface that we call, so that building needs no toolkit.
#pragma once

#include <array>
#include <cstddef>

#include "device/interface/binding.hpp"

namespace gpu_tuned::device::cuda {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status invalid_value = 1;
inline constexpr Status not_initialized = 3;
inline constexpr Status deinitialized = 4;
inline constexpr Status invalid_context = 201;
inline constexpr Status not_ready = 600;
inline constexpr Status stream_capture_implicit = 906;

inline constexpr void* legacy_stream = nullptr;  // to functions without the suffix _ptsz

inline constexpr unsigned stream_blocking = 0x0;
inline constexpr unsigned stream_non_blocking = 0x1;
inline constexpr unsigned event_disable_timing = 0x2;
inline constexpr unsigned host_alloc_portable = 0x1;
inline constexpr unsigned host_alloc_mapped = 0x2;
inline constexpr unsigned host_register_portable = 0x1;
inline constexpr unsigned host_register_mapped = 0x2;
inline constexpr unsigned ipc_lazy_peer_access = 0x1;

inline constexpr unsigned memory_host = 1;
inline constexpr unsigned memory_device = 2;
inline constexpr unsigned memory_unified = 4;
inline constexpr int location_device = 1;
inline constexpr unsigned access_read_write = 0x3;

inline constexpr int device_multiprocessors = 16;
inline constexpr int device_major = 75;
inline constexpr int device_minor = 76;
inline constexpr int peer_native_atomics = 3;

inline constexpr int pointer_context = 1;
inline constexpr int pointer_memory_type = 2;
inline constexpr int pointer_sync_memops = 6;
inline constexpr int pointer_buffer_id = 7;
inline constexpr int pointer_is_managed = 8;
inline constexpr int pointer_device_ordinal = 9;
inline constexpr int pointer_is_ipc_capable = 10;
inline constexpr int pointer_mempool_handle = 17;

using Pointer = unsigned long long;

inline Pointer to_pointer(const void* address) { return reinterpret_cast<Pointer>(address); }
inline std::byte* to_address(Pointer pointer) {
    return reinterpret_cast<std::byte*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

struct IpcMemHandle {
    std::array<std::byte, 64> bytes;
};

struct MemLocation {
    int type;
    int id;
};

struct Memcpy2D {
    struct Side {
        std::size_t x_bytes = 0;
        std::size_t y = 0;
        unsigned memory_type = memory_unified;
        const void* host = nullptr;
        Pointer device = 0;
        void* array = nullptr;
        std::size_t pitch = 0;
    };

    Side from;
    Side to;
    std::size_t width_bytes;
    std::size_t height;
};

// By the names that cuda.h turns the documented ones into; without its suffix a name is CUDA 3's
// function. Contexts, streams, events, modules, functions and pools are opaque pointers; devices
// and enumerations are ints.
// clang-format off
#define GPU_TUNED_CUDA_FUNCTIONS(X)                                                                \
    X(cuCtxGetCurrent, Status(void**))                                                             \
    X(cuCtxGetDevice, Status(int*))                                                                \
    X(cuCtxGetStreamPriorityRange, Status(int*, int*))                                             \
    X(cuCtxPopCurrent_v2, Status(void**))                                                          \
    X(cuCtxPushCurrent_v2, Status(void*))                                                          \
    X(cuCtxSynchronize, Status())                                                                  \
    X(cuDeviceGet, Status(int*, int))                                                              \
    X(cuDeviceGetAttribute, Status(int*, int, int))                                                \
    X(cuDeviceGetCount, Status(int*))                                                              \
    X(cuDeviceGetP2PAttribute, Status(int*, int, int, int))                                        \
    X(cuDeviceGetPCIBusId, Status(char*, int, int))                                                \
    X(cuDevicePrimaryCtxGetState, Status(int, unsigned*, int*))                                    \
    X(cuDevicePrimaryCtxRelease_v2, Status(int))                                                   \
    X(cuDevicePrimaryCtxRetain, Status(void**, int))                                               \
    X(cuDeviceTotalMem_v2, Status(std::size_t*, int))                                              \
    X(cuEventCreate, Status(void**, unsigned))                                                     \
    X(cuEventDestroy_v2, Status(void*))                                                            \
    X(cuEventQuery, Status(void*))                                                                 \
    X(cuEventRecord, Status(void*, void*))                                                         \
    X(cuGetErrorName, Status(Status, const char**))                                                \
    X(cuIpcCloseMemHandle, Status(Pointer))                                                        \
    X(cuIpcGetMemHandle, Status(IpcMemHandle*, Pointer))                                           \
    X(cuIpcOpenMemHandle_v2, Status(Pointer*, IpcMemHandle, unsigned))                             \
    X(cuLaunchHostFunc, Status(void*, void (*)(void*), void*))                                     \
    X(cuLaunchKernel, Status(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
                             unsigned, void*, void**, void**))                                     \
    X(cuMemAlloc_v2, Status(Pointer*, std::size_t))                                                \
    X(cuMemFreeHost, Status(void*))                                                                \
    X(cuMemFree_v2, Status(Pointer))                                                               \
    X(cuMemGetAccess, Status(unsigned long long*, const MemLocation*, Pointer))                    \
    X(cuMemGetAddressRange_v2, Status(Pointer*, std::size_t*, Pointer))                            \
    X(cuMemHostAlloc, Status(void**, std::size_t, unsigned))                                       \
    X(cuMemHostGetDevicePointer_v2, Status(Pointer*, void*, unsigned))                             \
    X(cuMemHostRegister_v2, Status(void*, std::size_t, unsigned))                                  \
    X(cuMemHostUnregister, Status(void*))                                                          \
    X(cuMemPoolGetAccess, Status(unsigned*, void*, MemLocation*))                                  \
    X(cuMemcpy2DAsync_v2, Status(const Memcpy2D*, void*))                                          \
    X(cuMemcpyAsync, Status(Pointer, Pointer, std::size_t, void*))                                 \
    X(cuModuleGetFunction, Status(void**, void*, const char*))                                     \
    X(cuModuleLoadData, Status(void**, const void*))                                               \
    X(cuModuleUnload, Status(void*))                                                               \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, Status(int*, void*, int, std::size_t)) \
    X(cuPointerGetAttributes, Status(unsigned, int*, void**, Pointer))                             \
    X(cuPointerSetAttribute, Status(const void*, int, Pointer))                                    \
    X(cuStreamCreateWithPriority, Status(void**, unsigned, int))                                   \
    X(cuStreamDestroy_v2, Status(void*))                                                           \
    X(cuStreamIsCapturing, Status(void*, int*))                                                    \
    X(cuStreamQuery, Status(void*))                                                                \
    X(cuStreamSynchronize, Status(void*))                                                          \
    X(cuStreamWaitEvent, Status(void*, void*, unsigned))                                           \
    X(cuThreadExchangeStreamCaptureMode, Status(int*))
// clang-format on

struct Functions {
    GPU_TUNED_FUNCTION_TABLE(GPU_TUNED_CUDA_FUNCTIONS)
};

}  // namespace gpu_tuned::device::cuda
