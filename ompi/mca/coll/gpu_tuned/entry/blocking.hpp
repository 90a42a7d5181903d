#pragma once

#include "call/recent_calls.hpp"
#include "context/context.hpp"

namespace gpu_tuned {

// A context for blocking calls, and the calls that it has worked on.
class Blocking {
public:
    Blocking(const CommInfo& comm, ContextResources& resources, int first_tag, CommConfig config)
        : comm_(comm),
          context_(comm, resources, first_tag, CallForm::blocking, std::move(config)),
          calls_(comm.process) {}

    void run(const gpu_tuned_call& arguments) {
        Call& call = translated(arguments);
        count_call(call.shape.collective, call.bytes, call.process.uses_threads());
        if (context_.repeat_alone(call)) {
            return;
        }
        call.begin(true);
        if (call.needs_number(true)) {
            context_.run(call);
        }
        if (call.error) [[unlikely]] {
            std::rethrow_exception(call.error);
        }
    }

    // As Context's.
    [[nodiscard]] bool detach() noexcept {
        calls_.release_layouts();
        return context_.detach();
    }
    void attach(int first_tag, const RegionPlace& place) { context_.attach(first_tag, place); }

private:
    Call& translated(const gpu_tuned_call& arguments) {
        try {
            return calls_.assign(arguments, comm_.rank, comm_.ranks);
        } catch (...) {
            context_.refuse(static_cast<Collective>(arguments.collective));
            throw;
        }
    }

    const CommInfo& comm_;
    Context context_;
    RecentCalls calls_;
};

}  // namespace gpu_tuned
