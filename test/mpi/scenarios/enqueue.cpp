// Calls in the order of a GPU stream, through libmpi_gpu_tuned.
#include <mpi_gpu_tuned_stream.h>
#include <unistd.h>

#include "support/half.hpp"
#include "support/kernels.hpp"
#include "support/random.hpp"
#include "support/random_call.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

Communicator on_stream(const std::vector<Forcing>& forcings = {}) {
    return world().with_stream(gpu_runtime().stream(), forcings);
}

Call on_gpus(Call call) { return call.on(Memory::device); }

void run_twice(const Communicator& comm, const Call& call) {
    TestCase test_case(comm, call);
    for (int round = 0; round < 2; ++round) {
        test_case.start();
        test_case.finish();
        test_case.refill();
    }
}

// Memory and datatypes differ between the ranks.
void run_random_calls(Form form) {
    Random random{options().seed};
    const Communicator comm = on_stream();
    for (int round = 0; round < (options().full ? 40 : 6); ++round) {
        for (const Collective collective : stream_collectives) {
            Call call = random_call(random, comm, collective);
            call.form = form;
            run_twice(comm, call);
        }
    }
}

SCENARIO(random_calls_can_be_enqueued) { run_random_calls(Form::enqueued); }
SCENARIO(random_calls_can_be_captured) { run_random_calls(Form::graph); }

