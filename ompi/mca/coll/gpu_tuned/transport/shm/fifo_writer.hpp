#pragma once

#include <array>
#include <bit>
#include <memory>
#include <span>

#include "common/host_copy.hpp"
#include "common/rounding.hpp"
#include "transport/shm/adaptive_copy.hpp"
#include "transport/shm/fifo.hpp"
#include "transport/shm/slot_pool.hpp"

namespace gpu_tuned {

// The writing end of a FIFO. What a small message needs is inline.
class FifoWriter {
public:
    // Packets carry the value that `match_bits` has when they are sent.
    FifoWriter(Fifo& fifo, SlotPool& pool, FifoGeometry geometry,
               const MatchBits& match_bits = no_match_bits, PeerId peer = 0)
        : fifo_(fifo),
          match_bits_(match_bits),
          lines_(fifo.lines),
          pool_(pool),
          geometry_(geometry),
          peer_(peer) {}
    FifoWriter(const FifoWriter&) = delete;
    FifoWriter& operator=(const FifoWriter&) = delete;
    ~FifoWriter();

    [[nodiscard]] Fifo& fifo() const { return fifo_; }

    // The lines that a reader watches while it waits for the next packet.
    [[gnu::always_inline]] void prefetch_watched_lines(bool may_need_cell) const {
        if (may_need_cell && rings_ != nullptr) {
            prefetch_for_write(rings_->cell(written_.cells));
        }
        prefetch_for_write(&lines_[written_.lines]);
    }

    // Where to put the payload of a data packet, `wanted` bytes or whole granules; empty if full.
    // The same payload is going to `readers` FIFOs in all.
    [[nodiscard]] std::span<std::byte> reserve(Protocol protocol, std::size_t wanted,
                                               std::size_t granule, std::size_t readers = 1) {
        if (fits_line(protocol, wanted)) {
            reserved_ = Reserved::line;
            const bool room = has_lines(1);
            return {lines_[written_.lines].payload.data(), room ? wanted : 0};
        }
        if (protocol != Protocol::simple) {
            return reserve_unencoded(protocol, wanted, granule);
        }
        if (has_cell_for(wanted * readers)) {
            reserved_ = Reserved::cell;
            return {rings_->cell(written_.cells), wanted};
        }
        return reserve_slot(wanted, granule, readers);
    }

    // Null unless the latest reservation is a slot.
    [[nodiscard]] const Slot* reserved_slot() const {
        return reserved_ == Reserved::slot ? &slot_ : nullptr;
    }
    [[nodiscard]] AdaptiveCopy* adaptive_copy() {
        return reserved_ == Reserved::slot ? &adaptive_copy_ : nullptr;
    }
    // In place of reserve(): the packet will refer to up to `bytes` of a slot that another writer
    // of this process has reserved for several readers. False if the FIFO is full.
    [[nodiscard]] bool share(const Slot& slot, std::size_t bytes);
    // Gives back a slot that has been reserved and not committed.
    void cancel_reservation() {
        if (slot_) {
            pool_.drop_reference(std::exchange(slot_, {}));
        }
    }

    void commit(std::size_t bytes, bool is_last) {
        if (reserved_ == Reserved::line) {
            publish(PacketHeader::Encoding::lines, PacketHeader::Kind::data, bytes, is_last);
        } else if (reserved_ == Reserved::cell) {
            publish_cell(bytes, is_last);
        } else {
            commit_other(bytes, is_last);
        }
        prefetch_for_write(&lines_[written_.lines]);
    }

    // All of that for a whole message in a line or a cell. False if it gets neither.
    [[nodiscard]] bool try_send(Protocol protocol, const std::byte* from, std::size_t bytes) {
        if (fits_line(protocol, bytes) && has_lines(1)) [[likely]] {
            // All is read before the copy, after which the compiler would have to read it again.
            const std::uint64_t position = written_.lines++;
            const LineRing ring = lines_;
            const std::uint64_t header =
                header_word(ring.flag(position), PacketHeader::Encoding::lines,
                            PacketHeader::Kind::data, true, bytes, match_bits_);
            copy_host_bytes(ring[position].payload.data(), from, bytes);
            ring[position].header.store(header, std::memory_order_release);
            prefetch_for_write(&ring[position + 1]);
            return true;
        }
        if (bytes <= Line::payload_bytes || protocol != Protocol::simple || !has_cell_for(bytes)) {
            return false;
        }
        copy_host_bytes(rings_->cell(written_.cells), from, bytes);
        publish_cell(bytes, true);
        prefetch_for_write(&lines_[written_.lines]);
        return true;
    }

    // The same for one in a slot. Also tells whether the pool's next slot is worth prefetching.
    [[nodiscard]] bool try_send_in_slot(const std::byte* from, std::size_t bytes,
                                        bool& suits_prefetch);

    [[nodiscard]] bool can_post(std::size_t bytes) {
        return has_lines(divide_up(bytes, Line::payload_bytes));
    }
    // Sends a packet for which can_post() holds.
    void post(PacketHeader::Kind kind, std::span<const std::byte> payload, bool is_last);

