// The kernels that interpret a schedule, for all ranks in one process.
#include <deque>
#include <numeric>

#include "algorithms/registry.hpp"
#include "gpus.hpp"
#include "harness.hpp"
#include "kernels/interpreter/variants.hpp"
#include "plan/kernel_program.hpp"
#include "topology/topology.hpp"

namespace gpu_tuned::test {
namespace {

using namespace kernels::in_kernel;
using kernels::Size;

constexpr std::array all_variants{Variant::ll, Variant::ll128, Variant::simple,
                                  Variant::simple_cheap};
constexpr std::uint32_t guard = 0xdeadbeef;

Protocol protocol_of(Variant variant) {
    return static_cast<Protocol>(std::min(variant, Variant::simple));
}

struct Part {
    std::vector<std::uint32_t> input;
    std::vector<std::uint32_t> output;
    std::vector<std::uint32_t> expected;
    Schedule schedule;
    KernelProgram program;
};

// Allreduces of integers, over FIFOs that last from one to the next. Only the cheap fence gets
// uncached memory.
class Node : public Gpus {
public:
    Node(int size, Variant variant) : Gpus(size, true), members_(size), variant_(variant) {
        std::iota(members_.begin(), members_.end(), 0);
        grids.is_cached = variant != Variant::simple_cheap;
    }

    // Does not wait for it. Rank 1 has `frozen_thread`, or with `is_absent` no kernel at all.
    void launch(const char* algorithm, std::size_t count, const AlgorithmParams& params = {},
                unsigned frozen_thread = Grids::threads_per_block, bool is_absent = false) {
        Shape shape;
        shape.ranks = static_cast<int>(gpus.size());
        shape.element_bytes = sizeof(std::uint32_t);
        shape.bytes = count * shape.element_bytes;
        std::vector<std::uint32_t> sums(count);
        for (int rank = 0; rank < shape.ranks; ++rank) {
            Part& part = parts.emplace_back();
            shape.in_place = random_() % 2 == 0;
            fill(part, sums, shape.in_place);
            Topology topology(rank, std::vector<int>(gpus.size()), all_topo_ranks);
            build_schedule(*find_algorithm(shape.collective, algorithm),
                           {topology, shape, rank, params}, part.schedule);
            KernelProgram& program = part.program;
            ck_assert(program.compile(
                part.schedule, piece_bytes(protocol_of(variant_), part.schedule.segment_bytes)));
            ck_assert_uint_le(program.fifos(), fifos_in_set(0));
            ck_assert_uint_eq(program.reach(Endpoint::Kind::output), shape.bytes);
            const Arguments arguments{
                arguments_of(members_, rank),
                address_of(program.code().data()),
                {address_of(part.input.data()), address_of(part.output.data())},
                0,
                program.piece_bytes(),
                kernels::index_of({kernels::Op::sum, kernels::Type::u32})};
            if (rank != 1 || !is_absent) {
                grids.launch(rank, kernel_names[static_cast<std::size_t>(variant_)],
                             program.channels(), arguments,
                             rank == 1 ? frozen_thread : Grids::threads_per_block);
            }
        }
        sums.push_back(guard);
        std::for_each(parts.end() - shape.ranks, parts.end(),
                      [&](Part& part) { part.expected = sums; });
    }

    void use(Variant variant) { variant_ = variant; }

    void expect_sums() {
        grids.finish();
        ck_assert(!has_any_stopped());
        for (const Part& part : parts) {
            ck_assert_msg(part.output == part.expected, "%s of %zu on %zu ranks",
                          kernel_names[static_cast<std::size_t>(variant_)], part.output.size() - 1,
                          gpus.size());
        }
    }

    std::deque<Part> parts;
    std::vector<TopoRanks> all_topo_ranks;

private:
    void fill(Part& part, std::vector<std::uint32_t>& sums, bool in_place) {
        for (std::uint32_t& sum : sums) {
            sum += part.input.emplace_back(random_());
        }
        part.output = in_place ? std::move(part.input) : std::vector<std::uint32_t>(sums.size());
        part.output.push_back(guard);
    }

