#pragma once

#include <memory>
#include <optional>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/inheritance.hpp"
#include "bootstrap/peer_buffers.hpp"
#include "bridge/clocks.hpp"
#include "context/call_timer.hpp"
#include "context/memory_agreement.hpp"
#include "device_engine/device_executor.hpp"
#include "diagnostics/argument_check.hpp"
#include "diagnostics/watchdog.hpp"
#include "node/region_ref.hpp"
#include "oob/pml_network.hpp"
#include "plan/planner.hpp"

namespace gpu_tuned {

// What all the contexts of a process share.
struct ContextResources {
    explicit ContextResources(Process& process)
        : rules(process), failed(process), query_server(process, failed), profiler(process) {}

    RuleCache rules;
    ArenaCache arena;
    std::shared_ptr<const JobConfig> job;  // between MPI_Init and MPI_Finalize
    FailedCommunicators failed;
    StatusQueryServer query_server;
    DeviceEngine device_engine;
    profile::Profiler profiler;
};

// Runs a sequence of calls that every rank makes in the same order, one at a time, over links that
// nothing else uses. If its CommConfig is incomplete, it bootstraps during a call in which all
// ranks wait for each other anyway.
//
// A communicator has one for its blocking calls, one for its non-blocking calls, and one for
// those that MPI_Comm_idup makes at moments that differ between ranks. Persistent calls may
// be started in any order, so each has its own.
//
// Its inline functions are in in_order.hpp.
class Context {
public:
    Context(const CommInfo& comm, ContextResources& resources, int first_tag, CallForm form,
            CommConfig config);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    // Leaves the communicator, which is being freed, and keeps what a later one with the same ranks
    // and parameters can use. If false, it has done nothing, and can only be destroyed.
    [[nodiscard]] bool detach() noexcept;
    // Joins such a communicator, whose handle its CommInfo has by now, as a new context would.
    void attach(int first_tag, const RegionPlace& place);

    // The call must stay in place until it has finished. If this or advance() has thrown, the links
    // are in no known state, and every later call fails.
    //
    // The first start of a persistent context does not run the call. If need be, it bootstraps
    // and maps buffers.
    inline void start(Call& call);
    // In the place of calls that were refused on this rank.
    void skip(unsigned calls);
    void refuse(Collective collective) { skip(tracker_.numbers(collective) ? 1 : 0); }
    // Never waits. True if anything changed.
    bool advance();
    [[nodiscard]] bool finished() const { return call_ == nullptr; }

    // After advance() has changed nothing. Throws if the call can never end.
    void run_watchdog(bool avoids_open_mpi = false);

    // While handling what one of those has thrown. Cancels the receives that wait for their
    // messages, since the application is about to get its buffers back, and throws the cause.
    [[noreturn]] void abort_call();

    // For a call that is likely to be the next.
    [[gnu::always_inline]] void prefetch_for(const Call& call) const {
        if (call.kept.context == id_) [[likely]] {
            call.kept.list.first_links.prefetch(call.kept.bytes);
        }
    }
    // Starts the call and waits for it, while keeping the rest of MPI moving.
    inline void run(Call& call);

    // Null unless the job is profiled, by us or by a vendor's profiler.
    [[nodiscard]] CallTimer* timer() const { return timer_.get(); }
    // These two need one. The second is for a request that the caller has timed, and that has
    // ended.
    inline void run_profiled(Call& call);
    void record(const Call& call, CallTimer::Clock::time_point now) {
        timer_->end(now, row_, call, matching_.paths);
    }

    // The plan of a call that has run, if running it was all that the context had to do, and no
    // other call with the same decision would need more. Else null.
    [[nodiscard]] const Plan* plain_plan_of(const Call& call) const {
        const bool is_plain = ready_->only_executes && !ready_->planner.tells_of_sizes() && !timer_;
        return is_plain && ready_->planner.has_plan_for(call) ? call.plan : nullptr;
    }

    // Whether advance() needs nothing of Open MPI, so that any thread may call it.
    [[nodiscard]] bool needs_only_shared_memory() const {
        return !tolerates_faults_ && (tracker_.sees_all_logs() || comm_.ranks == 1);
    }

    // These three are for a caller that launches kernels itself, once the context has bootstrapped.
    [[nodiscard]] const Planner& planner() const { return ready_->planner; }
    // Null unless all ranks share it.
    [[nodiscard]] NodeArena* shared_arena();
    // Until the next call, for the component's own messages.
    [[nodiscard]] Links& lend_links();

    // The communicator has been revoked or has lost a rank. Even a finished call has then failed,
    // for it may have read a peer's GPU memory after that peer had left.
    [[nodiscard]] bool is_interrupted() const {
        return tolerates_faults_ && has_heard_of_interruption();
    }
    // From then on, in place of start() and advance(). Never waits. Once no message is under way
    // any more, it lets go of everything and gives the call's error.
    std::optional<gpu_tuned_status> drain();

private:
    // A peer on another core usually answers sooner than a round of Open MPI's progress would
    // return.
    static constexpr unsigned idle_turns_per_progress = 64;

