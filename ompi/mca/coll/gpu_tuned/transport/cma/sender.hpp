#pragma once

#include <array>

#include "transport/cma/offer.hpp"
#include "transport/shm/fifo_writer.hpp"

namespace gpu_tuned {

// The sending end of a single copy; see offer.hpp.
class CmaSender {
public:
    // For a message that allows it. Stays inactive if the receiver has asked for a pause.
    void open(const Message& message);
    // Turns false once all that the receiver has taken is committed. The FIFO carries the rest.
    [[nodiscard]] bool active() const { return pieces_.bytes > 0; }

    // How many of the `remaining` bytes the receiver has taken, so that they may be committed.
    [[nodiscard]] std::size_t ready_bytes(std::size_t remaining, FifoWriter& writer);
    // Writes a piece, if invited to and one is left.
    [[nodiscard]] bool help();
    // After the last commit, if the receiver has taken the whole message.
    void finish();
    // The receiver gets no more from the buffer.
    void close() noexcept;

private:
    void post(FifoWriter& writer);

    CmaPieces pieces_;
    Offer* offer_ = nullptr;  // once posted
    BufferLoan loan_;
    std::array<std::uint8_t, size_class_count> pauses_{};
    bool is_refused_ = false;
    bool has_time_ = false;
    bool may_write_ = true;
};

}  // namespace gpu_tuned
