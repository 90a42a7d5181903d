// Which choices can run as an in-kernel collective, where a protocol applies to a GPU.
#pragma once

#include <optional>
#include <string_view>

#include "decision/policy.hpp"
#include "rules/model/rule.hpp"

namespace gpu_tuned {

// Whether ranks with device buffers may want to run the collective otherwise than the host would.
[[nodiscard]] constexpr bool may_vote_on(Collective collective) {
    return has_in_kernel_algorithms(collective) || collective == Collective::alltoall;
}

// Whether the kernel for direct algorithms serves the choice in an ordinary call of at most that
// many bytes. A reduce is left out, since its senders would have to wait for each other.
[[nodiscard]] bool runs_in_direct_kernel(const Query& query, const Choice& choice,
                                         std::uint64_t most_bytes);

// The same choice if that kernel has it, and else its algorithm for long messages.
[[nodiscard]] Choice for_direct_kernel(Choice choice);

// Why the interpreter never runs such a call, or nothing. Uses only what is equal on all ranks;
// they agree on the rest.
[[nodiscard]] std::optional<std::string_view> kernel_restriction(const Query& query,
                                                                 const Choice& choice);

// Whether the choice takes the cheap fence where the GPUs and the user allow it.
[[nodiscard]] bool suits_cheap_fence(const Choice& choice);

}  // namespace gpu_tuned
