// Stream capture and graphs.
#include "driver.hpp"

namespace hipsim::cuda {

HIPSIM_API Error cuStreamBeginCapture_v2(Handle stream, CaptureMode mode) {
    return on_stream(stream, [&] { return hipStreamBeginCapture(stream, mode); });
}

HIPSIM_API Error cuStreamEndCapture(Handle stream, Handle* graph) {
    return on_stream(stream, [&] { return hipStreamEndCapture(stream, graph); });
}

// Unlike a use of the legacy stream, a question about it invalidates nothing.
HIPSIM_API Error cuStreamIsCapturing(Handle stream, CaptureStatus* status) {
    return in_context([&] { return hipStreamIsCapturing(stream, status); });
}

HIPSIM_API Error cuStreamGetCaptureInfo(Handle stream, CaptureStatus* status, std::uint64_t* id) {
    return in_context([&] { return hipStreamGetCaptureInfo(stream, status, id); });
}

HIPSIM_API Error cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    return drive([&] { return hipThreadExchangeStreamCaptureMode(mode); });
}

HIPSIM_API Error cuGraphInstantiate_v2(Handle* result, Handle graph, Handle* error_node, char* log,
                                       std::size_t log_bytes) {
    return in_context(
        [&] { return hipGraphInstantiate(result, graph, error_node, log, log_bytes); });
}

HIPSIM_API Error cuGraphInstantiateWithFlags(Handle* result, Handle graph,
                                             unsigned long long flags) {
    return in_context([&] { return hipGraphInstantiateWithFlags(result, graph, flags); });
}

HIPSIM_API Error cuGraphLaunch(Handle executable, Handle stream) {
    return on_stream(stream, [&] { return hipGraphLaunch(executable, stream); });
}

HIPSIM_API Error cuGraphGetNodes(Handle graph, const Handle* nodes, std::size_t* count) {
    return drive([&] { return hipGraphGetNodes(graph, nodes, count); });
}

HIPSIM_API Error cuGraphExecDestroy(Handle executable) {
    return drive([&] { return hipGraphExecDestroy(executable); });
}

HIPSIM_API Error cuGraphDestroy(Handle graph) {
    return drive([&] { return hipGraphDestroy(graph); });
}

}  // namespace hipsim::cuda
