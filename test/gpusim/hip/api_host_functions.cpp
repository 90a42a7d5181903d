// Queueing a function of the program's on a stream.
#include "../core/runtime.hpp"

namespace hipsim {

HIPSIM_API Error hipLaunchHostFunc(Handle stream, HostFunction function, void* data) {
    return serve([&](Runtime& runtime) {
        require(function != nullptr);
        runtime.submit(runtime.stream(stream), [=, &runtime](Stream& target) {
            runtime.host_functions.enqueue(target, [=] { function(data); });
        });
    });
}

HIPSIM_API Error hipStreamAddCallback(Handle stream, StreamCallback callback, void* data,
                                      unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(callback != nullptr && flags == 0);
        runtime.host_functions.enqueue(runtime.uncaptured_stream(stream),
                                       [=] { callback(stream, Error::success, data); });
    });
}

}  // namespace hipsim
