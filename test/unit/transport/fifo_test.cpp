// The two ends of a FIFO alone. Under ThreadSanitizer, the tests with threads check the
// orderings.
#include <algorithm>
#include <deque>
#include <optional>
#include <random>
#include <set>
#include <thread>

#include "harness.hpp"
#include "transport/local_node.hpp"
#include "transport/shm/fifo_reader.hpp"
#include "transport/shm/fifo_writer.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t KiB = 1024;
constexpr FifoGeometry geometry{16 * KiB};

struct Ends {
    explicit Ends(LocalNode& of) : node(of) {}
    Ends() : own_node(std::in_place), node(*own_node) {}

    std::optional<LocalNode> own_node;
    LocalNode& node;
    Fifo& fifo = node.new_fifo();
    FifoWriter writer{fifo, node.slots, geometry};
    FifoReader reader{fifo, node.slots, 1};  // not the writer's peer, so nothing is borrowed
};

// Makes it a FIFO that has carried so many lines, words, cells and bytes, which would take days.
void age(Ends& ends, std::uint64_t position) {
    ck_assert(ends.writer.grow() && ends.reader.poll().payload.empty());
    const LineRing& lines = ends.writer.lines_;
    for (std::uint64_t line = position - FifoRings::line_count; line < position; ++line) {
        lines[line].header = std::bit_cast<std::uint64_t>(
            PacketHeader{.wrap_count = lines.flag(line), .encoding = {}, .kind = {}, .bytes = 1});
    }
    for (std::uint64_t word = position - FifoRings::word_count; word < position; ++word) {
        ends.writer.rings_->word(word) = std::uint64_t{FifoRings::word_flag(word)} << 32;
    }
    ends.writer.written_ = ends.writer.read_ =
        ends.reader.read_ = {position, position, position, position};
    ends.reader.release();
}

std::byte byte_at(std::size_t offset) { return static_cast<std::byte>(offset % 251 + 1); }

// These two move a packet of the stream of byte_at(), and return its length or 0.
std::size_t send(FifoWriter& writer, Protocol protocol, std::size_t offset, std::size_t wanted) {
    const std::span<std::byte> room = writer.reserve(protocol, wanted, 1);
    std::ranges::generate(room, [&] { return byte_at(offset++); });
    if (!room.empty()) {
        writer.commit(room.size(), false);
    }
    return room.size();
}

std::size_t receive(FifoReader& reader, std::size_t offset) {
    const std::span<std::byte> payload = reader.poll().payload;
    for (const std::byte found : payload) {
        if (found != byte_at(offset++)) {
            ck_abort_msg("byte %zu is wrong", offset - 1);
        }
    }
    if (!payload.empty()) {
        reader.release();
    }
    return payload.size();
}

// Packets of up to `most_bytes`, which decides the ring that fills up first.
void stream_between_threads(Ends& ends, std::initializer_list<Protocol> protocols,
                            std::size_t most_bytes) {
    const std::size_t total = 1000 * most_bytes;
    const std::jthread writer([&] {
        std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
        for (std::size_t done = 0, bytes = 0; done < total; done += bytes) {
            bytes = send(ends.writer, protocols.begin()[random() % protocols.size()], done,
                         std::min(total - done, random() % most_bytes + 1));
            if (bytes == 0) {
                std::this_thread::yield();
            }
        }
    });
    for (std::size_t done = 0, bytes = 0; done < total; done += bytes) {
        bytes = receive(ends.reader, done);
        if (bytes == 0) {
            std::this_thread::yield();
        }
    }
}

// Sends until it is full, and returns the bytes.
std::size_t fill(Ends& ends, std::size_t packet_bytes) {
    std::size_t sent = 0;
    while (const std::size_t bytes = send(ends.writer, Protocol::simple, sent, packet_bytes)) {
        sent += bytes;
    }
    return sent;
}

std::size_t drain(Ends& ends) {
    std::size_t received = 0;
    while (const std::size_t bytes = receive(ends.reader, received)) {
        received += bytes;
    }
    return received;
}

}  // namespace

