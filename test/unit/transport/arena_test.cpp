#include "transport/shm/arena.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <thread>
#include <vector>

#include "harness.hpp"
#include "transport/shm/fifo_table.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t MiB = std::size_t{1} << 20;

Arena attach(const Arena& created) { return Arena(Descriptor(dup(created.descriptor()))); }

// Fills its blocks with `mark`, and finds them so when it frees them.
void allocate_and_free(Arena& arena, std::byte mark) {
    std::mt19937 random(std::to_integer<unsigned>(mark));
    std::deque<std::pair<Arena::Offset, std::size_t>> held;
    const auto bytes_of = [&](const auto& block) {
        return std::span(arena.at(block.first, block.second), block.second).subspan(4);
    };
    for (int turn = 0; turn < 3000; ++turn) {
        const std::size_t bytes = turn % 500 == 0 ? 2 * MiB : 5 + random() % (8U << random() % 13);
        std::ranges::fill(bytes_of(held.emplace_back(arena.allocate(bytes), bytes)), mark);
        if (held.size() > 200) {
            if (std::ranges::any_of(bytes_of(held.front()),
                                    [&](auto one) { return one != mark; })) {
                ck_abort_msg("two blocks overlap");
            }
            arena.free(held.front().first, held.front().second);
            held.pop_front();
        }
    }
}

}  // namespace

TEST(arena, blocks_never_overlap) {
    Arena arena(SIZE_MAX, 0);
    const std::jthread one([&] { allocate_and_free(arena, std::byte{1}); });
    const std::jthread two([&] { allocate_and_free(arena, std::byte{2}); });
}

TEST(arena, one_process_frees_what_another_has_allocated) {
    Arena created(SIZE_MAX, 5 * MiB);
    Arena attached = attach(created);
    for (const std::size_t bytes : {std::size_t{64}, 2 * MiB, 5 * MiB}) {
        const Arena::Offset block = created.allocate(bytes);
        created.at(block, bytes)[bytes - 1] = std::byte{42};
        ck_assert(attached.at(block, bytes) != created.at(block, bytes));
        ck_assert(attached.at(block, bytes)[bytes - 1] == std::byte{42});
        attached.free(block, bytes);
        ck_assert_uint_eq(created.allocate(bytes), block);
    }
}

TEST(arena, at_its_limit_gives_only_what_a_call_cannot_do_without) {
    Arena arena(7 * MiB, 0);
    for (int window = 0; window < 3; ++window) {
        ck_assert_uint_ne(arena.try_allocate(2 * MiB), Arena::none);
    }
    ck_assert_uint_eq(arena.try_allocate(MiB), Arena::none);
    ck_assert_uint_ne(arena.allocate(MiB), Arena::none);
    ck_assert_uint_eq(arena.try_allocate(64), Arena::none);
}

TEST(fifo_table, both_ends_find_the_same_fifo_whichever_comes_first) {
    constexpr std::size_t ranks = 20;
    constexpr int conns = 3;
    Arena arena(SIZE_MAX, 0);
    const std::size_t bytes = FifoTable::bytes_for(ranks);
    const FifoTable table(arena, arena.at(arena.allocate(bytes), bytes), ranks);
    std::array<std::vector<const Fifo*>, 2> found;
    const auto find_all = [&](std::vector<const Fifo*>& fifos) {
        for (std::size_t link = 0; link < ranks * ranks * conns; ++link) {
            fifos.push_back(&table.between(link % ranks, link / ranks % ranks,
                                           static_cast<int>(link / ranks / ranks)));
        }
    };
    {
        const std::jthread other([&] { find_all(found[1]); });
        find_all(found[0]);
    }
    ck_assert(found[0] == found[1]);
    std::ranges::sort(found[0]);
    ck_assert(std::ranges::adjacent_find(found[0]) == found[0].end());
}

}  // namespace gpu_tuned::test
