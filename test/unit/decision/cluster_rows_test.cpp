// What the fixed table's choices across nodes must satisfy, whatever the model has found.
#include "decision/fixed_table.hpp"
#include "schedule/cursor.hpp"
#include "support.hpp"
#include "topology/topology.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::uint64_t MiB = 1 << 20;

Topology topology_of(int nodes, int ranks_per_node) {
    std::vector<int> node_of_rank(static_cast<std::size_t>(nodes) *
                                  static_cast<std::size_t>(ranks_per_node));
    for (int member = 0; int& node : node_of_rank) {
        node = member++ / ranks_per_node;
    }
    return {0, node_of_rank};
}

Schedule default_schedule(Topology& topology, const Query& query) {
    Shape shape;
    shape.collective = query.collective;
    shape.ranks = topology.ranks();
    shape.in_place = query.collective == Collective::bcast;
    shape.bytes = query.bytes;
    const Choice choice = Policy().decide(query).choice;
    Schedule schedule;
    build_schedule(*choice.algorithm,
                   {topology, shape, topology.rank(), choice.params, query.attributes.commutative},
                   schedule);
    return schedule;
}

std::uint64_t bytes_to_other_nodes(const Topology& topology, const Schedule& schedule) {
    std::uint64_t bytes = 0;
    for (const Channel& channel : schedule.channels) {
        for (Cursor cursor(schedule, channel); !cursor.done(); cursor.next()) {
            for (const Step& step : cursor.steps()) {
                for (const Endpoint& to : schedule.destinations(step)) {
                    if (to.is_peer() &&
                        topology.node_of(to.peer) != topology.node_of(topology.rank())) {
                        bytes += step.bytes;
                    }
                }
            }
        }
    }
    return bytes;
}