SCENARIO(an_enqueued_call_is_one_launch) {
    const Communicator comm = on_stream();
    for (const Collective collective : stream_collectives) {
        for (const std::size_t count : {1, 3001, 300'000}) {
            TestCase test_case(comm,
                               on_gpus({.collective = collective,
                                        .count = count,
                                        .form = Form::enqueued,
                                        .root = 1,
                                        .in_place = count > 1 && collective != reduce_scatter}));
            gpu::reset_counts();
            expect_in_kernel(1, [&] { test_case.start(); });
            for (const auto& [name, wanted] :
                 {std::pair("operations", 1U), {"launches", 1}, {"waits", 0}, {"allocations", 0}}) {
                expect(gpu::count(name) == wanted, "it counted {} of {}", gpu::count(name), name);
            }
            test_case.finish();
        }
    }
}

SCENARIO(no_enqueued_call_runs_in_a_kernel) {
    expect_in_kernel(
        0, [] { run_twice(on_stream(), on_gpus({.count = 99, .form = Form::enqueued})); });
}

SCENARIO(a_stream_takes_the_forced_algorithm_if_it_is_direct) {
    for (const auto& [forced, used] :
         {std::pair("one_shot", "one_shot"), {"two_shot", "two_shot"}, {"ring", "two_shot"}}) {
        run_twice(on_stream({{algorithm_named(allreduce, forced)}}),
                  on_gpus({.count = 100, .form = Form::enqueued}));
        expect(std::cmp_equal(read_counter(allreduce, "last_algorithm"),
                              algorithm_named(allreduce, used)->number),
               "{} did not give {}", forced, used);
    }
}

// The host runs the checked schedule. Every rank is the root of a reduce in turn.
SCENARIO(enqueued_reductions_give_the_bits_of_the_schedule) {
    const Forcing two_shot{algorithm_named(allreduce, "two_shot")};
    const Communicator comm = on_stream({two_shot});
    const Communicator host_driven = host_driven_duplicate({two_shot});
    const Half half(GPU_TUNED_BFLOAT16);
    for (const auto& pair :
         {std::pair<MPI_Datatype, MPI_Op>(MPI_FLOAT, MPI_SUM), {half.datatype, half.sum}}) {
        MPI_Datatype type = pair.first;
        MPI_Op op = pair.second;
        const auto expected = allreduce_random_bits(host_driven, type, op, 0);
        const auto of_allreduce = reduce_random_bits(type, 1, [&](void* data, int count) {
            MPIX_Allreduce_enqueue(MPI_IN_PLACE, data, count, type, op, comm.handle());
            gpu_runtime().synchronise(gpu_runtime().stream());
        });
        const auto of_reduce = reduce_random_bits(type, comm.size(), [&](void* data, int count) {
            const std::size_t bytes = expected.size() * sizeof expected[0];
            const Allocation result(Memory::device, bytes);
            for (int root = 0; root < comm.size(); ++root) {
                MPIX_Reduce_enqueue(data, result.data(), count, type, op, root, comm.handle());
            }
            gpu_runtime().queue_copy(static_cast<std::byte*>(data), result.data(), bytes,
                                     gpu_runtime().stream());
            gpu_runtime().synchronise(gpu_runtime().stream());
        });
        expect(of_allreduce == expected && of_reduce == expected, "the bits differ");
    }
}

// Each sum takes the one before as its input, by way of a copy.
class Chain {
public:
    Chain(void* stream, Memory memory, int count = 1500)
        : count_(count), stream_(stream), comm_(world().with_stream(stream)), sum_(memory, bytes_) {
        value_.write(0, std::vector(count_, expected_));
    }

    void enqueue() const {
        expect_served(allreduce, 1, [&] {
            MPIX_Allreduce_enqueue(value_.data(), sum_.data(), count_, MPI_UNSIGNED, MPI_SUM,
                                   comm_.handle());
        });
        gpu_runtime().queue_copy(value_.data(), sum_.data(), bytes_, stream_);
    }

    void expect_more_sums(int sums) {
        for (int sum = 0; sum < sums; ++sum) {
            expected_ *= world().size();
        }
        gpu_runtime().synchronise(stream_);
        expect(value_.read<unsigned>(0, count_) == std::vector(count_, expected_),
               "the sum is wrong");
    }

    void free_communicator() { comm_.free_handle(); }

private:
    int count_;
    std::size_t bytes_ = count_ * sizeof(unsigned);
    void* stream_;
    Communicator comm_;
    unsigned expected_ = 7;
    Allocation value_{Memory::device, bytes_};
    Allocation sum_;
};

// Each rank begins only when the one before it has enqueued everything.
SCENARIO(enqueued_calls_return_at_once_and_keep_their_order) {
    const int rank = world().rank();
    for (const Memory memory : {Memory::device, Memory::pinned}) {
        Chain chain(gpu::create_stream(false), memory);
        if (rank > 0) {
            MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        for (int sum = 0; sum < 5; ++sum) {
            chain.enqueue();
        }
        if (rank + 1 < world().size()) {
            MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
        }
        run(world(), {.count = 10});
        chain.expect_more_sums(5);
    }
}

// On an odd number of ranks, whose powers never come to 0. The epochs wrap around.
SCENARIO(a_graph_is_replayed_among_other_calls) {
    void* stream = gpu::create_stream(false);
    Chain chain(stream, Memory::device);
    const Graph graph([&] { chain.enqueue(), chain.enqueue(), chain.enqueue(); }, stream);
    chain.expect_more_sums(0);
    for (int round = 0; round < (options().full ? 300 : 10); ++round) {
        graph.launch();
        chain.enqueue();
        run(world(), on_gpus({.count = 10}));
        chain.expect_more_sums(4);
    }
}

// On 3 ranks, each call could use a dozen blocks.
SCENARIO(streams_need_no_common_order) {
    std::array chains{Chain(gpu::create_stream(false), Memory::device, 36'000),
                      Chain(gpu::create_stream(false), Memory::device, 36'000)};
    for (int round = 0; round < 5; ++round) {
        const int first = (world().rank() + round) % 2;
        expect_in_kernel(2, [&] { chains[first].enqueue(), chains[1 - first].enqueue(); });
        chains[first].expect_more_sums(1);
        chains[1 - first].expect_more_sums(1);
    }
}

// The enqueued kernel stands for one of RCCL's. The fourth stream of the greatest priority shares
// HIP's hardware queue with the component's, and the ranks have the two kernels there in different
// orders. For 2 ranks.
SCENARIO(a_request_makes_way_for_a_kernel_behind_it) {
    TestCase request(world(),
                     on_gpus({.count = 9000, .form = Form::nonblocking, .in_place = true}));
    request.start();
    request.finish();
    void* stream = nullptr;
    for (int index = 0; index < 4; ++index) {
        gpu_runtime().library().require("hipStreamCreateWithPriority", &stream, 1U, -1);
    }
    Chain chain(stream, Memory::device);
    for (int round = 0; round < 4; ++round) {
        const bool enqueues_first = world().rank() == round % 2;
        request.refill();
        gpu::reset_counts();
        expect_in_kernel(2, [&] {
            if (enqueues_first) {
                chain.enqueue();
            }
            request.start();
            while (!enqueues_first && gpu::count("launches") == 0) {
                usleep(100);
            }
            if (!enqueues_first) {
                chain.enqueue();
            }
            request.wait();
        });
        expect(enqueues_first || gpu::count("launches") > 2, "no kernel was resumed");
        request.verify();
        chain.expect_more_sums(1);
    }
}

// The simulator runs a stream when it is waited for, so they become ready in different orders.
SCENARIO(host_functions_keep_the_order_of_their_calls) {
    std::array chains{Chain(gpu::create_stream(false), Memory::device),
                      Chain(gpu::create_stream(false), Memory::device)};
    for (int round = 0; round < 5; ++round) {
        const int first = (world().rank() + round) % 2;
        chains[0].enqueue();
        chains[1].enqueue();
        chains[first].expect_more_sums(1);
        chains[1 - first].expect_more_sums(1);
    }
}

// The others enqueue only once they have the result of a request that needs rank 0's progress.
SCENARIO(freeing_a_communicator_keeps_mpi_moving) {
    Chain chain(gpu_runtime().stream(), Memory::device);
    TestCase request(world(), {.count = 1 << 20, .form = Form::nonblocking});
    request.start();
    if (world().rank() != 0) {
        request.wait();
    }
    chain.enqueue();
    chain.free_communicator();
    request.finish();
    chain.expect_more_sums(1);
}

SCENARIO(freeing_a_communicator_waits_for_its_calls) {
    for (int round = 0; round < 12; ++round) {
        Chain chain(gpu_runtime().stream(), Memory::device);
        chain.enqueue();
        chain.free_communicator();
        expect(gpu::count("queued") == 0, "work was left on the stream");
        chain.expect_more_sums(1);
    }
}

SCENARIO(eight_communicators_run_kernels_at_once) {
    const Call call = on_gpus({.count = 99, .form = Form::enqueued});
    std::vector<Communicator> comms;
    comms.reserve(9);
    for (int index = 0; index < 9; ++index) {
        expect_in_kernel(index < 8 ? 2 : 0,
                         [&] { run_twice(comms.emplace_back(on_stream()), call); });
    }
    comms[3].free_handle();
    expect_in_kernel(2, [&] { run_twice(on_stream(), call); });
}

// For a job whose timeout is 1 s.
SCENARIO(a_stream_waits_for_a_late_rank) {
    Chain chain(gpu_runtime().stream(), Memory::device);
    if (world().rank() == 1) {
        sleep(3);
    }
    chain.enqueue();
    chain.expect_more_sums(1);
}

SCENARIO(bad_arguments_enqueue_nothing) {
    const Communicator comm = on_stream();
    MPI_Comm handle = comm.handle();
    MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN);
    const Allocation memory(Memory::device, 1024);
    void* data = memory.data();
    const std::vector<int> negative(comm.size(), -1);
    MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    const auto sum = [&](void* result, int count, MPI_Datatype type, MPI_Op op) {
        return MPIX_Allreduce_enqueue(MPI_IN_PLACE, result, count, type, op, handle);
    };
    gpu::reset_counts();
    const std::vector<std::pair<int, int>> outcomes{
        {sum(data, -1, MPI_INT, MPI_SUM), MPI_ERR_COUNT},
        {sum(data, 1, MPI_DATATYPE_NULL, MPI_SUM), MPI_ERR_TYPE},
        {sum(data, 1, uncommitted, MPI_SUM), MPI_ERR_TYPE},
        {sum(data, 1, MPI_INT, MPI_OP_NULL), MPI_ERR_OP},
        {sum(data, 1, MPI_FLOAT, MPI_BAND), MPI_ERR_OP},
        {sum(data, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP},
        {sum(nullptr, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER},
        {sum(MPI_IN_PLACE, 1, MPI_INT, MPI_SUM), MPI_ERR_ARG},
        {MPIX_Bcast_enqueue(data, 1, MPI_INT, comm.size(), handle), MPI_ERR_ROOT},
        {MPIX_Reduce_scatter_enqueue(data, data, negative.data(), MPI_INT, MPI_SUM, handle),
         MPI_ERR_COUNT},
        {MPIX_Allgather_enqueue(data, 2, MPI_INT, memory.data() + 8, 1, MPI_INT, handle),
         MPI_ERR_OTHER}};
    for (std::size_t index = 0; index < outcomes.size(); ++index) {
        expect(outcomes[index].first == outcomes[index].second, "call {} returned {}", index,
               outcomes[index].first);
    }
    expect(gpu::count("operations") == 0, "one of them was enqueued");
    MPI_Type_free(&uncommitted);
    run_twice(comm, on_gpus({.form = Form::enqueued}));
}

// Between nodes, without MPI_THREAD_MULTIPLE.
SCENARIO(a_call_that_would_wait_cannot_be_captured) {
    const Communicator comm = on_stream();
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    const Allocation data(Memory::device, 4);
    const Graph graph([&] {
        expect(MPIX_Bcast_enqueue(data.data(), 1, MPI_INT, 0, comm.handle()) != MPI_SUCCESS,
               "it was captured");
    });
    run_twice(comm, on_gpus({.form = Form::enqueued}));
}

// Neither the communicator nor its call is waited for.
SCENARIO(finalize_waits_for_enqueued_calls) {
    static auto* const chain = new Chain(gpu::create_stream(false), Memory::device);
    chain->enqueue();
    after_finalize([] { expect(gpu::count("queued") == 0, "work was left on the stream"); });
}

}  // namespace
}  // namespace gpu_tuned::test
