// The part of HIP's binary interface that we call, so that building needs no HIP headers.
#pragma once

#include <array>
#include <cstddef>

#include "device/interface/binding.hpp"

namespace gpu_tuned::device::hip {

using Status = int;
inline constexpr Status success = 0;
inline constexpr Status invalid_value = 1;
inline constexpr Status deinitialized = 4;
inline constexpr Status not_ready = 600;

inline constexpr void* null_stream = nullptr;  // to functions without the suffix _spt

inline constexpr unsigned stream_non_blocking = 0x1;
inline constexpr unsigned event_disable_timing = 0x2;
inline constexpr unsigned event_release_to_system = 0x80000000;
inline constexpr unsigned host_malloc_portable = 0x1;
inline constexpr unsigned host_malloc_mapped = 0x2;
inline constexpr unsigned host_malloc_coherent = 0x40000000;
inline constexpr unsigned host_register_portable = 0x1;
inline constexpr unsigned host_register_mapped = 0x2;
inline constexpr unsigned device_malloc_fine_grained = 0x1;
inline constexpr unsigned device_malloc_uncached = 0x3;
inline constexpr int memcpy_default = 4;
inline constexpr int attribute_buffer_id = 7;
inline constexpr unsigned link_xgmi = 4;

struct PointerAttributes {
    int type;
    int device;
    void* device_pointer;
    void* host_pointer;
    int is_managed;
    unsigned allocation_flags;
};

struct IpcMemHandle {
    std::array<std::byte, 64> bytes;
};

// What differs between major versions.
struct Dialect {
    int major;
    int type_host;
    int type_device;
    int type_managed;
    unsigned ipc_open_flag;
    bool errors_stick;  // or else every call overwrites the thread's last error
};

inline constexpr std::array<Dialect, 3> dialects{{
    {5, 0, 1, 4, 0, false},
    {6, 1, 2, 3, 1, false},
    {7, 1, 2, 3, 1, true},
}};

inline constexpr int version_per_major = 10'000'000;

// Streams, events, modules and functions are opaque pointers; enumerations are ints.
// clang-format off
#define GPU_TUNED_HIP_FUNCTIONS(X)                                                                 \
    X(hipDeviceCanAccessPeer, Status(int*, int, int))                                              \
    X(hipDeviceGetPCIBusId, Status(char*, int, int))                                               \
    X(hipDeviceGetStreamPriorityRange, Status(int*, int*))                                         \
    X(hipDeviceSynchronize, Status())                                                              \
    X(hipDeviceTotalMem, Status(std::size_t*, int))                                                \
    X(hipEventCreateWithFlags, Status(void**, unsigned))                                           \
    X(hipEventDestroy, Status(void*))                                                              \
    X(hipEventQuery, Status(void*))                                                                \
    X(hipEventRecord, Status(void*, void*))                                                        \
    X(hipExtGetLinkTypeAndHopCount, Status(int, int, unsigned*, unsigned*))                        \
    X(hipExtMallocWithFlags, Status(void**, std::size_t, unsigned))                                \
    X(hipFree, Status(void*))                                                                      \
    X(hipGetDevice, Status(int*))                                                                  \
    X(hipGetDeviceCount, Status(int*))                                                             \
    X(hipGetDeviceProperties, Status(void*, int))                                                  \
    X(hipGetErrorName, const char*(Status))                                                        \
    X(hipGetLastError, Status())                                                                   \
    X(hipHostFree, Status(void*))                                                                  \
    X(hipHostGetDevicePointer, Status(void**, void*, unsigned))                                    \
    X(hipHostMalloc, Status(void**, std::size_t, unsigned))                                        \
    X(hipHostRegister, Status(void*, std::size_t, unsigned))                                       \
    X(hipHostUnregister, Status(void*))                                                            \
    X(hipIpcCloseMemHandle, Status(void*))                                                         \
    X(hipIpcGetMemHandle, Status(IpcMemHandle*, void*))                                            \
    X(hipIpcOpenMemHandle, Status(void**, IpcMemHandle, unsigned))                                 \
    X(hipMalloc, Status(void**, std::size_t))                                                      \
    X(hipMemGetAddressRange, Status(void**, std::size_t*, const void*))                            \
    X(hipMemcpy2DAsync, Status(void*, std::size_t, const void*, std::size_t, std::size_t,          \
                               std::size_t, int, void*))                                           \
    X(hipMemcpyAsync, Status(void*, const void*, std::size_t, int, void*))                         \
    X(hipModuleGetFunction, Status(void**, void*, const char*))                                    \
    X(hipModuleLaunchKernel, Status(void*, unsigned, unsigned, unsigned, unsigned, unsigned,       \
                                    unsigned, unsigned, void*, void**, void**))                    \
    X(hipModuleLoadData, Status(void**, const void*))                                              \
    X(hipModuleOccupancyMaxPotentialBlockSize, Status(int*, int*, void*, std::size_t, int)) \
    X(hipModuleUnload, Status(void*))                                                              \
    X(hipPeekAtLastError, Status())                                                                \
    X(hipPointerGetAttribute, Status(void*, int, const void*))                                     \
    X(hipPointerGetAttributes, Status(PointerAttributes*, const void*))                            \
    X(hipRuntimeGetVersion, Status(int*))                                                          \
    X(hipSetDevice, Status(int))                                                                   \
    X(hipStreamCreateWithPriority, Status(void**, unsigned, int))                                  \
    X(hipStreamDestroy, Status(void*))                                                             \
    X(hipStreamIsCapturing, Status(void*, int*))                                                   \
    X(hipStreamQuery, Status(void*))                                                               \
    X(hipStreamSynchronize, Status(void*))                                                         \
    X(hipStreamWaitEvent, Status(void*, void*, unsigned))                                          \
    X(hipThreadExchangeStreamCaptureMode, Status(int*))
// clang-format on

struct Functions {
    GPU_TUNED_FUNCTION_TABLE(GPU_TUNED_HIP_FUNCTIONS)
    Function<Status(void*, void (*)(void*), void*)> hipLaunchHostFunc{"hipLaunchHostFunc"};
};

}  // namespace gpu_tuned::device::hip
