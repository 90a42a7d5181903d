// Streams, events and host functions.
#include "driver.hpp"

namespace hipsim::cuda {

HIPSIM_API Error cuStreamCreate(Handle* result, unsigned flags) {
    return in_context([&] { return hipStreamCreateWithFlags(result, flags); });
}

HIPSIM_API Error cuStreamCreateWithPriority(Handle* result, unsigned flags, int priority) {
    return in_context([&] { return hipStreamCreateWithPriority(result, flags, priority); });
}

HIPSIM_API Error cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    return in_context([&] { return hipDeviceGetStreamPriorityRange(least, greatest); });
}

HIPSIM_API Error cuStreamQuery(Handle stream) {
    return on_stream(stream, [&] { return hipStreamQuery(stream); });
}

HIPSIM_API Error cuStreamDestroy_v2(Handle stream) {
    return on_stream(stream, [&] { return hipStreamDestroy(stream); });
}

HIPSIM_API Error cuStreamSynchronize(Handle stream) {
    return on_stream(stream, [&] { return hipStreamSynchronize(stream); });
}

HIPSIM_API Error cuEventCreate(Handle* result, unsigned flags) {
    return in_context([&] {
        require(flags <= 0x3);  // CUDA has none of HIP's flags for the scope of the release.
        return hipEventCreateWithFlags(result, flags);
    });
}

HIPSIM_API Error cuEventDestroy_v2(Handle event) {
    return in_context([&] { return hipEventDestroy(event); });
}

HIPSIM_API Error cuEventRecord(Handle event, Handle stream) {
    return on_stream(stream, [&] { return hipEventRecord(event, stream); });
}

HIPSIM_API Error cuEventQuery(Handle event) {
    return in_context([&] { return hipEventQuery(event); });
}

HIPSIM_API Error cuEventSynchronize(Handle event) {
    return in_context([&] { return hipEventSynchronize(event); });
}

HIPSIM_API Error cuEventElapsedTime(float* milliseconds, Handle start, Handle stop) {
    return in_context([&] { return hipEventElapsedTime(milliseconds, start, stop); });
}

HIPSIM_API Error cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle stop) {
    return in_context([&] { return hipEventElapsedTime(milliseconds, start, stop); });
}

// The event may be of any context.
HIPSIM_API Error cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
    return on_stream(stream, [&] { return hipStreamWaitEvent(stream, event, flags); });
}

HIPSIM_API Error cuStreamGetCtx(Handle stream, Context** result) {
    return answer([&](Runtime& runtime, Driver& driver) {
        output(result) = stream <= last_builtin_stream
                             ? &current_context()
                             : &driver.context_of(runtime, runtime.stream(stream).owner);
    });
}

HIPSIM_API Error cuLaunchHostFunc(Handle stream, HostFunction function, void* data) {
    return on_stream(stream, [&] { return hipLaunchHostFunc(stream, function, data); });
}

HIPSIM_API Error cuStreamAddCallback(Handle stream, StreamCallback callback, void* data,
                                     unsigned flags) {
    return on_stream(stream, [&] { return hipStreamAddCallback(stream, callback, data, flags); });
}

}  // namespace hipsim::cuda
