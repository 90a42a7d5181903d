// For which calls the ranks can afford to agree on their kind of memory, which rules may ask for.
#pragma once

#include <optional>
#include <string_view>

#include "rules/model/bounds.hpp"
#include "rules/model/query.hpp"

namespace gpu_tuned {

// On one node, so many ranks agree by a vote. More of them need messages.
inline constexpr int most_voters = 31;

// Whether stock Open MPI may let a rank end the call before another has begun it.
[[nodiscard]] bool may_end_early(const Query& query);

// Values of Query::bytes around the query's, at all of which that is alike.
[[nodiscard]] Bounds sizes_ending_alike(const Query& query);

// Why ranks that need messages to agree must not try, and the call counts as host; or nothing.
[[nodiscard]] std::optional<std::string_view> why_no_agreement_round(const Query& query);

// The same for any communicator, if it has shared memory where it can. For the tools.
[[nodiscard]] std::optional<std::string_view> why_counted_as_host(const Query& query);
// The query with the memory that a job would take it to be in.
[[nodiscard]] Query as_agreed(Query query);

// Says once that calls of the collective on device buffers count as host, and why.
void warn_of_host_rules(Collective collective, std::string_view reason);

}  // namespace gpu_tuned
