// What a job with GPUs makes of rules that were tuned for NCCL's and RCCL's kernels.
#include "rules/convert.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

constexpr std::string_view wide_ring = "allreduce,0,-1,ring,ll,56,-1,-1\n";
constexpr std::string_view own_header =
    "collective_type,min_bytes,max_bytes,algorithm,protocol,channels,nNodes,nRanks,numPipeOps,"
    "regBuff,segment_bytes\n";
constexpr std::string_view measured_ring = "allreduce,0,4096,ring,ll,4,-1,-1,-1,-1,-1\n";

Policy with_gpus(std::string_view text, const ForcedTable& forced = {}) {
    return {for_job_with_gpus(rules_of(text)), forced};
}

Policy from_rocm(std::string_view text) {
    return {rules_of(text)->with(KernelOnly::everything), {}};
}

std::string on_host(const Policy& policy, const Query& query) {
    return policy.describe(policy.decide(query));
}

std::string in_kernel(const Policy& policy, const Query& query) {
    return policy.describe(policy.decide(policy.as_written(query, true)));
}

}  // namespace

TEST(kernel_only, no_details_of_nccls_algorithms_reach_the_host) {
    using enum Collective;
    for (const Collective collective : {Collective::allreduce, bcast, reduce, allgather, allgatherv,
                                        reduce_scatter, reduce_scatter_block}) {
        for (const char* algorithm : {"ring", "tree", "pat"}) {
            const auto rule = [&](const char* details) {
                return fmt::format("{},0,-1,{},{},-1,-1\n", name_of(collective), algorithm,
                                   details);
            };
            for (const char* details : {"ll,-1", "ll128,-1", "default,2", "ll,56"}) {
                for (const Query& query : {call(collective, 16), call(collective, 4096, 16, 2),
                                           call(collective, 1 << 30, 8)}) {
                    Choice choice = with_gpus(rule(details)).decide(query).choice;
                    const Choice open = policy_of(rule("default,-1")).decide(query).choice;
                    choice.params.segment_bytes = open.params.segment_bytes;
                    ck_assert(choice == open);
                    ck_assert(from_rocm(rule(details)).decide(query) == Policy().decide(query));
                    expect_equal(in_kernel(with_gpus(rule(details)), query),
                                 on_host(policy_of(rule(details)), query));
                }
            }
        }
    }
}

TEST(kernel_only, rules_that_were_written_for_gpu_tuned_keep_their_details) {
    const Policy mixed = with_gpus(fmt::format("{}{}{}", own_header, measured_ring, wide_ring));
    expect_contains(on_host(mixed, allreduce(4096)), "ring protocol=ll channels=4 ");
    expect_contains(on_host(mixed, allreduce(4097)),
                    "ring protocol=simple channels=1 source=file:f:3 segment=524288");
    expect_contains(on_host(with_gpus("allreduce,0,-1,two_shot,ll,8,-1,-1\n"), allreduce(4096)),
                    "two_shot protocol=ll channels=8 ");
}

TEST(kernel_only, forced_details_apply_on_the_host) {
    ForcedTable forced{};
    forced[index_of(Collective::allreduce)].channels = 3;
    forced[index_of(Collective::allreduce)].protocol = Protocol::ll128;
    forced[index_of(Collective::allreduce)].segment_bytes = 1024;
    const Policy policy = with_gpus(wide_ring, forced);
    expect_contains(on_host(policy, allreduce(4096)),
                    "ring protocol=ll128 channels=3 source=file:f:1 segment=1024");
}

TEST(kernel_only, rocms_rules_decide_only_what_can_run_in_a_kernel) {
    const Policy policy =
        from_rocm(fmt::format("{}allgather,0,-1,pat,simple,1,-1,-1\n", wide_ring));
    Query persistent = allreduce(4096);
    persistent.persistent = true;
    expect_contains(in_kernel(policy, allreduce(4096)), "ring protocol=ll channels=56 source=file");
    ck_assert(!policy.as_written(allreduce(4096), false).in_kernel);
    for (const Query& query :
         {allreduce(4096, 4, 2), persistent, call(Collective::allgather, 64)}) {
        ck_assert(policy.decide(policy.as_written(query, true)) == Policy().decide(query));
    }
    ck_assert(!from_rocm("allreduce,0,-1,ring,ll,1,1,8\n").why_no_rule_applies(4, 1));
}

TEST(kernel_only, ranks_that_would_decide_differently_have_other_fingerprints) {
    ck_assert(with_gpus(wide_ring).fingerprint() != from_rocm(wide_ring).fingerprint());
    const std::string marked = "allreduce,0,-1,ring,ll,56,-1,-1,-1,-1,-1\n";
    ck_assert(with_gpus(fmt::format("{}{}{}", own_header, marked, wide_ring)).fingerprint() !=
              with_gpus(fmt::format("{}{}{}", own_header, wide_ring, marked)).fingerprint());
}

TEST(kernel_only, a_conversion_keeps_the_difference_or_warns) {
    const std::string mixed = fmt::format("{}{}{}", own_header, measured_ring, wide_ring);
    const std::string csv = convert_rules(*rules_of(mixed), Format::csv).text.value_or("");
    ck_assert(with_gpus(csv).fingerprint() == with_gpus(mixed).fingerprint());
    const ConvertedRules json = convert_rules(*rules_of(mixed), Format::json);
    expect_contains(lines_of(json.diagnostics), "f:3: in a job with GPUs, json applies channels");
    const ConvertedRules back = convert_rules(*rules_of(json.text.value_or("")), Format::csv);
    expect_contains(on_host(with_gpus(back.text.value_or("")), allreduce(8192)),
                    "ring protocol=ll channels=56 ");
}
