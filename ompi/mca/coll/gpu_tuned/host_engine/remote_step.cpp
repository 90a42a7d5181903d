// Short steps that have a link to another node.
#include "host_engine/simple_step.hpp"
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

[[gnu::flatten]] StepState send_remote(const ShortPort& port, const std::byte* from,
                                       std::size_t bytes) {
    auto& conn = static_cast<NetworkSendConn&>(*port.link);
    copy_host_bytes(conn.reserve_packet(bytes), from, bytes);
    conn.commit_packet(bytes);
    return conn.packet_has_left() ? StepState::finished : StepState::sent;
}

template <class Use>
static StepState receive_packet(const ShortPort& port, std::size_t bytes, Use use) {
    const auto payload = port.expect_remote(bytes);
    if (!payload || payload->size() != bytes) {
        return payload ? StepState::piecewise : StepState::untouched;
    }
    use(payload->data());
    port.release_remote();
    return StepState::finished;
}

[[gnu::flatten]] StepState receive_remote(const ShortPort& port, std::byte* to, std::size_t bytes) {
    return receive_packet(port, bytes,
                          [&](const std::byte* payload) { copy_host_bytes(to, payload, bytes); });
}

[[gnu::flatten]] StepState reduce_remote(const Reducer& reducer, const ShortPort* sources,
                                         const std::byte* own, std::byte* to, std::size_t bytes) {
    const bool link_is_first = sources[0].link != nullptr;
    return receive_packet(sources[link_is_first ? 0 : 1], bytes, [&](const std::byte* payload) {
        reducer.combine(link_is_first ? std::array{payload, own} : std::array{own, payload},
                        std::array{to}, bytes);
    });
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
