// A node with 33 to 64 ranks, under the built-in table.
#include <cstdint>
#include <vector>

#include "support/variants.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

void expect_algorithm(Collective collective, std::string_view name) {
    const auto number = static_cast<int>(read_counter(collective, "last_algorithm"));
    expect(number == algorithm_named(collective, name)->number, "{} was served by {}, not by {}",
           name_of(collective), number, name);
}

void expect_default(const Call& call, std::string_view name) {
    run_variants(world(), call, next_variants(2));
    expect_algorithm(call.collective, name);
}

SCENARIO(defaults_for_many_ranks) {
    expect_default({barrier}, "domain_tree");
    expect_default({bcast, 1}, "domain_tree");
    expect_default({bcast, 70001}, "domain_tree");
    for (const Collective collective : {allreduce, reduce}) {
        expect_default({collective, 3}, "domain_tree");
        expect_default({collective, 70001}, "domain_slices");
        expect_default({.collective = collective, .count = 5, .operation = matrix_product()},
                       "domain_tree");
        expect_default({.collective = collective, .count = 2053, .operation = matrix_product()},
                       "domain_slices");
    }
    for (const Collective collective : {allgather, allgatherv}) {
        expect_default({collective, 1}, "domain_tree");
        expect_default({collective, 31}, "domain_tree");
        expect_default({collective, 1511}, "domain_bcasts");
    }
}

SCENARIO(other_collectives_on_many_ranks) {
    for (const Collective collective : all_collectives()) {
        run_variants(world(), {collective, 5}, next_variants(1));
    }
}

// The operands are sets of ranks.
using Ranks = std::uint64_t;
constexpr int numa_nodes = 8;
bool has_split_a_domain = false;

Ranks ranks_of_domain(int domain) {
    Ranks ranks = 0;
    for (int rank = domain; rank < world().size(); rank += numa_nodes) {
        ranks |= Ranks{1} << rank;
    }
    return ranks;
}

void inspect(Ranks operand) {
    for (int domain = 0; domain < numa_nodes; ++domain) {
        const Ranks all = ranks_of_domain(domain);
        const bool is_partial = (operand & all) != 0 && (operand & all) != all;
        has_split_a_domain |= is_partial && domain != world_rank() % numa_nodes;
    }
}

void unite(void* left, void* right, int* count, MPI_Datatype* /*type*/) {
    const auto* others = static_cast<const Ranks*>(left);
    auto* results = static_cast<Ranks*>(right);
    if (*count > 0) {
        inspect(others[0]);
        inspect(results[0]);
    }
    for (int at = 0; at < *count; ++at) {
        results[at] |= others[at];
    }
}

// Rank r is on NUMA node r modulo 8. Nothing may leave a domain before all of it is reduced.
SCENARIO(reductions_finish_each_domain_first) {
    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create(unite, 1, &op);
    const Ranks everyone = ~Ranks{0} >> (64 - world().size());
    for (const int count : {1, 10000}) {
        std::vector<Ranks> sets(count, Ranks{1} << world_rank());
        expect_served(allreduce, 1, [&] {
            MPI_Allreduce(MPI_IN_PLACE, sets.data(), count, MPI_UINT64_T, op, MPI_COMM_WORLD);
        });
        expect(sets == std::vector(count, everyone), "the union of {} sets is wrong", count);
        expect(!has_split_a_domain, "{} sets were not reduced domain by domain", count);
    }
    MPI_Op_free(&op);
}

}  // namespace
}  // namespace gpu_tuned::test
