#include <cstdlib>

#include "decision/fixed_table.hpp"
#include "rules/size_table.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

std::size_t allocations = 0;

constexpr std::string_view small_ring = "allreduce,0,4096,ring,simple,2,-1,-1\n";

ForcedParams forcing(std::string_view algorithm) {
    ForcedParams forced;
    forced.algorithm = find_algorithm(Collective::allreduce, algorithm)->number;
    return forced;
}

std::string line_for(const Policy& policy, const Query& query) {
    return policy.describe(query, policy.decide(query));
}

void expect_warnings(const Policy& policy, const Query& query, const std::string& expected) {
    expect_equal(lines_of(policy.warnings(query)), expected);
    ck_assert(policy.decide(query).has_warnings == !expected.empty());
}

}  // namespace

// Out of line, or the compiler pairs a visible malloc() with an operator delete and objects.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
    ++allocations;
    return std::malloc(std::max<std::size_t>(bytes, 1));
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    return operator new(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
    std::free(memory);
}

TEST(policy, each_tier_overrides_the_next) {
    expect_equal(outcome(Policy(), allreduce(4096)), "fixed");
    expect_equal(outcome(policy_of("", forcing("chain")), allreduce(4096)), "chain forced");
    const Policy policy = policy_of(small_ring, forcing("chain"));
    expect_equal(line_for(policy, allreduce(4096)),
                 "allreduce bytes=4096 ranks=4 nodes=1 algorithm=ring protocol=simple channels=2 "
                 "source=file:f:1");
    expect_equal(outcome(policy, allreduce(4097)), "chain forced");
    expect_equal(outcome(policy, call(Collective::bcast, 4096)), "fixed");
}

TEST(policy, a_hidden_parameter_earns_one_warning_whichever_rule_hides_it) {
    const Policy policy = policy_of(fmt::format("{}allreduce,0,8192,tree,ll,1,-1,-1\n", small_ring),
                                    forcing("chain"));
    for (const std::uint64_t bytes : {8, 8192}) {
        expect_warnings(policy, allreduce(bytes),
                        "coll_gpu_tuned_allreduce_algorithm=chain is hidden where a rule of f "
                        "matches: the file comes first\n");
    }
    expect_warnings(policy, allreduce(8193), "");
    expect_warnings(policy_of(small_ring, forcing("ring")), allreduce(8), "");
}

TEST(policy, the_scan_goes_on_past_what_cannot_serve) {
    const Policy policy = policy_of(
        fmt::format("allreduce,0,-1,nvls,simple,-1,-1,-1\n{}allreduce,0,64,tree,ll,1,-1,-1\n",
                    small_ring),
        forcing("ring"));
    expect_equal(outcome(policy, allreduce(8)), "ring file:f:2");
    expect_equal(outcome(policy, non_commutative(allreduce(8))), "tree file:f:3");
    expect_equal(outcome(policy, non_commutative(allreduce(128))), "fixed");
    expect_warnings(policy, non_commutative(allreduce(128)),
                    "f:1: passed over for allreduce: nvls needs NVLink SHARP hardware, which "
                    "gpu_tuned does not drive\n"
                    "f:2: passed over for allreduce: ring needs a commutative op\n"
                    "coll_gpu_tuned_allreduce_algorithm=ring is passed over: ring needs a "
                    "commutative op\n");
}

TEST(policy, a_forced_detail_fills_what_is_open) {
    ForcedParams forced;
    forced.protocol = Protocol::ll;
    const Decision alone = policy_of("", forced).decide(allreduce(1 << 20));
    ck_assert(alone.choice.protocol == Protocol::ll && alone.source.tier == Source::Tier::forced);
    ck_assert(alone.choice.algorithm == Policy().decide(allreduce(1 << 20)).choice.algorithm);

    forced.segment_bytes = 1024;
    forced.chain_fanout = 3;
    const Policy policy = policy_of("allreduce,0,-1,chain,simple,-1,-1,-1\n", forced);
    expect_contains(line_for(policy, allreduce(8)),
                    "protocol=simple channels=1 source=file:f:1 segment=1024 fanout=3");
    expect_contains(lines_of(policy.warnings(allreduce(8))), "_protocol=ll is hidden");
}

