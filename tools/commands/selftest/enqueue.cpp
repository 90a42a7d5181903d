// Calls in the order of a stream, and in graphs.
#include "commands/selftest/parts.hpp"

namespace gpu_tuned::selftest {
namespace {

using namespace job;

// Ranks that share a GPU need host functions in their graphs.
std::string why_no_graphs() {
    if (world().nodes() > 1) {
        return "a graph needs all ranks on one node";
    }
    return gpu_runtime().is_cuda() || gpu_runtime().library().has("hipLaunchHostFunc")
               ? ""
               : "this HIP runtime has no hipLaunchHostFunc";
}

}  // namespace

void check_enqueue(TestRunner& runner) {
    const Communicator comm = world().with_stream(gpu_runtime().stream());
    const std::string restriction = why_no_graphs();
    for (const Collective collective : stream_collectives) {
        for (const Form form : stream_forms) {
            if (form == Form::graph && !restriction.empty()) {
                runner.results.skip(restriction);
                continue;
            }
            Call call{.collective = collective, .form = form, .in_place = form == Form::graph};
            runner.check_in_each_size_class(comm, call.on(Memory::device));
        }
    }
}

void check_enqueue_speed(TestRunner& runner) {
    if (const std::string restriction = why_no_graphs(); !restriction.empty()) {
        return runner.results.skip(restriction);
    }
    measure(runner, world().with_stream(gpu_runtime().stream()), "in a graph", Path::any,
            Form::graph);
}

}  // namespace gpu_tuned::selftest
