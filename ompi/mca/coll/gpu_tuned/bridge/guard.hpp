// Turns exceptions into statuses at the boundary to C.
#pragma once

#include <string_view>

#include "bridge/bridge.h"
#include "common/collective.hpp"

namespace gpu_tuned {

// Tells the user of the exception that is being handled.
gpu_tuned_status report_exception(std::string_view activity) noexcept;

inline gpu_tuned_status report_exception(const gpu_tuned_call* call) noexcept {
    return report_exception(name_of(static_cast<Collective>(call->collective)));
}

// Runs `work` on behalf of C, which must see no exception. `activity` is a text, or a call.
template <class Activity, class Work>
gpu_tuned_status guarded(Activity activity, Work work) noexcept {
    try {
        work();
        return GPU_TUNED_OK;
    } catch (...) {
        return report_exception(activity);
    }
}

}  // namespace gpu_tuned
