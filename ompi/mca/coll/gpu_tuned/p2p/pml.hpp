// The PML beneath the component's wrappers.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string_view>

#include "bridge/p2p.h"
#include "bridge/process.hpp"

namespace gpu_tuned::p2p {

struct Peer {
    void* communicator = nullptr;
    int rank = 0;

    auto operator<=>(const Peer&) const = default;
};

// Null once it has ended.
using PmlRequest = void*;

// What the application would have got from the PML too, and so needs no message.
struct PmlError : std::exception {
    explicit PmlError(int cause) : code(cause) {}

    int code;
};

// For the exception that is being handled.
gpu_tuned_p2p_result report_failure(std::string_view activity) noexcept;

template <class T>
std::span<std::byte> bytes_of(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

// Failures throw PmlError.
class Pml {
public:
    Pml(const Process& process, const gpu_tuned_pml& calls) : process_(process), calls_(calls) {}

    [[nodiscard]] const Process& process() const { return process_; }
    [[nodiscard]] gpu_tuned_peer_kind kind_of(Peer peer) const {
        return calls_.kind_of_peer(peer.communicator, peer.rank);
    }
    [[nodiscard]] bool is_placeholder(void* communicator, const gpu_tuned_arrival& arrival) const {
        return arrival.bytes == GPU_TUNED_PLACEHOLDER_BYTES &&
               kind_of({communicator, arrival.source}) != GPU_TUNED_PLAIN_PEER;
    }
    // Whether a message from `peer` may be cut to a placeholder's length with no error.
    [[nodiscard]] bool truncates_silently(Peer peer) const {
        return process_.traits.truncates_silently && kind_of(peer) == GPU_TUNED_SELF;
    }
    [[nodiscard]] bool allows_overtaking(Peer peer) const {
        return calls_.allows_overtaking(peer.communicator);
    }
    // With one of the protocol's tags.
    [[nodiscard]] gpu_tuned_match match_for(Peer peer, int tag) const {
        return {peer.communicator, peer.rank, calls_.first_tag() + tag};
    }

    [[nodiscard]] PmlRequest send(std::span<std::byte> bytes, const gpu_tuned_match& to,
                                  gpu_tuned_send_mode mode = GPU_TUNED_STANDARD) const;
    [[nodiscard]] PmlRequest receive(std::span<std::byte> room, const gpu_tuned_match& from) const;
    // Without a `message`, it must follow the probe that found `from` at once.
    [[nodiscard]] PmlRequest receive_probed(std::span<std::byte> room, const gpu_tuned_match& from,
                                            void* message) const;
    // A matched probe, unless `message` is null.
    [[nodiscard]] std::optional<gpu_tuned_arrival> probe(const gpu_tuned_match& from,
                                                         void** message = nullptr) const;

    // True once the request has ended, and then `bytes` is the length of what it received.
    [[nodiscard]] bool test(PmlRequest& request, std::size_t* bytes = nullptr) const;
    // For a message that is known to be on its way.
    void wait(PmlRequest request) const;

    void complete(void* owner, gpu_tuned_p2p_result result,
                  const gpu_tuned_arrival* arrival = nullptr) const {
        calls_.complete(owner, result, arrival);
    }

private:
    const Process& process_;
    const gpu_tuned_pml& calls_;
};

}  // namespace gpu_tuned::p2p
