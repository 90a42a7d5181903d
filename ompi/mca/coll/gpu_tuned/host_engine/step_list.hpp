// Steps in the form that the executor walks, with the links of the short ones looked up.
#pragma once

#include <ranges>
#include <vector>

#include "host_engine/short_step.hpp"

namespace gpu_tuned {

struct BoundStep {
    // Those before `other_remote` are the commonest short steps, with one destination and at most
    // one link: see simple_step.hpp. A reduction has one local source, and a remote receive may be
    // one. A remote step has a link to another node, and becomes `sent` if the network does not
    // take its packets at once.
    enum class Kind : std::uint8_t {
        send,
        receive,
        receive_and_reduce,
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

// The links within the node on which a schedule first sends and receives, if any.
struct FirstLinks {
    // Starts their next lines on the way between the cores. That takes longer than all that a call
    // of `bytes` does before its first step.
    [[gnu::always_inline]] void prefetch(std::size_t bytes) const {
        if (writer != nullptr) {
            writer->prefetch_watched_lines(bytes > Line::payload_bytes);
        }
        if (reader != nullptr) {
            reader->prefetch_line();
        }
    }

    const FifoWriter* writer = nullptr;
    const FifoReader* reader = nullptr;
};

// All the steps of a schedule. To run them in order, the executor needs nothing else.
struct StepList {
    StepList() = default;
    StepList(const StepList&) = delete;
    StepList& operator=(const StepList&) = delete;
    ~StepList() = default;

    // Copies a list that is to run in order on these operands, or on shifted ones.
    void assign(const StepList& other, const Operands& operands);
    void reserve_for(const StepList& other) {
        steps.reserve(other.steps.size());
        ports.reserve(other.ports.size());
    }
    // Once the ports have stopped moving.
    void link_ports();
    [[nodiscard]] BoundSteps last_group() const {
        return {steps.data() + last_group_start, steps.data() + steps.size()};
    }

    FirstLinks first_links;
    std::vector<BoundStep> steps;
    Protocol protocol = Protocol::simple;
    // A port's offset counts from the first byte of its buffer in memory, not in packed bytes.
    bool has_located_ports = false;
    std::uint32_t last_group_start = 0;
    std::uint32_t most_steps_in_group = 0;
    Links* links = nullptr;
    std::vector<ShortPort> ports;
};

}  // namespace gpu_tuned