TEST(fifo, orders_each_protocol_between_threads) {
    using enum Protocol;
    for (const std::size_t most_bytes : {Line::payload_bytes, std::size_t{400}, 3 * KiB}) {
        for (const Protocol protocol : {ll, ll128, simple}) {
            Ends ends;
            stream_between_threads(ends, {protocol}, most_bytes);
        }
        Ends ends;
        stream_between_threads(ends, {ll, ll128, simple}, most_bytes);
    }
}

// What the reader did before it answered, such as mapping the memory, is visible with the
// answer.
TEST(fifo, orders_an_answer_before_its_credit) {
    constexpr int rts_count = 200;
    Ends ends;
    int considered = 0;
    const std::jthread reader([&] {
        for (int rts = 0; rts < rts_count; ++rts) {
            while (ends.reader.poll().payload.empty()) {
                std::this_thread::yield();
            }
            ++considered;
            ends.reader.answer_rts(static_cast<RtsAnswer>(rts % 3));
            ends.reader.release();
        }
    });
    for (int rts = 0; rts < rts_count; ++rts) {
        ends.writer.post(PacketHeader::Kind::gpu_rts, std::array<std::byte, 96>{}, false);
        while (!ends.writer.has_read(ends.writer.mark())) {
            std::this_thread::yield();
        }
        ck_assert(ends.writer.answer() == static_cast<RtsAnswer>(rts % 3) && considered == rts + 1);
    }
}

// Positions pass 2^31 and 2^32, and at 2^42 the 32 bits of a word's flag wrap.
TEST(fifo, stays_right_in_old_age) {
    for (const int bits : {31, 32, 42}) {
        for (const Protocol protocol : {Protocol::ll, Protocol::ll128, Protocol::simple}) {
            Ends ends;
            age(ends, (std::uint64_t{1} << bits) - 2 * FifoRings::word_count);
            for (std::size_t sent = 0, received = 0; sent < 500'000;) {
                while (const std::size_t bytes = send(ends.writer, protocol, sent, 100)) {
                    sent += bytes;
                    ck_assert_uint_le(sent - received, 8 * geometry.slot_bytes);
                }
                ck_assert_uint_gt(sent, received);
                while (const std::size_t bytes = receive(ends.reader, received)) {
                    received += bytes;
                }
                ck_assert_uint_eq(received, sent);
            }
        }
    }
}

TEST(fifo, takes_no_word_of_the_last_pass_while_its_flag_wraps) {
    Ends ends;
    constexpr std::uint64_t wrap = (std::uint64_t{1} << 32) * FifoRings::word_count;
    age(ends, wrap - 2 * FifoRings::word_count);
    for (std::size_t done = 0; ends.writer.written_.words < wrap + 2 * FifoRings::word_count;) {
        std::atomic<std::uint64_t>& word = ends.writer.rings_->word(ends.writer.written_.words);
        const std::uint64_t stale = word;
        ck_assert_uint_eq(send(ends.writer, Protocol::ll, done, 100), 100);
        const std::uint64_t fresh = word.exchange(stale);
        ck_assert_uint_eq(receive(ends.reader, done), 0);
        word = fresh;
        ck_assert_uint_eq(receive(ends.reader, done), 100);
        done += 100;
    }
}

TEST(fifo, grows_for_a_writer_that_runs_ahead) {
    for (const std::size_t packet_bytes : {8, 100, 900}) {
        Ends ends;
        const std::size_t sent = fill(ends, packet_bytes);
        ck_assert_uint_ge(sent, FifoRings::line_count * packet_bytes);
        ck_assert_uint_eq(drain(ends), sent);
    }
}

