// Instantiating, launching and destroying what was captured.
#include "../core/runtime.hpp"

namespace hipsim {
namespace {

GraphObject& object_at(std::map<Handle, GraphObject>& objects, Handle handle) {
    require(objects.contains(handle));
    return objects.at(handle);
}

void instantiate(Runtime& runtime, Handle* result, Handle graph) {
    GraphObject executable{runtime.owner(), object_at(runtime.graphs, graph).graph};
    output(result) = runtime.new_handle();
    runtime.executables.emplace(*result, std::move(executable));
}

}  // namespace

HIPSIM_API Error hipGraphInstantiate(Handle* result, Handle graph, Handle* /*error_node*/,
                                     char* /*log*/, std::size_t /*log_bytes*/) {
    return serve([&](Runtime& runtime) { instantiate(runtime, result, graph); });
}

HIPSIM_API Error hipGraphInstantiateWithFlags(Handle* result, Handle graph,
                                              unsigned long long flags) {
    return serve([&](Runtime& runtime) {
        // These concern only allocation nodes and priorities, which change nothing here.
        constexpr unsigned long long auto_free_or_node_priority = 0x1 | 0x8;
        require((flags & ~auto_free_or_node_priority) == 0);
        instantiate(runtime, result, graph);
    });
}

HIPSIM_API Error hipGraphLaunch(Handle handle, Handle stream) {
    return serve([&](Runtime& runtime) {
        GraphObject& executable = object_at(runtime.executables, handle);
        Stream& queue = runtime.uncaptured_stream(stream);
        const Owner& origin = executable.graph->origin();
        require(queue.owner.device == origin.device && queue.owner.context == origin.context);
        if (!executable.last_launch.reached()) {
            runtime.streams.enqueue(queue, nullptr, {executable.last_launch});
        }
        executable.last_launch = executable.graph->replay(runtime.streams, queue);
        ++runtime.counts.graph_launches;
    });
}

HIPSIM_API Error hipGraphGetNodes(Handle graph, const Handle* nodes, std::size_t* count) {
    return serve([&](Runtime& runtime) {
        if (nodes != nullptr) {
            fault("hipGraphGetNodes: only the number of nodes is simulated");
        }
        output(count) = object_at(runtime.graphs, graph).graph->nodes();
    });
}

// The launches that are queued still run.
HIPSIM_API Error hipGraphExecDestroy(Handle executable) {
    return serve([&](Runtime& runtime) { require(runtime.executables.erase(executable) == 1); });
}

HIPSIM_API Error hipGraphDestroy(Handle graph) {
    return serve([&](Runtime& runtime) { require(runtime.graphs.erase(graph) == 1); });
}

}  // namespace hipsim
