// A resized schedule must be the very one that its algorithm builds, since that is what is checked.
#include "algorithms/resize.hpp"

#include "sweep.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

// Resizes each rank's schedule through sizes on both sides of every algorithm's thresholds. Returns
// how many it has compared.
int compare_at_other_sizes(Sweep& sweep, TestCase test_case) {
    sweep.call.build(test_case);
    std::vector<Shape> shapes = sweep.call.shapes;
    std::vector<Schedule> schedules = sweep.call.schedules;
    int compared = 0;
    for (const std::size_t count : {std::size_t{1}, four_gibibytes, std::size_t{2}, std::size_t{17},
                                    std::size_t{0}, std::size_t{5000}, std::size_t{300'001}}) {
        test_case.count = count;
        sweep.call.build(test_case);
        for (int rank = 0; rank < test_case.ranks; ++rank) {
            if (differ_only_in_size(shapes[rank], sweep.call.shapes[rank])) {
                shapes[rank] = sweep.call.shapes[rank];
                resize_schedule(shapes[rank], rank, schedules[rank]);
                ++compared;
                if (schedules[rank] != sweep.call.schedules[rank]) {
                    sweep.failures.add(test_case, "its resized schedule differs");
                }
            }
        }
    }
    return compared;
}

}  // namespace

TEST_EACH_COLLECTIVE(resized_schedules_equal_built_ones) {
    constexpr int draws = 12;
    Sweep sweep(collective);
    for (const Algorithm* algorithm : selected_algorithms(collective)) {
        if (!is_resizable(*algorithm, {})) {
            continue;
        }
        int compared = 0;
        for (const int ranks : {1, 2, 3, 4, 7, 16, 35}) {
            sweep.seed(*algorithm, ranks);
            for (int draw = 0; draw < draws; ++draw) {
                TestCase test_case = sweep.vary(
                    {.algorithm = algorithm, .ranks = ranks, .root = sweep.any_root(ranks)});
                test_case.params.channels = draw == 0 ? 2 : 1;
                if (is_resizable(*algorithm, test_case.params) && sweep.call.allows(test_case)) {
                    compared += compare_at_other_sizes(sweep, test_case);
                }
            }
        }
        ck_assert_int_gt(compared, draws);
    }
    sweep.failures.assert_none();
}

TEST(resize, needs_the_same_blocks_to_be_empty) {
    const auto with_blocks = [](std::array<std::size_t, 3> bytes) {
        Shape shape;
        shape.received.assign(3, [&](int rank) { return bytes.at(rank); });
        return shape;
    };
    ck_assert(differ_only_in_size(with_blocks({1, 0, 2}), with_blocks({7, 0, 1})));
    ck_assert(!differ_only_in_size(with_blocks({1, 0, 2}), with_blocks({1, 2, 0})));
    ck_assert(!differ_only_in_size(with_blocks({0, 1, 2}), with_blocks({1, 1, 2})));
}
