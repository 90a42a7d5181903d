// With Open MPI's fault tolerance on, a communicator may be revoked or lose a rank while a call
// waits on it. Open MPI ends only its own waits.
#pragma once

#include <exception>

#include "dispatch/membership.hpp"

namespace gpu_tuned {

// No fault of the component's, so it goes to the error handler without a message.
struct Interruption : std::exception {
    explicit Interruption(gpu_tuned_status cause) : status(cause) {}

    gpu_tuned_status status;
};

// GPU_TUNED_OK, or why the communicator can run no more collectives.
inline gpu_tuned_status standing_of(const Membership& member) {
    return process.traits.tolerates_faults ? process.services.standing(member.communicator)
                                           : GPU_TUNED_OK;
}

// One turn of a blocking wait for other ranks.
inline void progress_or_throw(const Membership& member) {
    process.services.progress();
    if (const gpu_tuned_status standing = standing_of(member); standing != GPU_TUNED_OK) {
        throw Interruption(standing);
    }
}

}  // namespace gpu_tuned
