#pragma once

#include "call/recent_calls.hpp"
#include "context/in_order.hpp"

namespace gpu_tuned {

// A context for blocking calls, and the calls that it has worked on.
class Blocking {
public:
    Blocking(const CommInfo& comm, ContextResources& resources, int first_tag, CommConfig config)
        : context_(comm, resources, first_tag, CallForm::blocking, std::move(config)),
          calls_(comm.process, comm.rank, comm.ranks) {}

    void run(const gpu_tuned_call& arguments) {
        context_.prefetch_for(calls_.expected());
        Call& call = translated(arguments);
        count_call(call.shape.collective, call.bytes, call.process.uses_threads());
        call.begin(true);
        if (call.needs_number(true)) [[likely]] {
            if (context_.timer() == nullptr) [[likely]] {
                context_.run(call);
            } else {
                context_.run_profiled(call);
            }
        }
        if (call.error) [[unlikely]] {
            std::rethrow_exception(call.error);
        }
    }

    // As Context's.
    [[nodiscard]] const Plan* latest_plain_plan() const {
        return context_.plain_plan_of(calls_.latest());
    }
    [[nodiscard]] bool detach() noexcept {
        calls_.release_layouts();
        return context_.detach();
    }
    void attach(int first_tag, const RegionPlace& place) { context_.attach(first_tag, place); }

private:
    Call& translated(const gpu_tuned_call& arguments) {
        try {
            return calls_.assign(arguments);
        } catch (...) {
            context_.refuse(static_cast<Collective>(arguments.collective));
            throw;
        }
    }

    Context context_;
    RecentCalls calls_;
};

}  // namespace gpu_tuned
