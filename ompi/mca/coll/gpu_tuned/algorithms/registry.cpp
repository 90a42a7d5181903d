#include "algorithms/registry.hpp"

#include <algorithm>
#include <array>

#include "algorithms/base/declarations.hpp"
#include "algorithms/base/parts.hpp"

namespace gpu_tuned {
namespace {

using namespace algorithms;
using enum Collective;
using Restriction = std::optional<std::string_view>;

Restriction unless(bool fine, std::string_view reason) { return fine ? Restriction{} : reason; }

Restriction commutative(const CommAttributes& call) {
    return unless(call.commutative, "needs a commutative op");
}

Restriction commutative_or_root_0(const CommAttributes& call) {
    return unless(call.commutative || call.root == 0, "needs a commutative op or root 0");
}

Restriction one_node(const CommAttributes& call) {
    return unless(call.nodes == 1, "needs all ranks on one node");
}

constexpr std::nullptr_t always = nullptr;
constexpr auto no_fanout = Algorithm::Fanout::unused;
constexpr auto tree_fanout = Algorithm::Fanout::tree;
constexpr auto chain_fanout = Algorithm::Fanout::chain;
constexpr bool channels = true;
constexpr bool requests = true;

constexpr Algorithm direct(Algorithm algorithm) {
    algorithm.is_direct = true;
    return algorithm;
}

constexpr Algorithm standard(Algorithm algorithm) {
    algorithm.has_standard_order = true;
    return algorithm;
}

constexpr auto all_algorithms = std::to_array<Algorithm>({
    {allgather, "bruck", 2, bruck_allgather},
    {allgather, "recursive_doubling", 3, recursive_doubling_allgather},
    {allgather, "ring", 4, ring_allgather, always, no_fanout, channels},
    direct({allgather, "direct", 8, direct_allgather}),
    {allgather, "pat", 33, pat_allgather},
    {allgather, "hierarchical", 40, hierarchical_allgather, always, tree_fanout},
    {allgather, "hierarchical_ring", 41, hierarchical_ring_allgather, always, no_fanout, channels},
    {allgather, "hierarchical_pat", 44, hierarchical_pat_allgather},
    {allgather, "domain_tree", 50, domain_tree_allgather, always, tree_fanout},
    {allgather, "domain_bcasts", 52, domain_bcasts, always, tree_fanout},

    {allgatherv, "bruck", 2, bruck_allgather},
    {allgatherv, "ring", 3, ring_allgather, always, no_fanout, channels},
    {allgatherv, "pat", 33, pat_allgather},
    direct({allgatherv, "direct", 34, direct_allgather}),
    {allgatherv, "recursive_doubling", 35, recursive_doubling_allgather},
    {allgatherv, "hierarchical", 40, hierarchical_allgather, always, tree_fanout},
    {allgatherv, "hierarchical_ring", 41, hierarchical_ring_allgather, always, no_fanout, channels},
    {allgatherv, "hierarchical_pat", 44, hierarchical_pat_allgather},
    {allgatherv, "domain_tree", 50, domain_tree_allgather, always, tree_fanout},
    {allgatherv, "domain_bcasts", 52, domain_bcasts, always, tree_fanout},

    {allreduce, "linear", 1, flat_tree, always, no_fanout, channels},
    standard({allreduce, "recursive_doubling", 3, recursive_doubling_allreduce}),
    {allreduce, "ring", 4, ring_allreduce, commutative, no_fanout, channels},
    standard({allreduce, "rabenseifner", 6, rabenseifner_allreduce}),
    direct({allreduce, "allgather_reduce", 7, one_shot}),
    {allreduce, "tree", 32, double_tree, always, no_fanout, channels},
    {allreduce, "chain", 33, chain, always, chain_fanout, channels},
    {allreduce, "pipeline", 34, pipeline, always, no_fanout, channels},
    direct({allreduce, "one_shot", 35, one_shot, one_node}),
    direct({allreduce, "two_shot", 36, two_shot, one_node}),
    {allreduce, "hierarchical", 40, hierarchical_allreduce, commutative, tree_fanout, channels},
    {allreduce, "hierarchical_ring", 41, hierarchical_ring_allreduce, commutative, no_fanout,
     channels},
    {allreduce, "hierarchical_tree", 42, hierarchical_double_tree, commutative, no_fanout,
     channels},
    {allreduce, "hierarchical_doubling", 43, hierarchical_doubling, commutative, tree_fanout},
    {allreduce, "hierarchical_exchange", 45, hierarchical_exchange_allreduce, commutative,
     tree_fanout},
    {allreduce, "domain_tree", 50, domain_tree, always, tree_fanout},
    {allreduce, "domain_slices", 51, domain_slices, always, tree_fanout},

    direct({alltoall, "linear", 1, linear_alltoall, always, no_fanout, !channels, requests}),
    {alltoall, "pairwise", 2, pairwise},
    {alltoall, "bruck", 3, bruck_alltoall},
    {alltoall, "hierarchical", 40, hierarchical_alltoall, always, no_fanout, !channels, requests},

    direct({alltoallv, "linear", 1, linear_alltoall, always, no_fanout, !channels, requests}),
    {alltoallv, "pairwise", 2, pairwise},

    direct({alltoallw, "linear", 32, linear_alltoall, always, no_fanout, !channels, requests}),
    {alltoallw, "pairwise", 33, pairwise},

    {barrier, "linear", 1, flat_tree},
    {barrier, "double_ring", 2, ring_pipeline},
    {barrier, "recursive_doubling", 3, recursive_doubling_allreduce},
    {barrier, "dissemination", 4, dissemination},
    {barrier, "tree", 6, binomial_tree},
    {barrier, "flags", 32, flags, one_node},
    {barrier, "hierarchical", 40, hierarchical_doubling, always, tree_fanout},
    {barrier, "hierarchical_exchange", 45, hierarchical_exchange_allreduce, always, tree_fanout},
    {barrier, "domain_tree", 50, domain_tree, always, tree_fanout},

    {bcast, "linear", 1, flat_tree, always, no_fanout, channels},
    {bcast, "chain", 2, chain, always, chain_fanout, channels},
    {bcast, "pipeline", 3, pipeline, always, no_fanout, channels},
    {bcast, "binary", 5, binary_tree, always, no_fanout, channels},
    {bcast, "binomial", 6, binomial_tree, always, no_fanout, channels},
    {bcast, "knomial", 7, k_nomial_tree, always, tree_fanout, channels},
    {bcast, "scatter_allgather", 8, scatter_allgather},
    {bcast, "scatter_allgather_ring", 9, scatter_allgather_ring},
    {bcast, "tree", 32, double_tree, always, no_fanout, channels},
    {bcast, "ring", 33, ring_pipeline, always, no_fanout, channels},
    {bcast, "kary", 34, k_ary_tree, always, tree_fanout, channels},
    {bcast, "in_order_binary", 35, in_order_tree, always, no_fanout, channels},
    direct({bcast, "two_shot", 36, two_shot_bcast, one_node}),
    {bcast, "hierarchical", 40, hierarchical_k_nomial, always, tree_fanout, channels},
    {bcast, "hierarchical_ring", 41, hierarchical_chain, always, no_fanout, channels},
    {bcast, "hierarchical_tree", 42, hierarchical_double_tree, always, no_fanout, channels},
    {bcast, "domain_tree", 50, domain_tree, always, tree_fanout},

    {exscan, "linear", 1, linear_exscan},
    standard({exscan, "recursive_doubling", 2, recursive_doubling_exscan}),

    direct({gather, "linear", 1, linear_blocks, always, no_fanout, !channels, requests}),
    {gather, "binomial", 2, binomial_blocks},
    {gather, "hierarchical", 40, hierarchical_blocks, always, tree_fanout},

    direct({gatherv, "linear", 32, linear_blocks, always, no_fanout, !channels, requests}),

    {reduce, "linear", 1, flat_tree, always, no_fanout, channels},
    {reduce, "chain", 2, chain, commutative_or_root_0, chain_fanout, channels},
    {reduce, "pipeline", 3, pipeline, commutative_or_root_0, no_fanout, channels},
    {reduce, "binary", 4, binary_tree, commutative_or_root_0, no_fanout, channels},
    {reduce, "binomial", 5, binomial_tree, commutative_or_root_0, no_fanout, channels},
    {reduce, "in_order_binary", 6, in_order_tree, always, no_fanout, channels},
    standard({reduce, "rabenseifner", 7, rabenseifner_reduce}),
    {reduce, "knomial", 8, k_nomial_tree, commutative_or_root_0, tree_fanout, channels},
    {reduce, "tree", 32, double_tree, commutative_or_root_0, no_fanout, channels},
    {reduce, "ring", 33, ring_pipeline, commutative, no_fanout, channels},
    {reduce, "kary", 34, k_ary_tree, commutative_or_root_0, tree_fanout, channels},
    direct({reduce, "two_shot", 36, two_shot, one_node}),
    {reduce, "hierarchical", 40, hierarchical_k_nomial, commutative, tree_fanout, channels},
    {reduce, "hierarchical_ring", 41, hierarchical_chain, commutative, no_fanout, channels},
    {reduce, "hierarchical_tree", 42, hierarchical_double_tree, commutative, no_fanout, channels},
    {reduce, "domain_tree", 50, domain_tree, always, tree_fanout},
    {reduce, "domain_slices", 51, domain_slices, always, tree_fanout},

    standard({reduce_scatter, "recursive_halving", 2, recursive_halving}),
    {reduce_scatter, "ring", 3, ring_reduce_scatter, commutative, no_fanout, channels},
    {reduce_scatter, "pat", 33, pat_reduce_scatter, commutative},
    direct({reduce_scatter, "direct", 34, direct_reduce_scatter}),
    {reduce_scatter, "bruck", 35, bruck_reduce_scatter, commutative},
    {reduce_scatter, "hierarchical", 40, hierarchical_reduce_scatter, commutative, tree_fanout},
    {reduce_scatter, "hierarchical_ring", 41, hierarchical_ring_reduce_scatter, commutative,
     no_fanout, channels},
    {reduce_scatter, "hierarchical_pat", 44, hierarchical_pat_reduce_scatter, commutative},
    {reduce_scatter, "hierarchical_exchange", 45, hierarchical_exchange_reduce_scatter, commutative,
     tree_fanout},

    standard({reduce_scatter_block, "recursive_halving", 3, recursive_halving}),
    {reduce_scatter_block, "pat", 33, pat_reduce_scatter, commutative},
    direct({reduce_scatter_block, "direct", 34, direct_reduce_scatter}),
    {reduce_scatter_block, "bruck", 35, bruck_reduce_scatter, commutative},
    {reduce_scatter_block, "ring", 36, ring_reduce_scatter, commutative, no_fanout, channels},
    {reduce_scatter_block, "hierarchical", 40, hierarchical_reduce_scatter, commutative,
     tree_fanout},
    {reduce_scatter_block, "hierarchical_ring", 41, hierarchical_ring_reduce_scatter, commutative,
     no_fanout, channels},
    {reduce_scatter_block, "hierarchical_pat", 44, hierarchical_pat_reduce_scatter, commutative},
    {reduce_scatter_block, "hierarchical_exchange", 45, hierarchical_exchange_reduce_scatter,
     commutative, tree_fanout},

    {scan, "linear", 1, linear_scan},
    standard({scan, "recursive_doubling", 2, recursive_doubling_scan}),

    direct({scatter, "linear", 1, linear_blocks, always, no_fanout, !channels, requests}),
    {scatter, "binomial", 2, binomial_blocks},
    {scatter, "hierarchical", 40, hierarchical_blocks, always, tree_fanout},

    direct({scatterv, "linear", 32, linear_blocks, always, no_fanout, !channels, requests}),

    {reduce_local, "local", 32, local},

    {neighbor_allgather, "direct", 32, neighbour_exchange},
    {neighbor_allgatherv, "direct", 32, neighbour_exchange},
    {neighbor_alltoall, "direct", 32, neighbour_exchange},
    {neighbor_alltoallv, "direct", 32, neighbour_exchange},
    {neighbor_alltoallw, "direct", 32, neighbour_exchange},
});

constexpr auto all_aliases = std::to_array<Alias>({
    {allgather, "linear", 1, "direct"},
    {allgather, "bruck-k-fanout", 2, "bruck"},
    {allgather, "neighbor", 5, "ring"},
    {allgather, "two_proc", 6, "recursive_doubling"},
    {allgather, "sparbit", 7, "pat"},
    {allgather, "direct-messaging", 8, "direct"},
    {allgather, "tree", 32, "pat"},

    {allgatherv, "default", 1, "direct"},
    {allgatherv, "neighbor", 4, "ring"},
    {allgatherv, "two_proc", 5, "recursive_doubling"},
    {allgatherv, "sparbit", 6, "pat"},
    {allgatherv, "tree", 32, "pat"},

    {allreduce, "basic_linear", 1, "linear"},
    {allreduce, "nonoverlapping", 2, "tree"},
    {allreduce, "segmented_ring", 5, "ring"},

    {alltoall, "modified_bruck", 3, "bruck"},
    {alltoall, "linear_sync", 4, "linear"},
    {alltoall, "two_proc", 5, "pairwise"},

    {alltoallv, "basic_linear", 1, "linear"},

    {barrier, "bruck", 4, "dissemination"},
    {barrier, "two_proc", 5, "recursive_doubling"},

    {bcast, "basic_linear", 1, "linear"},
    {bcast, "split_binary_tree", 4, "tree"},
    {bcast, "binary_tree", 5, "binary"},

    {gather, "basic_linear", 1, "linear"},
    {gather, "linear_sync", 3, "linear"},

    {reduce, "in-order_binary", 6, "in_order_binary"},

    {reduce_scatter, "non-overlapping", 1, "direct"},
    {reduce_scatter, "butterfly", 4, "recursive_halving"},
    {reduce_scatter, "tree", 32, "pat"},

    {reduce_scatter_block, "basic_linear", 1, "direct"},
    {reduce_scatter_block, "recursive_doubling", 2, "recursive_halving"},
    {reduce_scatter_block, "butterfly", 4, "recursive_halving"},
    {reduce_scatter_block, "tree", 32, "pat"},

    {scatter, "basic_linear", 1, "linear"},
    {scatter, "linear_nb", 3, "linear"},
});

static_assert(std::ranges::is_sorted(all_algorithms, {}, &Algorithm::collective));
static_assert(std::ranges::is_sorted(all_aliases, {}, &Alias::collective));

template <class Entry>
std::span<const Entry> entries_of(std::span<const Entry> all, Collective collective) {
    const auto found = std::ranges::equal_range(all, collective, {}, &Entry::collective);
    return {found.begin(), found.end()};
}

template <class Matches>
const Algorithm* find_matching(Collective collective, Matches matches) {
    const auto aliases = aliases_of(collective);
    const auto alias = std::ranges::find_if(aliases, matches);
    for (const Algorithm& algorithm : algorithms_of(collective)) {
        if (alias == aliases.end() ? matches(algorithm) : algorithm.name == alias->runs) {
            return &algorithm;
        }
    }
    return nullptr;
}

}  // namespace

std::span<const Algorithm> algorithms_of(Collective collective) {
    return entries_of<Algorithm>(all_algorithms, collective);
}

std::span<const Alias> aliases_of(Collective collective) {
    return entries_of<Alias>(all_aliases, collective);
}

const Algorithm* find_algorithm(Collective collective, std::string_view name) {
    return find_matching(collective, [&](const auto& entry) { return entry.name == name; });
}

const Algorithm* find_algorithm(Collective collective, int number) {
    return find_matching(collective, [&](const auto& entry) { return entry.number == number; });
}

void build_schedule(const Algorithm& algorithm, const AlgorithmArgs& args, Schedule& schedule) {
    Builder builder(schedule);
    if (args.params.segment_bytes > 0) {
        builder.stream_in_segments(segment_bytes(args, 0));
    }
    algorithm.build(args, builder);
    builder.finish();
}

}  // namespace gpu_tuned
