// Slots that pass between processes, each of which is a pool of its own here.
#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <thread>

#include "harness.hpp"
#include "transport/local_node.hpp"
#include "transport/shm/fifo_reader.hpp"
#include "transport/shm/fifo_writer.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t page = 4096;

struct Lender : SlotPool {
    explicit Lender(LocalNode& node, int numa_node = -1)
        : SlotPool(node.arena, node.uses_threads, numa_node) {
        begin_lending();
    }

    [[nodiscard]] bool has_all_its_slots() {
        collect();
        return std::ranges::all_of(extents_, [](const Extent& extent) {
            return extent.taken == decltype(extent.taken){};
        });
    }
};

PeerId id_of(const SlotPool& process) { return reinterpret_cast<std::uintptr_t>(&process); }

// Each packet is filled with its number on the link, which the reader checks.
struct OneWay {
    OneWay(LocalNode& node, SlotPool& from, SlotPool& to)
        : writer(node.new_fifo(), from, {16 * page}, no_match_bits, id_of(to)),
          reader(writer.fifo(), to, id_of(from)),
          sent(40 * links_made++),
          received(sent) {}

    // Both give the payload's place, or null.
    std::byte* send(std::size_t bytes = page) {
        const std::span<std::byte> room = writer.reserve(Protocol::simple, bytes, 1);
        if (room.empty()) {
            return nullptr;
        }
        std::ranges::fill(room, static_cast<std::byte>(++sent));
        writer.commit(room.size(), true);
        return room.data();
    }
    std::byte* receive() {
        const std::span<std::byte> payload = reader.poll().payload;
        if (payload.empty()) {
            return nullptr;
        }
        if (std::ranges::count(payload, static_cast<std::byte>(++received)) !=
            std::ssize(payload)) {
            ck_abort_msg("a payload was overwritten");
        }
        reader.release();
        return payload.data();
    }
    std::byte* pass(std::size_t bytes = page) {
        std::byte* place = send(bytes);
        ck_assert(place != nullptr && receive() == place);
        return place;
    }

    static inline unsigned links_made = 0;
    FifoWriter writer;
    FifoReader reader;
    unsigned sent;
    unsigned received;
};

struct TwoProcesses {
    // The first has then read a slot, and so lends its next.
    explicit TwoProcesses(int second_numa_node = -1) : second(node, second_numa_node) {
        back.pass();
    }

    LocalNode node;
    Lender first{node};
    Lender second;
    OneWay there{node, first, second};
    OneWay back{node, second, first};
};

TEST(slot_loans, an_answer_goes_into_the_slot_of_the_question) {
    TwoProcesses two;
    std::byte* const slot = two.there.pass();
    for (int round = 0; round < 100; ++round) {
        ck_assert_ptr_eq(two.back.pass(), slot);
        ck_assert_ptr_eq(two.there.pass(), slot);
    }
    ck_assert(two.second.has_all_its_slots() && two.first.has_all_its_slots());
}

TEST(slot_loans, a_slot_that_its_writer_has_given_back_is_not_borrowed) {
    TwoProcesses two;
    std::byte* const slot = two.there.pass();
    ck_assert(two.first.has_all_its_slots());
    ck_assert_ptr_eq(two.first.take(page, 2).data, slot);
    ck_assert_ptr_ne(two.back.pass(), slot);
}

TEST(slot_loans, a_borrowed_slot_stays_out_of_its_pool_until_it_has_been_read) {
    TwoProcesses two;
    std::byte* const slot = two.there.pass();
    ck_assert_ptr_eq(two.back.send(), slot);
    ck_assert(two.second.has_all_its_slots() && !two.first.has_all_its_slots());
    ck_assert_ptr_eq(two.back.receive(), slot);
    ck_assert(two.second.has_all_its_slots() && two.first.has_all_its_slots());
}

TEST(slot_loans, a_borrowed_slot_that_is_not_sent_goes_back) {
    TwoProcesses two;
    std::byte* const slot = two.there.pass();
    ck_assert_ptr_eq(two.back.writer.reserve(Protocol::simple, page, 1).data(), slot);
    two.back.writer.cancel_reservation();
    ck_assert(two.first.has_all_its_slots());
}

TEST(slot_loans, none_is_too_small_for_several_readers_or_on_another_numa_node) {
    TwoProcesses two;
    std::byte* const slot = two.there.pass();
    ck_assert_ptr_ne(two.back.send(2 * page), slot);
    ck_assert_ptr_ne(two.back.writer.reserve(Protocol::simple, page, 1, 2).data(), slot);

    TwoProcesses apart(0);
    std::byte* const far = apart.there.pass();
    ck_assert_ptr_ne(apart.back.pass(), far);
}

TEST(slot_loans, a_third_process_gets_no_borrowed_slot) {
    TwoProcesses two;
    Lender third(two.node);
    OneWay onwards(two.node, two.second, third);
    std::byte* const slot = two.there.pass();
    ck_assert_ptr_ne(onwards.pass(), slot);
    ck_assert_ptr_eq(two.back.pass(), slot);
}

TEST(slot_loans, a_process_that_only_sends_lends_nothing) {
    LocalNode node;
    Lender sender(node);
    Lender receiver(node);
    OneWay link(node, sender, receiver);
    ck_assert(!link.writer.reserve(Protocol::simple, page, 1).empty());
    ck_assert(!link.writer.reserved_slot()->is_on_loan());
}

// Under ThreadSanitizer, this also checks that each write follows the slot's last read.
TEST(slot_loans, random_traffic_arrives_whole_and_leaves_every_slot_with_its_pool) {
    constexpr std::size_t processes = 3;
    constexpr unsigned packets = 1500;
    LocalNode node;
    std::deque<Lender> pools;
    std::deque<OneWay> links;  // by sender, then by distance to the receiver
    for (std::size_t process = 0; process < processes; ++process) {
        pools.emplace_back(node);
    }
    for (std::size_t link = 0; link < 2 * processes; ++link) {
        links.emplace_back(node, pools[link / 2], pools[(link / 2 + 1 + link % 2) % processes]);
    }
    std::atomic<unsigned> borrowed = 0;
    const auto run = [&](std::size_t process) {
        std::mt19937 random(process);
        const std::array out{&links[2 * process], &links[2 * process + 1]};
        const std::array in{&links[2 * ((process + 2) % processes)],
                            &links[2 * ((process + 1) % processes) + 1]};
        std::array<unsigned, 4> left{packets, packets, packets, packets};
        while (left != decltype(left){}) {
            const std::size_t end = random() % 4;
            const std::byte* place = nullptr;
            if (left[end] > 0) {
                place = end < 2 ? out[end]->send(page << random() % 3) : in[end - 2]->receive();
            }
            if (place == nullptr) {
                std::this_thread::yield();
                continue;
            }
            --left[end];
            const std::byte* own = pools[process].extents_.front().data;
            borrowed += end < 2 && node.arena.window_of(place).data() != own ? 1 : 0;
        }
    };
    {
        const std::array<std::jthread, processes> threads{
            std::jthread(run, 0), std::jthread(run, 1), std::jthread(run, 2)};
    }
    ck_assert_uint_gt(borrowed, 0);
    for (Lender& pool : pools) {
        pool.collect();
    }
    ck_assert(std::ranges::all_of(pools, &Lender::has_all_its_slots));
}

}  // namespace
}  // namespace gpu_tuned::test
