// Both ends of a link in one process, so that the test decides who copies what, and when.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <istream>  // before Check defines a macro `fail`
#include <random>

#include "../../faults/refusals.hpp"
#include "harness.hpp"
#include "transport/cma/policy.hpp"
#include "transport/fake_network.hpp"
#include "transport/local_node.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t KiB = 1024;
constexpr std::size_t piece = 128 * KiB;

struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* pages) const { munmap(pages, bytes); }
};
using Pages = std::unique_ptr<std::byte, Unmap>;

Pages map_pages(std::size_t bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED);
    return {static_cast<std::byte*>(pages), {bytes}};
}

struct Transfer {
    explicit Transfer(SingleCopyMode mode = SingleCopyMode::always) {
        cma_policy = CmaPolicy::choose(mode, {});
    }

    void open(std::size_t message_bytes, bool receiver_allows = true) {
        bytes = message_bytes;
        sent = received = through_slots = pieces_read = pieces_written = 0;
        source = map_pages(bytes);
        target = map_pages(bytes);
        expected.resize(bytes);
        std::ranges::generate(expected, [next = random()]() mutable {
            return static_cast<std::byte>(++next % 251 + 1);
        });
        std::ranges::copy(expected, source.get());
        std::memset(target.get(), 0, bytes);
        send_conn.open({.bytes = bytes,
                        .direct_buffer = {source.get(), bytes},
                        .allows_single_copy = true,
                        .sender_has_time = sender_has_time});
        recv_conn.open({.bytes = bytes,
                        .direct_buffer = {target.get(), bytes},
                        .allows_single_copy = receiver_allows});
    }

    // As StepRunner's turns. Slots are filled from `expected`, since a test may hide the source.
    void sender_turn(bool is_idle) {
        const Chunk room = sent < bytes ? send_conn.reserve(bytes - sent) : Chunk{};
        if (room.size == 0) {
            pieces_written += is_idle && send_conn.use_idle_turn() ? 1 : 0;
            return;
        }
        if (room.data != nullptr) {
            std::memcpy(room.data, &expected[sent], room.size);
            through_slots += room.size;
        }
        send_conn.commit(room.size);
        sent += room.size;
    }

    void receiver_turn(bool is_idle) {
        const Chunk arrived = received < bytes ? recv_conn.peek() : Chunk{};
        if (arrived.size == 0) {
            pieces_read += is_idle && recv_conn.use_idle_turn() ? 1 : 0;
            return;
        }
        const std::size_t part = std::min(arrived.size, 100 * KiB);
        ck_assert(std::memcmp(arrived.data, &expected[received], part) == 0);
        std::memmove(target.get() + received, arrived.data, part);
        recv_conn.consume(part);
        received += part;
    }

    // Until the receiver has answered the offer.
    void begin() {
        sender_turn(false);
        receiver_turn(false);
    }

    void finish(bool sender_is_idle, bool receiver_is_idle) {
        for (int turns = 0; sent < bytes || received < bytes; ++turns) {
            sender_turn(sender_is_idle);
            receiver_turn(receiver_is_idle);
            ck_assert_int_lt(turns, 10'000);
        }
        ck_assert(send_conn.drained());
        ck_assert(std::memcmp(target.get(), expected.data(), bytes) == 0);
    }

    // Whether a message is offered at all: if so, its first turn sends nothing.
    bool offers(std::size_t message_bytes, bool receiver_allows = true) {
        open(message_bytes, receiver_allows);
        sender_turn(false);
        const bool has_offered = sent == 0;
        finish(false, true);
        return has_offered;
    }

    [[nodiscard]] Offer& offer() const { return *send_conn.cma_sender_.offer_; }
    [[nodiscard]] bool target_is_untouched() const {
        return std::ranges::count(std::span(target.get(), bytes), std::byte{}) ==
               static_cast<std::ptrdiff_t>(bytes);
    }

    LocalNode node;
    NodeMemory memory = node.memory_for({0, 1});
    Wires wires;
    FakeNetwork network{wires, 0};
    Links sender{0, 2, network, memory};
    Links receiver{1, 2, network, memory};
    NodeSendConn& send_conn = dynamic_cast<NodeSendConn&>(sender.send_conn(1, 0));
    NodeRecvConn& recv_conn = dynamic_cast<NodeRecvConn&>(receiver.recv_conn(0, 0));

    std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
    bool sender_has_time = true;
    std::vector<std::byte> expected;
    Pages source, target;
    std::size_t bytes = 0, sent = 0, received = 0;
    std::size_t through_slots = 0, pieces_read = 0, pieces_written = 0;
};

// How many of that many messages go by single copy, at constant costs.
int single_copies(CopyChoice& choice, int messages, float single_copy_cost, float slot_cost) {
    int count = 0;
    for (int pause = 0; messages > 0; --messages) {
        const CopyChoice::Verdict verdict =
            pause > 0 ? CopyChoice::Verdict{false, static_cast<std::uint8_t>(pause - 1)}
                      : choice.next();
        pause = verdict.pause;
        verdict.accepts ? choice.record_single_copy(single_copy_cost)
                        : choice.record_slots(slot_cost);
        count += verdict.accepts ? 1 : 0;
    }
    return count;
}

}  // namespace

