// The last tier of a decision: what runs when no rule or parameter applies.
#pragma once

#include <span>

#include "rules/model/rule.hpp"

namespace gpu_tuned {

// The first row that matches a call, and whose algorithm can serve it, wins. Of the rows for a
// cluster only the first match counts: the later ones were chosen for larger calls.
struct FixedRow {
    enum class Where : std::uint8_t {
        one_node,
        cluster,
        anywhere,
        gpus,         // of one node, for a query that is on_gpus
        sparse_gpus,  // the same, if they lack links
    };

    Collective collective;
    Where where;
    // For a cluster, the most nodes and the most bytes in the whole vector, because these decide
    // what crosses the network; alltoall still counts one block. Else ranks and message_bytes().
    std::uint64_t max_members;
    std::uint64_t max_bytes;
    std::string_view algorithm;
    OptionalParams params{};

    [[nodiscard]] bool may_serve(int nodes) const;
    // What takes its place across nodes in a job with GPUs. A rank cannot know where the others'
    // buffers are, so this holds for host buffers too.
    [[nodiscard]] FixedRow with_gpus(const CommAttributes& call) const;
};

std::span<const FixedRow> fixed_rows();

// Up to this size, a message shares a cache line with its flag.
extern const std::uint64_t ll128_max_bytes;

// The protocol of a call for which no row names one.
Protocol fixed_protocol(const Query& query);

// The whole vector, or one rank's block of a divided buffer.
std::uint64_t message_bytes(const Query& query);
// The values of Query::bytes whose message_bytes() are at most `most`.
Bounds with_messages_up_to(std::uint64_t most, const Query& query);

// The row that serves a call. Null only for a collective that the table lacks.
const FixedRow* find_fixed_row(const Query& query);
const Algorithm* algorithm_of(const FixedRow& row);
// Values of Query::bytes around the query's, which all have its row and its protocol.
Bounds fixed_sizes_alike(const Query& query);

}  // namespace gpu_tuned
