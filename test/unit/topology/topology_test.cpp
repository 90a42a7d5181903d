#include "topology/topology.hpp"

#include <stdexcept>
#include <string>

#include "harness.hpp"

namespace gpu_tuned {
namespace {

std::vector<int> interleaved() { return {70, -3, 70, 5, -3, 70}; }

TEST(topology, numbers_nodes_by_their_lowest_ranks) {
    const Topology topology(0, interleaved());
    std::vector<int> nodes(6);
    for (int rank = 0; int& node : nodes) {
        node = topology.node_of(rank++);
    }
    ck_assert_int_eq(topology.nodes(), 3);
    ck_assert(nodes == std::vector({0, 1, 0, 2, 1, 0}));
}

TEST(topology, names_a_rank_that_it_lacks) {
    std::string message;
    try {
        const Topology topology(6, interleaved());
    } catch (const std::invalid_argument& error) {
        message = error.what();
    }
    ck_assert_str_eq(message.c_str(), "rank 6 is not among the 6 ranks of the topology");
}

TEST(topology, ring_visits_each_node_once) {
    const std::vector ring{0, 2, 5, 1, 4, 3};
    for (std::size_t position = 0; position < 6; ++position) {
        Topology topology(ring[position], interleaved());
        const int next = ring[(position + 1) % 6];
        const int previous = ring[(position + 5) % 6];
        ck_assert_int_eq(topology.along_ring(1), next);
        ck_assert_int_eq(topology.along_ring(-1), previous);
        ck_assert_int_eq(topology.along_ring(-6), topology.rank());

        const TreeNode& node = topology.place_in_ring(1, 0);
        ck_assert_int_eq(node.parent, topology.rank() == 1 ? no_rank : previous);
        ck_assert_int_eq(node.children.empty() ? 1 : node.children.front().head, next);
    }
}

TEST(tree_cache, hits_while_the_root_rotates) {
    TreeCache cache;
    int misses = 0;
    for (int call = 0; call < 1000; ++call) {
        for (const TreeShape shape : {TreeShape::chain, TreeShape::k_nomial}) {
            cache.find({shape, 4, call % 100}, [&](TreeNode&) { ++misses; });
        }
    }
    ck_assert_int_eq(misses, 200);
}

TEST(tree_cache, is_bounded) {
    TreeCache cache;
    int slots = 0;
    const auto count_new_slot = [&](TreeNode& node) {
        slots += node.parent == no_rank ? 1 : 0;
        node.parent = 0;
    };
    for (int fanout = 1; fanout <= 40; ++fanout) {
        for (int root = 0; root < 1000; ++root) {
            cache.find({TreeShape::k_ary, fanout, root}, count_new_slot);
        }
    }
    ck_assert_int_eq(slots, TreeCache::max_tables * TreeCache::max_roots);
}

TEST(tree_cache, never_answers_with_an_evicted_tree) {
    constexpr int ranks = 600;
    Topology topology(123, std::vector<int>(ranks));
    bool same = true;
    for (int call = 0; call < 20'000; ++call) {
        const Tree tree{call % 3 == 0 ? TreeShape::k_ary : TreeShape::k_nomial, 2 + call / 7 % 11,
                        call % 5 * 128};
        TreeNode fresh;
        place_in_tree(tree, ranks, 123, fresh);
        const TreeNode& cached = topology.place_in(tree);
        same = same && cached.parent == fresh.parent && cached.children == fresh.children;
    }
    ck_assert(same);
}

}  // namespace
}  // namespace gpu_tuned
