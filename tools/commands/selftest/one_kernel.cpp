// The direct algorithms as one kernel, which is how small and medium calls run by default.
#include <list>
#include <span>

#include "commands/selftest/parts.hpp"

namespace gpu_tuned::selftest {
namespace {

using namespace job;
using enum Collective;

std::vector<const Algorithm*> algorithms_with_a_kernel() {
    return {
        algorithm_named(allreduce, "one_shot"),    algorithm_named(allreduce, "two_shot"),
        algorithm_named(bcast, "linear"),          algorithm_named(bcast, "two_shot"),
        algorithm_named(allgather, "direct"),      algorithm_named(allgatherv, "direct"),
        algorithm_named(reduce_scatter, "direct"), algorithm_named(reduce_scatter_block, "direct"),
        algorithm_named(alltoall, "linear")};
}

}  // namespace

void check_one_kernel(TestRunner& runner) {
    for (const Algorithm* algorithm : algorithms_with_a_kernel()) {
        const Communicator comm = world().forced({algorithm});
        for (const Form form : all_forms) {
            for (const bool in_place : {false, true}) {
                Call call{.collective = algorithm->collective, .form = form, .in_place = in_place};
                call.receive.misalignment = in_place ? 4 : 0;
                for (const SizeClass& size_class : std::span(runner.size_classes).first(2)) {
                    runner.check(comm, call.on(Memory::device), size_class, Path::direct_kernel);
                }
            }
        }
    }
}

void check_one_kernel_visibility(TestRunner& runner) {
    std::list<Communicator> comms;
    std::vector<SoakCase> cases;
    for (const Algorithm* algorithm : algorithms_with_a_kernel()) {
        comms.push_back(world().forced({algorithm}));
        cases.push_back({&comms.back(), {algorithm->collective}});
    }
    soak(runner, cases, Path::direct_kernel);
}

}  // namespace gpu_tuned::selftest
