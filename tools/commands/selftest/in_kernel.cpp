// In-kernel rings and trees, which are off by default.
#include <list>

#include "commands/selftest/parts.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::selftest {
namespace {

using namespace job;
using enum Collective;

constexpr std::array protocols{Protocol::ll, Protocol::ll128, Protocol::simple};

// A channel is one block, so it takes many to load several compute units and their caches.
constexpr int many_channels = 16;

// The communicators that are created in its lifetime use in-kernel collectives.
class InKernel {
public:
    explicit InKernel(bool cheap_fence) : cheap_fence_("cheap_fence", cheap_fence) {}

private:
    Switch device_flags_{"device_flags", true};
    Switch cheap_fence_;
};

std::vector<const Algorithm*> algorithms_with_a_kernel() {
    std::vector<const Algorithm*> all;
    for (const Collective collective : {allreduce, bcast, reduce}) {
        all.push_back(algorithm_named(collective, "tree"));
    }
    for (const Collective collective :
         {allreduce, bcast, reduce, allgather, allgatherv, reduce_scatter, reduce_scatter_block}) {
        all.push_back(algorithm_named(collective, "ring"));
    }
    return all;
}

std::vector<Operation> operations_with_a_kernel() {
    std::vector<Operation> all = half_operations(false);
    std::erase_if(all, [](const Operation& operation) {
        return operation.name != "sum" && operation.name != "min" && operation.name != "max";
    });
    for (MPI_Datatype type : {MPI_INT, MPI_INT64_T, MPI_FLOAT, MPI_DOUBLE}) {
        for (MPI_Op op : {MPI_SUM, MPI_MIN, MPI_MAX}) {
            all.push_back(predefined_operation(op, type));
        }
    }
    return all;
}

void check_algorithm(TestRunner& runner, const Algorithm& algorithm, Protocol protocol, Path path) {
    for (const bool in_place : {false, true}) {
        const Communicator comm = world().forced({&algorithm, protocol, in_place ? 3 : 0});
        Call call{.collective = algorithm.collective, .in_place = in_place};
        call.receive.misalignment = in_place ? 4 : 0;
        runner.check_in_each_size_class(comm, call.on(Memory::device), path);
    }
}

void check_operations(TestRunner& runner, Protocol protocol, Path path) {
    const Communicator comm = world().forced({algorithm_named(allreduce, "ring"), protocol});
    for (const Operation& operation : operations_with_a_kernel()) {
        runner.check_in_each_size_class(comm, Call{.operation = operation}.on(Memory::device),
                                        path);
    }
}

}  // namespace

void check_in_kernel(TestRunner& runner) {
    const InKernel in_kernel(false);
    for (const Protocol protocol : protocols) {
        for (const Algorithm* algorithm : algorithms_with_a_kernel()) {
            check_algorithm(runner, *algorithm, protocol, Path::full_fence_kernel);
        }
        check_operations(runner, protocol, Path::full_fence_kernel);
    }
}

// Only a simple ring has the cheap fence.
void check_cheap_fence(TestRunner& runner) {
    const InKernel in_kernel(true);
    for (const Algorithm* algorithm : algorithms_with_a_kernel()) {
        if (algorithm->name == "ring") {
            check_algorithm(runner, *algorithm, Protocol::simple, Path::cheap_fence_kernel);
        }
    }
    check_operations(runner, Protocol::simple, Path::cheap_fence_kernel);
}

void check_in_kernel_visibility(TestRunner& runner) {
    const InKernel in_kernel(false);
    std::list<Communicator> comms;
    std::vector<SoakCase> cases;
    for (const char* name : {"ring", "tree"}) {
        for (const Protocol protocol : protocols) {
            comms.push_back(
                world().forced({algorithm_named(allreduce, name), protocol, many_channels}));
            cases.push_back({&comms.back(), {allreduce}});
        }
    }
    soak(runner, cases, Path::full_fence_kernel);
}

void check_cheap_fence_visibility(TestRunner& runner) {
    const InKernel in_kernel(true);
    std::vector<Forcing> forcings;
    for (const Collective collective : {allreduce, allgather, reduce_scatter_block}) {
        forcings.push_back({algorithm_named(collective, "ring"), Protocol::simple, many_channels});
    }
    const Communicator comm = world().duplicate(forcings);
    soak(runner, {{&comm, {allreduce}}, {&comm, {allgather}}, {&comm, {reduce_scatter_block}}},
         Path::cheap_fence_kernel);
}

void check_in_kernel_speed(TestRunner& runner) {
    const Algorithm* const ring = algorithm_named(allreduce, "ring");
    for (const Protocol protocol : protocols) {
        const InKernel in_kernel(false);
        measure(runner, world().forced({ring, protocol, many_channels}),
                fmt::format("flags, {}, {} channels", name_of(protocol), many_channels),
                Path::full_fence_kernel);
    }
    const InKernel in_kernel(true);
    measure(runner, world().forced({ring, Protocol::simple, many_channels}),
            fmt::format("flags, cheap fence, {} channels", many_channels),
            Path::cheap_fence_kernel);
}

}  // namespace gpu_tuned::selftest
