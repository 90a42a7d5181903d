// Looks for data that a cache hides. That shows only when memory which was read before is written
// anew, and perhaps once in many calls.
#include <list>

#include "commands/selftest/parts.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::selftest {

using namespace job;

void soak(TestRunner& runner, const std::vector<SoakCase>& cases, Path path) {
    struct Repeated {
        Repeated(const Communicator& on, const Call& call, int rounds_in_a_case)
            : comm(on), test_case(on, call), rounds(rounds_in_a_case) {}

        const Communicator& comm;
        TestCase test_case;
        int rounds;
    };
    // Small buffers stay in a cache longest, and are cheap to check.
    constexpr std::array rounds_in_size_class{32, 8, 2};
    std::list<Repeated> all;
    for (std::size_t index = 0; index < runner.size_classes.size(); ++index) {
        const SizeClass& size_class = runner.size_classes[index];
        if (path == Path::direct_kernel && index + 1 == runner.size_classes.size()) {
            break;
        }
        if (!size_class.restriction.empty()) {
            runner.results.skip(size_class.restriction);
            continue;
        }
        for (auto [comm, call] : cases) {
            call.count = size_class.count_of(call.operation);
            all.emplace_back(*comm, call.on(Memory::device), rounds_in_size_class[index]);
        }
    }

    const double end =
        MPI_Wtime() + std::min<double>(runner.settings.seconds, runner.seconds_left());
    for (bool goes_on = true; goes_on;) {
        bool any_counted = false;
        for (Repeated& each : all) {
            any_counted |= runner.has_time_for_case() &&
                           runner.check(each.comm, each.test_case, path, each.rounds);
        }
        goes_on = holds_on_all_ranks(any_counted && MPI_Wtime() < end);
    }
}

void check_visibility(TestRunner& runner) {
    using enum Collective;
    const Switch host_driven("one_kernel_max_bytes", false);
    const Communicator all = world().duplicate();
    const Communicator ring = world().forced({algorithm_named(allreduce, "ring")});
    std::vector<SoakCase> cases{{&ring, {allreduce}},
                                {&all, {.form = Form::persistent, .in_place = true}},
                                {&all, {.form = Form::nonblocking}}};
    for (const Collective collective :
         {allreduce, reduce, bcast, allgather, reduce_scatter_block, alltoall}) {
        cases.push_back({&all, {collective}});
    }
    soak(runner, cases, Path::any);
}

}  // namespace gpu_tuned::selftest
