// The commonest short steps, while all goes as expected. They take half the instructions of
// try_short_step(), to which they leave all else.
#pragma once

#include <array>

#include "host_engine/bound_schedule.hpp"

namespace gpu_tuned {

// The part of try_simple_step() that sends to another node.
StepState send_remote(const ShortPort& port, const std::byte* from, std::size_t bytes);

inline StepState send_in_node(const CollTask& task, FifoWriter& writer, const std::byte* from,
                              std::size_t bytes) {
    if (writer.try_send(task.protocol, from, bytes)) [[likely]] {
        return StepState::finished;
    }
    bool suits_prefetch = false;
    if (bytes <= FifoRings::cell_bytes || task.protocol != Protocol::simple ||
        !writer.try_send_in_slot(from, bytes, suits_prefetch)) {
        return StepState::piecewise;
    }
    task.slot_bytes = suits_prefetch ? bytes : 0;
    return StepState::finished;
}

// Passes the payload to `take`, once it is there.
template <class Take>
StepState receive_in_node(const CollTask& task, NodeRecvConn& conn, std::size_t bytes, Take take) {
    const ShortMessage message = conn.find_short(task.protocol, bytes);
    if (message.payload == nullptr) {
        return message.has_packet ? StepState::piecewise : StepState::untouched;
    }
    take(message.payload);
    conn.release_short(message, bytes);
    return StepState::finished;
}

// `locate` gives the address of the step's bytes at a local port, or null if they have none.
// Returns `piecewise`, having changed nothing, if the step is not so simple after all.
template <class Locate>
StepState try_simple_step(const CollTask& task, const BoundStep& step, Locate locate) {
    using Kind = BoundStep::Kind;
    using enum StepState;
    const std::size_t bytes = step.bytes;
    const ShortPort* ports = step.ports;
    if (step.kind == Kind::send) {
        const std::byte* from = locate(ports[0]);
        return from != nullptr ? send_in_node(task, ports[1].writer(), from, bytes) : piecewise;
    }
    if (step.kind == Kind::receive) {
        std::byte* to = locate(ports[1]);
        const auto copy = [&](const std::byte* payload) { copy_host_bytes(to, payload, bytes); };
        return to != nullptr ? receive_in_node(task, ports[0].recv_conn(), bytes, copy) : piecewise;
    }
    if (step.kind == Kind::local_copy) {
        const std::byte* from = locate(ports[0]);
        std::byte* to = locate(ports[1]);
        if (from == nullptr || to == nullptr || from == to) {
            return piecewise;
        }
        copy_host_bytes(to, from, bytes);
        return finished;
    }
    if (step.kind == Kind::remote_send) {
        const std::byte* from = locate(ports[0]);
        return from != nullptr ? send_remote(ports[1], from, bytes) : piecewise;
    }

    const bool reduces = step.kind == Kind::receive_and_reduce || step.source_count == 2;
    const std::size_t incoming = ports[0].link != nullptr ? 0 : 1;
    std::byte* const to = locate(ports[reduces ? 2 : 1]);
    const std::byte* own = reduces ? locate(ports[1 - incoming]) : to;
    if (to == nullptr || own == nullptr) {
        return piecewise;
    }
    const auto reduce = [&](const std::byte* payload) {
        const auto from = incoming == 0 ? std::array{payload, own} : std::array{own, payload};
        task.operands->reducer.combine(from, std::array{to}, bytes);
    };
    if (step.kind == Kind::receive_and_reduce) {
        return receive_in_node(task, ports[incoming].recv_conn(), bytes, reduce);
    }
    const auto payload = ports[incoming].expect_remote(bytes, task.may_wait);
    if (!payload || payload->size() != bytes) {
        return payload ? piecewise : untouched;
    }
    reduces ? reduce(payload->data()) : copy_host_bytes(to, payload->data(), bytes);
    ports[incoming].release_remote();
    return finished;
}

}  // namespace gpu_tuned
