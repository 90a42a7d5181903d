// A schedule in the form that the executor walks, with the links of its short steps looked up.
#pragma once

#include <ranges>
#include <vector>

#include "host_engine/short_step.hpp"
#include "schedule/cursor.hpp"

namespace gpu_tuned {

struct BoundStep {
    // Those before `other_remote` are the commonest short steps, with one destination and at most
    // one link: see simple_step.hpp. A receive may reduce with one local source. A remote one has a
    // link to another node, and becomes `sent` if the network does not take its packets at once.
    enum class Kind : std::uint8_t {
        send,
        receive,
        local_copy,
        remote_send,
        remote_receive,
        other_remote,
        other_short,
        sent,
        to_start,
        piecewise
    };

    [[nodiscard]] bool is_simple() const { return kind < Kind::other_remote; }
    [[nodiscard]] bool is_remote() const {
        return kind >= Kind::remote_send && kind <= Kind::other_remote;
    }
    [[nodiscard]] std::span<const ShortPort> sources() const { return {ports, source_count}; }
    [[nodiscard]] std::span<const ShortPort> destinations() const {
        return {ports + source_count, destination_count};
    }
    [[nodiscard]] std::span<const ShortPort> all_ports() const {
        return {ports, std::size_t{source_count} + destination_count};
    }

    std::size_t bytes = 0;
    const ShortPort* ports = nullptr;  // of a short step: its sources, then its destinations
    std::uint32_t index = 0;           // in Schedule::steps
    std::uint8_t source_count = 0;
    std::uint8_t destination_count = 0;
    Kind kind = Kind::to_start;
    bool depends_on_previous = false;
};

using BoundSteps = std::ranges::subrange<const BoundStep*>;

class BoundSchedule {
public:
    // Both must outlive it. Makes only the links of short steps.
    void bind(const Schedule& schedule, Protocol protocol, Links& links);
    // After the schedule's sizes and offsets have changed, and nothing else.
    void resize();

    [[nodiscard]] const Schedule& schedule() const { return *schedule_; }
    [[nodiscard]] Protocol protocol() const { return protocol_; }
    [[nodiscard]] Links& links() const { return *links_; }
    [[nodiscard]] std::size_t most_steps_in_group() const { return most_steps_in_group_; }
    // One channel of short steps alone.
    [[nodiscard]] bool is_short() const { return is_short_; }

    // And nothing is lost by running them one after the other, each once.
    [[nodiscard]] bool suits_running_in_order() const {
        return longest_step_ <= most_bytes_in_order_;
    }

    [[nodiscard]] std::span<const BoundStep> steps() const { return steps_; }
    [[nodiscard]] BoundSteps last_group() const { return groups_.back(); }
    [[nodiscard]] BoundSteps steps_at(const Cursor& cursor) const {
        return groups_[cursor.group()];
    }

private:
    void bind_group(std::size_t index, int first_conn);
    void bind_ports(const Step& step, int first_conn, BoundStep& bound);
    [[nodiscard]] bool is_remote(const Endpoint& end, int first_conn) const;
    // 0 if its steps never run in order.
    [[nodiscard]] std::size_t most_bytes_in_order() const;
    // 0 if it is never short.
    [[nodiscard]] std::size_t most_short_bytes(const Step& step, int first_conn) const;

    const Schedule* schedule_ = nullptr;
    Links* links_ = nullptr;
    Protocol protocol_ = Protocol::simple;
    bool is_short_ = false;
    std::uint32_t most_steps_in_group_ = 0;
    std::size_t most_short_bytes_ = 0;  // up to which every step is short
    std::size_t longest_step_ = SIZE_MAX;
    std::size_t most_bytes_in_order_ = 0;
    // One for each of the schedule's.
    std::vector<BoundSteps> groups_;
    std::vector<BoundStep> steps_;
    std::vector<ShortPort> ports_;
};

}  // namespace gpu_tuned
