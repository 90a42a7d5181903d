// Many ranks in one process, so that the test decides who runs when.
#include "host_engine/executor.hpp"

#include <deque>
#include <numeric>
#include <optional>
#include <random>

#include "algorithms/registry.hpp"
#include "harness.hpp"
#include "schedule/builder.hpp"
#include "topology/topology.hpp"
#include "transport/fake_network.hpp"
#include "transport/local_node.hpp"

namespace gpu_tuned::test {
namespace {

constexpr int most_channels = 3;

struct Rank {
    Rank(int rank, int ranks, Wires& wires, NodeMemory node)
        : network(wires, rank), links(rank, ranks, network, std::move(node)) {}

    FakeNetwork network;
    Links links;
    std::vector<std::uint32_t> input;
    std::vector<std::uint32_t> output;
    Operands operands;
    Schedule schedule;
    BoundSchedule bound;
    Executor executor;
};

// The first `sharing` ranks have shared memory; all other pairs use the network.
class Allreduce {
public:
    Allreduce(int ranks, int sharing) {
        std::vector<int> on_node(sharing);
        std::iota(on_node.begin(), on_node.end(), 0);
        const NodeMemory node = node_.memory_for(on_node);
        for (int rank = 0; rank < ranks; ++rank) {
            ranks_.emplace_back(rank, ranks, wires_, rank < sharing ? node : NodeMemory{});
        }
    }

    void start(const Algorithm& algorithm, Protocol protocol, const AlgorithmParams& params,
               std::size_t count, bool in_place) {
        Shape shape;
        shape.ranks = static_cast<int>(ranks_.size());
        shape.in_place = in_place;
        shape.element_bytes = sizeof(std::uint32_t);
        shape.bytes = count * shape.element_bytes;
        expected.assign(count, 0);
        for (int index = 0; index < shape.ranks; ++index) {
            Rank& rank = ranks_[index];
            fill(rank, in_place);
            Topology topology(index, std::vector<int>(ranks_.size()));
            build_schedule(algorithm, {topology, shape, index, params}, rank.schedule);
            const Protocol own = index == 0 ? protocol_of_rank_0.value_or(protocol) : protocol;
            rank.bound.bind(rank.schedule, own, rank.links);
            rank.executor.start(rank.bound, rank.operands);
        }
    }

    // For two ranks, which exchange one element in each iteration of two loops.
    void start_in_loops(std::size_t iterations) {
        constexpr std::size_t bytes = sizeof(std::uint32_t);
        expected.assign(2 * iterations, 0);
        for (int index = 0; Rank& rank : ranks_) {
            fill(rank, false);
            const Endpoint peer = Endpoint::rank(1 - index++);
            Builder builder(rank.schedule);
            for (const std::size_t offset : {std::size_t{0}, iterations * bytes}) {
                const Endpoint own = Endpoint::input(offset).advancing(bytes);
                builder.loop(iterations);
                builder.step(bytes).from(own).to(peer);
                builder.group();
                builder.step(bytes).from(own).from(peer).to(
                    Endpoint::output(offset).advancing(bytes));
            }
            builder.finish();
            rank.executor.start(rank.schedule, Protocol::ll128, rank.operands, rank.links);
        }
    }

    // With other values, at other addresses.
    void repeat() {
        expected.assign(expected.size(), 0);
        for (Rank& rank : ranks_) {
            const auto former = std::pair(std::move(rank.input), std::move(rank.output));
            fill(rank, false);
            ck_assert(rank.executor.can_repeat());
            rank.executor.repeat();
        }
    }

    // Some ranks get many more turns than others.
    template <class Condition>
    void run_until(Condition reached) {
        for (long turns = 0; !reached(); ++turns) {
            const std::size_t index = std::min(random() % ranks_.size(), random() % ranks_.size());
            if (!ranks_[index].executor.finished()) {
                ranks_[index].executor.advance();
            }
            if (turns > 5'000'000) {
                ck_abort_msg("deadlock");
            }
        }
    }

    void finish_and_check() {
        run_until([&] {
            return std::ranges::all_of(ranks_,
                                       [](const Rank& rank) { return rank.executor.finished(); });
        });
        for (const Rank& rank : ranks_) {
            ck_assert(rank.output == expected);
        }
        ck_assert(wires_.quiet());
    }

    std::deque<Rank>& ranks() { return ranks_; }

    std::mt19937 random{7};  // NOLINT(bugprone-random-generator-seed)
    std::vector<std::uint32_t> expected;
    std::optional<Protocol> protocol_of_rank_0;

private:
    void fill(Rank& rank, bool in_place) {
        rank.input = std::vector<std::uint32_t>(expected.size());
        for (std::size_t i = 0; i < expected.size(); ++i) {
            expected[i] += rank.input[i] = random();
        }
        rank.output = in_place ? rank.input : std::vector<std::uint32_t>(expected.size());
        const auto view = [](std::vector<std::uint32_t>& values) {
            BufferView whole;
            whole.append({reinterpret_cast<std::byte*>(values.data())},
                         std::span(values).size_bytes());
            return whole;
        };
        rank.operands = {view(rank.input), view(rank.output),
                         Reducer({kernels::Op::sum, kernels::Type::u32})};
    }

