// Programs whose ranks do not make the same call. The last rank is the odd one.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "support/gpu.hpp"
#include "support/sums.hpp"
#include "support/test_case.hpp"

namespace gpu_tuned::test {
namespace {

constexpr int most_ints = 600'000;

// Makes calls in one form on a new communicator, and keeps their error class.
class Caller {
public:
    Caller(Form form, Memory memory)
        : comm_(world().duplicate()),
          form_(form),
          in_(memory, most_ints * sizeof(int)),
          out_(memory, most_ints * sizeof(int)) {
        MPI_Comm_set_errhandler(comm_.handle(), MPI_ERRORS_RETURN);
        MPI_Comm_set_name(comm_.handle(), "solver");
    }

    [[nodiscard]] int rank() const { return comm_.rank(); }
    [[nodiscard]] int last() const { return comm_.size() - 1; }
    [[nodiscard]] bool is_odd() const { return rank() == last(); }

    int barrier() { return call(Collective::barrier, MPI_Barrier, MPI_Ibarrier); }
    int bcast(int count, int root) {
        return call(Collective::bcast, MPI_Bcast, MPI_Ibcast, out_.data(), count, MPI_INT, root);
    }
    int allreduce(int count, MPI_Datatype type = MPI_INT, MPI_Op op = MPI_SUM) {
        return call(Collective::allreduce, MPI_Allreduce, MPI_Iallreduce, in_.data(), out_.data(),
                    count, type, op);
    }
    int reduce(int root) {
        return call(Collective::reduce, MPI_Reduce, MPI_Ireduce, in_.data(), out_.data(), 3,
                    MPI_INT, MPI_SUM, root);
    }
    int reduce_scatter(const std::vector<int>& counts) {
        return call(Collective::reduce_scatter, MPI_Reduce_scatter, MPI_Ireduce_scatter, in_.data(),
                    out_.data(), counts.data(), MPI_INT, MPI_SUM);
    }
    int gatherv_to(int root) {
        const std::vector<int> counts(comm_.size(), 1);
        std::vector<int> displacements(comm_.size());
        std::iota(displacements.begin(), displacements.end(), 0);
        return call(Collective::gatherv, MPI_Gatherv, MPI_Igatherv, in_.data(), 1, MPI_INT,
                    out_.data(), counts.data(), displacements.data(), MPI_INT, root);
    }
    // Rank 0 expects one int from each rank, but `expected` from the last, which sends `sent`.
    int gatherv(int sent, int expected) {
        std::vector<int> counts(comm_.size(), 1);
        std::vector<int> displacements(comm_.size());
        std::iota(displacements.begin(), displacements.end(), 0);
        counts.back() = expected;
        return call(Collective::gatherv, MPI_Gatherv, MPI_Igatherv, in_.data(), is_odd() ? sent : 1,
                    MPI_INT, out_.data(), counts.data(), displacements.data(), MPI_INT, 0);
    }
    // Without Open MPI's own check of arguments, the component refuses it.
    int undefined_op() { return allreduce(1, MPI_FLOAT, MPI_BXOR); }
    int duplicate() {
        MPI_Comm copy = MPI_COMM_NULL;
        const int code = MPI_Comm_dup(comm_.handle(), &copy);
        return code == MPI_SUCCESS ? MPI_Comm_free(&copy) : code;
    }
    void free_communicator() { comm_.free_handle(); }

private:
    template <class Blocking, class NonBlocking, class... Arguments>
    int call(Collective collective, Blocking blocking, NonBlocking non_blocking,
             Arguments... arguments) {
        const unsigned long long before = read_counter(collective, "calls");
        MPI_Request request = MPI_REQUEST_NULL;
        int code = form_ == Form::blocking ? blocking(arguments..., comm_.handle())
                                           : non_blocking(arguments..., comm_.handle(), &request);
        code = code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code;
        expect(code != MPI_SUCCESS || read_counter(collective, "calls") > before,
               "gpu_tuned did not serve the call");
        MPI_Error_class(code, &code);
        return code;
    }

