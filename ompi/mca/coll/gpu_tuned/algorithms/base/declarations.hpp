// The functions that the registry names, one line for each file.
#pragma once

#include "algorithms/base/algorithm_args.hpp"

namespace gpu_tuned::algorithms {

using Build = void(const AlgorithmArgs& args, Builder& builder);

Build binomial_blocks;
Build bruck_allgather, bruck_alltoall, bruck_reduce_scatter;
Build direct_allgather, direct_reduce_scatter;
Build dissemination;
Build domain_bcasts;
Build domain_slices;
Build domain_tree, domain_tree_allgather;
Build double_tree;
Build flags;
Build hierarchical_allreduce;
Build hierarchical_alltoall;
Build hierarchical_allgather, hierarchical_pat_allgather, hierarchical_pat_reduce_scatter,
    hierarchical_reduce_scatter;
Build hierarchical_doubling, hierarchical_exchange_allreduce, hierarchical_exchange_reduce_scatter;
Build hierarchical_ring_allgather, hierarchical_ring_allreduce, hierarchical_ring_reduce_scatter;
Build hierarchical_blocks;
Build hierarchical_chain, hierarchical_double_tree, hierarchical_k_nomial;
Build linear_blocks, linear_exscan, linear_scan;
Build local;
Build neighbour_exchange;
Build one_shot;
Build pairwise, linear_alltoall;
Build pat_allgather, pat_reduce_scatter;
Build rabenseifner_allreduce, rabenseifner_reduce;
Build recursive_doubling_allgather, recursive_doubling_allreduce, recursive_doubling_exscan,
    recursive_doubling_scan;
Build recursive_halving;
Build ring_allgather, ring_allreduce, ring_reduce_scatter;
Build scatter_allgather, scatter_allgather_ring;
Build binary_tree, binomial_tree, chain, flat_tree, in_order_tree, k_ary_tree, k_nomial_tree,
    pipeline, ring_pipeline;
Build two_shot, two_shot_bcast;

}  // namespace gpu_tuned::algorithms
