#include "transport/cma/sender.hpp"

#include "transport/cma/policy.hpp"

namespace gpu_tuned {

void CmaSender::open(const Message& message) {
    if (!cma_policy.reads || is_refused_) {
        return;
    }
    if (std::uint8_t& pause = pauses_[size_class_of(message.bytes)]; pause > 0) {
        --pause;
        return;
    }
    pieces_ = {message.direct_buffer.data, message.bytes};
    has_time_ = message.sender_has_time && may_write_ && cma_policy.writes;
}

void CmaSender::post(FifoWriter& writer) {
    const std::span<std::byte> line = writer.reserve(Protocol::ll128, sizeof(Offer), 1);
    if (!line.empty()) {
        const Offer offer{loan_.begin(pieces_.data), pieces_.bytes, Claims{.has_time = has_time_},
                          0, 0};
        writer.post(PacketHeader::Kind::cma_offer, std::as_bytes(std::span(&offer, 1)), false);
        offer_ = reinterpret_cast<Offer*>(line.data());
    }
}

std::size_t CmaSender::ready_bytes(std::size_t remaining, FifoWriter& writer) {
    if (offer_ == nullptr) {
        post(writer);
        return 0;
    }
    const std::size_t committed = pieces_.bytes - remaining;
    const bool is_over = writer.has_read(writer.mark());
    const std::size_t taken = pieces_.start_of(offer_->taken.load(std::memory_order_acquire));
    if (!is_over && taken == pieces_.bytes) {
        return 0;  // the last commit ends the offer, so the receiver must be done with it
    }
    if (is_over && taken <= committed) {
        finish();
    }
    return taken - std::min(taken, committed);
}

void CmaSender::finish() {
    const std::uint32_t messages = offer_->pause.load(std::memory_order_relaxed);
    is_refused_ = messages == Offer::for_ever;
    pauses_[size_class_of(pieces_.bytes)] = static_cast<std::uint8_t>(messages);
    close();
}

bool CmaSender::help() {
    if (offer_ == nullptr || !has_time_) {
        return false;
    }
    Claims seen = offer_->claims.load(std::memory_order_relaxed);
    if (!seen.is_invited || std::size_t{seen.front} + seen.back >= pieces_.count()) {
        return false;
    }
    Claims claimed = seen;
    ++claimed.back;
    claimed.is_writing = true;
    if (!offer_->claims.compare_exchange_strong(seen, claimed, std::memory_order_acquire)) {
        return false;
    }
    const std::size_t piece = pieces_.count() - claimed.back;
    const CmaResult result =
        offer_->buffer.write(pieces_.start_of(piece), pieces_.between(piece, piece + 1));
    may_write_ = result != CmaResult::forbidden;
    Claims ended;
    do {
        ended = claimed;
        ended.is_writing = false;
        if (result != CmaResult::done) {
            --ended.back;
            ended.is_invited = false;
        }
    } while (!offer_->claims.compare_exchange_weak(claimed, ended, std::memory_order_release,
                                                   std::memory_order_relaxed));
    return true;
}

void CmaSender::close() noexcept {
    loan_.end();
    pieces_ = {};
    offer_ = nullptr;
}

}  // namespace gpu_tuned