    // Marks what has been sent so far, for has_read().
    [[nodiscard]] std::uint64_t mark() const { return written_.lines; }
    [[nodiscard]] bool has_read(std::uint64_t mark) {
        return read_.lines >= mark ||
               (read_.lines = fetch(fifo_.credits.lines, written_.lines)) >= mark;
    }
    // The answer to the latest RTS that the reader has read.
    [[nodiscard]] RtsAnswer answer() const {
        return fifo_.credits.answer.load(std::memory_order_relaxed);
    }

    // For a reader that may be dead, and else discards what it reads: frees its unread slots.
    void give_up_on_reader() { ++fifo_.generation; }

private:
    enum class Reserved : std::uint8_t { line, lines, words, cell, slot };
    using Unencoded = std::array<std::byte, FifoRings::most_line_bytes>;

    // One of a new FIFO's lines is kept for the packet that moves the reader.
    static constexpr std::size_t first_lines = Fifo::line_count - 1;

    [[nodiscard]] bool has_lines(std::size_t count) {
        return written_.lines + count <= end_of_free_lines_ || find_lines(count);
    }
    [[gnu::noinline]] bool find_lines(std::size_t count);
    // False if it has not grown, and cannot.
    bool grow();

    static bool fits_line(Protocol protocol, std::size_t bytes) {
        return bytes <= Line::payload_bytes && protocol != Protocol::ll;
    }
    [[nodiscard]] bool has_cell_for(std::size_t bytes) {
        return bytes <= FifoRings::cell_bytes && has_lines(1) && rings_ != nullptr && has_cell();
    }
    [[nodiscard]] bool has_cell() {
        return has_room(written_.cells, 1, FifoRings::cell_count, read_.cells, fifo_.credits.cells);
    }
    // Long packets use up this room before they fill a new FIFO's lines, so they do not make it
    // grow.
    [[nodiscard]] bool has_slot_bytes(std::size_t bytes) {
        return has_slot_bytes(bytes,
                              (rings_ != nullptr ? 8 : first_lines - 1) * geometry_.slot_bytes);
    }
    [[nodiscard]] bool has_slot_bytes(std::size_t bytes, std::size_t most_unread) {
        return has_room(written_.slot_bytes, bytes, most_unread, read_.slot_bytes,
                        fifo_.credits.slot_bytes);
    }

    // Whether a ring of `capacity` takes `count` more. Rereads the credit only if need be.
    static bool has_room(std::uint64_t written, std::size_t count, std::size_t capacity,
                         std::uint64_t& read, const std::atomic<std::uint64_t>& credit) {
        const std::uint64_t end = written + count;
        return end - read <= capacity || end - (read = fetch(credit, written)) <= capacity;
    }

    static std::uint64_t fetch(const std::atomic<std::uint64_t>& credit, std::uint64_t written) {
        const std::uint64_t read = credit.load(std::memory_order_acquire);
        if (read > written) {
            throw_bad_credit();
        }
        return read;
    }
    [[noreturn, gnu::cold]] static void throw_bad_credit();

    void publish(PacketHeader::Encoding encoding, PacketHeader::Kind kind, std::size_t bytes,
                 bool is_last) {
        const std::uint64_t position = written_.lines++;
        lines_[position].header.store(
            header_word(lines_.flag(position), encoding, kind, is_last, bytes, match_bits_),
            std::memory_order_release);
    }

    void publish_cell(std::size_t bytes, bool is_last) {
        ++written_.cells;
        publish(PacketHeader::Encoding::cell, PacketHeader::Kind::data, bytes, is_last);
        // The next packet is likely to be as short. Its stores then need not win their lines back
        // from the reader.
        prefetch_for_write(rings_->cell(written_.cells), bytes);
        (void)has_cell();  // fetches the credits now, so that the next packet need not wait
    }

    std::span<std::byte> reserve_slot(std::size_t wanted, std::size_t granule, std::size_t readers);
    std::span<std::byte> reserve_unencoded(Protocol protocol, std::size_t wanted,
                                           std::size_t granule);
    void commit_other(std::size_t bytes, bool is_last);
    void post_slot(std::size_t bytes, bool is_last);
    void post_words(std::size_t bytes, bool is_last);

    Fifo& fifo_;
    const MatchBits& match_bits_;
    LineRing lines_;
    std::uint64_t end_of_free_lines_ = first_lines;
    FifoPosition written_;
    Reserved reserved_ = Reserved::line;
    bool slot_is_shared_ = false;  // another writer has reserved it
    bool is_busy_ = false;         // as the pool counts them
    FifoRings* rings_ = nullptr;
    FifoPosition read_;         // as last seen
    std::uint64_t origin_ = 0;  // the position of the first line in the rings
    SlotPool& pool_;
    FifoGeometry geometry_;
    PeerId peer_;
    Slot slot_;
    AdaptiveCopy adaptive_copy_;
    std::unique_ptr<Unencoded> unencoded_;  // a payload that is yet to be interleaved with flags
};

}  // namespace gpu_tuned
