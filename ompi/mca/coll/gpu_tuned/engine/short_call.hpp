// A schedule of short steps alone, with its links looked up beforehand. Its steps and their order
// are the cursor's, so it is still what the checker has proved.
#pragma once

#include <bit>
#include <vector>

#include "engine/short_step.hpp"

namespace gpu_tuned {

class ShortCall {
public:
    struct Position {
        std::size_t group = 0;      // in the cursor's order
        std::uint64_t pending = 0;  // a bit for each of its steps
    };
    enum class Turn : std::uint8_t { waited, moved, finished, needs_streaming };

    // Leaves it unbound if the schedule is not of that kind. The links must outlive it.
    void bind(const Schedule& schedule, Protocol protocol, Links& links);
    [[nodiscard]] bool is_bound() const { return !groups_.empty(); }

    [[nodiscard]] Position start() const { return {0, groups_.front().all_steps}; }

    // Tries each pending step of the current group once.
    Turn advance(const Job& job, Position& position) const {
        const BoundStep* steps = &steps_[groups_[position.group].first_step];
        std::uint64_t pending = position.pending;
        for (std::uint64_t left = pending; left != 0; left &= left - 1) {
            const int index = std::countr_zero(left);
            const BoundStep& step = steps[index];
            const StepState state = try_step(job, step, (pending & step.leader) == 0);
            if (state == StepState::finished) {
                pending &= ~(std::uint64_t{1} << index);
            } else if (state == StepState::streaming) [[unlikely]] {
                position.pending = pending;
                return Turn::needs_streaming;
            }
        }
        if (pending != 0) {
            return std::exchange(position.pending, pending) == pending ? Turn::waited : Turn::moved;
        }
        if (&groups_[position.group] == &groups_.back()) {
            return Turn::finished;
        }
        position.pending = groups_[++position.group].all_steps;
        return Turn::moved;
    }

private:
    struct BoundStep {
        const ShortSource* sources;
        const ShortDestination* destinations;
        std::uint32_t source_count;
        std::uint32_t destination_count;
        std::size_t bytes;
        std::uint64_t leader;  // the bit of the step that it trails, if any
    };
    struct BoundGroup {
        std::size_t first_step;
        std::uint64_t all_steps;
    };

    // The commonest shapes get code without loops.
    static StepState try_step(const Job& job, const BoundStep& step, bool may_write) {
        const std::span from(step.sources, step.source_count);
        const std::span to(step.destinations, step.destination_count);
        if (to.size() == 1 && from.size() == 1) {
            return try_short_step(job, from.first<1>(), to.first<1>(), step.bytes, may_write);
        }
        if (to.size() == 1 && from.size() == 2) {
            return try_short_step(job, from.first<2>(), to.first<1>(), step.bytes, may_write);
        }
        return try_wide_step(job, step, may_write);
    }
    static StepState try_wide_step(const Job& job, const BoundStep& step, bool may_write);
    void add_group(const Schedule& schedule, const Cursor& cursor, const Links& links);

    std::vector<ShortSource> sources_;
    std::vector<ShortDestination> destinations_;
    std::vector<BoundStep> steps_;
    std::vector<BoundGroup> groups_;
};

}  // namespace gpu_tuned
