// What the built-in table's choices move on nodes with many cores, as bench/domains/ counts it.
#include "domains/traffic.hpp"

#include "checker/checker.hpp"
#include "common/text.hpp"
#include "harness.hpp"

namespace gpu_tuned::domains {
namespace {

using enum Collective;

constexpr std::size_t l3 = 0;
constexpr std::size_t package = 2;
constexpr std::size_t mebibyte = std::size_t{1} << 20;
constexpr const NodeModel& epyc192 = node_models[2];

struct Counted {
    Call call;
    Traffic chosen;
    Traffic flat;
    Traffic least;
    std::string name;

    [[nodiscard]] bool is_short() const { return call.bytes <= 8; }

    void expect(const char* what, std::size_t count, double factor, std::size_t base) const {
        ck_assert_msg(static_cast<double>(count) <= factor * static_cast<double>(base),
                      "%s: %s: %zu is over %.2f times %zu", name.c_str(), what, count, factor,
                      base);
    }
};

template <class Check>
void for_each_call(Mapping mapping, Check check) {
    for (const NodeModel& node : node_models) {
        Job job = job_on(node, mapping);
        for (const Call& call : sample_calls()) {
            check(Counted{
                call, traffic_of(job, call, default_algorithm(job, call)),
                traffic_of(job, call, *find_algorithm(call.collective, call.flat_algorithm)),
                least_traffic(job, call),
                fmt::format("{} of {} bytes on {}", name_of(call.collective), call.bytes,
                            node.name)});
        }
    }
}

// Rank 0 writes 10 lines once for three readers, two of them in the other package.
TEST(traffic, is_counted_as_by_hand) {
    Job job = job_on({"", 4, 2, 2, 1}, Mapping::by_core);
    const Traffic flat = traffic_of(job, {bcast, 640, ""}, *find_algorithm(bcast, "linear"));
    ck_assert_uint_eq(flat.copied_bytes, 640 + 1920);
    ck_assert_uint_eq(flat.crossings[l3].lines, 33);
    ck_assert_uint_eq(flat.crossings[package].bytes, 1280);
    ck_assert_uint_eq(flat.hops, 1);
    ck_assert_uint_eq(flat.busiest_lines, 10 + 10 + 3);

    const Traffic chain = traffic_of(job, {bcast, 8, ""}, *find_algorithm(bcast, "pipeline"));
    ck_assert_uint_eq(chain.copied_bytes, 24 + 24);
    ck_assert_uint_eq(chain.crossings[package].lines, 1);
    ck_assert_uint_eq(chain.hops, 3);
}

// A reduce's result crosses once more, on its way from all domains to the root.
TEST(traffic, long_calls_cross_each_boundary_the_fewest_times) {
    for (const Mapping mapping : {Mapping::by_core, Mapping::by_package}) {
        for_each_call(mapping, [](const Counted& counted) {
            for (std::size_t at = 0; !counted.is_short() && at < boundaries.size(); ++at) {
                const std::size_t least = counted.least.crossings[at].bytes;
                const std::size_t more = counted.call.collective == reduce ? counted.call.bytes : 0;
                counted.expect("bytes", counted.chosen.crossings[at].bytes, 1, least + more);
                counted.expect("the bound", least, 1, counted.chosen.crossings[at].bytes);
            }
        });
    }
}

TEST(traffic, short_calls_take_few_hops_and_cross_packages_once) {
    for (const Mapping mapping : {Mapping::by_core, Mapping::by_package}) {
        for_each_call(mapping, [](const Counted& counted) {
            if (!counted.is_short()) {
                return;
            }
            counted.expect("hops", counted.chosen.hops, 1,
                           has_root(counted.call.collective) ? 3 : 5);
            counted.expect("lines", counted.chosen.busiest_lines, 1.5,
                           std::max<std::size_t>(counted.flat.busiest_lines, 32));
            if (counted.call.collective != allgather) {
                counted.expect("lines", counted.chosen.crossings[package].lines, 1,
                               counted.least.crossings[package].lines);
            }
        });
    }
}

// None of this needs the ranks to know where they are.
TEST(traffic, long_calls_copy_little_and_share_the_work) {
    for (const Mapping mapping : {Mapping::by_core, Mapping::unbound}) {
        for_each_call(mapping, [](const Counted& counted) {
            if (counted.is_short()) {
                return;
            }
            const Traffic& chosen = counted.chosen;
            counted.expect("copied", chosen.copied_bytes, 1.25, counted.least.copied_bytes);
            counted.expect("the bound", counted.least.copied_bytes, 1, chosen.copied_bytes);
            counted.expect("busiest", chosen.busiest_lines,
                           has_root(counted.call.collective) ? 1.9 : 1.2,
                           counted.least.busiest_lines);
            counted.expect("hops", chosen.hops, 1, counted.call.collective == allgather ? 36 : 8);
        });
    }
}

// The last L3 domain has 1 to 7 ranks, and the second package few or none.
TEST(traffic, a_partly_filled_node_is_proved_and_stays_cheap) {
    for (const int ranks : {33, 34, 47, 97, 100}) {
        Job job = job_on(epyc192, Mapping::by_core, ranks);
        for (const Call& call : sample_calls()) {
            const std::vector shapes(job.places.size(), shape_of(call, ranks));
            const auto fault = check_schedules(
                shapes, schedules_of(job, call, default_algorithm(job, call)), true);
            ck_assert_msg(!fault, "%s", fault ? fault->message.c_str() : "");
        }
        const Call call{allreduce, mebibyte, ""};
        const Traffic chosen = traffic_of(job, call, default_algorithm(job, call));
        const Traffic least = least_traffic(job, call);
        ck_assert_uint_eq(chosen.crossings[l3].bytes, least.crossings[l3].bytes);
        ck_assert_uint_le(2 * chosen.busiest_lines, 3 * least.busiest_lines);
    }
}

}  // namespace
}  // namespace gpu_tuned::domains
