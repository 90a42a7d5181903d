// A call that fails may leave messages with the PML, which the next communicator with the same id
// would take for its own. So such a communicator stays, and keeps its id, even once it is freed.
//
// pml/ucx and pml/cm crash when they close with a long send unmatched. For them, ranks that
// finalize discard those messages, and their senders wait for that.
#pragma once

#include "dispatch/membership.hpp"

namespace gpu_tuned {

// For the context whose tags count down from `first_tag`.
void keep_failed_communicator(const Membership& member, int first_tag) noexcept;
// Takes over a request of such a context.
void abandon_failed_request(void* request) noexcept;

// Only once the application makes no more calls. The first never waits.
void discard_unmatched_messages();
void await_failed_requests();
void release_failed_communicators();

}  // namespace gpu_tuned
