#include <algorithm>
#include <utility>

#include "decision/fixed_table.hpp"

namespace gpu_tuned {
namespace {

bool is_divided(Collective collective) {
    using enum Collective;
    return collective == allgather || collective == allgatherv || collective == alltoall ||
           collective == gather || collective == scatter || collective == reduce_scatter ||
           collective == reduce_scatter_block;
}

// Whether the row is for such a call, if that is short enough.
bool applies(const FixedRow& row, const Query& query) {
    if (row.collective != query.collective || !row.may_serve(query.attributes.nodes)) {
        return false;
    }
    if ((row.where == FixedRow::Where::gpus && !query.on_gpus) ||
        (row.where == FixedRow::Where::sparse_gpus && !(query.on_gpus && query.gpus_lack_links))) {
        return false;
    }
    return row.where == FixedRow::Where::cluster
               ? !query.attributes.lopsided
               : static_cast<std::uint64_t>(query.attributes.ranks) <= row.max_members;
}

Bounds sizes_of(const FixedRow& row, const Query& query) {
    const bool by_vector =
        row.where == FixedRow::Where::cluster && query.collective != Collective::alltoall;
    return by_vector ? Bounds{0, row.max_bytes} : with_messages_up_to(row.max_bytes, query);
}

bool matches(const FixedRow& row, const Query& query) {
    return applies(row, query) && sizes_of(row, query).contains(query.bytes);
}

}  // namespace

bool FixedRow::may_serve(int nodes) const {
    if (where == Where::cluster) {
        return nodes > 1 && std::cmp_less_equal(nodes, max_members);
    }
    return where == Where::anywhere || nodes == 1;
}

// Each piece of a device message costs a launch and a wait, about as long as 100 KiB take on the
// wire. docs/dev/scaling.md has what these choices gain in the model.
FixedRow FixedRow::with_gpus(const CommAttributes& call) const {
    constexpr std::size_t KiB = 1024;
    FixedRow row = *this;
    row.params.channels = 0;
    std::size_t& segment = row.params.segment_bytes;
    if (!algorithm.ends_with("ring")) {
        segment = segment > 0 ? std::max(segment, 128 * KiB) : 0;
        return row;
    }
    // Blocks that are worth small segments are too short to hide a wait for every rank.
    if (algorithm == "ring" && segment > 0 && segment < 64 * KiB) {
        const FixedRow by_nodes{collective, where,          max_members,
                                max_bytes,  "hierarchical", {.fanout = 8}};
        if (const Algorithm* other = algorithm_of(by_nodes);
            other != nullptr && !unmet_restriction(*other, call)) {
            return by_nodes;
        }
    }
    // A ring's pipeline needs two segments in a block.
    segment = segment > 0 ? std::max(segment, 64 * KiB) : 128 * KiB;
    return row;
}

std::uint64_t message_bytes(const Query& query) {
    const auto ranks = static_cast<std::uint64_t>(query.attributes.ranks);
    return is_divided(query.collective) ? query.bytes / ranks : query.bytes;
}

Bounds with_messages_up_to(std::uint64_t most, const Query& query) {
    const auto ranks = static_cast<std::uint64_t>(query.attributes.ranks);
    return is_divided(query.collective) ? Bounds{0, most}.times(ranks) : Bounds{0, most};
}

const Algorithm* algorithm_of(const FixedRow& row) {
    return find_algorithm(row.collective, row.algorithm);
}

const FixedRow* find_fixed_row(const Query& query) {
    bool cluster_has_matched = false;
    for (const FixedRow& row : fixed_rows()) {
        if (!matches(row, query) ||
            (row.where == FixedRow::Where::cluster && std::exchange(cluster_has_matched, true))) {
            continue;
        }
        const Algorithm* algorithm = algorithm_of(row);
        if (algorithm != nullptr && !unmet_restriction(*algorithm, query.attributes)) {
            return &row;
        }
    }
    return nullptr;
}

Bounds fixed_sizes_alike(const Query& query) {
    Bounds alike;
    const auto split_after = [&](Bounds shorter) {
        alike = alike.within(shorter.contains(query.bytes) ? shorter : Bounds{shorter.max + 1});
    };
    split_after(with_messages_up_to(ll128_max_bytes, query));
    for (const FixedRow& row : fixed_rows()) {
        if (applies(row, query)) {
            split_after(sizes_of(row, query));
        }
    }
    return alike;
}

}  // namespace gpu_tuned
