// The kernel of the direct algorithms, for all ranks in one process.
#include <cstring>
#include <numeric>

#include "gpus.hpp"
#include "harness.hpp"
#include "kernels/embed/device_code.hpp"
#include "kernels/host/reduce.hpp"
#include "plan/direct_arguments.hpp"

namespace gpu_tuned::test {
namespace {

using namespace kernels::in_kernel;
using enum Collective;
using kernels::Op;
using kernels::Reduction;
using kernels::Type;
using Bytes = std::vector<std::byte>;

constexpr std::size_t guard_bytes = 32;
constexpr std::size_t tile_words = inbox::tile_bytes / sizeof(int);

struct Kind {
    Collective collective;
    const char* algorithm;
};
constexpr auto all_kinds = std::to_array<Kind>({{allreduce, "one_shot"},
                                                {allreduce, "two_shot"},
                                                {bcast, "linear"},
                                                {bcast, "two_shot"},
                                                {allgather, "direct"},
                                                {allgatherv, "direct"},
                                                {reduce_scatter, "direct"},
                                                {reduce_scatter_block, "direct"},
                                                {alltoall, "linear"}});

struct Call {
    Kind kind;
    std::size_t count;  // of the vector, or of a block
    Reduction reduction{Op::sum, Type::u32};
    int root = 0;
    int channels = 0;
};

// Queues calls without waiting for them, so that some ranks get calls ahead of others.
class Node : public Gpus {
public:
    explicit Node(int size) : Gpus(size, false), all(size) { std::iota(all.begin(), all.end(), 0); }

    void launch(const Call& call) { launch(call, all); }
    void launch(const Call& call, const std::vector<int>& members, int absent = -1) {
        const int ranks = static_cast<int>(members.size());
        const Collective collective = call.kind.collective;
        const std::size_t element = has_op(collective) ? size_of(call.reduction.type) : 4;
        Blocks blocks;
        blocks.assign_equal(call.count * element);
        if (collective == allgatherv || collective == reduce_scatter) {
            blocks.assign(ranks,
                          [&](int r) { return r % 3 == 1 ? 0 : (call.count + r) * element; });
        }
        const bool is_whole = collective == allreduce || collective == bcast;
        const bool gathers = collective == allgather || collective == allgatherv;
        std::vector<Bytes> inputs;
        inputs.reserve(ranks);
        for (int rank = 0; rank < ranks; ++rank) {
            inputs.push_back(
                random_bytes(is_whole || gathers ? blocks.bytes(rank) : blocks.offset(ranks)));
        }
        for (int rank = 0; rank < ranks; ++rank) {
            const bool scatters = has_op(collective) && !is_whole;
            Shape shape{.collective = collective,
                        .ranks = ranks,
                        .root = call.root,
                        .in_place = !scatters && collective != bcast && random_() % 2 == 0,
                        .element_bytes = has_op(collective) ? element : 1,
                        .bytes = blocks.bytes(rank),
                        .sent = blocks,
                        .received = blocks};
            Result& result = results_.emplace_back(Result{call, inputs[rank], {}, {}});
            result.expected = expected(call, shape, inputs, rank);
            result.output = random_bytes(result.expected.size() + guard_bytes);
            result.expected.insert(result.expected.end(), result.output.end() - guard_bytes,
                                   result.output.end());
            if (shape.in_place || (collective == bcast && rank == call.root)) {
                std::ranges::copy(inputs[rank], &result.output[gathers ? blocks.offset(rank) : 0]);
                result.input.clear();
            }
            if (rank != absent) {
                launch(result, shape, members, rank);
            }
        }
    }

