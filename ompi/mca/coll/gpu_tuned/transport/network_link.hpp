// The link between ranks that share no memory.
//
// A cell of the message usually travels as one message of the network, and the receiver keeps a
// receive posted for each cell of its window. A sender that has only part of a cell may have to
// send that, since its peers may need it before the rest can come. What remains of the cell then
// follows under a second tag, so the receives of the later cells still get their own bytes, and can
// point straight into the message's home.
#pragma once

#include <array>

#include "transport/link.hpp"
#include "transport/network.hpp"
#include "transport/network_window.hpp"

namespace gpu_tuned {

// The sends or receives that one end of a link has under way in its window.
class NetworkTransfers {
public:
    // One for each cell, and one for the first part of a cell that was cut.
    static constexpr std::size_t slots = NetworkWindow::cells + 1;

    NetworkTransfers(Network& network, int peer, int track)
        : network_(network), peer_(peer), track_(track) {}
    NetworkTransfers(const NetworkTransfers&) = delete;
    NetworkTransfers& operator=(const NetworkTransfers&) = delete;
    ~NetworkTransfers() { abandon(); }

    void open(const Message& message) { window_.open(message, network_.reaches_gpus()); }
    void close() { window_.close(); }
    [[nodiscard]] const NetworkWindow& window() const { return window_; }

    // A transfer's number is the caller's choice, and distinct modulo `slots`.
    void send(std::size_t number, std::size_t begin, std::size_t end);
    // Of the bytes from `begin` to the end of its cell, or fewer.
    void receive(std::size_t number, std::size_t begin);
    // As Network's.
    [[nodiscard]] std::optional<std::size_t> test(std::size_t number);

    // As Links::abandon_transfers() and Links::withdraw_transfers().
    bool abandon() noexcept;
    [[nodiscard]] bool withdraw() noexcept;

private:
    [[nodiscard]] int tag_at(std::size_t offset) const;

    Network& network_;
    int peer_;
    int track_;
    NetworkWindow window_;
    std::array<Network::Request, slots> requests_{};
};

class NetworkOutlet final : public Outlet {
public:
    NetworkOutlet(Network& network, int peer, int track) : transfers_(network, peer, track) {}

    void open(const Message& message) override;
    [[nodiscard]] Chunk reserve(std::size_t wanted) override { return reserve_beyond(0, wanted); }
    [[nodiscard]] Chunk reserve_beyond(std::size_t skipped, std::size_t wanted) override;
    void commit(std::size_t bytes) override;
    [[nodiscard]] bool drained() override;

    [[nodiscard]] NetworkTransfers& transfers() { return transfers_; }

private:
    void progress();

    NetworkTransfers transfers_;
    // How far the message has got. None is ahead of the one before it.
    std::size_t committed_ = 0;
    std::size_t sent_ = 0;
    std::size_t delivered_ = 0;

    std::size_t oldest_send_ = 0;
    std::size_t next_send_ = 0;
    std::array<std::size_t, NetworkTransfers::slots> send_ends_{};
};

class NetworkInlet final : public Inlet {
public:
    NetworkInlet(Network& network, int peer, int track) : transfers_(network, peer, track) {}

    void open(const Message& message) override;
    [[nodiscard]] Chunk peek() override { return peek_beyond(0); }
    [[nodiscard]] Chunk peek_beyond(std::size_t skipped) override;
    void consume(std::size_t bytes) override;

    [[nodiscard]] NetworkTransfers& transfers() { return transfers_; }

private:
    void post_receives();
    void note_arrivals();

    NetworkTransfers transfers_;  // numbered by their cells
    // How far the message has got. None is ahead of the one before it.
    std::size_t posted_ = 0;
    std::size_t arrived_ = 0;
    std::size_t consumed_ = 0;
};

}  // namespace gpu_tuned
