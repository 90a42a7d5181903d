// Short steps that have a link to another node.
#include "host_engine/simple_step.hpp"
#include "transport/net/network_link.hpp"

namespace gpu_tuned {

[[gnu::flatten]] std::optional<std::span<const std::byte>> ShortPort::expect_remote(
    std::size_t bytes, bool may_wait) const {
    return static_cast<NetworkRecvConn*>(link)->expect_packet(bytes, may_wait);
}

[[gnu::flatten]] void ShortPort::release_remote() const {
    static_cast<NetworkRecvConn*>(link)->release_packet();
}

std::byte* ShortPort::reserve_remote(std::size_t bytes) const {
    return static_cast<NetworkSendConn*>(link)->reserve_packet(bytes);
}

void ShortPort::commit_remote(std::size_t bytes) const {
    static_cast<NetworkSendConn*>(link)->commit_packet(bytes);
}

bool packets_have_left(std::span<const ShortPort> destinations) {
    bool all = true;
    for (const ShortPort& port : destinations) {
        all =
            (!port.is_remote || static_cast<NetworkSendConn*>(port.link)->packet_has_left()) && all;
    }
    return all;
}

[[gnu::flatten]] StepState send_remote(const ShortPort& port, const std::byte* from,
                                       std::size_t bytes) {
    auto& conn = static_cast<NetworkSendConn&>(*port.link);
    copy_host_bytes(conn.reserve_packet(bytes), from, bytes);
    conn.commit_packet(bytes);
    return conn.packet_has_left() ? StepState::finished : StepState::sent;
}

[[gnu::flatten]] StepState try_remote_step(const CollTask& task, std::size_t iteration,
                                           std::span<const ShortPort> sources,
                                           std::span<const ShortPort> destinations,
                                           std::size_t bytes, bool may_write) {
    const StepState state =
        try_short_step<true>(task, iteration, sources, destinations, bytes, may_write);
    return state == StepState::finished && !packets_have_left(destinations) ? StepState::sent
                                                                            : state;
}

}  // namespace gpu_tuned
