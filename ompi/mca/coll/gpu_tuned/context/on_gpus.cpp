// How a Context offers a call on device buffers to the device engine.
#include <tuple>

#include "context/context.hpp"
#include "decision/in_kernel.hpp"

namespace gpu_tuned {

// False if this rank abstains. If it `only_prepares`, the call is a persistent one in its
// bootstrap.
[[gnu::noinline]] bool Context::start_on_gpus(bool only_prepares) {
    Ready& ready = *ready_;
    const NodeRegion* region = tracker_.sees_all_logs() ? connections().region() : nullptr;
    ready.planner.warn_of_kernel_restriction(*call_, region != nullptr);
    std::ignore = ready.planner.plan(*call_);
    NodeArena* arena = shared_arena();
    const bool may_vote =
        arena != nullptr && may_vote_on(call_->shape.collective) && !call_->passes.are_used();
    Plan* plan = may_vote ? ready.planner.plan_on_gpus(*call_) : nullptr;
    if (plan != nullptr) {
        if (!ready.device_executor) {
            ready.device_executor = std::make_unique<DeviceExecutor>(
                resources_.device_engine, tracker_, ready.links, *arena, *region);
        }
        ready.device_executor->start(*call_, *plan, only_prepares);
    }
    if (plan == nullptr || ready.device_executor->verdict() == DeviceExecutor::Verdict::lost) {
        tracker_.abstain();
        return false;
    }
    matching_.begin_oob();  // for a set-up
    phase_ = Phase::on_gpus;
    return true;
}

bool Context::advance_on_gpus() {
    using enum DeviceExecutor::Verdict;
    DeviceExecutor& executor = *ready_->device_executor;
    const bool changed = executor.advance();
    const DeviceExecutor::Verdict verdict = executor.verdict();
    if (verdict == pending) {
        return changed;
    }
    tracker_.abstain();
    Plan& plan = verdict == lost ? agreed_plan() : *call_->plan->on_gpus;
    if (!is_settled_ && form_ == CallForm::persistent) {
        plan.path == GpuPath::direct_kernel ? end_bootstrap() : map_peer_buffers();
        return true;
    }
    phase_ = Phase::executing;
    note_algorithm(*plan.choice.algorithm);
    row_ = plan.row;
    matching_.paths = verdict == ran ? set_of(Path::one_kernel) : 0;
    if (verdict == ran) {
        executor.has_copied_out() ? end_call() : end_execution();
    } else {
        matching_.begin_call(*call_, ready_->planner);
        start_host_engine(plan);
    }
    return true;
}

NodeArena* Context::shared_arena() {
    const bool is_shared = tracker_.sees_all_logs() && connections().region() != nullptr;
    return is_shared && ready_->planner.nodes() == 1 ? &*connections().key_hold->arena() : nullptr;
}

Links& Context::lend_links() {
    matching_.begin_oob();
    return ready_->links;
}

}  // namespace gpu_tuned
