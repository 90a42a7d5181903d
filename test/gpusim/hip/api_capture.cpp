// Beginning and ending a stream capture, and a thread's mode beside one.
#include <utility>

#include "../core/runtime.hpp"

namespace hipsim {
namespace {

void describe(Runtime& runtime, Handle stream, CaptureStatus* status, std::uint64_t* id) {
    require(stream > legacy_stream || !runtime.captures.of_a_blocking_stream(),
            Error::capture_implicit);
    const Capture* capture = runtime.captures.of(runtime.stream(stream));
    output(status) = CaptureStatus::none;
    if (capture != nullptr) {
        *status = capture->is_invalid ? CaptureStatus::invalidated : CaptureStatus::active;
        if (id != nullptr) {
            *id = capture->id;
        }
    }
}

}  // namespace

HIPSIM_API Error hipStreamBeginCapture(Handle stream, CaptureMode mode) {
    return serve([&](Runtime& runtime) {
        require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed);
        require(stream > last_builtin_stream, Error::capture_unsupported);
        runtime.captures.begin(runtime.stream(stream), mode);
    });
}

HIPSIM_API Error hipStreamEndCapture(Handle stream, Handle* result) {
    return serve([&](Runtime& runtime) {
        output(result) = 0;
        auto graph = std::make_shared<const Graph>(runtime.captures.end(runtime.stream(stream)));
        *result = runtime.new_handle();
        runtime.graphs.emplace(*result, GraphObject{runtime.owner(), std::move(graph)});
    });
}

HIPSIM_API Error hipStreamIsCapturing(Handle stream, CaptureStatus* status) {
    return serve([&](Runtime& runtime) { describe(runtime, stream, status, nullptr); });
}

HIPSIM_API Error hipStreamGetCaptureInfo(Handle stream, CaptureStatus* status, std::uint64_t* id) {
    return serve([&](Runtime& runtime) { describe(runtime, stream, status, id); });
}

HIPSIM_API Error hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    return serve([&](Runtime& /*runtime*/) {
        require(output(mode) >= CaptureMode::global && *mode <= CaptureMode::relaxed);
        std::swap(*mode, Captures::thread_mode());
    });
}

}  // namespace hipsim
