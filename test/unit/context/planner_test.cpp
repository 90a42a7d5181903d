// What calls with ever new arguments cost, in decisions, schedules and translations.
#include "plan/planner.hpp"

#include "call/recent_calls.hpp"
#include "fake_mpi.hpp"
#include "harness.hpp"
#include "transport/fake_network.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

int datatypes_described = 0;

// Rank 0 of one node, which plans and never runs.
class Rank {
public:
    explicit Rank(int ranks, const ForcedTable& forced = {})
        : ranks_(ranks),
          planner_(process_, Topology(0, std::vector<int>(ranks)), Policy(nullptr, forced), links_,
                   {}) {
        process_.services = FakeMpi::services();
        process_.services.describe_datatype = [](void* type, gpu_tuned_datatype* description) {
            ++datatypes_described;
            FakeMpi::services().describe_datatype(type, description);
        };
    }

    // Fails unless the plan's schedule is the one that its algorithm builds for the call.
    void plan(gpu_tuned_call arguments) {
        arguments.send.address = input_.data();
        arguments.receive.address = output_.data();
        arguments.op = has_op(static_cast<Collective>(arguments.collective)) ? &sum_ : nullptr;
        Call& call = calls_.assign(arguments);
        const Plan& plan = planner_.plan(call);
        Topology topology(0, std::vector<int>(ranks_));
        Schedule built;
        build_schedule(*plan.choice.algorithm, {topology, call.shape, 0, plan.choice.params, true},
                       built);
        ck_assert(plan.schedule == built);
    }
    void plan(gpu_tuned_collective collective, int count, int root = 0) {
        gpu_tuned_call arguments{};
        arguments.collective = collective;
        arguments.in_place = collective == GPU_TUNED_BCAST;
        arguments.root = root;
        arguments.receive.count = count;
        plan(arguments);
    }

    [[nodiscard]] const Planner::Counts& counts() const { return planner_.counts(); }

private:
    int ranks_;
    FakeOp sum_ = FakeOp::sum;
    std::vector<Element> input_ = std::vector<Element>(4096);
    std::vector<Element> output_ = input_;
    gpu_tuned_settings settings_{};
    Process process_{.settings = &settings_};
    Wires wires_;
    FakeNetwork network_{wires_, 0};
    Links links_{0, ranks_, network_};
    Planner planner_;
    RecentCalls calls_{process_, 0, ranks_};
};

}  // namespace

TEST(planner, builds_one_schedule_for_all_sizes_and_one_for_each_root) {
    Rank rank(4);
    for (int count = 100; count < 1000; ++count) {
        rank.plan(GPU_TUNED_ALLREDUCE, count);
        rank.plan(GPU_TUNED_BCAST, count, count % 4);
    }
    ck_assert_uint_eq(rank.counts().schedules, 1 + 4);
    ck_assert_uint_eq(rank.counts().decisions, 1 + 2);
}

TEST(planner, decides_once_for_an_algorithm_that_it_cannot_resize) {
    ForcedTable forced{};
    forced[index_of(Collective::allreduce)].algorithm =
        find_algorithm(Collective::allreduce, "ring")->number;
    Rank rank(4, forced);
    for (int count = 100; count < 200; ++count) {
        rank.plan(GPU_TUNED_ALLREDUCE, count);
    }
    ck_assert_uint_eq(rank.counts().schedules, 100);
    ck_assert_uint_eq(rank.counts().decisions, 1);
}

TEST(planner, builds_one_schedule_for_each_set_of_empty_blocks) {
    Rank rank(3);
    const std::array places{0, 1000, 2000};
    for (int count = 1; count < 500; ++count) {
        const std::array counts{count, count % 2 * count, 500 - count};
        gpu_tuned_call arguments{};
        arguments.collective = GPU_TUNED_ALLTOALLV;
        arguments.send.counts = arguments.receive.counts = {counts.data(), false};
        arguments.send.displacements = arguments.receive.displacements = {places.data(), false};
        rank.plan(arguments);
    }
    ck_assert_uint_eq(rank.counts().schedules, 2);
    ck_assert_uint_eq(rank.counts().decisions, 1);
}

TEST(planner, translates_and_plans_a_loop_of_several_calls_only_at_first) {
    Rank rank(2);
    const auto loop = [&] {
        for (int turn = 0; turn < 3; ++turn) {
            for (const int count : {1, 3, 5, 100, 200}) {
                rank.plan(GPU_TUNED_ALLREDUCE, count);
            }
            rank.plan(GPU_TUNED_BARRIER, 0);
        }
    };
    loop();
    const std::uint64_t schedules = rank.counts().schedules;
    loop();
    ck_assert_int_eq(datatypes_described, 5);
    ck_assert_uint_eq(rank.counts().schedules, schedules);
}

TEST(planner, stops_translating_a_call_whose_count_keeps_changing) {
    Rank rank(2);
    for (int count = 100; count < 200; ++count) {
        rank.plan(GPU_TUNED_ALLREDUCE, 1);
        rank.plan(GPU_TUNED_ALLREDUCE, count);
    }
    ck_assert_int_eq(datatypes_described, 8);
}