    enum class Phase : std::uint8_t {
        bootstrapping,
        checking,
        awaiting_default_stream,
        copying_in,
        in_order,
        agreeing,
        on_gpus,
        executing,
        between_passes,
        rewinding,
        copying_out
    };

    struct Connections {
        Connections(const RegionPlace& place, Context& context);

        [[nodiscard]] const NodeRegion* region() const {
            return region_ref ? region_ref->region() : nullptr;
        }

        std::shared_ptr<KeyHold> key_hold;    // keeps the FIFOs for a later communicator
        std::optional<RegionRef> region_ref;  // empty while the context is detached
        Links links;
    };

    // What depends on the CommConfig.
    struct Ready {
        Ready(CommConfig config, Context& context);

        void abandon_kernel() const noexcept {
            if (device_executor) {
                device_executor->abandon();
            }
        }

        Links& links;
        Planner planner;
        std::unique_ptr<PeerBuffers> peer_buffers;        // of a persistent call
        std::unique_ptr<DeviceExecutor> device_executor;  // from the first call that has a vote
        std::unique_ptr<ArgumentCheck> check;
        Executor executor;
        std::unique_ptr<MemoryAgreement> memory_agreement;  // from the first call that needs one
        Copier copier;
        bool bootstrapped_without_gpus;
        bool only_executes;  // it does nothing for a call beyond running its schedule
    };

    [[nodiscard]] bool has_heard_of_interruption() const;
    [[nodiscard]] bool needs_standard_float_mode() const;
    [[nodiscard]] bool is_ordinary(const Call& call) const;
    [[nodiscard]] bool may_come_to_vote(Collective collective) const;
    void start_afresh(Call& call);
    void keep_steps(Call& call, const Plan& plan, const CallIdentity& identity) const;
    inline void start_in_order(Call& call, const StepList& list, int algorithm);
    inline bool advance_in_order();
    void leave_order(StepState state);
    inline bool wait_in_order();
    void forget_links();
    void wait();
    inline void progress_unless_it_has_waited(unsigned idle_turns);
    [[noreturn]] void end_interrupted_call();
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): unless it is detached or drained
    [[nodiscard]] Connections& connections() { return *connections_; }
    void open_log();
    void mark_aborted();
    void drop_connections();
    void configure(CommConfig config);
    [[nodiscard]] bool bootstraps_now(const Call& call) const;
    void start_unsettled();
    bool advance_other_phase();
    bool advance_bootstrap();
    void take_size_of(const RankSignature& smallest);
    void end_bootstrap();
    void begin_call();
    bool execute_after_default_stream();
    [[nodiscard]] bool can_vote() const;
    [[nodiscard]] std::optional<std::string_view> why_no_agreement(const Call& call) const;
    [[nodiscard]] bool needs_agreement_round(const Call& call) const;
    bool settle_memory();
    bool advance_agreement();
    [[nodiscard]] Plan& agreed_plan();
    void execute();
    void execute_afresh();
    void start_host_engine(Plan& plan);
    bool start_on_gpus(bool only_prepares);
    bool advance_on_gpus();
    void map_peer_buffers();
    void resize(const Resize& wanted);
    inline void run_timed(Call& call);
    void run_in_range(Call& call);
    void end_execution();
    void end_call();

    const CommInfo& comm_;
    ContextResources& resources_;
    PmlNetwork network_;
    CallForm form_;
    CallTracker tracker_;
    CallMatching matching_{tracker_};
    Watchdog watchdog_{tracker_, matching_};
    ProgressTimer progress_timer_;
    Phase phase_ = Phase::executing;
    bool is_settled_ = false;  // a call begins with no more ado
    // Of the current call, once that is settled. Host also where it makes no difference.
    std::optional<MemoryKind> memory_;
    unsigned idle_turns_in_order_ = 0;
    std::uint64_t id_ = 0;     // changes whenever the steps that calls have kept may no longer hold
    FirstLinks latest_links_;  // of the last call that was planned, and ran in order
    CommConfig::Bootstraps bootstraps_ = CommConfig::Bootstraps::never;
    Bootstrap::Purpose bootstrap_purpose_ = Bootstrap::Purpose::communicator;
    bool is_drained_ = false;
    bool tolerates_faults_ = comm_.process.traits.tolerates_faults;
    bool oversubscribed_ = comm_.services().oversubscribed();
    bool has_inherited_config_ = false;  // and no bootstrap has replaced it
    std::uint32_t unverified_settings_ = 0;
    std::unique_ptr<CallTimer> timer_;
    std::optional<Connections> connections_;  // always at one address, which the planner knows
    std::unique_ptr<Bootstrap> bootstrap_;
    std::unique_ptr<Ready> ready_;
    Call* call_ = nullptr;
    profile::Row* row_ = nullptr;  // of the latest call; null if it moved nothing
};

}  // namespace gpu_tuned
