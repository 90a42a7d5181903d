// How the links of a context tell the messages of the current call from any others.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "transport/link/path.hpp"

namespace gpu_tuned {

// A digest of a call. Within a node every packet carries it.
using MatchBits = std::uint32_t;
inline constexpr MatchBits no_match_bits = 0;

// A peer has sent what this rank does not expect. The text follows the peer's name.
struct MessageMismatch : std::runtime_error {
    MessageMismatch(int sender, const std::string& text) : runtime_error(text), peer(sender) {}

    int peer;
};

// Checks incoming messages against the current call. This base class accepts only exact matches.
class Matching {
public:
    // The call in full. Between nodes it goes with the call's first message on each link.
    using Envelope = std::array<std::uint64_t, 4>;

    Matching() = default;
    Matching(const Matching&) = delete;
    Matching& operator=(const Matching&) = delete;
    virtual ~Matching() = default;

    // Both ends of a link must do this between the same two messages.
    void begin(MatchBits of_call) {
        match_bits = of_call;
        ++epoch;
        has_received = false;
    }

    // For a message with other match bits or envelope; within a node it has no envelope. True if
    // it may be taken all the same. If not, or if this throws, the link keeps it and asks again.
    [[nodiscard]] virtual bool check_call(int peer, MatchBits /*its_match_bits*/,
                                          const Envelope* /*its_envelope*/) {
        throw MessageMismatch(peer, "sent a message of another call: their calls or counts differ");
    }
    // For a message that waits on a link that the call does not read. It may be of any call.
    virtual void check_unexpected(int /*peer*/, MatchBits /*its_match_bits*/,
                                  const Envelope& /*its_envelope*/) {}
    // For one of another length. Throws unless it may be taken, as a longer one never may.
    virtual void check_length(int peer, std::size_t sent, std::size_t expected) {
        throw MessageMismatch(peer, "sent " + std::to_string(sent) + " bytes where " +
                                        std::to_string(expected) +
                                        " are expected: their counts or datatypes differ");
    }

    // While the call may yet begin again with another size, so that it must leave no trace.
    [[nodiscard]] bool is_tentative() const { return learns_size && !has_received; }

    MatchBits match_bits = no_match_bits;
    bool has_received = false;  // anything, since begin()
    bool learns_size = false;   // from its first message
    PathSet paths = 0;          // that links within the node have taken, since this was cleared
    std::uint64_t epoch = 0;
    Envelope envelope{};
};

}  // namespace gpu_tuned
