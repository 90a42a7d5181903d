// What a context keeps of a call that runs in order, so that its repeats need no plan unless
// they leave that order.
#pragma once

#include "call/call_signature.hpp"
#include "host_engine/step_list.hpp"
#include "rules/model/bounds.hpp"

namespace gpu_tuned {

namespace profile {
struct Row;
}

struct KeptSteps {
    // To one of `sizes`.
    void resize(std::uint64_t new_bytes) {
        bytes = new_bytes;
        for (BoundStep& step : list.steps) {
            step.bytes = new_bytes;
        }
    }
    void forget() {
        context = 0;
        has_run = false;
    }

    std::uint64_t context = 0;  // the id of the one whose links the steps use
    std::uint64_t bytes = 0;    // of the call, when it last ran
    CallIdentity identity;
    profile::Row* row = nullptr;  // of that context
    int algorithm = 0;
    bool has_run = false;  // nothing is kept before its second run, which many calls never have
    StepList list;
    std::uint64_t digest_without_size = 0;  // of the identity
    Bounds sizes;  // at which the call has these same steps, each of that size
};

}  // namespace gpu_tuned
