// How a Context learns which of a call's plans to run, where the rules tell host and device apart.
#include "decision/by_memory.hpp"

#include "common/log.hpp"
#include "common/text.hpp"
#include "context/context.hpp"

namespace gpu_tuned {

bool Context::can_vote() const {
    static_assert(most_voters <= Vote::most_ranks);
    return tracker_.sees_all_logs() && comm_.ranks <= most_voters;
}

// For a call whose plan differs on device memory. Gives all ranks the same answer.
std::optional<std::string_view> Context::why_no_agreement(const Call& call) const {
    if (comm_.ranks == 1 || (can_vote() && tracker_.numbers(call.shape.collective))) {
        return std::nullopt;
    }
    const auto reason = why_no_agreement_round(ready_->planner.query_for(call));
    if (reason || ready_->planner.job_has_gpus()) {
        return reason;
    }
    return "the communicator has not yet found that the job has GPUs";
}

[[gnu::noinline]] bool Context::needs_agreement_round(const Call& call) const {
    return ready_->planner.job_has_gpus() && comm_.ranks > 1 && !can_vote() &&
           !why_no_agreement(call);
}

// False if the call has to wait for an agreement.
[[gnu::noinline]] bool Context::settle_memory() {
    Ready& ready = *ready_;
    const Call& call = *call_;
    memory_ = MemoryKind::host;
    if (call.moves_nothing() || !ready.planner.plan(*call_).differs_on_device) {
        return true;
    }
    const bool is_on_gpu = call.operands.gpu() != nullptr;
    const auto reason = why_no_agreement(call);
    if (reason || comm_.ranks == 1) {
        if (is_on_gpu && reason) {
            warn_of_host_rules(call.shape.collective, *reason);
        } else if (is_on_gpu) {
            memory_ = MemoryKind::device;
        }
        return true;
    }
    if (can_vote() && !tracker_.intends_to_vote()) {
        return true;
    }
    if (!ready.memory_agreement) {
        ready.memory_agreement =
            std::make_unique<MemoryAgreement>(tracker_, ready.links, ready.executor);
    }
    phase_ = Phase::agreeing;
    if (can_vote()) {
        matching_.begin_oob();
        ready.memory_agreement->start_vote(ready.planner.query_for(call),
                                           connections().region()->ballot_box(),
                                           connections().key_hold->arena()->gpus().tickets());
    } else {
        ready.planner.forget_run();
        matching_.begin_call(*call_, ready.planner);
        ready.memory_agreement->start_round(call);
    }
    return false;
}

bool Context::advance_agreement() {
    MemoryAgreement& agreement = *ready_->memory_agreement;
    try {
        const bool changed = agreement.advance();
        if (!agreement.result()) {
            return changed;
        }
    } catch (const Resize& wanted) {
        resize(wanted);
        return true;
    }
    memory_ = agreement.result();
    if (memory_ == MemoryKind::host) {
        tracker_.abstain();
    }
    execute();
    return true;
}

}  // namespace gpu_tuned
