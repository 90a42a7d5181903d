#include "transport/shm/fifo_writer.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace gpu_tuned {

FifoWriter::~FifoWriter() {
    cancel_reservation();
    if (is_busy_) {
        pool_.dismiss_busy_fifo();
    }
}

void FifoWriter::throw_bad_credit() {
    throw std::runtime_error("a peer claims to have read more from shared memory than was sent");
}

bool FifoWriter::find_lines(std::size_t count) {
    constexpr std::uint64_t lines_of_busy_fifo = 32;
    read_.lines = fetch(fifo_.credits.lines, written_.lines);
    if (rings_ != nullptr) {
        end_of_free_lines_ = std::max(read_.lines, origin_) + FifoRings::line_count;
    } else {
        end_of_free_lines_ = read_.lines + first_lines;
        is_busy_ = is_busy_ || (written_.lines >= lines_of_busy_fifo && pool_.admit_busy_fifo());
        if (is_busy_ || written_.lines + count > end_of_free_lines_) {
            grow();
        }
    }
    return written_.lines + count <= end_of_free_lines_;
}

bool FifoWriter::grow() {
    if (rings_ != nullptr) {
        return true;
    }
    fifo_.rings = pool_.arena().try_allocate(sizeof(FifoRings));
    if (fifo_.rings == Arena::none) {
        return false;
    }
    rings_ = &pool_.arena().at<FifoRings>(fifo_.rings);
    for (Line& line : rings_->lines) {
        line.header.store(0, std::memory_order_relaxed);
    }
    origin_ = FifoRings::origin_after(written_.lines);
    publish(PacketHeader::Encoding::lines, PacketHeader::Kind::data, 0, false);
    lines_ = LineRing(rings_->lines);
    written_.lines = origin_;
    end_of_free_lines_ = origin_ + FifoRings::line_count;
    return true;
}

// With no slot to be had, lines still get the bytes across.
std::span<std::byte> FifoWriter::reserve_slot(std::size_t wanted, std::size_t granule,
                                              std::size_t readers) {
    const std::size_t bytes = fit(wanted, geometry_.slot_bytes, granule);
    if (!has_slot_bytes(bytes) || !has_lines(1)) {
        reserved_ = Reserved::line;
        return {};
    }
    if (slot_.bytes < bytes || slot_is_shared_ || (readers > 1 && slot_.is_on_loan())) {
        cancel_reservation();
        slot_is_shared_ = false;
        slot_ = pool_.take(bytes, readers, peer_);
    }
    if (!slot_ && !has_slot_bytes(0, 0)) {
        reserved_ = Reserved::line;
        return {};
    }
    if (!slot_) {
        slot_ = pool_.take_from_reserve(bytes);
    }
    if (!slot_) {
        return reserve_unencoded(Protocol::ll128, wanted, granule);
    }
    reserved_ = Reserved::slot;
    return {slot_.data, fit(bytes, slot_.bytes, granule)};
}

[[gnu::flatten]] bool FifoWriter::try_send_in_slot(const std::byte* from, std::size_t bytes,
                                                   bool& suits_prefetch) {
    if (reserve_slot(bytes, 1, 1).size() != bytes || reserved_ != Reserved::slot) {
        return false;
    }
    if (bytes < AdaptiveCopy::least_bytes || adaptive_copy_.may_bypass(bytes)) {
        copy_host_bytes(slot_.data, from, bytes);
    } else {
        adaptive_copy_.copy(slot_.data, from, bytes);
    }
    suits_prefetch = !slot_.is_borrowed && adaptive_copy_.suits_prefetch();
    post_slot(bytes, true);
    prefetch_for_write(&lines_[written_.lines]);
    return true;
}

bool FifoWriter::share(const Slot& slot, std::size_t bytes) {
    if (slot.is_on_loan() || !has_slot_bytes(bytes) || !has_lines(1)) {
        return false;
    }
    pool_.add_reference(slot);
    cancel_reservation();
    slot_ = slot;
    slot_is_shared_ = true;
    reserved_ = Reserved::slot;
    return true;
}

[[gnu::noinline]] std::span<std::byte> FifoWriter::reserve_unencoded(Protocol protocol,
                                                                     std::size_t wanted,
                                                                     std::size_t granule) {
    if (!unencoded_) {
        unencoded_ = std::make_unique<Unencoded>();
    }
    const std::size_t most =
        grow() ? geometry_.largest_packet(protocol) : first_lines * Line::payload_bytes;
    const std::size_t bytes = fit(wanted, most, granule);
    if (protocol == Protocol::ll128 || rings_ == nullptr) {
        reserved_ = Reserved::lines;
        return {unencoded_->data(), can_post(bytes) ? bytes : 0};
    }
    reserved_ = Reserved::words;
    const std::size_t words = divide_up(bytes, FifoRings::word_payload_bytes);
    const bool room = has_lines(1) && has_room(written_.words, words, FifoRings::word_count,
                                               read_.words, fifo_.credits.words);
    return {unencoded_->data(), room ? bytes : 0};
}

void FifoWriter::commit_other(std::size_t bytes, bool is_last) {
    if (reserved_ == Reserved::slot) {
        post_slot(bytes, is_last);
    } else if (reserved_ == Reserved::lines) {
        post(PacketHeader::Kind::data, {unencoded_->data(), bytes}, is_last);
    } else {
        post_words(bytes, is_last);
    }
}

void FifoWriter::post_slot(std::size_t bytes, bool is_last) {
    const SlotDescriptor& descriptor = slot_;
    static_assert(sizeof descriptor <= Line::payload_bytes);
    std::memcpy(lines_[written_.lines].payload.data(), &descriptor, sizeof descriptor);
    publish(PacketHeader::Encoding::slot, PacketHeader::Kind::data, bytes, is_last);
    written_.slot_bytes += bytes;
    pool_.drop_when_read(std::exchange(slot_, {}), fifo_, written_.lines);
    // Fetches the credits now, so that the next packet need not wait.
    (void)has_slot_bytes(bytes);
}

void FifoWriter::post(PacketHeader::Kind kind, std::span<const std::byte> payload, bool is_last) {
    for (std::size_t done = 0; done < payload.size(); done += Line::payload_bytes) {
        std::byte* bytes = lines_[written_.lines].payload.data();
        if (payload.size() - done >= Line::payload_bytes) {
            std::memcpy(bytes, &payload[done], Line::payload_bytes);  // a few inline stores
        } else {
            std::memcpy(bytes, &payload[done], payload.size() - done);
        }
        publish(PacketHeader::Encoding::lines, kind, payload.size(), is_last);
    }
}

// The header goes first: each word has its own flag, so nothing needs to be ordered. The ring is
// cleared only now, as few FIFOs ever touch its pages.
void FifoWriter::post_words(std::size_t bytes, bool is_last) {
    if (written_.words == 0) {
        for (std::atomic<std::uint64_t>& word : rings_->words) {
            word.store(0, std::memory_order_relaxed);
        }
    }
    publish(PacketHeader::Encoding::words, PacketHeader::Kind::data, bytes, is_last);
    for (std::size_t done = 0; done < bytes; done += FifoRings::word_payload_bytes) {
        std::uint32_t payload = 0;
        std::memcpy(&payload, &(*unencoded_)[done], sizeof payload);
        const std::uint64_t flag = FifoRings::word_flag(written_.words);
        rings_->word(written_.words++).store(flag << 32 | payload, std::memory_order_relaxed);
    }
}

}  // namespace gpu_tuned