    // As the host does: one kernel at a time, resumed until it ends. Gives how often that was.
    int run_held_kernels() {
        int resumed = 0;
        for (bool is_busy = true; std::exchange(is_busy, false); grids.advance()) {
            for (auto& [gpu, held] : held_) {
                is_busy |= !held.empty();
                if (held.empty() || grids.is_running(gpu)) {
                    continue;
                }
                DirectArguments& next = held.front();
                if (std::exchange(gpus[gpu].words.stop, 0) == 0 && next.resumes) {
                    held.pop_front();
                    continue;
                }
                grids.launch(gpu, kernels::direct_kernel_name, next.blocks, next);
                resumed += std::exchange(next.resumes, true) ? 1 : 0;
                ck_assert_int_lt(resumed, 20'000);
            }
        }
        return resumed;
    }

    void expect_right_results() {
        grids.finish();
        ck_assert(!has_any_stopped());
        for (const Result& result : results_) {
            const Call& call = result.call;
            ck_assert_msg(result.output == result.expected, "%s %s of %zu, reduction %u",
                          std::string(name_of(call.kind.collective)).c_str(), call.kind.algorithm,
                          call.count, index_of(call.reduction));
        }
        results_.clear();
    }

    std::size_t below(std::size_t bound) { return random_() % bound; }

    std::vector<int> all;
    bool holds_kernels = false;

private:
    struct Result {
        Call call;
        Bytes input;
        Bytes output;
        Bytes expected;
    };

    Bytes random_bytes(std::size_t count) {
        Bytes bytes(count);
        std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random_()); });
        return bytes;
    }

    static Bytes expected(const Call& call, const Shape& shape, const std::vector<Bytes>& inputs,
                          int rank) {
        if (shape.collective == bcast) {
            return inputs[call.root];
        }
        const std::size_t offset = shape.collective == allreduce ? 0 : shape.sent.offset(rank);
        Bytes result;
        std::vector<const std::byte*> sources;
        for (const Bytes& input : inputs) {
            const bool is_gathered =
                shape.collective == allgather || shape.collective == allgatherv;
            const auto part = is_gathered ? input : std::span(input).subspan(offset, shape.bytes);
            sources.push_back(part.data());
            result.insert(result.end(), part.begin(), part.end());
        }
        if (has_op(shape.collective)) {
            result.resize(shape.bytes);
            host_kernel(call.reduction)(sources, std::array{result.data()},
                                        shape.bytes / shape.element_bytes);
        }
        return result;
    }

    void launch(Result& result, const Shape& shape, const std::vector<int>& members, int rank) {
        const Call& call = result.call;
        BufferView input;
        BufferView output;
        input.append({result.input.data()}, result.input.size());
        output.append({result.output.data()}, result.output.size() - guard_bytes);
        const Choice choice{find_algorithm(shape.collective, call.kind.algorithm),
                            Protocol::ll,
                            {.kernel_channels = call.channels}};
        const auto reduction =
            has_op(shape.collective) ? std::optional(call.reduction) : std::nullopt;
        auto arguments = direct_arguments(shape, rank, choice, reduction, input, output, nullptr)
                             .value_or(DirectArguments{});
        ck_assert_uint_gt(arguments.blocks, 0);
        arguments.comm = arguments_of(members, rank);
        if (holds_kernels) {
            return held_[members[rank]].push_back(arguments);
        }
        grids.launch(members[rank], kernels::direct_kernel_name, arguments.blocks, arguments);
    }

    std::deque<Result> results_;
    std::map<int, std::deque<DirectArguments>> held_;
    std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): repeatable
};

// One channel is four blocks, so the longest calls take several rounds.
void launch_random_calls(Node& node, int calls, const std::vector<int>& members) {
    constexpr std::array longest{std::size_t{5}, std::size_t{300}, 9 * tile_words};
    while (calls-- > 0) {
        const std::size_t count = 1 + node.below(longest[node.below(8) / 3]);
        node.launch({.kind = all_kinds[node.below(all_kinds.size())],
                     .count = count,
                     .root = static_cast<int>(node.below(members.size())),
                     .channels = 1},
                    members);
    }
}

TEST(direct_kernel, runs_every_algorithm_with_ranks_calls_apart) {
    for (const int size : {2, 3, 5}) {
        Node node(size);
        for (const Kind& kind : all_kinds) {
            for (const std::size_t count : {std::size_t{1}, std::size_t{7}, tile_words + 3}) {
                node.launch({.kind = kind, .count = count, .root = size - 1});
            }
        }
        launch_random_calls(node, 20, node.all);
        node.expect_right_results();
    }
}

