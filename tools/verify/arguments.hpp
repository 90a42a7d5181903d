// Turns a Call into the arguments of an MPI function, and calls it.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "verify/buffer.hpp"
#include "verify/call.hpp"

namespace gpu_tuned::job {

// What MPI is told about one buffer. The defaults are for one that MPI calls insignificant.
struct Arguments {
    Arguments() = default;
    // A buffer with blocks of these packed sizes.
    Arguments(const Call& call, const Side& side, const std::vector<std::size_t>& block_bytes);

    [[nodiscard]] bool is_given() const { return buffer || is_external; }

    std::unique_ptr<Buffer> buffer;
    bool is_external = false;  // there is no `buffer`, and the caller owns what is at `address`
    void* address = nullptr;
    int count = 12345;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    std::vector<int> counts;
    std::vector<int> displacements;
    std::vector<MPI_Datatype> types;
    std::vector<Type> types_at_bottom;
};

// Runs a blocking call, starts a non-blocking one, creates a persistent one, or enqueues one.
void issue(const Call& call, const Arguments& send, const Arguments& receive,
           const std::vector<int>& block_counts, MPI_Comm comm, MPI_Request* request);

}  // namespace gpu_tuned::job
