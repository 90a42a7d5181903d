// The last error, and the names of errors.
#include <utility>

#include "../core/runtime.hpp"

namespace hipsim {
namespace {

const char* name_of(Error error) {
    constexpr std::pair<Error, const char*> names[] = {
        {Error::success, "hipSuccess"},
        {Error::invalid_value, "hipErrorInvalidValue"},
        {Error::out_of_memory, "hipErrorOutOfMemory"},
        {Error::invalid_configuration, "hipErrorInvalidConfiguration"},
        {Error::invalid_pitch, "hipErrorInvalidPitchValue"},
        {Error::invalid_device_pointer, "hipErrorInvalidDevicePointer"},
        {Error::invalid_direction, "hipErrorInvalidMemcpyDirection"},
        {Error::no_device, "hipErrorNoDevice"},
        {Error::invalid_device, "hipErrorInvalidDevice"},
        {Error::invalid_image, "hipErrorInvalidImage"},
        {Error::invalid_context, "hipErrorInvalidContext"},
        {Error::no_binary_for_gpu, "hipErrorNoBinaryForGpu"},
        {Error::invalid_handle, "hipErrorInvalidHandle"},
        {Error::illegal_state, "hipErrorIllegalState"},
        {Error::not_found, "hipErrorNotFound"},
        {Error::not_ready, "hipErrorNotReady"},
        {Error::peer_access_already_enabled, "hipErrorPeerAccessAlreadyEnabled"},
        {Error::peer_access_not_enabled, "hipErrorPeerAccessNotEnabled"},
        {Error::already_registered, "hipErrorHostMemoryAlreadyRegistered"},
        {Error::not_registered, "hipErrorHostMemoryNotRegistered"},
        {Error::not_supported, "hipErrorNotSupported"},
        {Error::capture_unsupported, "hipErrorStreamCaptureUnsupported"},
        {Error::capture_invalidated, "hipErrorStreamCaptureInvalidated"},
        {Error::capture_merge, "hipErrorStreamCaptureMerge"},
        {Error::capture_unmatched, "hipErrorStreamCaptureUnmatched"},
        {Error::capture_unjoined, "hipErrorStreamCaptureUnjoined"},
        {Error::capture_isolation, "hipErrorStreamCaptureIsolation"},
        {Error::capture_implicit, "hipErrorStreamCaptureImplicit"},
        {Error::captured_event, "hipErrorCapturedEvent"},
    };
    for (const auto& [known, name] : names) {
        if (known == error) {
            return name;
        }
    }
    return "hipErrorUnknown";
}

}  // namespace

HIPSIM_API Error hipPeekAtLastError() {
    const Call call(__func__, __builtin_return_address(0));
    return Runtime::thread().last_error;
}

HIPSIM_API Error hipGetLastError() {
    const Call call(__func__, __builtin_return_address(0));
    ThreadState& thread = Runtime::thread();
    // Before HIP 7 a library cannot help it, since every call overwrites the error.
    if (call.runtime.settings.strictness != Strictness::nobody &&
        call.runtime.personality().errors_stick && !thread.in_program && !thread.is_cuda() &&
        thread.last_error != Error::success && thread.failed_in_library == nullptr) {
        fault("a library cleared an error that the program had yet to read");
    }
    return std::exchange(thread.last_error, Error::success);
}

HIPSIM_API const char* hipGetErrorName(Error error) {
    const Call call(__func__, __builtin_return_address(0));
    return name_of(error);
}

// HIP 5.2 gives the name here too.
HIPSIM_API const char* hipGetErrorString(Error error) {
    const Call call(__func__, __builtin_return_address(0));
    return name_of(error);
}

}  // namespace hipsim
