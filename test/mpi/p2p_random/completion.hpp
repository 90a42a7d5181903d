// MPI's ways to complete requests.
#pragma once

#include <span>

#include "p2p_random/transfer.hpp"

namespace gpu_tuned::test {

// Completes all of them with one of the functions. If there are several, none may fail.
void complete(job::Random& random, std::span<Transfer* const> transfers);

}  // namespace gpu_tuned::test
