#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <span>

#include "transport/shm/fifo.hpp"
#include "transport/shm/slot_pool.hpp"

namespace gpu_tuned {

struct Packet {
    PacketHeader header{};
    std::span<std::byte> payload;
};

// What a FIFO has for a reader that expects a certain short message.
struct ShortMessage {
    const std::byte* payload = nullptr;  // null unless it is that message
    bool has_packet = false;
    bool is_in_slot = false;
};

// The reading end of a FIFO. What a small message needs is inline.
class FifoReader {
public:
    // `pool` is the reading process's.
    FifoReader(Fifo& fifo, SlotPool& pool, PeerId peer = 0)
        : fifo_(fifo), pool_(pool), lines_(fifo.lines), peer_(peer) {}

    [[nodiscard]] Fifo& fifo() const { return fifo_; }

    // The next packet, with an empty payload until all of it has arrived. Once it has, release()
    // must be called before the next poll(). Throws if the header is not one a writer makes.
    [[nodiscard]] Packet poll() {
        Line& line = lines_[read_.lines];
        const PacketHeader header = header_of(line);
        if (header.wrap_count != lines_.flag(read_.lines)) {
            return {};
        }
        if (header.is(PacketHeader::Encoding::lines, Line::payload_bytes)) {
            ++read_.lines;
            return {header, {line.payload.data(), header.bytes}};
        }
        if (header.is(PacketHeader::Encoding::cell, FifoRings::cell_bytes) && rings_ != nullptr) {
            ++read_.lines;
            return {header, {rings_->cell(read_.cells++), header.bytes}};
        }
        return decode(header);
    }

    // In place of poll(), for a whole message in a line, a cell or a slot. It changes nothing.
    [[nodiscard]] ShortMessage find_short(std::size_t bytes, MatchBits match_bits) const {
        using enum PacketHeader::Encoding;
        const Line& line = lines_[read_.lines];
        const std::uint8_t flag = lines_.flag(read_.lines);
        const std::uint64_t header = line.header.load(std::memory_order_acquire);
        const auto is_in = [&](PacketHeader::Encoding encoding) {
            return header ==
                   header_word(flag, encoding, PacketHeader::Kind::data, true, bytes, match_bits);
        };
        if (bytes <= Line::payload_bytes && is_in(lines)) [[likely]] {
            return {line.payload.data(), true};
        }
        if (std::bit_cast<PacketHeader>(header).wrap_count != flag) {
            return {};
        }
        if (bytes <= Line::payload_bytes) {
            return {nullptr, true};
        }
        if (bytes <= FifoRings::cell_bytes && is_in(cell) && rings_ != nullptr) {
            return {rings_->cell(read_.cells), true};
        }
        return {is_in(slot) ? pool_.arena().at(descriptor_in(line).offset, bytes) : nullptr, true,
                true};
    }
    // In place of release(), once find_short() has found its payload.
    void release_short(const ShortMessage& message, std::size_t bytes) {
        if (message.is_in_slot) {
            release_short_slot(bytes);
        } else if (bytes > Line::payload_bytes) {
            fifo_.credits.cells.store(++read_.cells, std::memory_order_release);
        }
        fifo_.credits.lines.store(++read_.lines, std::memory_order_release);
    }

    // Of the next packet.
    [[gnu::always_inline]] void prefetch_line() const { __builtin_prefetch(&lines_[read_.lines]); }
    // Before each poll() for a short packet. Its payload then crosses from the writer's core beside
    // the header, and not after it.
    // Not inlined early, GCC would take it for a function without effect, and drop it.
    [[gnu::always_inline]] void prefetch(Protocol protocol, std::size_t bytes) const {
        if (bytes <= Line::payload_bytes || bytes > most_watched_bytes_ || rings_ == nullptr) {
            return;
        }
        if (protocol == Protocol::simple) {
            const std::byte* cell = rings_->cell(read_.cells);
            for (std::size_t offset = 0; offset < bytes; offset += cache_line_bytes) {
                __builtin_prefetch(cell + offset);
            }
        } else if (protocol == Protocol::ll128) {
            for (std::size_t index = 1; index * Line::payload_bytes < bytes; ++index) {
                __builtin_prefetch(&lines_[read_.lines + index]);
            }
        }
    }

    // Lets the writer reuse the packet's memory.
    void release() {
        if (slot_.offset != Arena::none) {
            release_slot();
        }
        fifo_.credits.words.store(read_.words, std::memory_order_release);
        fifo_.credits.cells.store(read_.cells, std::memory_order_release);
        fifo_.credits.slot_bytes.store(read_.slot_bytes, std::memory_order_release);
        fifo_.credits.lines.store(read_.lines, std::memory_order_release);
    }

    // In place of release(): the next poll() finds the packet again.
    void unread() {
        slot_ = {};
        const Fifo::Credits& released = fifo_.credits;
        read_ = {released.lines.load(std::memory_order_relaxed),
                 released.words.load(std::memory_order_relaxed),
                 released.cells.load(std::memory_order_relaxed),
                 released.slot_bytes.load(std::memory_order_relaxed)};
    }

    // The writer sees it once the RTS is released.
    void answer_rts(RtsAnswer answer) {
        fifo_.credits.answer.store(answer, std::memory_order_relaxed);
    }

private:
    using Decoded = std::array<std::byte, FifoRings::most_line_bytes>;

    static PacketHeader header_of(const Line& line) {
        return std::bit_cast<PacketHeader>(line.header.load(std::memory_order_acquire));
    }

    static SlotDescriptor descriptor_in(const Line& line) {
        SlotDescriptor slot;
        std::memcpy(&slot, line.payload.data(), sizeof slot);
        return slot;
    }

    static std::size_t most_watched_bytes();
    Packet decode(PacketHeader header);
    void release_slot();
    void release_short_slot(std::size_t bytes);
    std::byte* decoded();
    std::span<std::byte> read_slot(std::size_t bytes);
    std::span<std::byte> read_lines(std::size_t bytes);
    std::span<std::byte> read_words(std::size_t bytes);

    Fifo& fifo_;
    SlotPool& pool_;
    LineRing lines_;
    FifoRings* rings_ = nullptr;
    FifoPosition read_;
    std::size_t most_watched_bytes_ = most_watched_bytes();
    PeerId peer_;
    SlotDescriptor slot_;            // of the packet that is being read, if it has one
    std::size_t decoded_units_ = 0;  // lines or words of the packet that is arriving
    std::unique_ptr<Decoded> decoded_;
};

}  // namespace gpu_tuned
