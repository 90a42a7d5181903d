// Every algorithm, protocol, type, call form and fallback, in each size class.
#include "commands/selftest/parts.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::selftest {
namespace {

using namespace job;

Call on_device(Collective collective) { return Call{collective}.on(Memory::device); }

void check_both_placements(TestRunner& runner, const Communicator& comm, Call call) {
    for (const bool in_place : {false, true}) {
        call.in_place = in_place;
        runner.check_in_each_size_class(comm, call);
    }
}

bool all_ranks_have(Memory memory) {
    void* const probe = gpu_runtime().allocate(memory, 1);
    if (probe != nullptr) {
        gpu_runtime().free(memory, probe);
    }
    return holds_on_all_ranks(probe != nullptr);
}

// Calls that cannot take the plain path of device buffers, on one rank or on all.
std::vector<Call> fallback_calls(Collective collective, const std::vector<Memory>& other_kinds) {
    const bool is_odd = world().rank() == 1;
    std::vector<Call> calls;
    const auto add = [&]() -> Call& { return calls.emplace_back(on_device(collective)); };
    for (const Memory memory : other_kinds) {
        add().on(memory);
        add().on(is_odd ? memory : Memory::device);
    }
    add().send.memory = Memory::host;
    add().receive.memory = Memory::host;

    Call& unaligned = add();
    unaligned.send.misalignment = 4L * (world().rank() % 4);
    unaligned.receive.misalignment = 12;
    if (has_op(collective)) {
        add().operation = matrix_product();
        add().operation = matrix_sum(strided(2, 2, 3, matrix_entry()));
    } else {
        Call& with_gaps = add();
        with_gaps.receive.type = padded(with_gaps.operation.type, 2);
        with_gaps.send.type = is_odd ? nullptr : padded(with_gaps.operation.type, 3);
        with_gaps.send.scattered = with_gaps.receive.scattered = true;
        add().receive.misalignment = 1;
    }
    return calls;
}

}  // namespace

void check_algorithms(TestRunner& runner) {
    const Switch host_driven("one_kernel_max_bytes", false);
    for (const Collective collective : all_collectives()) {
        for (const Algorithm& algorithm : algorithms_of(collective)) {
            check_both_placements(runner, world().forced({&algorithm}), on_device(collective));
        }
    }
}

// Each algorithm meets each protocol, each size class and several channels, in three of the cases.
void check_protocols(TestRunner& runner) {
    const Switch host_driven("one_kernel_max_bytes", false);
    std::size_t turn = 0;
    for (const Collective collective : all_collectives()) {
        for (const Algorithm& algorithm : algorithms_of(collective)) {
            for (std::size_t index = 0; index < protocol_names.size(); ++index) {
                const int channels = algorithm.uses_channels ? static_cast<int>(index) + 2 : 0;
                runner.check(world().forced({&algorithm, static_cast<Protocol>(index), channels}),
                             on_device(collective),
                             runner.size_classes[(turn + index) % runner.size_classes.size()]);
            }
            ++turn;
        }
    }
}

void check_types(TestRunner& runner) {
    // Among more ranks, products would be rounded, and so depend on the order.
    constexpr int most_ranks = 8;
    const int groups = (world().size() + most_ranks - 1) / most_ranks;
    const Communicator group = world().split(world().rank() % groups, 0);
    std::vector<Operation> operations = half_operations(false);
    operations.insert(operations.end(), predefined_operations().begin(),
                      predefined_operations().end());
    for (const Operation& operation : operations) {
        runner.check_in_each_size_class(group, Call{.operation = operation}.on(Memory::device));
    }
    // Two operands have just one rounding, so these may be subnormal, infinite or NaN.
    for (const Operation& operation : half_operations(true)) {
        runner.check_in_each_size_class(
            group, Call{.collective = Collective::reduce_local, .operation = operation}.on(
                       Memory::device));
    }
}

void check_forms(TestRunner& runner) {
    for (const Collective collective : all_collectives()) {
        for (const Form form : all_forms) {
            Call call = on_device(collective);
            call.form = form;
            check_both_placements(runner, world(), call);
        }
    }
}

void check_fallbacks(TestRunner& runner) {
    std::vector other_kinds{Memory::host};
    for (const Memory memory : {Memory::pinned, Memory::managed, Memory::pool}) {
        if (all_ranks_have(memory)) {
            other_kinds.push_back(memory);
        } else {
            runner.results.skip(fmt::format("the runtime gives no {} memory", name_of(memory)));
        }
    }
    for (const Collective collective : all_collectives()) {
        if (collective != Collective::barrier) {
            for (const Call& call : fallback_calls(collective, other_kinds)) {
                runner.check_in_each_size_class(world(), call);
            }
        }
    }
}

}  // namespace gpu_tuned::selftest
