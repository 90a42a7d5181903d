// The simulator's HIP functions that do the work of CUDA's.
#pragma once

#include "../core/runtime.hpp"

namespace hipsim {

#pragma GCC visibility push(default)
extern "C" {
Error hipDeviceGetPCIBusId(char* id, int length, int device);
Error hipDeviceGetStreamPriorityRange(int* least, int* greatest);
Error hipDeviceReset();
Error hipDeviceSynchronize();
Error hipDeviceTotalMem(std::size_t* bytes, int device);
Error hipEventCreateWithFlags(Handle* result, unsigned flags);
Error hipEventDestroy(Handle event);
Error hipEventElapsedTime(float* milliseconds, Handle start, Handle stop);
Error hipEventQuery(Handle event);
Error hipEventRecord(Handle handle, Handle stream);
Error hipEventSynchronize(Handle event);
Error hipFree(Address address);
Error hipFreeAsync(Address address, Handle stream);
Error hipGetDeviceCount(int* count);
Error hipGraphDestroy(Handle graph);
Error hipGraphExecDestroy(Handle executable);
Error hipGraphGetNodes(Handle graph, const Handle* nodes, std::size_t* count);
Error hipGraphInstantiate(Handle* result, Handle graph, Handle* error_node, char* log,
                          std::size_t log_bytes);
Error hipGraphInstantiateWithFlags(Handle* result, Handle graph, unsigned long long flags);
Error hipGraphLaunch(Handle handle, Handle stream);
Error hipHostFree(Address address);
Error hipHostGetDevicePointer(Address* result, Address address, unsigned flags);
Error hipHostMalloc(Address* result, std::size_t bytes, unsigned flags);
Error hipHostRegister(std::byte* start, std::size_t bytes, unsigned flags);
Error hipHostUnregister(Address address);
Error hipIpcCloseMemHandle(Address address);
Error hipIpcGetMemHandle(IpcHandle* handle, Address address);
Error hipIpcOpenMemHandle(Address* result, IpcHandle handle, unsigned flags);
Error hipLaunchHostFunc(Handle stream, HostFunction function, void* data);
Error hipMallocAsync(Address* result, std::size_t bytes, Handle stream);
Error hipMallocManaged(Address* result, std::size_t bytes, unsigned flags);
Error hipMemGetAddressRange(Address* base, std::size_t* bytes, Address address);
Error hipMemcpy2DAsync(Address to, std::size_t to_pitch, Address from, std::size_t from_pitch,
                       std::size_t width, std::size_t height, CopyKind kind, Handle stream);
Error hipMemcpyAsync(Address to, Address from, std::size_t bytes, CopyKind kind, Handle stream);
Error hipMemcpyDtoD(Address to, Address from, std::size_t bytes);
Error hipMemsetD8(Address start, std::uint8_t value, std::size_t count);
Error hipMemsetD8Async(Address start, std::uint8_t value, std::size_t count, Handle stream);
Error hipMemsetD32Async(Address start, std::uint32_t value, std::size_t count, Handle stream);
Error hipModuleOccupancyMaxPotentialBlockSize(int* blocks, int* block_threads, Handle function,
                                              std::size_t shared_bytes, int limit);
Error hipModuleGetFunction(Handle* result, Handle handle, const char* name);
Error hipModuleLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, Handle handle, void** pointers, void** extra);
Error hipModuleUnload(Handle handle);
Error hipStreamAddCallback(Handle stream, StreamCallback callback, void* data, unsigned flags);
Error hipStreamBeginCapture(Handle stream, CaptureMode mode);
Error hipStreamCreateWithFlags(Handle* result, unsigned flags);
Error hipStreamCreateWithPriority(Handle* result, unsigned flags, int priority);
Error hipStreamDestroy(Handle stream);
Error hipStreamEndCapture(Handle stream, Handle* result);
Error hipStreamGetCaptureInfo(Handle stream, CaptureStatus* status, std::uint64_t* id);
Error hipStreamIsCapturing(Handle stream, CaptureStatus* status);
Error hipStreamQuery(Handle stream);
Error hipStreamSynchronize(Handle stream);
Error hipStreamWaitEvent(Handle stream, Handle event, unsigned flags);
Error hipThreadExchangeStreamCaptureMode(CaptureMode* mode);
}
#pragma GCC visibility pop

}  // namespace hipsim
