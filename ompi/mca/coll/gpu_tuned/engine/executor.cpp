#include "engine/executor.hpp"

namespace gpu_tuned {

void Executor::LaneRunner::start(const Job& job, const Lane& lane, int first_track) {
    cursor_ = Cursor(*job.schedule, lane);
    first_track_ = first_track;
    enter_group(job);
}

void Executor::LaneRunner::skip_to(const Job& job, const ShortCall::Position& position) {
    for (std::size_t group = 0; group < position.group; ++group) {
        cursor_.next();
    }
    enter_group(job);
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        if ((position.pending >> index & 1) == 0) {
            states_[index] = StepState::finished;
            --unfinished_;
        }
    }
}

void Executor::LaneRunner::enter_group(const Job& job) {
    if (cursor_.done()) {
        return;
    }
    steps_ = cursor_.steps();
    unfinished_ = steps_.size();
    if (states_.size() < steps_.size()) {
        states_.resize(steps_.size());
        runners_.resize(steps_.size());
    }
    std::fill_n(states_.begin(), steps_.size(), StepState::untouched);
    const bool on_gpu = job.gpu != nullptr;
    held_ = {false, on_gpu, on_gpu};
}

bool Executor::LaneRunner::advance(const Job& job) {
    if (held_ != decltype(held_){}) {
        release_waves(job);
    }
    bool changed = false;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        if (states_[index] != StepState::finished) {
            changed |= advance_step(job, index);
            unfinished_ -= states_[index] == StepState::finished ? 1 : 0;
        }
    }
    if (unfinished_ == 0) {
        cursor_.next();
        enter_group(job);
    }
    return changed;
}

// Across a network, holding back would only keep transfers and copies from overlapping.
[[gnu::noinline]] void Executor::LaneRunner::release_waves(const Job& job) {
    std::array<bool, wave_count> waiting{};
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        if (is_held(index)) {
            if (states_[index] == StepState::untouched) {
                start_runner(job, index);
            }
            if (!runners_[index].can_move(limit_of(index))) {
                waiting[static_cast<std::size_t>(steps_[index].wave)] = true;
            }
        }
    }
    held_ = job.links->uses_network() ? decltype(held_){} : waiting;
}

inline bool Executor::LaneRunner::advance_step(const Job& job, std::size_t index) {
    const Step& step = steps_[index];
    if (states_[index] == StepState::untouched) {
        const bool may_write = !step.trails || states_[index - 1] == StepState::finished;
        states_[index] = try_short_step(job, cursor_, step, first_track_, may_write);
        if (states_[index] != StepState::streaming) {
            return states_[index] == StepState::finished;
        }
        start_runner(job, index);
    }
    if (is_held(index)) {
        return false;
    }
    const bool changed = runners_[index].advance(limit_of(index));
    if (runners_[index].finished()) {
        states_[index] = StepState::finished;
    }
    return changed;
}

void Executor::LaneRunner::start_runner(const Job& job, std::size_t index) {
    const bool trailed = index + 1 < steps_.size() && steps_[index + 1].trails;
    states_[index] = StepState::streaming;
    runners_[index].start(job, cursor_, steps_[index], first_track_, trailed);
}

// How far a step may go just now.
std::size_t Executor::LaneRunner::limit_of(std::size_t index) const {
    if (!steps_[index].trails || states_[index - 1] == StepState::finished) {
        return steps_[index].bytes;
    }
    return states_[index - 1] == StepState::streaming ? runners_[index - 1].bytes_done() : 0;
}

// Calls between these small functions would be a tenth of a small collective.
[[gnu::flatten]] void Executor::start(const Schedule& schedule, Protocol protocol,
                                      const Operands& operands, Links& links, GpuOptions options,
                                      const ShortCall* short_call) {
    device::Gpu* gpu = operands.gpu();
    job_.schedule = &schedule;
    job_.protocol = protocol;
    job_.operands = &operands;
    job_.links = &links;
    job_.gpu = gpu != nullptr && operands.reducer.runs_on(*gpu) ? gpu : nullptr;
    job_.lends_operands = options.lends_operands;
    job_.batch = &batch_;
    batch_.set_channels(options.channels);
    const bool plain = operands.input.is_plain_host() && operands.output.is_plain_host() &&
                       operands.reducer.element_bytes() <= max_granule;
    job_.short_step_bytes = plain ? most_short_bytes(schedule, protocol, links) : 0;
    short_call_ = plain && short_call != nullptr && short_call->is_bound() ? short_call : nullptr;
    if (can_repeat()) {
        repeat();
        return;
    }
    locate_plain_buffers();
    start_lanes();
    if (finished()) {
        release_scratch();
    }
}

void Executor::provide_scratch() {
    const std::size_t bytes = job_.schedule->scratch_bytes;
    job_.scratch.clear();
    if (job_.gpu != nullptr) {
        device_scratch_ = job_.gpu->lease_device(bytes);
    }
    if (device_scratch_) {
        job_.scratch.append({device_scratch_.data(), job_.gpu}, bytes);
    } else {
        host_scratch_ = HostBuffer(bytes);
        job_.scratch.append({host_scratch_.data()}, bytes);
    }
}

void Executor::leave_short_call() {
    short_call_ = nullptr;
    start_lanes();
    lanes_.front().skip_to(job_, position_);
}

void Executor::start_lanes() {
    const std::vector<Lane>& lanes = job_.schedule->lanes;
    lane_count_ = lanes.size();
    if (lanes_.size() < lane_count_) {
        lanes_.resize(lane_count_);
    }
    running_lanes_ = 0;
    for (std::size_t i = 0; i < lane_count_; ++i) {
        lanes_[i].start(job_, lanes[i], static_cast<int>(i) * tracks_per_lane);
        running_lanes_ += lanes_[i].finished() ? 0 : 1;
    }
}

[[gnu::flatten]] bool Executor::advance_lanes() {
    bool changed = false;
    try {
        batch_.begin_turn();
        for (LaneRunner& lane : std::span(lanes_).first(lane_count_)) {
            if (!lane.finished()) {
                changed |= lane.advance(job_);
                running_lanes_ -= lane.finished() ? 1 : 0;
            }
        }
        batch_.end_turn();
    } catch (...) {
        batch_.abandon();  // or kernels would go on using the buffers after the call has failed
        throw;
    }
    if (finished()) {
        release_scratch();
    }
    return changed;
}

[[gnu::noinline]] void Executor::abandon() noexcept {
    batch_.abandon();
    lanes_.clear();
    lane_count_ = 0;
}

}  // namespace gpu_tuned