TEST(policy, a_setting_without_effect_says_why) {
    ForcedParams forced = forcing("recursive_doubling");
    forced.channels = 4;
    forced.tree_fanout = 3;
    forced.max_requests = 2;
    expect_contains(line_for(policy_of("", forced), allreduce(8)), "channels=1 source=forced");
    expect_warnings(policy_of("", forced), allreduce(8),
                    "coll_gpu_tuned_allreduce_algorithm_channels=4 has no effect: allreduce "
                    "recursive_doubling has no channels\n"
                    "coll_gpu_tuned_allreduce_algorithm_tree_fanout=3 has no effect: allreduce "
                    "recursive_doubling does not use it\n"
                    "coll_gpu_tuned_allreduce_algorithm_max_requests=2 has no effect: allreduce "
                    "recursive_doubling does not use it\n");

    const Policy wide = policy_of("allreduce,0,-1,ring,ll,1000,-1,-1\n");
    ck_assert_int_eq(wide.decide(allreduce(8)).choice.params.channels, max_channels);
    expect_warnings(wide, allreduce(8),
                    fmt::format("f:1: channels=1000 is above the limit; using {}\n", max_channels));

    forced = {};
    forced.algorithm = 31;
    expect_warnings(policy_of("", forced), allreduce(8),
                    "coll_gpu_tuned_allreduce_algorithm=31 is passed over: allreduce has no such "
                    "algorithm\n");
}

TEST(policy, says_when_no_rule_is_for_the_communicator) {
    const Policy policy = policy_of("# title\nallreduce,0,-1,ring,ll,1,-1,64\n");
    expect_equal(policy.why_no_rule_applies(4, 1).value_or(""),
                 "f:2: no rule is for 4 ranks on 1 node; this one is for 64 ranks");
    ck_assert(!policy.why_no_rule_applies(64, 8) && !Policy().why_no_rule_applies(4, 1));
}

TEST(policy, deciding_allocates_nothing) {
    const Policy policy = policy_of(small_ring, forcing("ring"));
    const std::size_t before = allocations;
    const bool warned = policy.decide(non_commutative(allreduce(8))).has_warnings &&
                        !policy.decide(allreduce(8)).has_warnings;
    const std::size_t after = allocations;
    ck_assert(warned && before > 0 && after == before);
}

TEST(policy, the_fingerprint_follows_the_meaning) {
    const std::uint64_t print = policy_of(small_ring).fingerprint();
    const auto elsewhere =
        parse_rules("# moved\nALLREDUCE;0;4K;ring;simple;2;-1;-1", "other").rules;
    ck_assert(Policy(elsewhere, {}).fingerprint() == print);
    ck_assert(policy_of(small_ring, forcing("tree")).fingerprint() != print);
    for (const char* other :
         {"reduce,0,4096,ring,simple,2,-1,-1", "allreduce,1,4096,ring,simple,2,-1,-1",
          "allreduce,0,4097,ring,simple,2,-1,-1", "allreduce,0,4096,tree,simple,2,-1,-1",
          "allreduce,0,4096,ring,ll,2,-1,-1", "allreduce,0,4096,ring,simple,3,-1,-1",
          "allreduce,0,4096,ring,simple,2,1,-1", "allreduce,0,4096,ring,simple,2,-1,4",
          "allreduce,0,4096,ring,simple,2,-1,-1,2", "allreduce,0,4096,ring,simple,2,-1,-1,-1,0",
          ""}) {
        ck_assert_msg(policy_of(other).fingerprint() != print, "%s", other);
    }
}

