// The commonest short steps, while their messages fit into a line, a cell or a packet of the
// network, and all goes as expected. They take half the instructions of try_short_step(), to which
// they leave all else.
#pragma once

#include <array>

#include "host_engine/bound_schedule.hpp"

namespace gpu_tuned {

// The part of try_simple_step() that sends to another node.
StepState send_remote(const ShortPort& port, const std::byte* from, std::size_t bytes);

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
        return from != nullptr && ports[1].writer().try_send(task.protocol, from, bytes)
                   ? finished
                   : piecewise;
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

    const bool reduces = step.source_count == 2;
    const std::size_t incoming = ports[0].link != nullptr ? 0 : 1;
    const std::array to{locate(ports[step.source_count])};
    const std::byte* own = reduces ? locate(ports[1 - incoming]) : to[0];
    if (to[0] == nullptr || own == nullptr) {
        return piecewise;
    }
    const auto take = [&](const std::byte* payload) {
        if (reduces) {
            const auto from = incoming == 0 ? std::array{payload, own} : std::array{own, payload};
            task.operands->reducer.combine(from, to, bytes);
        } else {
            copy_host_bytes(to[0], payload, bytes);
        }
    };
    if (step.kind == Kind::remote_receive) {
        const auto payload = ports[incoming].expect_remote(bytes);
        if (!payload || payload->size() != bytes) {
            return payload ? piecewise : untouched;
        }
        take(payload->data());
        ports[incoming].release_remote();
        return finished;
    }
    NodeRecvConn& conn = ports[incoming].recv_conn();
    const auto [payload, has_packet] = conn.find_short(task.protocol, bytes);
    if (payload == nullptr) {
        return has_packet ? piecewise : untouched;
    }
    take(payload);
    conn.release_short(bytes);
    return finished;
}

}  // namespace gpu_tuned