TEST(single_copy, the_end_that_is_idle_copies_each_piece_once) {
    Transfer link;
    for (const auto& [sender_is_idle, receiver_is_idle] :
         {std::pair(false, true), std::pair(true, false), std::pair(true, true)}) {
        link.open(5 * piece + 1);
        link.finish(sender_is_idle, receiver_is_idle);
        ck_assert_uint_eq(link.through_slots, 0);
        ck_assert_uint_eq(link.pieces_written + link.pieces_read, 6);
        ck_assert((link.pieces_written > 0) == sender_is_idle);
        ck_assert((link.pieces_read > 0) == receiver_is_idle);
    }
}

TEST(single_copy, the_message_of_a_busy_sender_is_read_in_few_but_bounded_turns) {
    Transfer link;
    link.sender_has_time = false;
    link.open(17 * piece);
    link.finish(true, true);
    ck_assert_uint_eq(link.pieces_written, 0);
    ck_assert_uint_eq(link.pieces_read, 2);
}

TEST(single_copy, mixes_with_slots_in_any_order_of_turns) {
    Transfer link(SingleCopyMode::automatic);
    for (int message = 0; message < 60; ++message) {
        link.open(link.random() % (1200 * KiB) + 1, message % 25 != 24);
        for (int turn = 0; turn < 30; ++turn) {
            const bool is_idle = link.random() % 2 == 0;
            link.random() % 2 == 0 ? link.sender_turn(is_idle) : link.receiver_turn(is_idle);
        }
        link.finish(true, true);
    }
}

TEST(single_copy, a_sender_of_a_medium_message_does_not_wait) {
    Transfer link;
    ck_assert(!link.offers(most_bytes_without_offer));
    ck_assert(link.offers(most_bytes_without_offer + 1));
}

TEST(single_copy, a_receiver_that_declines_is_left_in_peace_for_a_while) {
    Transfer link;
    int offers = 0;
    for (int message = 0; message < 2 * CopyChoice::messages_per_trial; ++message) {
        offers += link.offers(2 * piece, false) ? 1 : 0;
        ck_assert_uint_eq(link.through_slots, link.bytes);
    }
    ck_assert_int_eq(offers, 2);
}

TEST(single_copy, a_forbidden_read_is_tried_once) {
    Transfer link;
    refuse_system_call(SYS_process_vm_readv, EPERM);
    ck_assert(link.offers(2 * piece));
    for (int message = 0; message < 300; ++message) {
        ck_assert(!link.offers(piece + 1));
    }
}

TEST(single_copy, the_rest_follows_through_slots_when_reads_stop_midway) {
    Transfer link;
    link.open(6 * piece);
    link.begin();
    link.receiver_turn(true);
    link.sender_turn(true);
    link.sender_turn(true);
    ck_assert_uint_eq(link.pieces_read + link.pieces_written, 2);
    refuse_system_call(SYS_process_vm_readv, EPERM);
    link.finish(true, true);
    ck_assert_uint_eq(link.through_slots, 5 * piece);
}

TEST(single_copy, the_receiver_reads_what_the_sender_may_not_write) {
    Transfer link;
    refuse_system_call(SYS_process_vm_writev, EPERM);
    link.open(4 * piece);
    link.finish(true, true);
    ck_assert_uint_gt(link.pieces_read, 0);
    ck_assert_uint_eq(link.through_slots, 0);
}

TEST(single_copy, pages_that_cannot_be_pinned_go_through_slots) {
    Transfer link;
    link.open(4 * piece);
    ck_assert_int_eq(mprotect(link.source.get() + 2 * piece + 64 * KiB, 1, PROT_NONE), 0);
    link.finish(false, true);
    ck_assert_uint_eq(link.through_slots, 2 * piece);
    ck_assert(link.offers(1024 * KiB));
}