TEST(policy, the_size_table_has_every_change) {
    const auto rules = rules_of("1 1 1 1 2  0 0 0 0  1000 3 0 0");  // allgatherv, per rank
    const Policy policy(rules, {});
    for (const Collective collective : {Collective::allgatherv, Collective::allreduce}) {
        const auto table = decisions_by_size(policy, rules.get(), call(collective, 0, 3, 2));
        auto row = table.begin();
        for (std::uint64_t bytes = 0; bytes < 30'000; ++bytes) {
            row += row->bytes.contains(bytes) ? 0 : 1;
            if (row->decision != policy.decide(call(collective, bytes, 3, 2))) {
                ck_abort_msg("wrong at %d bytes", static_cast<int>(bytes));
            }
        }
        ck_assert(table.size() > 2 && table.back().bytes.max == unbounded);
    }
}

TEST(fixed_table, every_row_resolves_and_each_last_row_serves_everything) {
    std::array<const FixedRow*, collective_count> last{};
    for (const FixedRow& row : fixed_rows()) {
        ck_assert_msg(algorithm_of(row) != nullptr, "%s", fmt::format("{}", row.algorithm).c_str());
        last[index_of(row.collective)] = &row;
    }
    for (const FixedRow* row : last) {
        ck_assert(row != nullptr && row->where == FixedRow::Where::anywhere &&
                  row->max_members == unbounded && row->max_bytes == unbounded &&
                  algorithm_of(*row)->restriction == nullptr);
    }
}

TEST(fixed_table, the_protocol_follows_the_size_of_one_message) {
    const std::uint64_t limit = ll128_max_bytes;
    ck_assert(fixed_protocol(allreduce(limit)) == Protocol::ll128);
    ck_assert(fixed_protocol(allreduce(limit + 1)) == Protocol::simple);
    ck_assert(fixed_protocol(call(Collective::allgather, 4 * limit, 4)) == Protocol::ll128);
    ck_assert(fixed_protocol(call(Collective::allgather, 4 * limit + 4, 4)) == Protocol::simple);
    ck_assert(fixed_protocol(call(Collective::alltoallv, 0)) == Protocol::simple);
    ck_assert(fixed_protocol(call(Collective::barrier, 0)) == Protocol::ll128);
}

namespace {

// Walks through all sizes, range by range. Returns how many ranges there are.
int expect_alike_within_ranges(const Policy& policy, Query query) {
    int ranges = 0;
    for (query.bytes = 0;; ++query.bytes) {
        const Bounds sizes = policy.sizes_decided_alike(query);
        const Decision first = policy.decide(query);
        ck_assert_uint_eq(sizes.min, query.bytes);
        ++ranges;
        while (query.bytes < sizes.max) {
            query.bytes += std::min(query.bytes / 2 + 1, sizes.max - query.bytes);
            ck_assert_msg(
                policy.decide(query) == first && policy.sizes_decided_alike(query) == sizes, "%s",
                line_for(policy, query).c_str());
        }
        if (sizes.max == unbounded) {
            return ranges;
        }
    }
}

}  // namespace

TEST(policy, the_table_decides_alike_within_a_range_of_sizes) {
    for (std::size_t index = 0; index < collective_count; ++index) {
        for (const auto& [ranks, nodes] :
             {std::pair{2, 1}, {7, 1}, {48, 1}, {6, 2}, {96, 12}, {4096, 512}}) {
            const Query query = call(static_cast<Collective>(index), 0, ranks, nodes);
            ck_assert_int_le(expect_alike_within_ranges(Policy(), query), 40);
        }
    }
}

TEST(policy, a_range_of_sizes_ends_where_a_rule_does) {
    const Policy overlapping = policy_of(
        "allreduce,1000,1999,ring,simple,2,-1,-1\n"
        "allreduce,1500,2999,tree,simple,1,-1,-1\n");
    expect_alike_within_ranges(overlapping, allreduce(0));
    ck_assert((overlapping.sizes_decided_alike(allreduce(2500)) == Bounds{2000, 2999}));

    // This format counts the mean block of an allgatherv.
    const Policy classic = policy_of("1\n1\n1\n1\n2\n0 2 0 0\n100 3 0 0\n");
    const Query query = call(Collective::allgatherv, 399, 4);
    expect_alike_within_ranges(classic, query);
    ck_assert_uint_eq(classic.sizes_decided_alike(query).max, 399);
}
