// Makes, uses and frees the rows and columns of a grid of 2 by 2 ranks again and again. Later ones
// take over the contexts of earlier ones, which must show only in the count of allocations.
#include <mpi.h>

#include <array>
#include <cstdio>

#include "support/counted_allocations.hpp"

namespace {

using gpu_tuned::test::allocations;

int world_rank = 0;
int turn = 0;
std::array<int, 100'000> input;
std::array<int, input.size()> output;

void expect(bool holds, const char* what) {
    if (!holds) {
        std::printf("rank %d, turn %d: %s\n", world_rank, turn, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

// This rank and the one whose rank differs in `bit`.
class Pair {
public:
    explicit Pair(int bit, bool is_reversed = false)
        : peer_(world_rank ^ bit),
          first_((peer_ < world_rank) != is_reversed ? peer_ : world_rank) {
        ++turn;
        MPI_Comm_split(MPI_COMM_WORLD, world_rank & ~bit, world_rank == first_ ? 0 : 1, &comm);
    }
    Pair(const Pair&) = delete;
    Pair& operator=(const Pair&) = delete;
    ~Pair() { MPI_Comm_free(&comm); }

    void sum(int count, bool blocks = true) const {
        for (int index = 0; index < count; ++index) {
            input[index] = value_of(world_rank) + index;
        }
        if (blocks) {
            MPI_Allreduce(input.data(), output.data(), count, MPI_INT, MPI_SUM, comm);
        } else {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Iallreduce(input.data(), output.data(), count, MPI_INT, MPI_SUM, comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        for (int index = 0; index < count; ++index) {
            expect(output[index] == value_of(world_rank) + value_of(peer_) + 2 * index,
                   "a sum is wrong");
        }
    }

    void broadcast(int stride) const {
        MPI_Datatype two = MPI_DATATYPE_NULL;
        MPI_Type_vector(2, 1, stride, MPI_INT, &two);
        MPI_Type_commit(&two);
        std::array<int, 8> values{};
        values.fill(value_of(world_rank));
        MPI_Bcast(values.data(), 1, two, 0, comm);
        MPI_Type_free(&two);
        for (int index = 0; index < std::ssize(values); ++index) {
            expect(values[index] == value_of(index == 0 || index == stride ? first_ : world_rank),
                   "a bcast is wrong");
        }
    }

    [[nodiscard]] bool is_first() const { return first_ == world_rank; }

    MPI_Comm comm = MPI_COMM_NULL;

private:
    static int value_of(int rank) { return 100 * turn + (1 << rank); }

    int peer_;
    int first_;
};

long allocations_of_a_row_and_a_column() {
    const long before = allocations;
    for (const int bit : {1, 2}) {
        const Pair pair(bit);
        pair.sum(1);
        pair.sum(3, false);
        MPI_Barrier(pair.comm);
    }
    return allocations - before;
}

void vary_the_calls(int round) {
    for (const int bit : {1, 2}) {
        const Pair pair(bit, round % 3 == 0);
        pair.sum(round % 2 == 0 ? 1 : 100'000);
        pair.broadcast(2 + round % 5);
        for (int call = 0; call < round % 4 * 20; ++call) {
            pair.sum(1 + call, call % 2 == 0);
        }
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Comm_dup(pair.comm, &copy);
        MPI_Comm_free(&copy);
    }
}

// Communicators with the same ranks, and rings that go round with different steps.
void pass_round_rings() {
    for (const int step : {1, 3, 2, 1}) {
        const int source = (world_rank + 4 - step) % 4;
        const int destination = (world_rank + step) % 4;
        const int weight = 1;
        MPI_Comm ring = MPI_COMM_NULL;
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &source, &weight, 1, &destination,
                                       &weight, MPI_INFO_NULL, 0, &ring);
        int received = -1;
        MPI_Neighbor_allgather(&world_rank, 1, MPI_INT, &received, 1, MPI_INT, ring);
        expect(received == source, "a neighbour's block is wrong");
        MPI_Comm_free(&ring);
    }
}

// This rank then makes new contexts, while its peers use old ones.
void crowd_out_the_contexts() {
    std::array<MPI_Comm, 20> copies{};
    for (MPI_Comm& copy : copies) {
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Allreduce(input.data(), output.data(), 1, MPI_INT, MPI_SUM, copy);
    }
    for (MPI_Comm& copy : copies) {
        MPI_Comm_free(&copy);
    }
}

void leave_a_message_unread() {
    const Pair row(1);
    if (int value = -1; row.is_first()) {
        MPI_Bcast(&value, 1, MPI_INT, 0, row.comm);
    }
}

void fail_a_call() {
    const Pair row(1);
    MPI_Comm_set_errhandler(row.comm, MPI_ERRORS_RETURN);
    expect(MPI_Allreduce(input.data(), output.data(), 1, MPI_INT,
                         row.is_first() ? MPI_SUM : MPI_MAX, row.comm) != MPI_SUCCESS,
           "a mismatch went unnoticed");
}

}  // namespace

int main() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    {
        const Pair unused(1);
    }  // warms MPI_COMM_WORLD
    const long first = allocations_of_a_row_and_a_column();
    (void)allocations_of_a_row_and_a_column();
    const long later = allocations_of_a_row_and_a_column();

    for (int round = 0; round < 12; ++round) {
        if (round % 5 == world_rank) {
            crowd_out_the_contexts();
        }
        vary_the_calls(round);
    }
    {
        const Pair takes_the_usual_id(3);
        vary_the_calls(1);
    }
    pass_round_rings();
    for (const auto misuse : {leave_a_message_unread, fail_a_call}) {
        vary_the_calls(2);
        misuse();
        vary_the_calls(2);
    }
    std::printf("%ld allocations at first, %ld later\n", first, later);
    MPI_Finalize();
}
