#include "transport/cma/receiver.hpp"

#include <stdexcept>

#include "transport/cma/policy.hpp"

namespace gpu_tuned {

void CmaReceiver::expect(const Message& message) {
    if (cma_policy.reads) {
        pieces_ = {message.direct_buffer.data, message.bytes};
    }
    spent_ = {};
    timed_bytes_ = 0;
    pieces_read_ = 0;
    has_accepted_ = has_failed_ = false;
}

void CmaReceiver::record_cost() {
    if (timed_bytes_ > 0) {
        const float cost = static_cast<float>(spent_.count()) / static_cast<float>(timed_bytes_);
        has_accepted_ ? choice().record_single_copy(cost) : choice().record_slots(cost);
    }
    pieces_ = {};
}

bool CmaReceiver::consider(std::span<std::byte> packet) {
    if (packet.size() != sizeof(Offer)) {
        throw std::runtime_error("an offer of host memory has the wrong length");
    }
    Offer& offer = *reinterpret_cast<Offer*>(packet.data());
    const auto answer = [&](bool accepts, std::uint32_t pause) {
        offer.pause.store(pause, std::memory_order_relaxed);
        return accepts;
    };
    if (!cma_policy.reads) {
        return answer(false, Offer::for_ever);
    }
    // A message of the wrong length is dealt with when it comes through the FIFO.
    if (pieces_.bytes == 0 || offer.bytes != pieces_.bytes || has_accepted_) {
        return answer(false, CopyChoice::messages_per_trial - 1);
    }
    source_ = offer.buffer;
    knows_sender_ = knows_sender_ || source_.is_lent();
    if (!knows_sender_) {
        return answer(false, Offer::for_ever);
    }
    const auto [accepts, pause] =
        cma_policy.measures ? choice().next() : CopyChoice::Verdict{true, 0};
    if (accepts) {
        has_accepted_ = true;
        offer_ = &offer;
        invite();
    }
    return answer(accepts, pause);
}

// The sender starts at the back. The very last page may have been touched by a neighbour.
void CmaReceiver::invite() {
    if (cma_policy.writes && offer_->claims.load(std::memory_order_relaxed).has_time &&
        is_resident(pieces_.data + pieces_.bytes - pieces_.piece_bytes() / 2)) {
        offer_->buffer = loan_.begin(pieces_.data);
        offer_->claims.store({.is_invited = true}, std::memory_order_release);
    }
}

// Fewer system calls are quicker, but leave less to a sender that helps.
bool CmaReceiver::read_piece() {
    constexpr std::size_t most_bytes_in_a_turn = std::size_t{2} << 20;
    Claims seen = offer_->claims.load(std::memory_order_relaxed);
    Claims claimed;
    do {
        if (has_failed_ || pieces_read_ + std::size_t{seen.back} >= pieces_.count()) {
            return false;
        }
        claimed = seen;
        const std::size_t most = seen.is_invited ? 1 : most_bytes_in_a_turn / pieces_.piece_bytes();
        claimed.front = std::min(pieces_read_ + most, pieces_.count() - seen.back);
    } while (!offer_->claims.compare_exchange_weak(seen, claimed, std::memory_order_acquire));

    const std::span<std::byte> piece = pieces_.between(pieces_read_, claimed.front);
    const Duration start = now();
    const CmaResult result = source_.read(pieces_.start_of(pieces_read_), piece);
    if (result == CmaResult::done) {
        spent_ += now() - start;
        timed_bytes_ += piece.size();
        pieces_read_ = claimed.front;
        offer_->taken.store(pieces_read_, std::memory_order_release);
    } else {
        has_failed_ = true;
        offer_->pause.store(
            result == CmaResult::bad_pages ? CopyChoice::messages_per_trial - 1 : Offer::for_ever,
            std::memory_order_relaxed);
    }
    return true;
}

std::span<std::byte> CmaReceiver::arrived_beyond(std::size_t consumed) {
    std::size_t arrived = pieces_read_;
    const Claims claims =
        has_failed_ ? end_invitation() : offer_->claims.load(std::memory_order_acquire);
    if (!claims.is_writing) {
        if (!has_failed_ && arrived + claims.back >= pieces_.count()) {
            arrived = pieces_.count();
            offer_->taken.store(static_cast<std::uint32_t>(arrived), std::memory_order_release);
        }
        if (has_failed_ || arrived == pieces_.count()) {
            end_offer();
        }
    }
    return {pieces_.data + consumed, pieces_.data + pieces_.start_of(arrived)};
}

Claims CmaReceiver::end_invitation() noexcept {
    Claims seen = offer_->claims.load(std::memory_order_relaxed);
    Claims ended;
    do {
        ended = seen;
        ended.is_invited = false;
    } while (!offer_->claims.compare_exchange_weak(seen, ended, std::memory_order_acquire));
    return ended;
}

void CmaReceiver::end_offer() noexcept {
    loan_.end();
    offer_ = nullptr;
}

// A sender that has died in a write never ends it, but then its buffer is gone too.
bool CmaReceiver::recall() noexcept {
    if (active() && end_invitation().is_writing && source_.may_be_lent()) {
        return false;
    }
    end_offer();
    pieces_ = {};
    return true;
}

}  // namespace gpu_tuned
