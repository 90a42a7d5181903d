// How messages name the ranks of a communicator, and their calls.
#pragma once

#include <span>
#include <string>

#include "bridge/comm_info.hpp"

namespace gpu_tuned {

// "rank 2", or "rank 2 (6 in the job)"
std::string name_rank(const CommInfo& comm, int rank);
std::string name_host(const CommInfo& comm, int rank);
// "rank 2 on node7"
std::string name_rank_and_host(const CommInfo& comm, int rank);
// "ranks 1-3, 7"
std::string name_ranks(const CommInfo& comm, std::span<const int> ranks);
// "MPI_COMM_WORLD", or "a communicator of 4 ranks"
std::string name_communicator(const CommInfo& comm);
// "call 17 on MPI_COMM_WORLD"; each context counts its own calls.
std::string name_call(const CommInfo& comm, CallForm form, std::uint64_t call);

}  // namespace gpu_tuned
