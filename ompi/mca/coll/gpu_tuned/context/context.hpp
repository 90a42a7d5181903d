#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/inheritance.hpp"
#include "bootstrap/peer_buffers.hpp"
#include "bridge/clocks.hpp"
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
        : rules(process), failed(process), query_server(process, failed) {}

    RuleCache rules;
    ArenaCache arena;
    std::shared_ptr<const JobConfig> job;  // between MPI_Init and MPI_Finalize
    FailedCommunicators failed;
    StatusQueryServer query_server;
};

// Runs a sequence of calls that every rank makes in the same order, one at a time, over links that
// nothing else uses. If its CommConfig is incomplete, it bootstraps during a call in which all
// ranks wait for each other anyway.
//
// A communicator has one for its blocking calls, one for its non-blocking calls, and one for
// those that MPI_Comm_idup makes at moments that differ between ranks. Persistent calls may
// be started in any order, so each has its own.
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
    void start(Call& call);
    // In the place of calls that were refused on this rank.
    void skip(unsigned calls);
    void refuse(Collective collective) { skip(tracker_.numbers(collective) ? 1 : 0); }
    // Never waits. True if anything changed.
    bool advance();
    [[nodiscard]] bool finished() const { return call_ == nullptr; }

    // After advance() has changed nothing. Throws if the call can never end.
    void run_watchdog();

    // While handling what one of those has thrown. Cancels the receives that wait for their
    // messages, since the application is about to get its buffers back, and throws the cause.
    [[noreturn]] void abort_call();

    // Starts the call and waits for it, while keeping the rest of MPI moving.
    void run(Call& call);
    // In its place, for a lone rank's copy that has run here before. False if it is no such call.
    [[nodiscard]] bool repeat_alone(const Call& call) {
        if (!call.only_copies || call_ != nullptr || tolerates_faults_ ||
            !ready_->planner.has_plan_for(call) ||
            (call.gpus_in_use && device::has_seen_gpu_memory())) {
            return false;
        }
        note_algorithm(*call.plan->choice.algorithm);
        const auto& [input, output, reducer] = call.operands;
        copy_host_bytes(output.front().data, input.front().data,
                        std::min(input.size(), output.size()));
        return true;
    }

    // The communicator has been revoked or has lost a rank. Even a finished call has then failed,
    // for it may have read a peer's GPU memory after that peer had left.
    [[nodiscard]] bool is_interrupted() const {
        return tolerates_faults_ && has_heard_of_interruption();
    }
    // From then on, in place of start() and advance(). Never waits. Once no message is under way
    // any more, it lets go of everything and gives the call's error.
    std::optional<gpu_tuned_status> drain();

private:
    enum class Phase : std::uint8_t {
        bootstrapping,
        checking,
        awaiting_default_stream,
        copying_in,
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

        Links& links;
        Planner planner;
        std::unique_ptr<PeerBuffers> peer_buffers;        // of a persistent call
        std::unique_ptr<DeviceExecutor> device_executor;  // with coll_gpu_tuned_device_flags
        std::unique_ptr<ArgumentCheck> check;
        Executor executor;
        Copier copier;
        bool bootstrapped_without_gpus;
        bool only_executes;  // it does nothing for a call beyond running its schedule
    };

    [[nodiscard]] bool has_heard_of_interruption() const;
    [[nodiscard]] bool needs_standard_float_mode() const;
    [[nodiscard]] bool is_ordinary(const Call& call) const;
    bool run_in_order(Call& call);
    void wait();
    void progress_unless_it_has_waited(unsigned idle_turns);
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
    void execute();
    void execute_afresh();
    void resize(const Resize& wanted);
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
    CommConfig::Bootstraps bootstraps_ = CommConfig::Bootstraps::never;
    Bootstrap::Purpose bootstrap_purpose_ = Bootstrap::Purpose::communicator;
    bool is_drained_ = false;
    bool tolerates_faults_ = comm_.process.traits.tolerates_faults;
    bool oversubscribed_ = comm_.services().oversubscribed();
    bool has_inherited_config_ = false;  // and no bootstrap has replaced it
    std::uint32_t unverified_settings_ = 0;
    std::optional<Connections> connections_;  // always at one address, which the planner knows
    std::unique_ptr<Bootstrap> bootstrap_;
    std::unique_ptr<Ready> ready_;
    Call* call_ = nullptr;
    ReportRow* report_row_ = nullptr;
    std::chrono::steady_clock::time_point started_;
};

}  // namespace gpu_tuned
