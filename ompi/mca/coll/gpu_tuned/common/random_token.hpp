#pragma once

#include <sys/random.h>

#include <cstdint>

#include "common/descriptor.hpp"

namespace gpu_tuned {

// A name that no other process will choose or guess. Never 0.
inline std::uint64_t random_token() {
    std::uint64_t token = 0;
    if (getrandom(&token, sizeof token, 0) < 0) {
        throw_system_error("getrandom");
    }
    return token | 1;
}

}  // namespace gpu_tuned
