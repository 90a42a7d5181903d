// The communicators of the random traffic. MPI_COMM_WORLD is left for the test's own messages.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>

#include "mpi_job/session.hpp"

namespace gpu_tuned::test {

enum class Comm : std::uint8_t {
    all,
    half,   // the even ranks or the odd ones, in reverse
    inter,  // between those halves
    races   // all ranks in reverse, for messages that compete for MPI_ANY_SOURCE
};

inline int rank_in(Comm comm, int world_rank, int ranks) {
    const int reversed = ranks - 1 - world_rank;
    return comm == Comm::all ? world_rank : comm == Comm::races ? reversed : reversed / 2;
}

class Communicators {
public:
    Communicators() {
        const int rank = job::world_rank();
        const int last = job::world_size() - 1;
        const int other_leader = last % 2 != rank % 2 ? last : last - 1;
        auto& [all, half, inter, races] = handles_;
        MPI_Comm_dup(MPI_COMM_WORLD, &all);
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, other_leader, 0, &inter);
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &races);
        for (MPI_Comm handle : handles_) {
            MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN);
        }
    }
    Communicators(const Communicators&) = delete;
    Communicators& operator=(const Communicators&) = delete;
    ~Communicators() {
        for (MPI_Comm& handle : handles_) {
            MPI_Comm_free(&handle);
        }
    }

    MPI_Comm operator[](Comm comm) const { return handles_.at(static_cast<std::size_t>(comm)); }

private:
    std::array<MPI_Comm, 4> handles_{};
};

}  // namespace gpu_tuned::test
