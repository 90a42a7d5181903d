#include "rules/file_list.hpp"

#include <sys/stat.h>

#include "site.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

// Takes the sizes from 64 to 4095.
constexpr std::string_view classic_tree = "1 2 1 1 3\n0 0 0 0\n64 tree 0 0\n4096 0 0 0\n";
constexpr std::string_view json_chain = R"({"collectives": {"allreduce": [
    {"comm_size_min": 4, "rules": [{"msg_size_max": 8191, "alg": "chain"}]}]}})";

LoadedRules load(std::string_view list) { return load_rule_files(split_file_list(list)); }
Policy policy_for(std::string_view list) { return {load(list).rules, {}}; }
std::string messages_of(std::string_view list) { return lines_of(messages_for_job(load(list))); }

}  // namespace

TEST(file_list, the_first_file_that_chooses_wins) {
    const Site site;
    site.add("csv", "allreduce,100,199,ring,simple,1,-1,-1\n");
    site.add("classic", classic_tree);
    site.add("json", json_chain);
    const Policy policy = policy_for("csv:classic:json");
    expect_equal(outcome(policy, allreduce(100)), "ring file:csv:1");
    expect_equal(outcome(policy, allreduce(200)), "tree file:classic:3");
    expect_equal(outcome(policy, allreduce(8)), "chain file:json:2");
    expect_equal(outcome(policy, allreduce(8192)), "fixed");
    expect_equal(outcome(policy_for("json:csv"), allreduce(100)), "chain file:json:2");
    expect_equal(outcome(policy_for("json:csv"), allreduce(100, 2)), "ring file:csv:1");
    expect_contains(lines_of(policy.warnings(non_commutative(allreduce(100)))),
                    "csv:1: passed over");
    ck_assert_uint_le(policy.sizes_decided_alike(allreduce(4000)).max, 4095);
}

TEST(file_list, every_file_comes_before_a_forced_parameter) {
    const Site site;
    site.add("classic", classic_tree);
    site.add("json", json_chain);
    ForcedTable forced{};
    forced[index_of(Collective::allreduce)].algorithm = 4;
    const Policy policy(load("classic:json").rules, forced);
    expect_equal(outcome(policy, allreduce(8)), "chain file:json:2");
    expect_contains(lines_of(policy.warnings(allreduce(8))), "hidden where a rule of json matches");
    expect_equal(outcome(policy, allreduce(8192)), "ring forced");
}

TEST(file_list, each_file_keeps_its_measure_of_a_call) {
    const Site site;
    site.add("csv", "allgatherv,0,99,ring,simple,1,-1,-1\n");
    site.add("classic", "1 1 1 1 2\n0 bruck 0 0\n100 0 0 0\n");
    const Policy policy = policy_for("csv:classic");
    expect_equal(outcome(policy, call(Collective::allgatherv, 396)), "bruck file:classic:2");
    expect_equal(outcome(policy, call(Collective::allgatherv, 400)), "fixed");
}

TEST(file_list, a_later_file_may_be_tuned_for_nccl) {
    const Site site;
    site.add("classic", classic_tree);
    site.add("nccl", "allreduce,0,-1,ring,ll,56,-1,-1\n");
    const Policy policy(for_job_with_gpus(load("classic:nccl").rules), {});
    ck_assert_int_eq(policy.decide(allreduce(8)).choice.params.channels, 1);
    ck_assert_int_eq(policy.decide(policy.as_written(allreduce(8), true)).choice.params.channels,
                     56);
}

TEST(file_list, the_fingerprint_covers_all_files_in_order) {
    const Site site;
    site.add("a", classic_tree);
    site.add("copy", classic_tree);
    site.add("b", json_chain);
    site.add("c");
    site.add("no rules", R"({"collectives": {}})");
    const auto print = [](std::string_view list) { return policy_for(list).fingerprint(); };
    for (const char* other : {"a", "b", "b:a", "a:c", "a:b:c", "a:gone"}) {
        ck_assert_msg(print("a:b") != print(other), "%s", other);
    }
    ck_assert(print("a:b") == print("copy:no rules:b"));
}

TEST(file_list, a_name_may_have_colons) {
    const Site site;
    for (const char* path : {"a", "b", "12:30/c:d"}) {
        site.add(path);
    }
    expect_equal(lines_of(split_file_list("a:12:30/c:d:b")), "a\n12:30/c:d\nb\n");
    expect_equal(lines_of(split_file_list(":a::gone:a:")), "a\ngone\n");
    ck_assert(split_file_list(":").empty());
    site.add("a:b");
    expect_equal(outcome(policy_for("a:b"), allreduce(8)), "ring file:a:b:1");
}

TEST(file_list, a_faulty_file_spoils_only_itself) {
    const Site site;
    std::string faulty;
    for (int line = 0; line < 12; ++line) {
        faulty += "allreduce,0,8,rnig,ll,1,-1,-1\n";
    }
    site.add("faulty", faulty);
    site.add("good");
    expect_contains(messages_of("faulty:gone:good"), "gone: cannot be read");
    expect_contains(messages_of("good:faulty"), "faulty: 2 more errors");
    expect_equal(outcome(policy_for("faulty:gone:good"), allreduce(8)), "ring file:good:1");
}

TEST(file_list, says_so_if_no_file_is_for_the_job) {
    const Site site;
    site.add("two", "allreduce,0,8,ring,ll,1,-1,2\n");
    site.add("json", json_chain);
    ck_assert(!policy_for("two:json").why_no_rule_applies(4, 1));
    expect_contains(policy_for("two:json").why_no_rule_applies(3, 1).value_or(""),
                    "two:1: no rule is for 3 ranks on 1 node, here or in json");
}

TEST(file_list, a_job_takes_only_regular_files) {
    const Site site;
    ck_assert_int_eq(mkfifo("fifo", S_IRWXU), 0);
    ck_assert_int_eq(mknod("socket", S_IFSOCK | S_IRWXU, 0), 0);
    expect_contains(messages_of("fifo"), "fifo: cannot be read: it is a pipe");
    expect_contains(messages_of("socket"), "socket: cannot be read: it is a socket");
    expect_contains(messages_of("/dev/zero"), "/dev/zero: cannot be read: it is a device");
}
