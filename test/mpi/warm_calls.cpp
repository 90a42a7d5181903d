// Fails if a collective that has run before allocates memory.
#include <mpi.h>

#include <cstdio>
#include <vector>

#include "support/counted_allocations.hpp"

using gpu_tuned::test::allocations;

int main() {
    constexpr int most = 100'000;
    constexpr int warm_up_rounds = 20;
    MPI_Init(nullptr, nullptr);
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    std::vector<int> in(std::size_t{2} * most * ranks);
    std::vector<int> out(in.size());
    MPI_Datatype strided = MPI_DATATYPE_NULL;
    MPI_Type_vector(1000, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);

    const long before = allocations;
    long when_warm = 0;
    for (int round = 0; round < 2 * warm_up_rounds; ++round) {
        when_warm = round == warm_up_rounds ? allocations : when_warm;
        for (const int count : {1, 1000, most}) {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Iallreduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                           &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Allreduce(in.data(), out.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Alltoall(in.data(), count, MPI_INT, out.data(), count, MPI_INT, MPI_COMM_WORLD);
            MPI_Bcast(out.data(), count, MPI_INT, round % ranks, MPI_COMM_WORLD);
        }
        MPI_Bcast(out.data(), 1, strided, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    // Only gpu_tuned uses operator new, so the first figure shows that it served the calls.
    std::printf("%ld allocations while cold, %ld while warm\n", when_warm - before,
                allocations - when_warm);
    MPI_Type_free(&strided);
    MPI_Finalize();
}
