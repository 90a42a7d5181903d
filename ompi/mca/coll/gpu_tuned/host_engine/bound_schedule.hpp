// Binds a schedule to links, and tells how the executor can run it.
#pragma once

#include <vector>

#include "host_engine/step_list.hpp"
#include "schedule/cursor.hpp"

namespace gpu_tuned {

class BoundSchedule {
public:
    // Both must outlive it. Makes only the links of short steps.
    void bind(const Schedule& schedule, Protocol protocol, Links& links);
    // After the schedule's sizes and offsets have changed, and nothing else.
    void resize();

    [[nodiscard]] const Schedule& schedule() const { return *schedule_; }
    [[nodiscard]] Protocol protocol() const { return list_.protocol; }
    [[nodiscard]] Links& links() const { return *list_.links; }
    [[nodiscard]] std::size_t most_steps_in_group() const { return list_.most_steps_in_group; }
    // One channel of short steps alone.
    [[nodiscard]] bool is_short() const { return is_short_; }

    // And nothing is lost by running them one after the other, each once.
    [[nodiscard]] bool suits_running_in_order() const {
        return longest_step_ <= most_bytes_in_order_;
    }

    // If it does, it also would with steps of up to this length.
    [[nodiscard]] std::size_t most_bytes_in_order() const { return most_bytes_in_order_; }

    [[nodiscard]] const StepList& list() const { return list_; }
    [[nodiscard]] BoundSteps steps_at(const Cursor& cursor) const {
        return groups_[cursor.group()];
    }

private:
    void bind_group(std::size_t index, int first_conn);
    void bind_ports(const Step& step, int first_conn, BoundStep& bound);
    [[nodiscard]] bool is_remote(const Endpoint& end, int first_conn) const;
    // 0 if its steps never run in order.
    [[nodiscard]] std::size_t find_most_bytes_in_order() const;
    // 0 if it is never short.
    [[nodiscard]] std::size_t most_short_bytes(const Step& step, int first_conn) const;

    const Schedule* schedule_ = nullptr;
    bool is_short_ = false;
    std::size_t most_short_bytes_ = 0;  // up to which every step is short
    std::size_t longest_step_ = SIZE_MAX;
    std::size_t most_bytes_in_order_ = 0;
    std::vector<BoundSteps> groups_;  // one for each of the schedule's
    StepList list_;
};

}  // namespace gpu_tuned
