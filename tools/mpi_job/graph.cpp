#include "mpi_job/graph.hpp"

namespace gpu_tuned::job {
namespace {

const char* either(const char* hip, const char* cuda) {
    return gpu_runtime().is_cuda() ? cuda : hip;
}

}  // namespace

Graph::Graph(const std::function<void()>& enqueue, void* stream) : stream_(stream) {
    constexpr int global_mode = 0;
    const SharedLibrary& runtime = gpu_runtime().library();
    void* graph = nullptr;
    runtime.require(either("hipStreamBeginCapture", "cuStreamBeginCapture_v2"), stream,
                    global_mode);
    enqueue();
    runtime.require(either("hipStreamEndCapture", "cuStreamEndCapture"), stream, &graph);
    runtime.require(either("hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags"),
                    &executable_, graph, 0ULL);
    runtime.require(either("hipGraphDestroy", "cuGraphDestroy"), graph);
}

Graph::Graph(int times, const std::function<void()>& enqueue)
    : Graph([&] {
          for (int time = 0; time < times; ++time) {
              enqueue();
          }
      }) {}

Graph::~Graph() {
    gpu_runtime().library().call(either("hipGraphExecDestroy", "cuGraphExecDestroy"), executable_);
}

void Graph::launch() const {
    gpu_runtime().library().require(either("hipGraphLaunch", "cuGraphLaunch"), executable_,
                                    stream_);
}

}  // namespace gpu_tuned::job
