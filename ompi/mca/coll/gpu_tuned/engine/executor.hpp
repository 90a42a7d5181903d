#pragma once

#include <array>
#include <vector>

#include "engine/short_call.hpp"
#include "engine/step_runner.hpp"

namespace gpu_tuned {

// Runs schedules, one at a time, in short turns that never wait. Blocking, non-blocking and
// persistent calls differ only in who gives it those turns.
class Executor {
public:
    // All must outlive the run. `short_call` has been bound to the same schedule and links.
    void start(const Schedule& schedule, Protocol protocol, const Operands& operands, Links& links,
               GpuOptions options = {}, const ShortCall* short_call = nullptr);

    // Whether the last run was a short call from start to end.
    [[nodiscard]] bool can_repeat() const { return short_call_ != nullptr; }
    // Starts it again. Only the addresses in its operands may have changed.
    void repeat() {
        locate_plain_buffers();
        position_ = short_call_->start();
        running_lanes_ = 1;
    }

    // Gives every running step one turn. True if anything changed.
    bool advance() {
        if (short_call_ == nullptr) {
            return advance_lanes();
        }
        const ShortCall::Turn turn = short_call_->advance(job_, position_);
        if (turn == ShortCall::Turn::finished) {
            running_lanes_ = 0;
            release_scratch();
        } else if (turn == ShortCall::Turn::needs_streaming) [[unlikely]] {
            leave_short_call();
        }
        return turn != ShortCall::Turn::waited;
    }
    [[nodiscard]] bool finished() const { return running_lanes_ == 0; }
    // Ends the work that is queued on GPUs, and gives back its staging memory, which other calls
    // may be waiting for. The run cannot go on afterwards.
    void abandon() noexcept;
    // For when the network may still touch the scratch memory: it is never handed out again.
    void abandon_scratch() noexcept {
        host_scratch_.abandon();
        device_scratch_.abandon();
    }

private:
    class LaneRunner {
    public:
        void start(const Job& job, const Lane& lane, int first_track);
        void skip_to(const Job& job, const ShortCall::Position& position);
        bool advance(const Job& job);
        [[nodiscard]] bool finished() const { return cursor_.done(); }

    private:
        void enter_group(const Job& job);
        bool advance_step(const Job& job, std::size_t index);
        void start_runner(const Job& job, std::size_t index);
        [[nodiscard]] std::size_t limit_of(std::size_t index) const;
        [[nodiscard]] bool is_held(std::size_t index) const {
            return held_[static_cast<std::size_t>(steps_[index].wave)];
        }
        void release_waves(const Job& job);

        Cursor cursor_;
        int first_track_ = 0;
        std::span<const Step> steps_;  // of the current group
        std::size_t unfinished_ = 0;
        std::array<bool, wave_count> held_{};
        // One of each for a step. A runner is in use while its step is streaming.
        std::vector<StepState> states_;
        std::vector<StepRunner> runners_;
    };

    void locate_plain_buffers() {
        if (job_.schedule->scratch_bytes > 0) {
            provide_scratch();
        }
        job_.plain_buffers = {job_.operands->input.front().data, job_.operands->output.front().data,
                              host_scratch_.data()};
    }
    void release_scratch() {
        if (job_.schedule->scratch_bytes > 0) {
            host_scratch_ = {};
            device_scratch_ = {};
        }
    }
    void provide_scratch();
    void leave_short_call();
    bool advance_lanes();
    void start_lanes();

    Job job_;
    const ShortCall* short_call_ = nullptr;  // while it stands in for the lanes
    ShortCall::Position position_;
    Batch batch_;
    std::vector<LaneRunner> lanes_;
    std::size_t lane_count_ = 0;
    std::size_t running_lanes_ = 0;
    HostBuffer host_scratch_;
    device::Lease device_scratch_;
};

}  // namespace gpu_tuned
