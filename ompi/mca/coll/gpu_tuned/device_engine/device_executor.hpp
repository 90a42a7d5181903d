#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>

#include "device_engine/dev_comm_setup.hpp"
#include "device_engine/device_engine.hpp"
#include "diagnostics/call_tracker.hpp"
#include "plan/direct_arguments.hpp"
#include "plan/plan.hpp"

namespace gpu_tuned {

// Runs a context's calls as in-kernel collectives, one kernel on each rank, if all ranks vote for
// it. It never waits.
//
// A late rank is waited for in the vote, on the host. Once that is won, every rank launches without
// the application's help: it is inside a blocking call, or has a progress thread. So a kernel never
// waits for the application, which is free to synchronise with the GPU.
//
// A peer's kernel may still be queued behind one of RCCL's, say, whose partner is queued behind
// this rank's. So a direct kernel that has waited for long makes way, and is resumed.
class DeviceExecutor final : LaunchQueue::Entry {
public:
    enum class Verdict : std::uint8_t {
        pending,
        lost,  // on all ranks, and no buffer has been touched
        won,   // the plan is for the host to run, or was only to be prepared
        ran
    };

    // All of the tracker's ranks share `region`, which is in `arena`.
    DeviceExecutor(DeviceEngine& engine, CallTracker& tracker, Links& links, NodeArena& arena,
                   const NodeRegion& region);
    DeviceExecutor(const DeviceExecutor&) = delete;
    DeviceExecutor& operator=(const DeviceExecutor&) = delete;
    ~DeviceExecutor() { abandon(); }

    // For the call that the tracker has entered. It and the plan must stay in place until there is
    // a verdict. If it `only_prepares`, it sets up all that the call will need.
    void start(const Call& call, Plan& plan, bool only_prepares);
    // True if anything changed.
    bool advance();
    [[nodiscard]] Verdict verdict() const { return verdict_; }
    // Whether the kernel has put the result where the call would copy it from its bounce buffer.
    [[nodiscard]] bool has_copied_out() const { return verdict_ == Verdict::ran && copies_out_; }

    // After a failure. No kernel uses the call's buffers afterwards.
    void abandon() noexcept;

private:
    using Variant = kernels::in_kernel::Variant;
    enum class Phase : std::uint8_t { idle, voting, setting_up, running };

    [[nodiscard]] RefusalReason prepare();
    [[nodiscard]] RefusalReason prepare_direct();
    [[nodiscard]] RefusalReason prepare_interpreter();
    [[nodiscard]] bool is_interpreted() const { return plan_->path == GpuPath::interpreter; }
    [[nodiscard]] bool is_set_up() const { return peers_.gpus != 0; }
    [[nodiscard]] bool is_probing() const { return setup_ && setup_->needs_probe(); }
    [[nodiscard]] bool uses_cheap_fence() const;

    void cast_vote();
    bool advance_vote();
    [[nodiscard]] std::chrono::milliseconds time_waited();
    void look_at_peers();
    bool advance_setup();
    bool advance_kernel();
    void conclude(Verdict verdict);
    void log_launch() const;

    void launch() noexcept override;
    bool poll() noexcept override;
    void attempt(FunctionRef<void()> work) noexcept;
    void launch_direct();
    void launch_interpreter();
    void launch_probe(bool resumes);
    // Both are false if the kernel has ended for good.
    bool resume_probe();
    bool resume_call();

    DeviceEngine& engine_;
    CallTracker& tracker_;
    const CommInfo& comm_;
    Links& links_;
    NodeArena& arena_;
    BallotBox& box_;

    DeviceEngine::Claim claim_;  // of the GPU of its first call
    device::DevComm* dev_comm_ = nullptr;
    Peers peers_;
    // What a set-up has failed for is not tried again.
    bool is_refused_ = false;
    bool fifos_are_refused_ = false;
    bool waits_as_root_ = true;

    // For the length of a call.
    const Call* call_ = nullptr;
    Plan* plan_ = nullptr;
    bool only_prepares_ = false;
    bool copies_out_ = false;
    Phase phase_ = Phase::idle;
    Verdict verdict_ = Verdict::lost;
    unsigned votes_ = 0;  // that it has cast
    std::optional<std::chrono::milliseconds> waiting_since_;
    std::unique_ptr<DevCommSetup> setup_;
    kernels::in_kernel::DirectArguments direct_{};
    unsigned fifo_set_ = 0;
    device::PooledBuffer scratch_;

    // From the launch to its end, these and `direct_` belong to the launch queue's lock.
    device::Event done_;
    unsigned spins_left_ = 0;
    std::chrono::milliseconds probe_deadline_{};
    bool has_resumed_probe_ = false;
    std::exception_ptr kernel_failure_;
    std::atomic<bool> has_ended_ = false;
};

}  // namespace gpu_tuned
