#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace gpu_tuned {

// Point-to-point messages, in order for each peer and tag: Open MPI's PML. Failures throw.
class Network {
public:
    using Request = void*;

    // A link on connection c uses the tags from c * tags_per_conn on.
    static constexpr int tags_per_conn = 2;
    static constexpr int any_source = -1;
    static constexpr std::size_t pending = SIZE_MAX;

    virtual ~Network() = default;

    // Whether messages may lie in device memory too. The network knows nothing of a GPU's stream.
    [[nodiscard]] virtual bool reaches_gpus() const { return false; }
    // Whether a send may overtake an earlier one that is not complete.
    [[nodiscard]] virtual bool may_reorder() const { return false; }
    // The longest message that goes to `peer` without waiting for its receive. Only a hint.
    [[nodiscard]] virtual std::size_t eager_limit(int /*peer*/) const { return SIZE_MAX; }

    // May return null if the send is complete.
    virtual Request send(std::span<const std::byte> bytes, int peer, int tag) = 0;
    // The message may be shorter than `room`.
    virtual Request receive(std::span<std::byte> room, int peer, int tag) = 0;
    // Whether a message has arrived that no receive has matched. `peer` may be any_source.
    [[nodiscard]] virtual bool probe(int peer, int tag) = 0;
    // Gives the request a little time to complete. Only a hint.
    virtual void wait_briefly(Request /*request*/) {}
    // If the request is complete, frees it and returns the length of what it received. Else
    // `pending`: GCC returns a std::optional through memory, where it stalls behind a send's
    // stores.
    virtual std::size_t test(Request request, int peer) = 0;
    // Unless a message has matched the receive, it completes with a length of 0.
    virtual void cancel(Request receive) noexcept = 0;
    // Gives up on a request after a failure. Its memory may still be touched.
    virtual void abandon(Request request) noexcept = 0;
    // On a communicator that is revoked or has lost a rank, where every request ends before long.
    // If this one has, frees it and returns true.
    [[nodiscard]] virtual bool withdraw(Request request) noexcept = 0;
};

}  // namespace gpu_tuned
