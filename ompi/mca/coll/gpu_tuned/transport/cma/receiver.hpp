#pragma once

#include <array>
#include <chrono>

#include "transport/cma/copy_choice.hpp"
#include "transport/cma/offer.hpp"

namespace gpu_tuned {

// The receiving end of a single copy; see offer.hpp. It also times the messages that could have
// been one and came through slots.
class CmaReceiver {
public:
    // For each message, and after its last byte.
    void open(const Message& message) {
        pieces_ = {};
        if (suits_single_copy(message)) {
            expect(message);
        }
    }
    void close() {
        if (pieces_.bytes > 0) {
            record_cost();
        }
    }

    // Whether it takes the offer. If not, the packet is to be released.
    [[nodiscard]] bool consider(std::span<std::byte> packet);
    // From then on, until the packet is to be released.
    [[nodiscard]] bool active() const { return offer_ != nullptr; }
    // The bytes after the first `consumed` that are in the direct buffer.
    [[nodiscard]] std::span<std::byte> arrived_beyond(std::size_t consumed);
    // False if none is left. It is for idle turns: the sender can do this work, but not the rank's
    // other steps.
    [[nodiscard]] bool read_piece();
    // As LinkEnd::recall_buffer().
    [[nodiscard]] bool recall() noexcept;

    // Around the copy out of a slot.
    void begin_slot() {
        if (times_slots()) {
            spent_ -= now();
        }
    }
    void end_slot(std::size_t bytes) {
        if (times_slots()) {
            spent_ += now();
            timed_bytes_ += bytes;
        }
    }

private:
    using Duration = std::chrono::steady_clock::duration;

    static Duration now() { return std::chrono::steady_clock::now().time_since_epoch(); }
    [[nodiscard]] bool times_slots() const { return pieces_.bytes > 0 && !has_accepted_; }
    [[nodiscard]] CopyChoice& choice() { return choices_[size_class_of(pieces_.bytes)]; }
    void expect(const Message& message);
    void record_cost();
    void invite();
    Claims end_invitation() noexcept;
    void end_offer() noexcept;

    CmaPieces pieces_;  // empty unless the message allows a single copy
    Offer* offer_ = nullptr;
    RemoteBuffer source_{};
    BufferLoan loan_;
    Duration spent_{};  // on copying `timed_bytes_` of this message
    std::size_t timed_bytes_ = 0;
    std::array<CopyChoice, size_class_count> choices_;
    std::uint32_t pieces_read_ = 0;
    bool has_accepted_ = false;
    bool has_failed_ = false;
    bool knows_sender_ = false;
};

}  // namespace gpu_tuned
