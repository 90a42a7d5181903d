// Queueing a function of the program's on a stream.
#include "../core/runtime.hpp"

namespace hipsim {

HIPSIM_API Error hipLaunchHostFunc(Handle stream, HostFunction function, void* data) {
    return serve([&](Runtime& runtime) {
        require(function != nullptr);
        runtime.host_functions.enqueue(runtime.stream(stream), [=] { function(data); });
    });
}

HIPSIM_API Error hipStreamAddCallback(Handle stream, StreamCallback callback, void* data,
                                      unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(callback != nullptr && flags == 0);
        runtime.host_functions.enqueue(runtime.stream(stream),
                                       [=] { callback(stream, Error::success, data); });
    });
}

}  // namespace hipsim
