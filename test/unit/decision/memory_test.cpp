// The condition on memory, from the readers to the writers.
#include "decision/by_memory.hpp"
#include "rules/audit.hpp"
#include "rules/convert.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

// Each rule is "min,max,algorithm" and then its memory.
std::string csv(std::initializer_list<std::pair<const char*, const char*>> rules) {
    std::string text = "coll,min,max,algorithm,protocol,channels,nNodes,nRanks,memory\n";
    for (const auto& [rule, memory] : rules) {
        text += fmt::format("allreduce,{},default,-1,-1,-1,{}\n", rule, memory);
    }
    return text;
}

Query on_device(Query query) {
    query.memory = MemoryKind::device;
    return query;
}

std::string audit(const std::string& text) { return lines_of(audit_rules(*rules_of(text))); }

}  // namespace

TEST(memory, a_rule_serves_only_its_own_kind) {
    const Policy policy = policy_of(csv({{"0,9,ring", "host"},
                                         {"0,19,tree", "device"},
                                         {"0,29,ring", ""},
                                         {"30,39,chain", "host"},
                                         {"30,39,chain", "device"}}));
    expect_equal(outcome(policy, allreduce(9)), "ring file:f:2");
    expect_equal(outcome(policy, on_device(allreduce(9))), "tree file:f:3");
    expect_equal(outcome(policy, allreduce(19)), "ring file:f:4");
    expect_equal(outcome(policy, on_device(allreduce(29))), "ring file:f:4");
    ck_assert(policy.depends_on_memory(allreduce(19)));
    ck_assert(!policy.depends_on_memory(allreduce(29)) && !policy.depends_on_memory(allreduce(39)));
    ck_assert(!policy.names_memory(Collective::bcast));
}

TEST(memory, is_part_of_the_fingerprint) {
    const auto print = [](const char* memory) {
        return rules_of(csv({{"0,9,ring", memory}}))->fingerprint();
    };
    ck_assert(print("host") != print("device") && print("host") != print("any"));
    ck_assert(print("device") == print("GPU") && print("host") == print("\"Cpu\""));
    for (const char* any : {"", "any", "-1", "*"}) {
        ck_assert(print(any) == rules_of("allreduce,0,9,ring,default,-1,-1,-1")->fingerprint());
    }
}

TEST(memory, a_wrong_or_lost_value_leaves_the_rule_out) {
    const Policy policy = expect_flawed(csv({{"0,9,ring", "devcie"}, {"0,9,tree", "host"}}),
                                        "f:2: unknown memory 'devcie' (known: host, device, any)");
    expect_equal(outcome(policy, on_device(allreduce(9))), "fixed");
    expect_flawed(csv({{"0,9,ring", "host"}, {"0,9,tree", "device"}}) +
                      "allreduce,10,19,ring,default,-1,-1,-1",
                  "f:4: no newline, and no memory");
    expect_flawed(R"({"collectives": {"bcast": [{"rules": [{"alg": 1, "memory": "hbm"}]}]}})",
                  "unknown memory 'hbm'");
}

TEST(memory, a_users_own_column_of_that_name_stays_a_note) {
    const std::string own = csv({{"0,9,ring", "HBM3"}});
    const LoadedRules loaded = parse_rules(own + csv({{"0,19,tree", "device"}}), "f");
    expect_equal(lines_of(loaded.diagnostics),
                 "f:2: the column 'memory' has 'HBM3', and nowhere host or device, so it is taken "
                 "as a note\n");
    expect_equal(outcome(Policy(loaded.rules, {}), on_device(allreduce(9))), "ring file:f:2");
    expect_equal(outcome(Policy(loaded.rules, {}), allreduce(19)), "fixed");
}

TEST(memory, a_rule_is_shadowed_only_in_all_its_kinds) {
    expect_equal(audit(csv({{"0,9,ring", "host"}, {"0,9,tree", "device"}})), "");
    expect_equal(audit(csv({{"0,9,ring", "device"}, {"0,9,tree", "any"}})), "");
    expect_contains(audit(csv({{"0,9,ring", "any"}, {"0,9,tree", "device"}})), "f:3: shadowed");
    expect_contains(audit(csv({{"0,9,ring", "host"}, {"0,9,tree", "device"}, {"0,9,chain", ""}})),
                    "f:4: shadowed");
}

TEST(memory, the_audit_finds_gaps_in_one_kind_and_barriers_on_devices) {
    expect_equal(audit(csv({{"0,9,ring", "any"}, {"10,19,tree", "host"}, {"20,29,ring", "any"}})),
                 "f:4: gap: no allreduce rule covers 10 to 19 bytes in device memory for any rank "
                 "count\n");
    expect_contains(audit(csv({}) + "barrier,0,-1,tree,default,-1,-1,-1,device\n"),
                    "f:2: unusable: barrier has no data");
}

TEST(memory, classic_text_refuses_it_even_without_details) {
    const ConvertedRules conversion = convert_rules(*rules_of(csv({{"0,9,ring", "host"}})),
                                                    Format::classic, Fidelity::drop_details);
    ck_assert(!conversion.text);
    expect_contains(lines_of(conversion.diagnostics),
                    "f:2: classic cannot express a condition on memory");
}

TEST(memory, between_nodes_a_short_rooted_call_counts_as_host) {
    const auto counts_as_device = [](Query query) {
        return as_agreed(on_device(query)).memory == MemoryKind::device;
    };
    using enum Collective;
    ck_assert(counts_as_device(call(bcast, 8)) && counts_as_device(call(allreduce, 8, 4, 2)));
    ck_assert(!counts_as_device(call(bcast, 65536, 4, 2)));
    ck_assert(counts_as_device(call(bcast, 65537, 4, 2)));
    ck_assert(!counts_as_device(call(scatter, 4UL * 65536, 4, 2)));
    ck_assert(!counts_as_device(call(bcast, 8, 32)) && !counts_as_device(call(gatherv, 0)));
    ck_assert((sizes_ending_alike(call(bcast, 65537)) == Bounds{65537}));
}