TEST(direct_kernel, serves_the_most_ranks_and_blocks) {
    Node node(max_gpus);
    for (const Kind& kind : all_kinds) {
        node.launch({.kind = kind, .count = 37, .root = 6});
    }
    node.launch({all_kinds[0], (max_blocks + 2) * tile_words}, {15, 0});
    node.expect_right_results();
}

// The root hears nothing of the others but their presence.
TEST(direct_kernel, keeps_a_root_from_overwriting_what_is_unread) {
    Node node(3);
    for (int call = 0; call < 30; ++call) {
        node.launch({{bcast, "linear"}, 200});
    }
    node.launch({.kind = {bcast, "linear"}, .count = 24 * tile_words, .channels = 1});
    node.expect_right_results();
}

TEST(direct_kernel, lets_communicators_share_the_inboxes) {
    Node node(4);
    for (int round = 0; round < 5; ++round) {
        launch_random_calls(node, 2, {3, 1});
        launch_random_calls(node, 1, {0, 2, 1});
        launch_random_calls(node, 1, node.all);
    }
    node.expect_right_results();
}

TEST(direct_kernel, gets_its_words_out_of_a_cache) {
    Node node(3);
    node.grids.is_cached = node.grids.words_linger = true;
    for (const Kind& kind : all_kinds) {
        node.launch({kind, 50});
    }
    node.expect_right_results();
}

// Short calls leave the words of a long one as they are for a whole cycle.
TEST(direct_kernel, takes_no_old_word_for_new_when_the_epochs_wrap_around) {
    const Call long_call{{allreduce, "two_shot"}, 2 * tile_words};
    const Call short_call{{allreduce, "one_shot"}, 1};
    Node node(2);
    for (int cycle = 0; cycle < 2; ++cycle) {
        node.skip_to_epoch(-3U);
        for (const Call* call : {&short_call, &short_call, &short_call, &long_call, &long_call}) {
            node.launch(*call);
        }
        node.expect_right_results();
    }
}

// The epochs wrap around meanwhile.
TEST(direct_kernel, is_resumed_wherever_it_has_given_up) {
    for (const int size : {2, 5}) {
        Node node(size);
        node.holds_kernels = true;
        node.spin_limit = 2;
        node.skip_to_epoch(-5U);
        for (const Kind& kind : all_kinds) {
            node.launch({kind, 700});
            node.launch({.kind = kind, .count = 9 * tile_words, .channels = 1});
        }
        launch_random_calls(node, 6, {1, 0});
        launch_random_calls(node, 6, node.all);
        ck_assert_int_gt(node.run_held_kernels(), 50);
        node.expect_right_results();
    }
}

// Random bits have NaNs, subnormal numbers and sums that round. Padded pairs are tested under MPI.
TEST(direct_reductions, all_give_the_bits_of_the_host) {
    Node node(5);
    int reductions = 0;
    for (unsigned index = 0; index < kernels::reduction_count; ++index) {
        const Reduction reduction = kernels::reduction_at(index);
        if (is_defined(reduction) && device_kernel_name(reduction) != nullptr &&
            unit_bytes % size_of(reduction.type) == 0) {
            node.launch({all_kinds[reductions++ % 2], 83, reduction});
            node.expect_right_results();
        }
    }
    ck_assert_int_gt(reductions, 100);
}

TEST(direct_kernel, waits_for_a_peer_until_it_is_stopped_or_reaches_its_limit) {
    for (const bool is_stopped : {false, true}) {
        Node node(3);
        node.spin_limit = is_stopped ? ~0U : 2000;
        node.launch({all_kinds[1], 100}, node.all, 2);
        ck_assert(!node.ends(0, 1999));
        node.gpus[0].words.stop = is_stopped ? stopped_by_host : 0;
        ck_assert(node.ends(0, 100'000));
        ck_assert_uint_eq(node.gpus[0].words.stop, is_stopped ? stopped_by_host : spin_exhausted);
    }
}

}  // namespace
}  // namespace gpu_tuned::test
