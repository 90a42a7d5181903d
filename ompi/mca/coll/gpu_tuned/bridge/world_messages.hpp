// The component's own messages on MPI_COMM_WORLD, which belong to no call.
#pragma once

#include "bridge/bridge.h"

namespace gpu_tuned {

// None of Open MPI's, and negative so that no receive of the program's matches them.
namespace world_tag {
inline constexpr int profile_query = -3;
inline constexpr int profile_answer = -4;
inline constexpr int status = -5;
inline constexpr int final_profile = -6;
}  // namespace world_tag

// Makes the request null if so. A failure counts as the end.
inline bool has_ended(const gpu_tuned_services& services, void*& request) {
    bool is_complete = request == nullptr;
    std::size_t bytes = 0;
    if (!is_complete && services.test(request, &is_complete, &bytes) == 0 && !is_complete) {
        return false;
    }
    request = nullptr;
    return true;
}

}  // namespace gpu_tuned
