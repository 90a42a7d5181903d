// Short steps that have a link to another node.
#include "host_engine/short_step.hpp"
#include "transport/net/network_link.hpp"

namespace gpu_tuned {

std::optional<std::span<const std::byte>> ShortPort::expect_remote(std::size_t bytes) const {
    return static_cast<NetworkRecvConn*>(link)->expect_packet(bytes);
}

void ShortPort::release_remote() const { static_cast<NetworkRecvConn*>(link)->release_packet(); }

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

template <std::size_t source_count, std::size_t destination_count>
[[gnu::flatten, gnu::noinline]] static StepState try_with(
    const CollTask& task, std::size_t iteration, std::span<const ShortPort, source_count> sources,
    std::span<const ShortPort, destination_count> destinations, std::size_t bytes, bool may_write) {
    const StepState state =
        try_short_step<true>(task, iteration, sources, destinations, bytes, may_write);
    return state == StepState::finished && !packets_have_left(destinations) ? StepState::sent
                                                                            : state;
}

StepState try_remote_step(const CollTask& task, std::size_t iteration, const ShortPort* ports,
                          std::size_t source_count, std::size_t destination_count,
                          std::size_t bytes, bool may_write) {
    const std::span sources(ports, source_count);
    const std::span destinations(ports + source_count, destination_count);
    if (destination_count == 1 && source_count == 1) {
        return try_with(task, iteration, sources.first<1>(), destinations.first<1>(), bytes,
                        may_write);
    }
    if (destination_count == 1 && source_count == 2) {
        return try_with(task, iteration, sources.first<2>(), destinations.first<1>(), bytes,
                        may_write);
    }
    return try_with(task, iteration, sources, destinations, bytes, may_write);
}

}  // namespace gpu_tuned
