#include "context/context.hpp"

#include <stdexcept>

#include "bridge/guard.hpp"
#include "bridge/interruption.hpp"
#include "common/cache_line.hpp"
#include "common/log.hpp"
#include "common/renew.hpp"
#include "context/float_mode.hpp"
#include "context/in_order.hpp"
#include "context/waiting_thread.hpp"

namespace gpu_tuned {
namespace {

NodeMemory node_memory(const CommInfo& comm, const NodeGroup* group, const NodeRegion* region) {
    if (region != nullptr) {
        NodeArena& arena = *group->arena();
        return {group->ranks(), region->fifos(), &arena.slots, &arena.pinned,
                comm.settings().ipc_min_bytes};
    }
    if (group != nullptr) {
        warn_once("shared memory",
                  fmt::format("rank {} has no shared memory for a communicator or request: it has "
                              "reached coll_gpu_tuned_shared_memory_limit, or the system's limit; "
                              "its node uses point-to-point messages instead",
                              comm.rank));
    }
    return {};
}

}  // namespace

Context::Connections::Connections(const RegionPlace& place, Context& context)
    : key_hold(place.group ? place.group->hold() : nullptr),
      region_ref(std::in_place, place.group, place.index, context.comm_.rank),
      links(context.comm_.rank, context.comm_.ranks, context.network_,
            node_memory(context.comm_, place.group.get(), region()), &context.matching_) {}

Context::Ready::Ready(CommConfig config, Context& context)
    : links(context.connections().links),
      planner(context.comm_.process,
              Topology(context.comm_.rank, std::move(config.nodes), std::move(config.topo_ranks)),
              Policy(config.settings.rules, config.settings.forced, config.job_has_gpus), links,
              {context.form_, config.settings.reproducible, config.settings.device_flags,
               context.comm_.one_kernel_max_bytes,
               context.timer_ ? context.timer_->profile() : nullptr, config.memory}),
      bootstrapped_without_gpus(!config.job_has_gpus &&
                                config.bootstraps == CommConfig::Bootstraps::never),
      only_executes(!config.settings.check_arguments && !config.settings.reproducible &&
                    !context.tolerates_faults_) {
    if (config.settings.check_arguments && context.comm_.ranks > 1) {
        check = std::make_unique<ArgumentCheck>(context.tracker_, links);
    }
}

Context::Context(const CommInfo& comm, ContextResources& resources, int first_tag, CallForm form,
                 CommConfig config)
    : comm_(comm),
      resources_(resources),
      network_(comm, resources.failed, first_tag),
      form_(form),
      tracker_(comm, resources.query_server, first_tag, form) {
    if (resources.profiler.is_on() || resources.profiler.ranges() != nullptr) {
        timer_ = std::make_unique<CallTimer>(resources.profiler, tracker_);
    }
    resources.profiler.warn_of_missing_ranges();
    if (config.is_inherited) {
        const bool may_hold = !config.job_has_gpus && config.unverified_settings == 0 &&
                              config.bootstraps == CommConfig::Bootstraps::when_all_ranks_wait;
        bootstrap_purpose_ = may_hold ? Bootstrap::Purpose::gpus_if_any : Bootstrap::Purpose::gpus;
    }
    const bool is_inherited = config.is_inherited;
    configure(std::move(config));
    has_inherited_config_ = is_inherited;
    is_settled_ = bootstraps_ == CommConfig::Bootstraps::never && form != CallForm::persistent;
}

// No steps that calls have kept are run or read after this.
void Context::forget_links() {
    static constinit std::atomic<std::uint64_t> last_id = 0;
    id_ = ++last_id;
    latest_links_ = {};
}

Context::~Context() {
    if (comm_.handle != nullptr && is_interrupted()) {
        mark_aborted();
    }
    tracker_.leave();
}

// Peers then discard what they read, so the slots that they have not read are free. A dead one
// would never give them back.
void Context::mark_aborted() {
    if (const NodeRegion* region = connections_ ? connections_->region() : nullptr) {
        region->aborted() = true;
        connections().links.give_up_on_readers();
    }
}

void Context::configure(CommConfig config) {
    bootstraps_ = config.bootstraps;
    has_inherited_config_ = false;
    unverified_settings_ = config.unverified_settings;
    tracker_.set_unverified_settings(unverified_settings_);
    forget_links();
    ready_.reset();
    if (!connections_ || !config.is_inherited) {  // on all ranks, as links end in pairs
        connections_.emplace(RegionPlace{config.node_group, config.region_index}, *this);
        open_log();
    }
    ready_ = std::make_unique<Ready>(std::move(config), *this);
}

// One that may have met GPU memory is not kept, so that it holds on to none.
bool Context::detach() noexcept {
    if (call_ != nullptr || is_drained_ || is_interrupted() || !has_inherited_config_ ||
        ready_->check || device::has_seen_gpu_memory()) {
        return false;
    }
    if (!connections_ || !connections_->region_ref) {
        return true;
    }
    const NodeRegion* region = connections_->region();
    const bool keeps_links = tracker_.sees_all_logs() && region->keeps_fifos();
    tracker_.leave();
    if (keeps_links) {
        connections_->links.restart();
        connections_->region_ref.reset();
    } else {
        drop_connections();
    }
    return true;
}

// Inlined before an emplace(), it makes GCC 16 warn of uninitialized members.
[[gnu::noinline]] void Context::drop_connections() {
    forget_links();
    ready_->planner.unbind();
    connections_.reset();
}

void Context::attach(int first_tag, const RegionPlace& place) {
    renew(network_, comm_, resources_.failed, first_tag);
    renew(tracker_, comm_, resources_.query_server, first_tag, form_);
    renew(matching_, tracker_);
    renew(watchdog_, tracker_, matching_);
    tracker_.set_unverified_settings(unverified_settings_);
    is_settled_ = bootstraps_ == CommConfig::Bootstraps::never;
    ready_->bootstrapped_without_gpus &= is_settled_;
    if (connections_ && place.group && connections_->key_hold == place.group->hold()) {
        connections_->region_ref.emplace(place.group, place.index, comm_.rank);
    } else {
        drop_connections();
        connections_.emplace(place, *this);
    }
    open_log();
}

void Context::open_log() {
    const NodeRegion* region = connections().region();
    tracker_.join(region, region != nullptr ? connections().key_hold->ranks() : std::vector<int>());
    if (timer_) {
        timer_->note_links();
    }
}

void Context::skip(unsigned calls) {
    for (; calls > 0 && call_ == nullptr; --calls) {
        tracker_.skip();
    }
}

// A user-defined op keeps the application's floating-point mode.
bool Context::needs_standard_float_mode() const {
    return ready_->planner.is_reproducible() && call_->operands.reducer.reduction();
}

// Never in a call that a rank may skip. In other calls with a root, only once it has made so many
// that it would have to wait for its peers' FIFOs anyway. Never among neighbours, where a rank may
// run any number of calls ahead of those that it has no edge with.
bool Context::bootstraps_now(const Call& call) const {
    using enum CommConfig::Bootstraps;
    return bootstraps_ != never && tracker_.numbers(call.shape.collective) &&
           !is_among_neighbours(call.shape.collective) &&
           (bootstraps_ == in_first_call || form_ == CallForm::persistent || comm_.ranks == 1 ||
            all_ranks_wait(call.shape.collective) ||
            tracker_.call_record().call >= CallLog::capacity);
}

[[gnu::noinline]] void Context::start_unsettled() {
    if (is_drained_) {
        throw Interruption(comm_state_of(comm_));
    }
    if (!bootstraps_now(*call_)) {
        tracker_.enter(*call_);
        return form_ == CallForm::persistent ? end_bootstrap() : begin_call();
    }
    tracker_.set_unverified_settings(0);  // the bootstrap compares them
    tracker_.enter(*call_);
    matching_.begin_oob();
    phase_ = Phase::bootstrapping;
    bootstrap_ =
        std::make_unique<Bootstrap>(bootstrap_purpose_, tracker_, ready_->links, resources_.rules,
                                    resources_.arena, call_->operands.gpu());
}

[[gnu::noinline]] void Context::begin_call() {
    if (ready_->check && !tracker_.is_optional(call_->shape.collective)) [[unlikely]] {
        matching_.begin_oob();
        ready_->check->start(*call_);
        phase_ = Phase::checking;
    } else {
        execute_after_default_stream();
    }
}

bool Context::execute_after_default_stream() {
    if (!call_->default_stream.is_over()) [[unlikely]] {
        phase_ = Phase::awaiting_default_stream;
        return false;
    }
    if (call_->bounce.is_used()) [[unlikely]] {
        ready_->copier.start(call_->bounce.before, ready_->links);
        if (!ready_->copier.finished()) {
            phase_ = Phase::copying_in;
            return true;
        }
    }
    execute();
    return true;
}

[[gnu::noinline]] void Context::execute() {
    if (ready_->planner.tells_memory_apart(call_->shape.collective) && !memory_ && !settle_memory())
        [[unlikely]] {
        return;
    }
    phase_ = Phase::executing;
    matching_.paths = 0;
    const StandardFloatMode mode(needs_standard_float_mode());
    matching_.begin_call(*call_, ready_->planner);
    if (ready_->planner.is_latest(*call_) && ready_->executor.can_repeat() &&
        !tracker_.intends_to_vote() && memory_ != MemoryKind::device) {
        note_algorithm(*call_->plan->choice.algorithm);
        row_ = call_->plan->row;
        ready_->executor.repeat();
    } else {
        execute_afresh();
    }
}

[[gnu::noinline, gnu::flatten]] void Context::execute_afresh() {
    if (call_->moves_nothing()) [[unlikely]] {
        row_ = nullptr;
        tracker_.abstain();
        return end_execution();
    }
    if (call_->gpus_in_use && ready_->bootstrapped_without_gpus && device::runtime_in_use()) {
        ready_->bootstrapped_without_gpus = false;
        resources_.rules.report_found_too_late();
    }
    Plan& plan = agreed_plan();
    ready_->planner.note_run(*call_, plan);
    note_algorithm(*plan.choice.algorithm);
    row_ = plan.row;
    if (tracker_.intends_to_vote() && start_on_gpus(false)) [[unlikely]] {
        return;
    }
    start_host_engine(plan);
}

Plan& Context::agreed_plan() {
    Plan& plan = ready_->planner.plan(*call_);
    return memory_ == MemoryKind::device ? ready_->planner.plan_on_device(*call_) : plan;
}

void Context::start_host_engine(Plan& plan) {
    if (plan.is_bound) [[likely]] {
        ready_->executor.start(plan.bound, call_->operands, plan.gpu_options);
    } else {
        ready_->executor.start(plan.schedule, plan.choice.protocol, call_->operands, ready_->links,
                               plan.gpu_options);
    }
    if (ready_->executor.finished()) {
        end_execution();
    }
}

[[gnu::flatten]] bool Context::advance() {
    if (phase_ == Phase::in_order) {
        return advance_in_order();
    }
    bool changed = false;
    if (phase_ != Phase::executing) [[unlikely]] {
        changed = advance_other_phase();
    } else {
        try {
            const StandardFloatMode mode(needs_standard_float_mode());
            changed = ready_->executor.advance();
        } catch (const Resize& wanted) {
            resize(wanted);
            return true;
        }
        if (ready_->executor.finished()) {
            end_execution();
            return true;
        }
    }
    if (changed) {
        watchdog_.note_progress();
    }
    return changed;
}

[[gnu::noinline]] void Context::run_watchdog(bool avoids_open_mpi) {
    // The watchdog needs all steps tried. A request that is seldom tested must not take 64 turns to
    // get there.
    if (phase_ == Phase::in_order) {
        if (progress_timer_.has_expired() && idle_turns_in_order_ > 1) {
            leave_order(StepState::untouched);
        }
        return;
    }
    if (timer_) {
        timer_->note_idle_turn();
    }
    try {
        watchdog_.note_idle_turn(ready_->links, avoids_open_mpi);
    } catch (const Resize& wanted) {
        resize(wanted);
    }
}

[[gnu::noinline]] void Context::resize(const Resize& wanted) {
    ready_->executor.abandon();
    call_->resize(wanted.bytes);
    tracker_.amend(*call_);
    watchdog_.note_progress();
    memory_.reset();
    phase_ = Phase::rewinding;
}

[[gnu::noinline]] bool Context::advance_other_phase() {
    if (phase_ == Phase::bootstrapping) {
        return advance_bootstrap();
    }
    if (phase_ == Phase::agreeing) {
        return advance_agreement();
    }
    if (phase_ == Phase::on_gpus) {
        return advance_on_gpus();
    }
    if (phase_ == Phase::awaiting_default_stream) {
        return execute_after_default_stream();
    }
    if (phase_ == Phase::checking) {
        const bool changed = ready_->check->advance();
        if (ready_->check->finished()) {
            execute_after_default_stream();
        }
        return changed;
    }
    if (phase_ == Phase::rewinding || phase_ == Phase::between_passes) {
        if (phase_ == Phase::rewinding && !ready_->links.rewind()) {
            return false;
        }
        execute();
        return true;
    }
    const bool changed = ready_->copier.advance();
    if (ready_->copier.finished()) {
        phase_ == Phase::copying_in ? execute() : end_call();
    }
    return changed || ready_->copier.finished();
}

bool Context::advance_bootstrap() {
    if (ready_->peer_buffers) {
        const bool changed = ready_->peer_buffers->advance();
        if (ready_->peer_buffers->finished()) {
            end_bootstrap();
            return true;
        }
        return changed;
    }
    const bool changed = bootstrap_->advance();
    if (!bootstrap_->finished()) {
        return changed;
    }
    std::optional<CommConfig> config = bootstrap_->take_config();
    const RankSignature smallest = bootstrap_->smallest_call();
    bootstrap_.reset();
    if (config) {
        configure(std::move(*config));
    } else {
        forget_links();
        ready_->bootstrapped_without_gpus = true;
    }
    take_size_of(smallest);
    const bool some_rank_is_idle = call_->size_is_common && smallest.signature.bytes == 0;
    if (form_ == CallForm::persistent && !ready_->bootstrapped_without_gpus && !some_rank_is_idle) {
        if (!tracker_.intends_to_vote() || !start_on_gpus(true)) {
            map_peer_buffers();
        }
    } else {
        end_bootstrap();
    }
    return true;
}

void Context::map_peer_buffers() {
    phase_ = Phase::bootstrapping;
    matching_.begin_oob();
    ready_->peer_buffers =
        std::make_unique<PeerBuffers>(*call_, ready_->planner.plan(*call_).schedule, ready_->links,
                                      comm_.settings().ipc_min_bytes);
}

// Before the first plan, from which a persistent call takes the peers whose buffers it maps.
void Context::take_size_of(const RankSignature& smallest) {
    matching_.begin_call(*call_, ready_->planner);
    try {
        matching_.check_log(smallest.rank, smallest.signature);
    } catch (const Resize& wanted) {
        call_->resize(wanted.bytes);
        tracker_.amend(*call_);
    }
    matching_.end_call();
}

void Context::end_bootstrap() {
    is_settled_ = true;
    if (form_ == CallForm::persistent) {
        tracker_.end();
        call_ = nullptr;
    } else {
        begin_call();
    }
}

void Context::end_execution() {
    matching_.end_call();
    if (call_->copies_out()) [[unlikely]] {
        ready_->copier.start(call_->bounce.after, ready_->links);
        if (!ready_->copier.finished()) {
            phase_ = Phase::copying_out;
            return;
        }
    }
    end_call();
}

void Context::end_call() {
    if (call_->passes.are_used() && call_->next_pass()) [[unlikely]] {
        phase_ = Phase::between_passes;
        return;
    }
    if (call_->gpus_in_use) {
        tracker_.check_for_failure();  // it may have read memory that a failed peer had taken back
    }
    if (form_ != CallForm::persistent) {
        call_->bounce.release();
    }
    tracker_.end();
    call_ = nullptr;
}

[[gnu::noinline]] void Context::run_in_range(Call& call) {
    timer_->open_range(call);
    const auto close = [](CallTimer* timer) { timer->close_range(); };
    const std::unique_ptr<CallTimer, decltype(close)> range(timer_.get());
    timer_->profile() != nullptr ? run_timed(call) : run(call);
}

[[gnu::noinline, gnu::flatten]] void Context::wait() {
    unsigned idle_turns = 0;
    WaitingThread thread;
    while (!finished()) {
        if (advance()) {
            continue;
        }
        // The first idle turn checks the timer, and does not pause. Bytes cross the network only
        // while it is driven, so that is done on every turn.
        const bool uses_network = ready_->links.uses_network();
        const bool is_due = idle_turns++ == 0 ? !uses_network && progress_timer_.has_expired()
                                              : idle_turns % idle_turns_per_progress == 0;
        if (is_due || oversubscribed_) {
            progress_or_throw(comm_);
            run_watchdog();
            thread.give_way_to_others(comm_.process.uses_threads());
            oversubscribed_ = comm_.services().oversubscribed();
        } else if (uses_network) {
            comm_.services().progress();
        } else if (idle_turns > 1) {
            relax();
        }
    }
    progress_unless_it_has_waited(idle_turns);
}

// A rank on the node may have heard of it before this rank's Open MPI has.
[[gnu::noinline]] bool Context::has_heard_of_interruption() const {
    const NodeRegion* region = connections_ ? connections_->region() : nullptr;
    return is_drained_ || comm_state_of(comm_) != GPU_TUNED_OK ||
           (region != nullptr && region->aborted());
}

[[gnu::noinline]] void Context::end_interrupted_call() {
    for (;; comm_.services().progress()) {
        if (const auto error = drain()) {
            throw Interruption(*error);
        }
    }
}

[[gnu::noinline]] void Context::abort_call() {
    if (!tracker_.sees_all_logs()) {
        network_.fail();
    }
    if (ready_) {
        guarded("reporting a failure", [&] {
            for (const int peer : ready_->links.pending_receivers()) {
                tracker_.status_queries().tell_of_failure(peer);
            }
        });
    }
    if (ready_ && ready_->links.abandon_transfers()) {
        ready_->executor.abandon_scratch();
        if (call_ != nullptr) {
            call_->bounce.abandon();
        }
    }
    // Peers are told once the cause is known, or this rank would find its own failure, and before
    // the memory that they may be reading goes back to the pool.
    const auto leave = [](Context* context) {
        context->tracker_.fail();
        if (context->ready_) {
            context->ready_->abandon_kernel();
            context->ready_->executor.abandon();
            context->ready_->copier.abandon();
            context->ready_->links.unmap();
        }
    };
    const std::unique_ptr<Context, decltype(leave)> leaving(this);
    try {
        throw;
    } catch (const MessageMismatch& stray) {
        tracker_.report_mismatch(stray.peer, stray.what());
    }
}

std::optional<gpu_tuned_status> Context::drain() {
    if (ready_) {
        mark_aborted();
        ready_->abandon_kernel();
        ready_->executor.abandon();
        ready_->copier.abandon();
    }
    is_drained_ = true;
    const gpu_tuned_status state = comm_state_of(comm_);
    if (state == GPU_TUNED_OK || (ready_ && !ready_->links.withdraw_transfers())) {
        return std::nullopt;
    }
    // Only now, since messages also lie in scratch memory and in the bootstrap's records.
    tracker_.leave();
    is_settled_ = false;
    forget_links();
    ready_.reset();
    bootstrap_.reset();
    connections_.reset();
    return state;
}

}  // namespace gpu_tuned
