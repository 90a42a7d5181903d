#include "transport/shm/fifo_reader.hpp"

#include <stdexcept>
#include <utility>

namespace gpu_tuned {

// The writer has to win back each line that the reader watches. Beyond this, that costs more than
// the watching saves, as measured on Zen and Ice Lake cores.
std::size_t FifoReader::most_watched_bytes() {
#ifdef __x86_64__
    if (__builtin_cpu_is("intel")) {
        return 0;
    }
#endif
    return 8 * cache_line_bytes;
}

Packet FifoReader::decode(PacketHeader header) {
    using Encoding = PacketHeader::Encoding;
    if (header.is(Encoding::slot, FifoGeometry::most_slot_bytes)) {
        return {header, read_slot(header.bytes)};
    }
    if (header.is(Encoding::lines, FifoRings::most_line_bytes)) {
        return {header, read_lines(header.bytes)};
    }
    if (header.is(Encoding::words, FifoRings::most_word_bytes) && rings_ != nullptr) {
        return {header, read_words(header.bytes)};
    }
    if (header.bytes != 0 || rings_ != nullptr || fifo_.rings == Arena::none) {
        throw std::runtime_error("a packet in shared memory has a damaged header");
    }
    rings_ = &pool_.arena().at<FifoRings>(fifo_.rings);
    lines_ = LineRing(rings_->lines);
    read_.lines = FifoRings::origin_after(read_.lines);
    release();
    return poll();
}

// Most links never need it.
std::byte* FifoReader::decoded() {
    if (!decoded_) {
        decoded_ = std::make_unique<Decoded>();
    }
    return decoded_->data();
}

std::span<std::byte> FifoReader::read_slot(std::size_t bytes) {
    slot_ = descriptor_in(lines_[read_.lines]);
    std::byte* slot = pool_.arena().at(slot_.offset, bytes);
    ++read_.lines;
    read_.slot_bytes += bytes;
    return {slot, bytes};
}

void FifoReader::release_slot() { pool_.note_read(std::exchange(slot_, {}), peer_); }

[[gnu::flatten]] void FifoReader::release_short_slot(std::size_t bytes) {
    pool_.note_read(descriptor_in(lines_[read_.lines]), peer_);
    fifo_.credits.slot_bytes.store(read_.slot_bytes += bytes, std::memory_order_release);
}

std::span<std::byte> FifoReader::read_lines(std::size_t bytes) {
    std::byte* const to = decoded();
    for (; decoded_units_ < divide_up(bytes, Line::payload_bytes); ++decoded_units_) {
        const std::uint64_t position = read_.lines + decoded_units_;
        const Line& line = lines_[position];
        if (header_of(line).wrap_count != lines_.flag(position)) {
            return {};
        }
        std::memcpy(to + decoded_units_ * Line::payload_bytes, line.payload.data(),
                    Line::payload_bytes);
    }
    read_.lines += std::exchange(decoded_units_, 0);
    return {to, bytes};
}

std::span<std::byte> FifoReader::read_words(std::size_t bytes) {
    std::byte* const to = decoded();
    for (; decoded_units_ < divide_up(bytes, FifoRings::word_payload_bytes); ++decoded_units_) {
        const std::uint64_t position = read_.words + decoded_units_;
        const std::uint64_t word = rings_->word(position).load(std::memory_order_relaxed);
        if (word >> 32 != FifoRings::word_flag(position)) {
            return {};
        }
        const auto payload = static_cast<std::uint32_t>(word);
        std::memcpy(to + decoded_units_ * sizeof payload, &payload, sizeof payload);
    }
    read_.words += std::exchange(decoded_units_, 0);
    ++read_.lines;
    return {to, bytes};
}

}  // namespace gpu_tuned