    Communicator comm_;
    Form form_;
    Allocation in_;
    Allocation out_;
};

struct Mistake {
    const char* name;
    int (*make)(Caller&);
    bool every_rank_receives = false;  // from a rank that differs, so it fails in that very call
};

std::vector<int> counts_with_two_at(int place, int ranks) {
    std::vector<int> counts(ranks, 1);
    counts[place] = 2;
    return counts;
}

constexpr auto mistakes = std::to_array<Mistake>({
    {"size", [](Caller& c) { return c.allreduce(c.is_odd() ? 11 : 10); }, true},
    {"size and algorithm", [](Caller& c) { return c.allreduce(c.is_odd() ? most_ints : 1); }, true},
    {"too little room", [](Caller& c) { return c.bcast(c.is_odd() ? 3 : 4, 0); }},
    {"too little for the algorithm",
     [](Caller& c) { return c.bcast(c.is_odd() ? 3 : most_ints, 0); }},
    {"op", [](Caller& c) { return c.allreduce(5, MPI_INT, c.is_odd() ? MPI_MAX : MPI_SUM); }, true},
    {"type", [](Caller& c) { return c.allreduce(70'000, c.is_odd() ? MPI_FLOAT : MPI_INT); }, true},
    {"collective", [](Caller& c) { return c.is_odd() ? c.barrier() : c.allreduce(6); }, true},
    {"no rank is the root", [](Caller& c) { return c.bcast(7, c.is_odd() ? 0 : c.last()); }, true},
    {"two roots", [](Caller& c) { return c.bcast(8, c.is_odd() ? c.last() : 0); }},
    {"two roots that fill their links",
     [](Caller& c) { return c.bcast(most_ints, c.is_odd() ? c.last() : 0); }},
    {"two roots that wait", [](Caller& c) { return c.reduce(c.is_odd() ? c.last() : 0); }},
    {"shares",
     [](Caller& c) { return c.reduce_scatter(counts_with_two_at(c.is_odd(), c.last() + 1)); },
     true},
    {"a longer block", [](Caller& c) { return c.gatherv(3, 2); }},
    {"a missing block", [](Caller& c) { return c.gatherv(0, 2); }},
    {"an unwanted block", [](Caller& c) { return c.gatherv(4, 0); }},
    {"a long unwanted block", [](Caller& c) { return c.gatherv(most_ints, 0); }},
});

// Open MPI 4.1 reports the error of any collective's request there.
void let_errors_return() { MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN); }

void for_each_mistake(const std::function<void(const Mistake&, Caller&)>& test) {
    let_errors_return();
    for (const Mistake& mistake : mistakes) {
        for (const Form form : {Form::blocking, Form::nonblocking}) {
            now_testing(fmt::format("{}, {}", mistake.name, name_of(form)));
            Caller caller(form, form == Form::blocking ? device_if_any() : Memory::host);
            test(mistake, caller);
            values_of_all_ranks(0);
        }
    }
}

void expect_class(int found, int wanted) {
    expect(found == wanted, "the call ended in error class {}, not {}", found, wanted);
}

// A rank that only sends cannot tell, and so fails in one of the next calls.
void expect_to_fail(const Mistake& mistake, Caller& caller) {
    int error = mistake.make(caller);
    expect(error != MPI_SUCCESS || !mistake.every_rank_receives, "the call succeeded");
    for (int more = 0; more < 2 && error == MPI_SUCCESS; ++more) {
        error = caller.barrier();
    }
    expect(error != MPI_SUCCESS, "this rank has had no error");
    expect(std::ranges::count(values_of_all_ranks(error), MPI_ERR_NOT_SAME) > 0,
           "no rank has had MPI_ERR_NOT_SAME");
}

SCENARIO(later_mismatches_fail) {
    for_each_mistake([](const Mistake& mistake, Caller& caller) {
        expect_class(caller.barrier(), MPI_SUCCESS);
        expect_to_fail(mistake, caller);
    });
}

SCENARIO(mismatched_first_calls_fail) { for_each_mistake(expect_to_fail); }

// A split tells its ranks of a parameter that one has written. MPI_Comm_create_group cannot, and
// takes the id that the split had, also on the rank that was left out of that.
SCENARIO(one_rank_writes_a_parameter) {
    const auto barrier_on = [](MPI_Comm comm) {
        int code = MPI_SUCCESS;
        if (comm != MPI_COMM_NULL) {
            MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
            expect_served(Collective::barrier, 1, [&] { code = MPI_Barrier(comm); });
            MPI_Comm_free(&comm);
        }
        return total_of_all_ranks(code == MPI_SUCCESS ? 0 : 1) == 0;
    };
    const auto create_group = [] {
        MPI_Group all = MPI_GROUP_NULL;
        MPI_Comm made = MPI_COMM_NULL;
        MPI_Comm_group(MPI_COMM_WORLD, &all);
        MPI_Comm_create_group(MPI_COMM_WORLD, all, 0, &made);
        MPI_Group_free(&all);
        return made;
    };
    {
        const Switch reproducible("reproducible", world().rank() == 1);
        MPI_Comm part = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, world().rank() == 0 ? MPI_UNDEFINED : 0, 0, &part);
        expect(barrier_on(part), "the ranks of a split disagree");
    }
    expect(barrier_on(create_group()), "the split has left a trace");
    const Switch reproducible("reproducible", world().rank() == 1);
    expect(!barrier_on(create_group()), "ranks with different parameters went on");
}

SCENARIO(checked_mismatches_fail_everywhere) {
    const Switch checking("check_arguments", world().rank() == 1);  // one rank is enough
    for_each_mistake([](const Mistake& mistake, Caller& caller) {
        expect_class(caller.barrier(), MPI_SUCCESS);
        expect_class(mistake.make(caller), MPI_ERR_NOT_SAME);
    });
}

// The odd rank's next call is just like the one that the others are in.
SCENARIO(a_refused_call_is_not_made_up_for) {
    let_errors_return();
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        for (const bool is_first_call : {true, false}) {
            Caller caller(form, Memory::host);
            if (!is_first_call) {
                expect_class(caller.allreduce(1), MPI_SUCCESS);
            }
            expect(caller.undefined_op() != MPI_SUCCESS,
                   "a call that all ranks got wrong succeeded");
            if (!is_first_call) {
                expect_class(caller.allreduce(1), MPI_SUCCESS);
            }
            expect(!caller.is_odd() || caller.undefined_op() != MPI_SUCCESS, "it was not refused");
            expect(caller.allreduce(1) != MPI_SUCCESS, "the ranks took different calls for one");
            values_of_all_ranks(0);
        }
    }
}

SCENARIO(a_later_call_differs_in_its_op) {
    for (int round = 0; round < 3; ++round) {  // No communicator may get the messages of the last.
        Caller caller(Form::blocking, Memory::host);
        expect_class(caller.allreduce(5), MPI_SUCCESS);
        expect_class(caller.allreduce(5, MPI_INT, caller.is_odd() ? MPI_MAX : MPI_SUM),
                     MPI_ERR_NOT_SAME);
    }
}

// The sender makes no further call on the communicator.
SCENARIO(a_block_never_comes) {
    Caller caller(Form::blocking, Memory::host);
    expect_class(caller.barrier(), MPI_SUCCESS);
    expect_class(caller.gatherv(0, 2), caller.rank() == 0 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    values_of_all_ranks(0);
}

// With ipc_cache_limit=0. A failed context may last until after the peer has freed that memory.
SCENARIO(a_failed_call_unmaps_the_memory_of_its_peer) {
    Caller caller(Form::blocking, Memory::device);
    expect_class(caller.barrier(), MPI_SUCCESS);
    const int error = caller.gatherv(most_ints, most_ints / 2);
    if (caller.rank() == 0) {
        expect_class(error, MPI_ERR_NOT_SAME);
        expect(gpu::count("handles_opened") > 0, "it has mapped nothing");
        expect(gpu::count("live_mappings") == 0, "a mapping is left");
    }
    values_of_all_ranks(0);
}

// The block of the second call must not pass for that of the first.
SCENARIO(a_block_comes_a_call_late) {
    Caller caller(Form::blocking, Memory::host);
    expect_class(caller.barrier(), MPI_SUCCESS);
    expect_class(caller.gatherv(0, 2), caller.rank() == 0 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    if (caller.rank() != 0) {
        expect_class(caller.gatherv(2, 2), MPI_SUCCESS);
    }
    values_of_all_ranks(0);
}

SCENARIO(two_roots_of_a_gatherv_wait) {
    Caller caller(Form::blocking, Memory::host);
    expect_class(caller.barrier(), MPI_SUCCESS);
    expect(caller.gatherv_to(caller.rank()) != MPI_SUCCESS, "the call succeeded");
    values_of_all_ranks(0);
}

// So large that freeing unmaps it.
using LongMessage = std::array<int, 1 << 24>;

// A PML that buffers it all lets the bcast succeed.
void send_to_a_rank_that_finalizes(LongMessage& message) {
    let_errors_return();
    run(world(), {.collective = Collective::barrier});
    if (world().rank() == 0) {
        expect(MPI_Bcast(&message, sizeof message, MPI_BYTE, 0, MPI_COMM_WORLD) != MPI_SUCCESS ||
                   MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS,
               "both calls succeeded");
    }
}

// This and the next two are each to be the last of their job.
SCENARIO(a_long_send_meets_finalize) {
    static const auto message = std::make_unique<LongMessage>();
    send_to_a_rank_that_finalizes(*message);
}

SCENARIO(a_long_send_of_freed_memory_meets_finalize) {
    send_to_a_rank_that_finalizes(*std::make_unique<LongMessage>());
}

SCENARIO(a_rank_finalizes_instead) {
    let_errors_return();
    run(world(), {.collective = Collective::barrier});
    if (world().rank() == 0) {
        expect(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS, "the call succeeded");
    }
}

SCENARIO(a_duplicate_outlives_a_mismatch) {
    let_errors_return();
    Caller caller(Form::nonblocking, Memory::host);
    expect(caller.allreduce(caller.is_odd() ? 1 : 2) != MPI_SUCCESS, "the call succeeded");
    expect_class(caller.duplicate(), MPI_SUCCESS);
}

SCENARIO(a_sender_far_ahead_is_still_named) {
    let_errors_return();
    Caller caller(Form::blocking, Memory::host);
    expect_class(caller.barrier(), MPI_SUCCESS);
    for (int call = 0; call < 120 && caller.rank() == 0; ++call) {
        expect_class(caller.bcast(3 + call % 2, 0), MPI_SUCCESS);
    }
    values_of_all_ranks(0);
    if (caller.rank() != 0) {
        expect_class(caller.bcast(2, 0), MPI_ERR_NOT_SAME);
    }
}

SCENARIO(a_rank_frees_the_communicator_instead) {
    Caller caller(Form::blocking, Memory::host);
    expect_class(caller.barrier(), MPI_SUCCESS);
    if (caller.is_odd()) {
        caller.free_communicator();
    } else {
        expect_class(caller.allreduce(12), MPI_ERR_NOT_SAME);
    }
}

SCENARIO(the_last_call_has_two_roots) {
    Caller caller(Form::blocking, Memory::host);
    expect_class(caller.barrier(), MPI_SUCCESS);
    expect_class(caller.bcast(13, caller.rank()), MPI_SUCCESS);
}

SCENARIO(a_mismatch_ends_the_job) {
    std::array<int, 2> values{};
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 2, MPI_INT, world().rank() == 0 ? MPI_MIN : MPI_SUM,
                  MPI_COMM_WORLD);
}

// With a timeout of 1 s. Both forms wait at once, on a communicator whose ranks are reversed.
SCENARIO(rank_0_is_late) {
    const Communicator comm = world().split(0, -world().rank());
    MPI_Comm_set_name(comm.handle(), "reversed");
    run(comm, {.collective = Collective::barrier});
    run(comm, {.collective = Collective::barrier, .form = Form::nonblocking});
    TestCase broadcast(comm, {Collective::bcast, 1002, Form::nonblocking, comm.size() - 1});
    TestCase sum(comm, {Collective::allreduce, 1001});
    values_of_all_ranks(0);
    sleep(world().rank() == 0 ? 3 : 0);
    broadcast.start();
    sum.start();
    sum.finish();
    broadcast.finish();
}

SCENARIO(rank_0_never_comes) {
    if (world().rank() == 0) {
        MPI_Recv(nullptr, 0, MPI_INT, 1, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace
}  // namespace gpu_tuned::test
