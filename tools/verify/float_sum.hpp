#pragma once

#include <mpi.h>

#include <cstddef>
#include <string>

namespace gpu_tuned::job {

// An allreduce of floats in device memory that the caller has allocated. Unlike a TestCase, it
// needs little host memory, and adds nothing to the time of the call.
struct FloatSum {
    std::byte* input;
    std::byte* output;  // the same for MPI_IN_PLACE
    std::size_t bytes;
    int round = 0;  // varies the data
    MPI_Comm comm = MPI_COMM_WORLD;

    void fill() const;
    void run() const;
    void enqueue() const;
    // What is wrong with the result; empty for nothing.
    [[nodiscard]] std::string fault() const;
};

}  // namespace gpu_tuned::job