TEST(cluster_rows, serve_commutative_calls_across_nodes_and_none_on_one) {
    using enum Collective;
    for (const Collective collective :
         {allgather, allgatherv, allreduce, alltoall, barrier, bcast, gather, reduce,
          reduce_scatter, reduce_scatter_block, scatter}) {
        for (const int nodes : {1, 2, 3, 17, 256, 257, 12'500}) {
            for (std::uint64_t bytes = 1; bytes < std::uint64_t{1} << 40; bytes *= 16) {
                const FixedRow* row = find_fixed_row(call(collective, bytes, 8 * nodes, nodes));
                const bool is_covered = nodes > 1 && (collective != alltoall || nodes <= 16);
                ck_assert((row->where == FixedRow::Where::cluster) == is_covered);
                ck_assert_int_le(row->params.channels, nodes <= 16 ? 2 : 1);
            }
        }
    }
}

TEST(cluster_rows, give_no_parameters_to_an_algorithm_that_a_rule_chose) {
    const Query query = allreduce(2 * MiB, 64, 8);
    const Choice by_table = Policy().decide(query).choice;
    ck_assert_uint_gt(by_table.params.segment_bytes, 0);
    ForcedParams forced;
    forced.algorithm = by_table.algorithm->number;
    ck_assert_uint_eq(policy_of("", forced).decide(query).choice.params.segment_bytes, 0);
}

TEST(cluster_rows, cut_messages_coarsely_in_a_job_with_gpus) {
    using enum Collective;
    const Policy with_gpus(nullptr, {}, true);
    int changed = 0;
    for (const Collective collective : {allgather, allreduce, bcast, reduce, reduce_scatter}) {
        for (const int nodes : {1, 2, 4, 16, 64, 1000}) {
            for (std::uint64_t bytes = 8; bytes < 1024 * MiB; bytes *= 2) {
                const Query query = call(collective, bytes, 8 * nodes, nodes);
                const Choice usual = Policy().decide(query).choice;
                const Choice coarse = with_gpus.decide(query).choice;
                const std::size_t segment = coarse.params.segment_bytes;
                ck_assert(coarse.algorithm == usual.algorithm || usual.algorithm->name == "ring");
                ck_assert(coarse.params.channels == 1 && (segment == 0 || segment >= MiB / 16));
                ck_assert(nodes > 1 || coarse == usual);
                changed += coarse == usual ? 0 : 1;
            }
        }
    }
    ck_assert_int_gt(changed, 100);
    const Query short_blocks = call(reduce_scatter, MiB / 4, 16, 2);
    ck_assert(Policy().decide(short_blocks).choice.algorithm->name == "ring");
    ck_assert(with_gpus.decide(short_blocks).choice.algorithm->name == "hierarchical");
}

TEST(cluster_rows, yield_to_a_forced_segment_in_a_job_with_gpus) {
    ForcedTable forced{};
    forced[index_of(Collective::allreduce)].segment_bytes = 4096;
    const Decision decision = Policy(nullptr, forced, true).decide(allreduce(2 * MiB, 64, 8));
    ck_assert_uint_eq(decision.choice.params.segment_bytes, 4096);
}

TEST(cluster_rows, do_not_serve_lopsided_nodes) {
    ck_assert(!Topology(0, std::vector{0, 0, 1, 1, 2}).is_lopsided());
    ck_assert(Topology(0, std::vector{0, 0, 0, 1}).is_lopsided());
    Query query = allreduce(64 * MiB, 65, 2);
    query.attributes.lopsided = true;
    ck_assert(find_fixed_row(query)->algorithm == "ring");
}

TEST(cluster_rows, a_row_that_is_passed_over_does_not_yield_to_one_for_other_calls) {
    int passed_over = 0;
    for (const Collective collective :
         {Collective::allreduce, Collective::reduce, Collective::reduce_scatter}) {
        for (const int nodes : {2, 4, 16, 64, 1000}) {
            for (std::uint64_t bytes = 8; bytes < 1024 * MiB; bytes *= 4) {
                const Query query = call(collective, bytes, 8 * nodes, nodes);
                const FixedRow* row = find_fixed_row(non_commutative(query));
                if (row != find_fixed_row(query)) {
                    ck_assert(row->where == FixedRow::Where::anywhere);
                    ++passed_over;
                }
            }
        }
    }
    ck_assert_int_gt(passed_over, 0);
}

TEST(cluster_rows, a_large_allreduce_puts_the_least_on_the_network) {
    for (const int nodes : {2, 3, 4, 5, 16, 33, 128, 300}) {
        for (const int ranks_per_node : {1, 4, 8}) {
            Topology topology = topology_of(nodes, ranks_per_node);
            for (const std::uint64_t bytes : {MiB, 5 * MiB, 64 * MiB}) {
                const Query query = allreduce(bytes, nodes * ranks_per_node, nodes);
                std::uint64_t sent = 0;
                for (int rank = 0; rank < ranks_per_node; ++rank) {
                    topology.view_from(rank);
                    sent += bytes_to_other_nodes(topology, default_schedule(topology, query));
                }
                const double least = 2.0 * (nodes - 1) / nodes * static_cast<double>(bytes);
                ck_assert_double_eq_tol(static_cast<double>(sent), least, 0.05 * least);
            }
        }
    }
}

TEST(cluster_rows, schedules_stay_small_on_100000_ranks) {
    for (const int ranks_per_node : {1, 8, 50}) {
        const int nodes = 100'000 / ranks_per_node;
        Topology topology = topology_of(nodes, ranks_per_node);
        for (std::uint64_t bytes = 8; bytes <= 8192 * MiB; bytes *= 4) {
            const Query sum = allreduce(bytes, 100'000, nodes);
            for (const Query& query :
                 {sum, non_commutative(sum), call(Collective::bcast, bytes, 100'000, nodes)}) {
                ck_assert_uint_lt(default_schedule(topology, query).steps.size(), 2000);
            }
        }
    }
}

}  // namespace
}  // namespace gpu_tuned::test
