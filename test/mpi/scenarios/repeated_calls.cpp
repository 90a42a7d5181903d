// A call that looks like an earlier one skips translating and planning. These only look like it.
#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

#include "mpi_job/tool_interface.hpp"
#include "support/gpu.hpp"
#include "support/test_case.hpp"

namespace gpu_tuned::test {
namespace {

using Ints = std::vector<int>;

// Fails unless gpu_tuned serves that many such calls while it lives.
class Served {
public:
    Served(Collective collective, std::uint64_t calls)
        : collective_(collective), expected_(read_counter(collective, "calls") + calls) {}
    Served(const Served&) = delete;
    Served& operator=(const Served&) = delete;
    ~Served() {
        expect(read_counter(collective_, "calls") == expected_, "gpu_tuned missed a call");
    }

private:
    Collective collective_;
    std::uint64_t expected_;
};

Ints counting_from(int first, std::size_t count) {
    Ints values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

// Types of one size and one extent, which Open MPI makes at the address of the last.
SCENARIO(a_new_datatype_at_an_old_address) {
    constexpr int rounds = 12;
    constexpr int extent = 16;
    const Served served(Collective::bcast, host_and_device().size() * 2 * rounds);
    for (const Memory memory : host_and_device()) {
        Allocation buffer(memory, extent * sizeof(int));
        for (int round = 0; round < rounds; ++round) {
            const std::array places{0, 2 + round, extent - 1};
            MPI_Datatype type = MPI_DATATYPE_NULL;
            MPI_Type_create_indexed_block(3, 1, places.data(), MPI_INT, &type);
            MPI_Type_commit(&type);
            for (const int first : {100, 200}) {
                const bool is_root = world().rank() == 0;
                Ints expected = is_root ? counting_from(first, extent) : Ints(extent, -1);
                buffer.write(0, expected);
                for (const int place : places) {
                    expected[place] = first + place;
                }
                MPI_Bcast(buffer.data(), 1, type, 0, world().handle());
                expect(buffer.read<int>(0, extent) == expected, "round {} is wrong", round);
            }
            MPI_Type_free(&type);
        }
    }
}

// A call keeps the layout of a vector itself. These have one size and one extent.
SCENARIO(a_new_vector_for_each_call) {
    struct Vector {
        int count, length, stride;
    };
    constexpr std::array vectors{Vector{6, 2, 4}, Vector{2, 6, 16}, Vector{6, 2, 4}};
    constexpr int extent = 22;
    const Served served(Collective::bcast, 2 * vectors.size());
    for (const bool is_blocking : {true, false}) {
        for (const auto [count, length, stride] : vectors) {
            Ints buffer = world().rank() == 0 ? counting_from(0, extent) : Ints(extent, -1);
            Ints expected = buffer;
            for (int index = 0; index < count * length; ++index) {
                const int place = index / length * stride + index % length;
                expected[place] = place;
            }
            MPI_Datatype type = MPI_DATATYPE_NULL;
            MPI_Type_vector(count, length, stride, MPI_INT, &type);
            MPI_Type_commit(&type);
            MPI_Request request = MPI_REQUEST_NULL;
            if (is_blocking) {
                MPI_Bcast(buffer.data(), 1, type, 0, world().handle());
            } else {
                MPI_Ibcast(buffer.data(), 1, type, 0, world().handle(), &request);
            }
            MPI_Type_free(&type);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            expect(buffer == expected, "{} blocks of {} are wrong", count, length);
        }
    }
}

// A short call stops running in order when a peer is late. The next may share its plan, or not.
SCENARIO(calls_after_one_with_a_late_rank) {
    constexpr std::array counts{1, 100, 1000, 10'000, 100'000};
    const int ranks = world().size();
    const Served served(Collective::allreduce, 2 * counts.size() * counts.size());
    int round = 0;
    const auto allreduce = [&](int count) {
        const Ints input = counting_from(++round, count);
        Ints output(count);
        MPI_Allreduce(input.data(), output.data(), count, MPI_INT, MPI_SUM, world().handle());
        expect(std::ranges::equal(input, output, {}, [&](int own) { return ranks * own; }),
               "call {} is wrong", round);
    };
    for (const int first : counts) {
        for (const int second : counts) {
            if (world().rank() == round / 2 % ranks) {
                std::this_thread::sleep_for(std::chrono::milliseconds(2));
            }
            allreduce(first);
            allreduce(second);
        }
    }
}

// The root is done but for its packets, which the network holds until their receivers come. The
// next call must not write over them.
SCENARIO(a_root_runs_ahead_of_late_ranks) {
    constexpr int calls = 4;
    for (const int count : {1, 100, 1000, 2000}) {
        const Served served(Collective::bcast, calls);
        if (world().rank() != 0) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        for (int call = 0; call < calls; ++call) {
            const Ints wanted = counting_from(count + call, count);
            Ints data = world().rank() == 0 ? wanted : Ints(count);
            MPI_Bcast(data.data(), count, MPI_INT, 0, world().handle());
            expect(data == wanted, "call {} of {} ints is wrong", call, count);
        }
        values_of_all_ranks(0);
    }
}

void add_and_spoil(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    for (int i = 0; i < *count; ++i) {
        static_cast<int*>(inout)[i] += std::exchange(static_cast<int*>(in)[i], -1);
    }
}

void keep_left(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    std::copy_n(static_cast<int*>(in), *count, static_cast<int*>(inout));
}

// With a root other than 0, the binomial tree keeps no rank order, and serves only the first op.
SCENARIO(a_new_op_at_an_old_address) {
    constexpr int rounds = 6;
    constexpr int count = 3000;
    const Communicator comm = world().forced({algorithm_named(Collective::reduce, "binomial")});
    const int ranks = comm.size();
    const Served served(Collective::reduce, std::uint64_t{2} * rounds);
    for (int round = 0; round < rounds; ++round) {
        const bool adds = round % 2 == 0;
        MPI_Op op = MPI_OP_NULL;
        MPI_Op_create(adds ? add_and_spoil : keep_left, adds ? 1 : 0, &op);
        for (int time = 0; time < 2; ++time) {
            Ints input(count, comm.rank() + 1);
            Ints output(count);
            MPI_Reduce(input.data(), output.data(), count, MPI_INT, op, 1, comm.handle());
            expect(input == Ints(count, comm.rank() + 1), "the input has changed");
            expect(comm.rank() != 1 || output == Ints(count, adds ? ranks * (ranks + 1) / 2 : 1),
                   "round {} is wrong", round);
        }
        MPI_Op_free(&op);
    }
}

// The patterns come again after fewer calls than a communicator remembers, and after more. Some
// differ in one displacement alone, and some have empty blocks.
SCENARIO(the_same_arrays_hold_other_counts) {
    constexpr int room = 24;
    constexpr int rounds = 40;
    const int ranks = world().size();
    const int rank = world().rank();
    const auto size = static_cast<std::size_t>(room) * ranks;
    Ints sent(ranks);
    Ints received(ranks);
    Ints places(ranks);
    const Served served(Collective::alltoallv, std::uint64_t{2} * rounds);
    for (int round = 0; round < 2 * rounds; ++round) {
        const int pattern = round % (round < rounds ? 6 : 19);
        const auto count = [&](int from, int to) { return (from + 2 * to + pattern / 2) % 7 * 3; };
        const auto place = [&](int peer) { return peer * room + (peer == 1 ? pattern % 2 : 0); };
        Ints expected(size, -1);
        for (int peer = 0; peer < ranks; ++peer) {
            sent[peer] = count(rank, peer);
            received[peer] = count(peer, rank);
            places[peer] = place(peer);
            std::ranges::copy(counting_from(round + 1000 * peer + place(rank), received[peer]),
                              expected.begin() + place(peer));
        }
        const Ints input = counting_from(round + 1000 * rank, size);
        Ints output(size, -1);
        MPI_Alltoallv(input.data(), sent.data(), places.data(), MPI_INT, output.data(),
                      received.data(), places.data(), MPI_INT, world().handle());
        expect(output == expected, "round {} is wrong", round);
    }
}

// Each call takes one query for each buffer, whatever the last one found there.
SCENARIO(the_same_call_moves_between_kinds_of_memory) {
    constexpr int rounds = 16;
    const int ranks = world().size();
    const Served served(Collective::allreduce, rounds);
    for (int round = 0; round < rounds; ++round) {
        const int kinds = (round + world().rank()) / 2;
        Allocation input(kinds % 2 == 0 ? Memory::host : Memory::device, 2 * sizeof(int));
        Allocation output(kinds / 2 % 2 == 0 ? Memory::host : Memory::device, 2 * sizeof(int));
        input.write(0, Ints{round, 1});
        gpu::reset_counts();
        MPI_Allreduce(input.data(), output.data(), 2, MPI_INT, MPI_SUM, world().handle());
        // HIP refuses the query for pageable memory, and that error has to be cleared.
        const std::uint64_t calls = gpu::count("calls") - gpu::count("hipGetLastError");
        const std::uint64_t queries = gpu::count("hipPointerGetAttributes");
        expect(output.read<int>(0, 2) == Ints{round * ranks, ranks}, "round {} is wrong", round);
        expect(round == 0 || queries == 2, "it made {} pointer queries", queries);
        expect(round < rounds / 2 || kinds % 4 != 0 || calls == 2,
               "on host buffers it made {} calls of the runtime", calls);
    }
}

// A lone rank's repeated call is only a copy.
SCENARIO(a_lone_rank_repeats_its_calls) {
    constexpr int rounds = 4;
    const Served served(Collective::allreduce, std::uint64_t{2} * rounds);
    for (int round = 0; round < rounds; ++round) {
        const Ints input = counting_from(round, 5);
        Ints output(5, -1);
        MPI_Allreduce(input.data(), output.data(), 5, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        MPI_Allreduce(MPI_IN_PLACE, output.data(), 5, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        expect(output == input, "the allreduce of round {} is wrong", round);
        const Ints zeros(5);
        MPI_Exscan(zeros.data(), output.data(), 5, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        MPI_Reduce_local(input.data(), output.data(), 5, MPI_INT, MPI_SUM);
        expect(output.back() == 2 * input.back(), "round {} is wrong", round);
    }
}

}  // namespace
}  // namespace gpu_tuned::test
