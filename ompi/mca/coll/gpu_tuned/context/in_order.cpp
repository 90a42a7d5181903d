#include "context/in_order.hpp"

#include <stdexcept>
#include <utility>

#include "decision/in_kernel.hpp"

namespace gpu_tuned {

[[gnu::noinline, gnu::flatten]] void Context::start_afresh(Call& call) {
    if (call_ != nullptr) {
        throw std::runtime_error("an earlier call on this communicator failed midway");
    }
    call_ = &call;
    phase_ = Phase::executing;
    memory_.reset();
    watchdog_.note_new_call();
    if (call.gpus_in_use && call.operands.gpu() != nullptr &&
        may_come_to_vote(call.shape.collective)) {
        tracker_.intend_to_vote();
    }
    if (!is_settled_) [[unlikely]] {
        return start_unsettled();
    }
    latest_links_.prefetch(call.bytes);  // a guess, as there is no plan yet
    const CallIdentity identity = tracker_.identify(call);
    tracker_.enter(identity);
    if (!is_ordinary(call)) {
        return begin_call();
    }
    const Plan& plan = ready_->planner.plan(call);
    if (!plan.is_bound || !plan.bound.suits_running_in_order() ||
        (plan.differs_on_device && needs_agreement_round(call))) {
        return execute();
    }
    if (std::exchange(call.kept.has_run, true)) {
        keep_steps(call, plan, identity);
    } else {
        call.kept.list.reserve_for(plan.bound.list());  // since its second run is a warm call
    }
    row_ = plan.row;
    latest_links_ = plan.bound.list().first_links;
    start_in_order(call, plan.bound.list(), plan.choice.algorithm->number);
}

// On its kernel or on its memory. A bootstrap may yet bring other rules.
bool Context::may_come_to_vote(Collective collective) const {
    return may_vote_on(collective) ||
           (tracker_.numbers(collective) &&
            (!is_settled_ || ready_->planner.tells_memory_apart(collective)));
}

// Whether it would pass through no other phase than that of its steps, and once, on host memory.
bool Context::is_ordinary(const Call& call) const {
    const auto is_on_host = [&] {
        return !call.operands.input.has_gpu_memory() && !call.operands.output.has_gpu_memory() &&
               !ready_->bootstrapped_without_gpus;
    };
    return ready_->only_executes && !call.bounce.is_used() && !call.passes.are_used() &&
           !call.moves_nothing() && call.shape.element_bytes <= max_granule &&
           (!call.gpus_in_use || is_on_host());
}

// The planner hears of each size that it has to tell of.
[[gnu::noinline]] void Context::keep_steps(Call& call, const Plan& plan,
                                           const CallIdentity& identity) const {
    KeptSteps& kept = call.kept;
    kept.context = 0;
    kept.list.assign(plan.bound.list(), call.operands);
    kept.bytes = call.bytes;
    kept.identity = identity;
    kept.digest_without_size = identity.signature.as_signed().digest_without_size();
    kept.row = plan.row;
    kept.algorithm = plan.choice.algorithm->number;
    kept.sizes = plan.is_resizable && !ready_->planner.tells_of_sizes()
                     ? plan.sizes.within({1, plan.bound.most_bytes_in_order()})
                     : Bounds{call.bytes, call.bytes};
    kept.context = id_;
}

[[gnu::noinline]] void Context::leave_order(StepState state) {
    phase_ = Phase::executing;
    watchdog_.note_new_call();
    if (!ready_->planner.has_plan_for(*call_)) {
        call_->plan = nullptr;  // or it would get one of its own, which its kept steps do not need
    }
    const Plan& plan = ready_->planner.plan(*call_);
    ready_->planner.note_run(*call_, plan);
    ready_->executor.leave_order(plan.bound, state);
}

}  // namespace gpu_tuned