    std::vector<int> members_;
    Variant variant_;
    std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): repeatable
};

// Pieces of 48 bytes, so that every slot is used many times.
constexpr AlgorithmParams small_pieces{.channels = 2, .segment_bytes = 48};

TEST(interpreter, runs_protocols_in_turn_on_the_same_fifos) {
    for (const int size : {2, 3, 5}) {
        Node node(size, size == 3 ? Variant::simple_cheap : Variant::simple);
        for (const char* algorithm : {"ring", "tree"}) {
            for (const Variant variant : std::span(all_variants).first(size == 3 ? 4 : 3)) {
                node.use(variant);
                for (const std::size_t count : {1, 7, 1103}) {
                    node.launch(algorithm, count, small_pieces);
                }
            }
        }
        node.expect_sums();
    }
}

TEST(interpreter, gives_different_rings_one_fifo_for_each_channel) {
    for (const Variant variant : all_variants) {
        Node node(5, variant);
        for (std::uint16_t rank = 0; rank < 5; ++rank) {
            TopoRanks& topo_ranks =
                node.all_topo_ranks.emplace_back(TopoRanks{.local_index = rank});
            for (int stride = 0; std::uint16_t& place : topo_ranks.ring_places) {
                place = static_cast<std::uint16_t>(rank * (1 + stride++ % 4) % 5);
            }
        }
        node.launch("ring", 2203, {.channels = 8, .segment_bytes = 48});
        ck_assert_uint_eq(node.parts.front().program.fifos(), 8);
        node.expect_sums();
    }
}

TEST(interpreter, fills_every_slot_to_its_end) {
    for (const Variant variant : all_variants) {
        Node node(2, variant);
        const Size piece = piece_bytes(protocol_of(variant), 0);
        node.launch("tree", piece * 11 / sizeof(std::uint32_t) + 3, {.segment_bytes = 1 << 20});
        node.expect_sums();
    }
}

TEST(interpreter, gets_the_words_of_ll_out_of_a_cache) {
    Node node(3, Variant::ll);
    node.grids.words_linger = true;
    node.launch("ring", 500);
    node.expect_sums();
}

// `simple` would believe a high flag that it had left behind, and the others a low one.
TEST(interpreter, empties_a_fifo_before_its_flags_wrap_around) {
    for (const Variant variant : all_variants) {
        Node node(3, variant);
        for (int cycle = 0; cycle < 2; ++cycle) {
            for (Gpus::Gpu& gpu : node.gpus) {
                std::ranges::fill(gpu.state.flags, last_flag - 60 - first_flag);
            }
            node.skip_to_epoch(-2U);
            for (int call = 0; call < 3; ++call) {
                node.launch("ring", 700, small_pieces);
            }
            node.expect_sums();
            ck_assert_uint_lt(first_flag + node.gpus[0].state.flags[0], 1000);
        }
    }
}

// Or the write could land in the rank's next call.
TEST(interpreter, writes_nothing_to_the_fifos_of_a_rank_that_has_finished) {
    for (const Variant variant : all_variants) {
        Node node(2, variant);
        node.launch("ring", 500, small_pieces);
        while (node.grids.is_running(0) && node.grids.is_running(1)) {
            node.grids.advance();
        }
        const Gpus::Gpu& finished = node.gpus[node.grids.is_running(0) ? 1 : 0];
        const std::vector<Size> before = finished.fifos;
        node.expect_sums();
        ck_assert(finished.fifos == before);
    }
}

TEST(interpreter, stops_at_a_fifo_that_the_peer_names_but_has_not_shared) {
    Node node(2, Variant::ll);
    node.gpus[0].state.peers[1].fifos[0] = 0;
    node.spin_limit = ~0U;
    node.launch("ring", 100);
    ck_assert(node.ends(0, 10'000));
    ck_assert_uint_ne(node.gpus[0].words.stop, 0);
}

// Rank 1 never starts, or one of its threads stops in the middle of a piece.
template <class Check>
void with_a_stuck_peer(unsigned spin_limit, Check check) {
    for (const Variant variant : all_variants) {
        for (const bool is_absent : {false, true}) {
            Node node(2, variant);
            node.spin_limit = spin_limit;
            node.launch("ring", 100, {}, variant >= Variant::simple ? 0 : 1, is_absent);
            check(node);
        }
    }
}

TEST(interpreter, stops_when_the_host_says_so) {
    with_a_stuck_peer(~0U, [](Node& node) {
        ck_assert(!node.ends(0, 10'000));
        node.gpus[0].words.stop = stopped_by_host;
        ck_assert(node.ends(0, 50'000));
        ck_assert_uint_eq(node.gpus[0].words.stop, stopped_by_host);
    });
}

TEST(interpreter, gives_up_at_the_spin_limit) {
    with_a_stuck_peer(1000, [](Node& node) {
        ck_assert(!node.ends(0, 999));
        ck_assert(node.ends(0, 100'000));
        ck_assert_uint_eq(node.gpus[0].words.stop, spin_exhausted);
    });
}

bool compiles(const char* algorithm, int ranks, std::size_t bytes, std::size_t segment_bytes = 0) {
    Shape shape;
    shape.ranks = ranks;
    shape.bytes = bytes;
    Topology topology(0, std::vector<int>(ranks));
    Schedule schedule;
    build_schedule(*find_algorithm(shape.collective, algorithm),
                   {topology, shape, 0, {.segment_bytes = segment_bytes}}, schedule);
    return KernelProgram().compile(schedule, piece_bytes(Protocol::simple, segment_bytes));
}

TEST(kernel_program, refuses_more_links_or_pieces_than_a_kernel_can_number) {
    ck_assert(compiles("linear", max_ports + 1, 64) && !compiles("linear", max_ports + 2, 64));
    ck_assert(compiles("ring", 4, Size{1} << 34, 16) && !compiles("ring", 4, Size{1} << 36, 16));
}

}  // namespace
}  // namespace gpu_tuned::test
