#include "commands/tune/rule_text.hpp"

#include <stdexcept>

#include "harness.hpp"
#include "rules/audit.hpp"
#include "rules/rule_file.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::tune;
using enum Collective;

namespace {

constexpr const char* preamble =
    "# gpu-tuned tune adds its rules below the header.\n"
    "collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks,numPipeOps,"
    "regBuff,segment_bytes,memory,note\n";

Finding ring(Bounds bytes, double speedup = 2, Collective collective = allreduce) {
    const Candidate candidate{find_algorithm(collective, "ring"), Protocol::ll, 2, 4096};
    return {collective, bytes, Winner{candidate, Baseline::fixed, speedup}};
}

Finding no_rule(Bounds bytes, Collective collective = allreduce) { return {collective, bytes, {}}; }

// For 8 ranks on 2 nodes.
std::string edited(std::string_view old_text, std::vector<Finding> findings) {
    return with_results(old_text, "f",
                        std::array{Results{{{8, 8}, 2}, "float", std::move(findings)}})
        .text;
}

// "1 replaced, 3 kept, "
void expect_changes(std::string_view old_text, std::vector<Finding> findings,
                    const char* expected) {
    std::string all;
    for (const Change& change :
         with_results(old_text, "f", std::array{Results{{{8, 8}, 2}, "float", std::move(findings)}})
             .changes) {
        all += std::to_string(change.line) + " " + std::string(name_of(change.kind)) + ", ";
    }
    ck_assert_str_eq(all.c_str(), expected);
}

void expect_lines(const std::string& text, const char* lines) {
    const std::string expected = std::string(preamble) + lines;
    ck_assert_str_eq(text.c_str(), expected.c_str());
}

void expect_refusal(std::string_view old_text, const char* cause) {
    std::string message;
    try {
        edited(old_text, {});
    } catch (const std::runtime_error& error) {
        message = error.what();
    }
    ck_assert_msg(message.find(cause) != std::string::npos, "'%s'", message.c_str());
}

}  // namespace

TEST(rule_text, neighbours_merge_and_check_finds_no_gap) {
    const std::vector findings{no_rule({0, 8}),    ring({17, 32}, 1.05), ring({9, 16}),
                               no_rule({33, 64}),  no_rule({65, 128}),   ring({129, 256}),
                               no_rule({257, 512})};
    const std::string text = edited("", findings);
    expect_lines(text,
                 "allreduce,9,32,ring,ll,2,2,8,-1,-1,4096,any,float: 1.05x fixed\n"
                 "allreduce,33,128,default,default,-1,2,8,-1,-1,-1,any\n"
                 "allreduce,129,256,ring,ll,2,2,8,-1,-1,4096,any,float: 2.00x fixed\n");
    const LoadedRules loaded = parse_rules(text, "f");
    ck_assert(loaded.diagnostics.empty() && audit_rules(*loaded.rules).empty());
    ck_assert(edited(text, findings) == text);
}

TEST(rule_text, other_allocations_and_comments_stay_below) {
    expect_lines(edited("\xEF\xBB\xBF# by hand\r\n"
                        "allreduce;0;64K;tree;ll;1;-1;-1\r\n"
                        "allreduce,0,64K,tree,ll,1,1,8 # one node",
                        {ring({0, 8}), no_rule({9, 16}), ring({17, 32})}),
                 "allreduce,0,8,ring,ll,2,2,8,-1,-1,4096,any,float: 2.00x fixed\n"
                 "allreduce,17,32,ring,ll,2,2,8,-1,-1,4096,any,float: 2.00x fixed\n"
                 "# by hand\n"
                 "allreduce;0;64K;tree;ll;1;-1;-1\n"
                 "allreduce,0,64K,tree,ll,1,1,8 # one node\n");
}

TEST(rule_text, without_a_winner_the_file_stays_as_it_is) {
    const std::string old_text = "allreduce,0,99,tree,ll,1,2,8 # ours\r\nbcast,0,9,ring,ll,1,2,8";
    ck_assert(edited(old_text, {no_rule({10, 49})}) == old_text);
    expect_changes(old_text, {no_rule({10, 49})}, "1 kept, ");
}

TEST(rule_text, only_a_line_that_has_no_call_left_is_removed) {
    const std::string staying =
        "allreduce,30,99,tree,ll,1,2,8 # some sizes left\n"
        "allreduce,0,9,tree,ll,1,-1,-1\n"
        "allreduce,0,9,tree,ll,1,2,8,-1,1\n"
        "allreduce,0,9,tree,ll,1,1,8\n";
    const std::string old_text = "allreduce,0,29,chain,ll,1,2,8\n" + staying;
    expect_lines(
        edited(old_text, {ring({0, 49})}),
        ("allreduce,0,49,ring,ll,2,2,8,-1,-1,4096,any,float: 2.00x fixed\n" + staying).c_str());
    expect_changes(old_text, {ring({0, 49})},
                   "1 replaced, 2 overridden, 3 overridden, 4 overridden, ");
}