TEST(fifo, of_the_busy_ones_only_some_grow) {
    LocalNode node;
    std::deque<Ends> all;
    for (int round = 0; round < 2; ++round, all.clear()) {
        while (all.size() < 200) {
            Ends& ends = all.emplace_back(node);
            for (int packet = 0; packet < 100; ++packet) {
                ck_assert(send(ends.writer, Protocol::simple, 0, 8) == receive(ends.reader, 0));
                ck_assert(packet > 20 || ends.fifo.rings == Arena::none);
            }
        }
        const auto has_grown = [](const Ends& ends) { return ends.fifo.rings != Arena::none; };
        ck_assert_int_eq(std::ranges::count_if(all, has_grown), 64);
    }
}

// At the smaller limit there is no reserve, and no FIFO can grow.
TEST(slot_pool, links_whose_readers_never_come_starve_no_other) {
    for (const std::size_t limit : {SIZE_MAX, Arena::least_window_bytes + 40 * KiB}) {
        LocalNode node(limit);
        std::deque<Ends> stuck;
        while (stuck.size() < 400) {
            ck_assert_uint_gt(fill(stuck.emplace_back(node), geometry.slot_bytes), 0);
        }
        Ends ends(node);
        for (int round = 0; round < 10; ++round) {
            const std::size_t sent = fill(ends, geometry.slot_bytes);
            ck_assert(sent > 0 && drain(ends) == sent);
        }
        for (Ends& late : stuck) {
            ck_assert_uint_gt(drain(late), 0);
        }
    }
}

TEST(slot_pool, a_shared_slot_lasts_until_its_last_reader_has_read_it) {
    LocalNode node;
    Ends quick(node);
    Ends slow(node);
    const std::span<std::byte> room = quick.writer.reserve(Protocol::simple, 4 * KiB, 1, 2);
    ck_assert(slow.writer.share(*quick.writer.reserved_slot(), room.size()));
    std::ranges::generate(room, [offset = 0]() mutable { return byte_at(offset++); });
    quick.writer.commit(room.size(), true);
    slow.writer.commit(room.size(), true);
    ck_assert_uint_eq(receive(quick.reader, 0), room.size());

    const auto is_reused = [&] {
        std::set<std::byte*> places;
        for (int packet = 0; packet < 1000; ++packet) {
            places.insert(quick.writer.reserve(Protocol::simple, room.size(), 1).data());
            ck_assert(send(quick.writer, Protocol::simple, 1, room.size()) ==
                      receive(quick.reader, 1));
        }
        ck_assert_uint_lt(places.size(), 16);
        return places.contains(room.data());
    };
    ck_assert(!is_reused());
    ck_assert_uint_eq(receive(slow.reader, 0), room.size());
    ck_assert(is_reused());
}

TEST(slot_pool, leaves_the_arena_to_later_processes_unless_a_slot_is_unread) {
    LocalNode node(3 * Arena::least_window_bytes);
    Fifo& fifo = node.new_fifo();
    for (int process = 0; process < 10; ++process) {
        const SlotPool unused(node.arena, node.uses_threads);
    }
    {
        SlotPool slots(node.arena, node.uses_threads);
        FifoWriter writer(fifo, slots, geometry);
        ck_assert_uint_eq(send(writer, Protocol::simple, 0, 4 * KiB), 4 * KiB);
    }
    ck_assert_uint_eq(node.arena.try_allocate(Arena::least_window_bytes), Arena::none);
    FifoReader reader(fifo, node.slots);
    ck_assert_uint_eq(receive(reader, 0), 4 * KiB);
}

TEST(slot_pool, gets_back_the_unread_slots_of_fifos_that_have_ended) {
    LocalNode node;
    for (int round = 0; round < 1000; ++round) {
        const Arena::Offset fifo = Fifo::create(node.arena, 0);
        {
            FifoWriter writer(node.arena.at<Fifo>(fifo), node.slots, geometry);
            for (int packet = 0; packet < 4; ++packet) {
                ck_assert_uint_eq(send(writer, Protocol::simple, 0, 16 * KiB), 16 * KiB);
            }
        }
        Fifo::destroy(node.arena, fifo);
    }
    ck_assert_uint_eq(node.slots.extents_.size(), 1);
}

}  // namespace gpu_tuned::test
