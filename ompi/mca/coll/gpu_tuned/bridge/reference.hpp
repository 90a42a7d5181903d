#pragma once

#include <memory>

#include "bridge/bridge.h"

namespace gpu_tuned {

// A reference to a datatype or an op.
using Reference = std::unique_ptr<void, void (*)(void*)>;

[[nodiscard]] inline Reference retain(const gpu_tuned_services& services, void* object) {
    services.retain(object);
    return {object, services.release};
}

}  // namespace gpu_tuned