TEST(single_copy, an_untouched_buffer_is_left_to_its_owner) {
    Transfer link;
    link.open(4 * piece);
    ck_assert_int_eq(madvise(link.target.get(), link.bytes, MADV_DONTNEED), 0);
    link.finish(true, true);
    ck_assert_uint_eq(link.pieces_written, 0);
}

// As a pid from another namespace would: it names a process with other bytes at those addresses.
TEST(single_copy, a_process_without_the_token_is_neither_read_nor_written) {
    Transfer link;
    link.open(2 * piece);
    link.sender_turn(false);
    ++link.offer().buffer.token;
    link.receiver_turn(true);
    ck_assert(link.target_is_untouched());
    link.finish(true, true);
    ck_assert_uint_eq(link.through_slots, link.bytes);

    Transfer other;
    other.open(2 * piece);
    other.begin();
    ++other.offer().buffer.token;
    other.sender_turn(true);
    ck_assert(other.target_is_untouched());
    other.finish(true, true);
}

TEST(single_copy, nothing_arrives_from_a_buffer_that_its_sender_has_recalled) {
    Transfer link;
    link.open(4 * piece);
    link.begin();
    link.receiver_turn(true);
    ck_assert(!link.sender.abandon_transfers());
    std::memset(link.source.get(), 0, link.bytes);
    for (int turn = 0; turn < 20; ++turn) {
        link.receiver_turn(true);
    }
    ck_assert_uint_eq(link.received, piece);
}

TEST(single_copy, nothing_is_written_to_a_buffer_that_its_receiver_has_recalled) {
    Transfer link;
    link.open(4 * piece);
    link.begin();
    ck_assert(!link.receiver.abandon_transfers());
    link.sender_turn(true);
    ck_assert_uint_eq(link.pieces_written, 0);
    ck_assert(link.target_is_untouched());
}

TEST(single_copy, a_recall_waits_for_a_write_unless_the_writer_has_died) {
    Transfer link;
    link.open(4 * piece);
    link.begin();
    link.offer().claims = Claims{.back = 1, .is_invited = true, .is_writing = true};
    ck_assert(!link.receiver.withdraw_transfers());

    const pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, nullptr, 0), child);
    link.recv_conn.cma_receiver_.source_.pid = child;
    ck_assert(link.receiver.withdraw_transfers());
}

TEST(single_copy, an_offer_of_another_length_moves_nothing) {
    Transfer link;
    link.open(4 * piece);
    link.recv_conn.open({.bytes = 3 * piece,
                         .direct_buffer = {link.target.get(), 3 * piece},
                         .allows_single_copy = true});
    ck_assert(is_refused("sent more than", [&] { link.finish(true, true); }));
    ck_assert_uint_eq(link.pieces_read + link.pieces_written, 0);
}

TEST(single_copy, the_choice_follows_the_costs_as_they_change) {
    constexpr int trials = 10;
    constexpr int messages = trials * CopyChoice::messages_per_trial;
    CopyChoice choice;
    for (const float cost : {1.5F, 3.0F, 1.5F}) {
        (void)single_copies(choice, 2 * CopyChoice::messages_per_trial, cost, 1);
        ck_assert_int_eq(single_copies(choice, messages, cost, 1),
                         cost < 2 ? messages - trials : trials);
    }
    choice.record_single_copy(100);  // an interruption
    ck_assert_int_eq(single_copies(choice, messages, 1.5F, 1), messages - trials);
}

TEST(single_copy, by_default_no_call_is_made_that_a_filter_might_kill) {
    const auto automatic = std::bind_front(CmaPolicy::choose, SingleCopyMode::automatic);
    using Is = CmaPolicy::Surroundings;
    ck_assert(automatic(Is{}).writes);
    ck_assert(!automatic(Is{.stock = StockCma::switched_off}).reads);
    ck_assert(automatic(Is{.is_under_memcheck = true}) == CmaPolicy(true, false, true));
    ck_assert(!CmaPolicy::choose(SingleCopyMode::never, {.stock = StockCma::used}).reads);

    refuse_system_call(SYS_acct, EPERM);
    ck_assert(automatic(Is::of_this_process(StockCma::unknown)) == CmaPolicy(false, false, true));
    ck_assert(automatic(Is::of_this_process(StockCma::used)) == CmaPolicy(true, false, true));
}

}  // namespace gpu_tuned::test
