// A call whose count keeps changing is scaled and not translated, and a lone rank's is only copied.
#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "support/test_case.hpp"

namespace gpu_tuned::test {
namespace {

using Ints = std::vector<int>;

constexpr int untouched = -1;

Ints sequence_from(int first, std::size_t count) {
    Ints values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

// They creep up and down across the sizes at which the protocol or the algorithm changes, so that
// most calls have the steps of the one before.
Ints creeping_counts() {
    Ints counts;
    for (const int middle : {14, 512, 1024, 8192, 32'768, 14}) {
        for (const int distance : {-6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 2, 1, 0, -1, -13}) {
            counts.push_back(middle + distance);
        }
    }
    return counts;
}

void add_ints(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    auto* sums = static_cast<int*>(inout);
    std::transform(sums, sums + *count, static_cast<int*>(in), sums, std::plus());
}

void start_sum(Collective collective, const void* in, int* out, int count, MPI_Op op,
               MPI_Request* request) {
    const MPI_Comm comm = world().handle();
    if (request != nullptr) {
        MPI_Iallreduce(in, out, count, MPI_INT, op, comm, request);
    } else if (collective == Collective::allreduce) {
        MPI_Allreduce(in, out, count, MPI_INT, op, comm);
    } else if (collective == Collective::reduce) {
        MPI_Reduce(in, out, count, MPI_INT, op, 0, comm);
    } else {
        (collective == Collective::scan ? MPI_Scan : MPI_Exscan)(in, out, count, MPI_INT, op, comm);
    }
}

// How many ranks' operands this rank's result has.
int operands_in(Collective collective) {
    const int rank = world().rank();
    if (collective == Collective::scan || collective == Collective::exscan) {
        return collective == Collective::scan ? rank + 1 : rank;
    }
    return collective == Collective::allreduce || rank == 0 ? world().size() : 0;
}

// A rank that waits long for a late one has to plan its call after all.
void be_late_sometimes(int round) {
    if (round % 7 == 0 && world().rank() == round / 7 % world().size()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void sum_creeping_counts(Collective collective, MPI_Op op, bool in_place, bool is_blocking) {
    const int operands = operands_in(collective);
    for (int round = 0; const int count : creeping_counts()) {
        const Ints input = sequence_from(++round, count);
        Ints output = in_place ? input : Ints(count, untouched);
        output.resize(count + 16, untouched);
        Ints expected = output;
        if (operands > 0) {
            std::ranges::transform(input, expected.begin(),
                                   [&](int own) { return operands * own; });
        }
        be_late_sometimes(round);
        expect_served(collective, 1, [&] {
            MPI_Request request = MPI_REQUEST_NULL;
            start_sum(collective, in_place ? MPI_IN_PLACE : input.data(), output.data(), count, op,
                      is_blocking ? nullptr : &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        });
        expect(output == expected, "{} {} of {} ints is wrong", name_of(collective), round, count);
    }
}

SCENARIO(reductions_with_ever_new_counts) {
    using enum Collective;
    for (const Collective collective : {allreduce, reduce, scan, exscan}) {
        sum_creeping_counts(collective, MPI_SUM, false, true);
    }
    sum_creeping_counts(allreduce, MPI_SUM, true, true);
    sum_creeping_counts(allreduce, MPI_SUM, false, false);
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(add_ints, 1, &op);
    sum_creeping_counts(allreduce, op, false, true);
    MPI_Op_free(&op);
}

// One element of the second datatype is contiguous, and several are not.
SCENARIO(bcasts_with_ever_new_counts) {
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    for (const int stride : {1, 2}) {
        for (int round = 0; const int count : creeping_counts()) {
            const int root = ++round % 2;
            const Ints sent = sequence_from(round, std::size_t{2} * count + 16);
            Ints data = world().rank() == root ? sent : Ints(sent.size(), untouched);
            Ints expected = data;
            for (int place = 0; place < count * stride; place += stride) {
                expected[place] = sent[place];
            }
            be_late_sometimes(round);
            expect_served(Collective::bcast, 1, [&] {
                MPI_Bcast(data.data(), count, stride == 1 ? MPI_INT : spaced, root,
                          world().handle());
            });
            expect(data == expected, "bcast {} of {} ints is wrong", round, count);
        }
    }
    MPI_Type_free(&spaced);
}

// The buffers stay where they are, and overlap only from a certain count.
SCENARIO(a_growing_call_comes_to_overlap) {
    constexpr int apart = 40;
    for (const int distance : {apart, -apart}) {
        for (int count = 2; count < 2 * apart; ++count) {
            static std::array<int, std::size_t{5} * apart> ints;
            std::iota(ints.begin(), ints.end(), 0);
            int* in = &ints[apart];
            expect_served(Collective::allreduce, 1, [&] {
                MPI_Allreduce(in, in + distance, count, MPI_INT, MPI_SUM, world().handle());
            });
            for (int index = 0; index < count; ++index) {
                expect(in[distance + index] == world().size() * (apart + index),
                       "the sum of {} ints is wrong at a distance of {}", count, distance);
            }
        }
    }
}

// `call` is to copy so many ints from the third on of its input to the fourth on of its output.
template <class Copy>
void expect_self_copies(Collective collective, Copy call) {
    for (int round = 0; const int count : {5, 5, 6, 1, 30'000, 7, 30'001}) {
        const Ints input = sequence_from(++round, count + 2);
        Ints output(count + 8, untouched);
        Ints expected = output;
        std::copy_n(&input[2], count, &expected[3]);
        const auto bytes = read_counter(collective, "bytes");
        expect_served(collective, 1, [&] { call(input.data(), output.data(), count); });
        expect(output == expected, "{} of {} ints is wrong", name_of(collective), count);
        expect(read_counter(collective, "bytes") - bytes == count * sizeof(int),
               "{} has counted other bytes", name_of(collective));
    }
}

SCENARIO(a_lone_rank_copies_any_count) {
    using enum Collective;
    const MPI_Comm self = MPI_COMM_SELF;
    constexpr int from = 2;
    constexpr int to = 3;
    expect_self_copies(allreduce, [&](const int* in, int* out, int count) {
        MPI_Allreduce(in + from, out + to, count, MPI_INT, MPI_SUM, self);
    });
    expect_self_copies(reduce, [&](const int* in, int* out, int count) {
        std::copy_n(in + from, count, out + to);
        MPI_Reduce(MPI_IN_PLACE, out + to, count, MPI_INT, MPI_MAX, 0, self);
    });
    expect_self_copies(reduce_scatter, [&](const int* in, int* out, int count) {
        MPI_Reduce_scatter(in + from, out + to, &count, MPI_INT, MPI_SUM, self);
    });
    expect_self_copies(allgather, [&](const int* in, int* out, int count) {
        MPI_Allgather(in + from, count, MPI_INT, out + to, count, MPI_INT, self);
    });
    expect_self_copies(alltoallv, [&](const int* in, int* out, int count) {
        MPI_Alltoallv(in, &count, &from, MPI_INT, out, &count, &to, MPI_INT, self);
    });
    expect_self_copies(gatherv, [&](const int* in, int* out, int count) {
        MPI_Gatherv(in + from, count, MPI_INT, out, &count, &to, MPI_INT, 0, self);
    });
    expect_self_copies(scatterv, [&](const int* in, int* out, int count) {
        std::copy_n(in + from, count, out + to);
        MPI_Scatterv(in, &count, &from, MPI_INT, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, 0, self);
    });
}

// None of these is a plain copy, though calls of the same collective and size have been.
SCENARIO(a_lone_rank_minds_gaps_and_overlap) {
    struct Pair {
        short value;
        int index;
    };
    constexpr int count = 12;
    for (int round = 0; round < 3; ++round) {
        Ints ints = sequence_from(0, std::size_t{3} * count);
        std::array<Pair, 2> pairs{{{1, round}, {2, round + 1}}};
        std::array<Pair, 2> least{};
        expect_served(Collective::allreduce, 3, [&] {
            MPI_Allreduce(ints.data(), &ints[count + 1], count, MPI_INT, MPI_SUM, MPI_COMM_SELF);
            MPI_Allreduce(ints.data(), &ints[1], count, MPI_INT, MPI_SUM, MPI_COMM_SELF);
            MPI_Allreduce(pairs.data(), least.data(), 2, MPI_SHORT_INT, MPI_MINLOC, MPI_COMM_SELF);
        });
        expect(std::ranges::equal(std::span(ints).subspan(1, count), sequence_from(0, count)),
               "the overlapping copy is wrong");
        expect(least[1].value == 2 && least[1].index == round + 1, "the second pair is wrong");
    }
}

}  // namespace
}  // namespace gpu_tuned::test