TEST(rule_text, a_line_for_two_collectives_stays_until_both_are_replaced) {
    const char* old_text = "reducescatter,0,9,ring,ll,1,2,8\n";
    const Finding first = ring({0, 9}, 2, reduce_scatter);
    expect_changes(old_text, {first}, "1 overridden, ");
    expect_changes(old_text, {first, ring({0, 9}, 2, reduce_scatter_block)}, "1 replaced, ");
}

TEST(rule_text, saving_after_each_range_gives_what_saving_once_does) {
    const std::string old_text = "allreduce,0,12,tree,ll,1,2,8\nallreduce,200,999,tree,ll,1,2,8\n";
    std::string text = old_text;
    std::vector<Finding> findings;
    for (const Finding& next : {ring({0, 8}), ring({9, 16}), no_rule({17, 32}), no_rule({33, 64}),
                                ring({65, 128}), no_rule({129, 256})}) {
        findings.push_back(next);
        text = edited(text, findings);
    }
    const std::string once = edited(old_text, findings);
    ck_assert_str_eq(text.c_str(), once.c_str());
}

TEST(rule_text, a_file_that_it_would_harm_is_refused) {
    expect_refusal("allreduce,0,99,rong,ll,1,2,8\n", "f:1: unknown allreduce algorithm 'rong'");
    expect_refusal("1 2 1 1 1 0 4 0 0", "f is classic");
    expect_refusal("Our rules\nallreduce,0,99,ring,ll,1,2,8\n", "convert --to csv");
}

TEST(rule_text, several_shapes_are_one_edit_and_unmeasured_sizes_keep_the_default) {
    const std::array results{Results{{{2, 2}, 1}, "float", {no_rule({9, 16})}},
                             Results{{{4, 4}, 1}, "float", {ring({65, 128}), ring({9, 16})}},
                             Results{{{8, 8}, 2}, "float", {ring({9, 16})}}};
    const Edit edit = with_results(
        "allreduce,9,16,tree,ll,1,2,8\n"
        "allreduce,0,16,tree,ll,1,-1,-1\n",
        "f", results);
    expect_lines(edit.text,
                 "allreduce,9,16,ring,ll,2,1,4,-1,-1,4096,any,float: 2.00x fixed\n"
                 "allreduce,17,64,default,default,-1,1,4,-1,-1,-1,any\n"
                 "allreduce,65,128,ring,ll,2,1,4,-1,-1,4096,any,float: 2.00x fixed\n"
                 "allreduce,9,16,ring,ll,2,2,8,-1,-1,4096,any,float: 2.00x fixed\n"
                 "allreduce,0,16,tree,ll,1,-1,-1\n");
    ck_assert_uint_eq(edit.changes.size(), 2);
    ck_assert(edit.changes[0].line == 1 && edit.changes[0].kind == Change::Kind::replaced);
    ck_assert(edit.changes[1].line == 2 && edit.changes[1].kind == Change::Kind::overridden);
}

TEST(rule_text, rules_for_one_memory_displace_none_for_the_other) {
    const auto tuned = [](std::string_view old_text, MemoryKind memory, double speedup) {
        return with_results(
            old_text, "f",
            std::array{Results{{{8, 8}, 2}, "float", {ring({0, 8}, speedup)}, memory}});
    };
    const Edit both = tuned(tuned("", MemoryKind::device, 2).text, MemoryKind::host, 3);
    ck_assert(both.changes.empty());
    expect_lines(tuned(both.text, MemoryKind::host, 4).text,
                 "allreduce,0,8,ring,ll,2,2,8,-1,-1,4096,host,float: 4.00x fixed\n"
                 "allreduce,0,8,ring,ll,2,2,8,-1,-1,4096,device,float: 2.00x fixed\n");

    // As tune wrote it before it knew that column. The rule goes on serving device memory.
    const std::string for_both =
        "collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks,numPipeOps,"
        "regBuff,segment_bytes,note\n"
        "allreduce,0,8,tree,ll,1,2,8,-1,-1,-1,float in host memory: 2.00x fixed\n";
    const Edit edit = tuned(for_both, MemoryKind::host, 3);
    ck_assert(edit.text.ends_with(for_both));
    ck_assert(edit.changes.size() == 1 && edit.changes[0].kind == Change::Kind::overridden);
}
