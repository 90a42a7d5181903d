// Rules for one kind of memory. by_memory.tap has the rules that these scenarios expect.
#include <numeric>

#include "support/kernels.hpp"
#include "support/pml_tap.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

constexpr int long_count = 20'000;  // of ints: too many to be sent without waiting

struct Ruled {
    Collective collective;
    std::size_t count;
    std::string_view on_host;
    std::string_view on_device;
    bool is_agreed_between_nodes = true;
};

constexpr std::array ruled{Ruled{allreduce, 10, "ring", "tree"},
                           Ruled{allreduce, long_count, "ring", "tree"},
                           Ruled{allgather, 10, "ring", "bruck"},
                           Ruled{alltoallv, 10, "linear", "pairwise", false},
                           Ruled{bcast, 10, "binomial", "chain", false},
                           Ruled{bcast, long_count, "binomial", "chain"},
                           Ruled{reduce, long_count, "binomial", "linear"},
                           Ruled{scatter, long_count, "linear", "binomial"},
                           Ruled{scan, 10, "linear", "recursive_doubling", false},
                           Ruled{gather, long_count, "linear", "binomial", false}};

void expect_algorithm(Collective collective, std::string_view name) {
    const auto number = static_cast<int>(read_counter(collective, "last_algorithm"));
    expect(number == algorithm_named(collective, name)->number, "{} was served by {}, not by {}",
           name_of(collective), number, name);
}

// Its calls of both forms know that the job has GPUs.
Communicator bootstrapped() {
    Communicator comm = world().duplicate();
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        run(comm, {.collective = barrier, .form = form});
    }
    return comm;
}

// Three times, since a context keeps the steps of a call from its second run on.
void expect_served_by(std::string_view algorithm, const Communicator& comm, const Call& call) {
    TestCase test_case(comm, call);
    for (int round = 0; round < 3; ++round) {
        test_case.start();
        test_case.finish();
        expect_algorithm(call.collective, algorithm);
        test_case.refill();
    }
}

SCENARIO(a_device_rule_needs_all_ranks_on_gpus) {
    const Communicator comm = bootstrapped();
    int odd_rank = 0;
    for (const Form form : all_forms) {
        for (const auto& [collective, count, on_host, on_device, is_agreed] : ruled) {
            Call call{.collective = collective, .count = count, .form = form, .root = odd_rank};
            const bool can_agree = is_agreed || comm.nodes() == 1 || form == Form::persistent;
            expect_served_by(can_agree ? on_device : on_host, comm, call.on(Memory::device));
            expect_served_by(on_host, comm, call.on(Memory::host));
            odd_rank = (odd_rank + 1) % comm.size();
            expect_served_by(on_host, comm,
                             call.on(comm.rank() == odd_rank ? Memory::host : Memory::device));
        }
    }
}

SCENARIO(a_lone_rank_goes_by_its_own_memory) {
    const Communicator comm = world().split(world().rank(), 0);
    expect_served_by("tree", comm, Call{allreduce}.on(Memory::device));
    expect_served_by("ring", comm, Call{allreduce}.on(Memory::host));
}

// For 400 bytes, and for alltoall, both kinds of memory have the same choice.
SCENARIO(only_calls_that_differ_pay_for_an_agreement) {
    const Communicator comm = bootstrapped();
    const auto messages_of = [&](Collective collective, std::size_t count) {
        TestCase test_case(comm, {collective, count});
        return pml_traffic_of([&] {
                   test_case.start();
                   test_case.finish();
               })
            .host_messages;
    };
    // On two ranks: a ring has two exchanges, and the others and an agreement have one each.
    const std::uint64_t ring = options().gpus ? 6 : 4;
    expect(messages_of(allreduce, 10) == ring, "a ring did not take {} messages", ring);
    expect(messages_of(allreduce, 100) == 2, "a call with one rule took an agreement");
    expect(messages_of(alltoall, 1) == 2, "a call with equal rules took an agreement");
}

// The root's size may call for an agreement and a receiver's for none, or the reverse.
SCENARIO(spare_room_does_not_set_ranks_apart) {
    const Communicator comm = bootstrapped();
    for (const int root : {0, comm.size() - 1}) {
        for (const auto& [sent, room] :
             {std::pair(10, long_count), {long_count, long_count + 1}, {long_count, 300'000}}) {
            std::vector<int> wanted(sent);
            std::iota(wanted.begin(), wanted.end(), root);
            wanted.resize(comm.rank() == root || comm.rank() == 1 ? sent : room, -1);
            Allocation data(Memory::device, wanted.size() * sizeof(int));
            data.write(0, comm.rank() == root ? wanted : std::vector(wanted.size(), -1));
            MPI_Bcast(data.data(), static_cast<int>(wanted.size()), MPI_INT, root, comm.handle());
            expect(data.read<int>(0, wanted.size()) == wanted, "the data is wrong");
            expect_algorithm(bcast, comm.nodes() > 1 && sent == long_count ? "chain" : "binomial");
            run(comm, {barrier});
        }
    }
}

// The last rank makes the call only once rank 0 has come back from making or starting it.
void run_ahead_of_last_rank(const Communicator& comm, const Call& call) {
    TestCase test_case(comm, call);
    const int last = comm.size() - 1;
    if (comm.rank() == last) {
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, comm.handle(), MPI_STATUS_IGNORE);
    }
    test_case.start();
    if (comm.rank() == 0) {
        MPI_Send(nullptr, 0, MPI_INT, last, 0, comm.handle());
    }
    test_case.finish();
}

SCENARIO(starting_a_request_waits_for_no_agreement) {
    const Communicator comm = bootstrapped();
    for (const Form form : {Form::nonblocking, Form::persistent}) {
        run_ahead_of_last_rank(comm, Call{.count = 10, .form = form}.on(Memory::device));
        expect_algorithm(allreduce, "tree");
    }
}

SCENARIO(the_root_of_a_short_bcast_goes_ahead_of_an_agreement) {
    const Communicator comm = bootstrapped();
    run_ahead_of_last_rank(comm, Call{bcast, 10}.on(Memory::device));
    expect_algorithm(bcast, "binomial");
}

SCENARIO(a_device_rule_chooses_the_kernel) {
    const Communicator comm = bootstrapped();
    const Communicator on_stream = world().with_stream(gpu_runtime().stream());
    Call call{allreduce, 1000};
    expect_served_by("ring", comm, call);
    expect_in_kernel(3, [&] { expect_served_by("two_shot", comm, call.on(Memory::device)); });
    call.form = Form::enqueued;
    expect_served_by("two_shot", on_stream, call);
}

SCENARIO(a_staged_call_on_a_stream_counts_as_host) {
    expect_served_by("ring", world().with_stream(gpu_runtime().stream()),
                     Call{.count = 10, .form = Form::enqueued}.on(Memory::device));
}

}  // namespace
}  // namespace gpu_tuned::test
