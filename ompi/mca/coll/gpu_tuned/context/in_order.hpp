// How a Context starts a call, and runs a short one in order. What a warm call needs is inline.
#pragma once

#include "bridge/interruption.hpp"
#include "common/cache_line.hpp"
#include "context/context.hpp"

namespace gpu_tuned {

inline void Context::run(Call& call) {
    try {
        start(call);
        if (phase_ == Phase::in_order && wait_in_order()) [[likely]] {
            return;
        }
        wait();
    } catch (...) {
        // Whatever goes wrong on an interrupted communicator, the interruption is its cause.
        if (!is_interrupted()) {
            abort_call();
        }
    }
    if (is_interrupted()) [[unlikely]] {
        end_interrupted_call();
    }
}

inline void Context::run_profiled(Call& call) {
    timer_->shows_ranges() ? run_in_range(call) : run_timed(call);
}

inline void Context::run_timed(Call& call) {
    const profile::Profiler::BlockingCall blocking(resources_.profiler);
    CallTimer& timer = *timer_;
    timer.begin_blocking(CallTimer::Clock::now());
    run(call);
    timer.end_blocking(CallTimer::Clock::now(), row_, call, matching_.paths);
}

inline void Context::start(Call& call) {
    KeptSteps& kept = call.kept;
    if (kept.context != id_ || !is_settled_ || call_ != nullptr) [[unlikely]] {
        return start_afresh(call);
    }
    if (kept.bytes != call.bytes) [[unlikely]] {
        if (!kept.sizes.contains(call.bytes)) {
            return start_afresh(call);
        }
        CallTracker::resize(kept.identity, kept.digest_without_size, call.bytes);
        kept.resize(call.bytes);
    }
    call_ = &call;
    row_ = kept.row;
    tracker_.enter(kept.identity);
    start_in_order(call, kept.list, kept.algorithm);
}

inline void Context::start_in_order(Call& call, const StepList& list, int algorithm) {
    Ready& ready = *ready_;
    note_algorithm(call.shape.collective, algorithm);
    matching_.begin_call(call, ready.planner);
    ready.executor.start_in_order(list, call.operands,
                                  form_ == CallForm::blocking && !oversubscribed_);
    idle_turns_in_order_ = 0;
    phase_ = Phase::in_order;
}

// True once the call has left this phase.
inline bool Context::advance_in_order() {
    StepState state{};
    try {
        state = ready_->executor.advance_in_order();
    } catch (const Resize& wanted) {
        watchdog_.note_new_call();
        resize(wanted);
        return true;
    }
    if (state == StepState::finished) [[likely]] {
        matching_.end_call();
        tracker_.end();
        call_ = nullptr;
        return true;
    }
    if (state == StepState::untouched && !oversubscribed_ &&
        ++idle_turns_in_order_ < idle_turns_per_progress) [[likely]] {
        return false;
    }
    leave_order(state);
    return true;
}

// As wait(), for as long as the call is in this phase. True if it has ended there.
inline bool Context::wait_in_order() {
    while (!advance_in_order()) {
        if (ready_->links.uses_network() ||
            (idle_turns_in_order_ == 1 && progress_timer_.has_expired())) {
            progress_or_throw(comm_);
        } else if (idle_turns_in_order_ > 1) {
            relax();
        }
    }
    if (!finished()) [[unlikely]] {
        return false;
    }
    progress_unless_it_has_waited(idle_turns_in_order_);
    return true;
}

// A lone rank may be in MPI_Reduce_local, and so inside an op.
inline void Context::progress_unless_it_has_waited(unsigned idle_turns) {
    if (idle_turns == 0 && progress_timer_.has_expired() && comm_.ranks > 1) {
        comm_.services().progress();
    }
}

}  // namespace gpu_tuned