    Wires wires_;
    LocalNode node_;
    std::deque<Rank> ranks_;
};

}  // namespace

TEST(executor, is_right_in_any_interleaving_and_over_any_mix_of_links) {
    for (const auto& [ranks, sharing] : {std::pair{1, 1}, {2, 2}, {3, 0}, {5, 3}, {7, 7}}) {
        Allreduce call(ranks, sharing);
        for (const Algorithm& algorithm : algorithms_of(Collective::allreduce)) {
            for (const std::size_t count : {1, 6, 15, 1001, 70'001, 150'001}) {
                const AlgorithmParams params{
                    .channels =
                        algorithm.uses_channels && call.random() % 2 == 0 ? most_channels : 1,
                    .segment_bytes = call.random() % 2 == 0 ? 0U : 5000U};
                call.start(algorithm, static_cast<Protocol>(call.random() % 3), params, count,
                           call.random() % 2 == 0);
                call.finish_and_check();
            }
        }
    }
}

TEST(executor, repeats_a_short_call_on_other_buffers) {
    Allreduce call(5, 5);
    for (const char* name : {"one_shot", "two_shot", "recursive_doubling", "tree"}) {
        for (const std::size_t count : {1, 15, 1001}) {
            call.start(*find_algorithm(Collective::allreduce, name), Protocol::simple, {}, count,
                       false);
            call.finish_and_check();
            for (int repeat = 0; repeat < 140; ++repeat) {  // more than a FIFO has lines
                call.repeat();
                call.finish_and_check();
            }
        }
    }
}

TEST(executor, repeats_loops_of_short_steps) {
    Allreduce call(2, 2);
    call.start_in_loops(5);
    call.finish_and_check();
    call.repeat();
    call.finish_and_check();
}

// With `ll`, rank 0 sends in several packets what the others expect in one.
TEST(executor, a_short_call_goes_on_streaming_if_a_peer_does) {
    for (const char* name : {"one_shot", "two_shot", "recursive_doubling"}) {
        for (int draw = 0; draw < 20; ++draw) {
            Allreduce call(4, 4);
            call.random.seed(draw);
            call.protocol_of_rank_0 = Protocol::ll;
            call.start(*find_algorithm(Collective::allreduce, name), Protocol::simple, {}, 4000,
                       draw % 2 == 0);
            const Executor& peer = call.ranks()[2].executor;
            ck_assert(peer.can_repeat());
            call.finish_and_check();
            ck_assert(!peer.can_repeat());
        }
    }
}

TEST(executor, repeats_a_short_call_over_the_network) {
    for (const int sharing : {0, 3}) {
        Allreduce call(5, sharing);
        for (const char* name : {"one_shot", "two_shot", "recursive_doubling", "tree"}) {
            for (const std::size_t count : {1, 15, 2001}) {
                call.start(*find_algorithm(Collective::allreduce, name), Protocol::simple, {},
                           count, false);
                call.finish_and_check();
                call.repeat();
                call.finish_and_check();
            }
        }
    }
}

TEST(executor, a_long_message_over_the_network_is_no_short_step) {
    Allreduce call(3, 2);
    call.start(*find_algorithm(Collective::allreduce, "one_shot"), Protocol::simple, {}, 4000,
               false);
    ck_assert(!call.ranks().front().bound.is_short());
    call.finish_and_check();
}

// The readers have no turn, so all that the root has written still lies in shared memory.
TEST(executor, writes_a_payload_for_many_readers_once) {
    for (const int ranks : {8, 40}) {  // a short step takes fewer readers than the second
        for (const std::size_t bytes : {512, 16 << 10, 64 << 10}) {
            LocalNode node;
            Wires wires;
            std::vector<int> all(ranks);
            std::iota(all.begin(), all.end(), 0);
            Rank root(0, ranks, wires, node.memory_for(all));
            std::vector<std::byte> payload(bytes, std::byte{0xab});
            root.operands.output.append({payload.data()}, bytes);
            Builder builder(root.schedule);
            builder.step(bytes).from(Endpoint::output());
            for (int reader = 1; reader < ranks; ++reader) {
                builder.to(Endpoint::rank(reader));
            }
            builder.finish();
            root.executor.start(root.schedule, Protocol::simple, root.operands, root.links);
            for (int turn = 0; turn < 100 && !root.executor.finished(); ++turn) {
                root.executor.advance();
            }
            ck_assert(root.executor.finished());

            const Slot any = node.slots.take(1, 2);
            const auto pool = node.arena.window_of(any.data);
            ck_assert_uint_eq(std::ranges::count(pool, payload.front()), bytes);
        }
    }
}

TEST(executor, copies_exactly_the_bytes_asked_for) {
    alignas(4096) static std::array<std::byte, 8192> to;
    std::array<std::byte, 2048> from{};
    std::ranges::generate(from, [value = 0]() mutable { return std::byte(value++ % 251 + 1); });
    for (const std::size_t offset : {4096, 4093}) {
        for (std::size_t bytes = 0; bytes < 1100; ++bytes) {
            to = {};
            copy_host_bytes(&to.at(offset), &from[1], bytes);
            ck_assert_mem_eq(&to.at(offset), &from[1], bytes);
            ck_assert_uint_eq(std::ranges::count(to, std::byte{}), to.size() - bytes);
        }
    }
}

// Results reach every rank while the far end of the inputs has yet to be read: changing it still
// counts.
TEST(executor, really_pipelines_the_segmented_algorithms) {
    for (const int sharing : {0, 5}) {
        for (const char* name : {"ring", "tree", "chain", "pipeline"}) {
            Allreduce call(5, sharing);
            call.start(*find_algorithm(Collective::allreduce, name), Protocol::simple,
                       {.segment_bytes = 1024}, 200'000, false);
            call.run_until([&] {
                return std::ranges::all_of(call.ranks(), [&](const Rank& rank) {
                    return rank.output.front() == call.expected.front();
                });
            });
            for (Rank& rank : call.ranks()) {
                ++rank.input.back();
                ++call.expected.back();
            }
            call.finish_and_check();
        }
    }
}

}  // namespace gpu_tuned::test
