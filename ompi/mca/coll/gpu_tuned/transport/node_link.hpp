// The link between two ranks of one node: host bytes through a FIFO or by single copy, device bytes
// by GPU IPC.
#pragma once

#include <memory>

#include "transport/cma/receiver.hpp"
#include "transport/cma/sender.hpp"
#include "transport/ipc/rendezvous.hpp"
#include "transport/link/link.hpp"

namespace gpu_tuned {

class NodeSendConn final : public SendConn {
public:
    // A device message shorter than `ipc_min_bytes` is not worth the RTS and its answer.
    NodeSendConn(Fifo& fifo, SlotPool& slots, FifoGeometry geometry, std::size_t ipc_min_bytes,
                 Matching& matching, PeerId peer_id = 0)
        : matching_(matching),
          ipc_min_bytes_(ipc_min_bytes),
          writer_(fifo, slots, geometry, matching.match_bits, peer_id) {}

    void open(const Message& message) override;
    [[nodiscard]] Chunk reserve(std::size_t wanted) override;
    [[nodiscard]] bool share(const Chunk& room) override;
    void commit(std::size_t bytes) override;
    [[nodiscard]] bool drained() override;
    [[nodiscard]] bool rewind() override {
        if (ipc_sender_) {
            ipc_sender_->close();
        }
        cma_sender_.close();
        return true;
    }
    bool use_idle_turn() override { return cma_sender_.help(); }
    [[nodiscard]] bool recall_buffer() noexcept override {
        cma_sender_.close();
        return true;
    }

    // For a message of host bytes that is one packet, and so need not be opened.
    [[nodiscard]] FifoWriter& writer() { return writer_; }

private:
    [[nodiscard]] bool sends_by_ipc() const { return ipc_sender_ && ipc_sender_->active(); }

    Matching& matching_;
    std::size_t ipc_min_bytes_;
    std::size_t remaining_ = 0;
    std::uint32_t granule_ = 1;
    std::uint32_t readers_ = 1;
    Protocol protocol_ = Protocol::simple;
    Path path_of_packets_ = Path::shared_memory;
    FifoWriter writer_;
    std::unique_ptr<IpcSender> ipc_sender_;  // as large as all the rest, and most links need none
    CmaSender cma_sender_;
};

class NodeRecvConn final : public RecvConn {
public:
    NodeRecvConn(Fifo& fifo, SlotPool& slots, int peer, Matching& matching, PeerId peer_id = 0,
                 std::size_t ipc_min_bytes = 0)
        : matching_(matching),
          ipc_min_bytes_(ipc_min_bytes),
          peer_(peer),
          reader_(fifo, slots, peer_id) {}

    void open(const Message& message) override;
    [[nodiscard]] Chunk peek() override;
    [[nodiscard]] Chunk peek_beyond(std::size_t skipped) override {
        return {arrived_.data + skipped, arrived_.size - skipped, arrived_.gpu};
    }
    void consume(std::size_t bytes) override;
    bool use_idle_turn() override { return cma_receiver_.active() && cma_receiver_.read_piece(); }
    [[nodiscard]] bool recall_buffer() noexcept override { return cma_receiver_.recall(); }
    void unmap() noexcept override { ipc_receiver_.close(); }

    [[nodiscard]] Fifo& fifo() const { return reader_.fifo(); }
    [[nodiscard]] const FifoReader& reader() const { return reader_; }

    // For a message of host bytes that is one packet, and so need not be opened. A packet that
    // turns out to be something else stays for peek().
    [[nodiscard]] const Packet& expect_packet(Protocol protocol, std::size_t bytes) {
        reader_.prefetch(protocol, bytes);
        return next_packet();
    }
    void release_packet() {
        packet_.payload = {};
        reader_.release();
    }

    // As expect_packet(), but quicker, for one that is of this very call, and not encoded.
    [[nodiscard]] ShortMessage find_short(Protocol protocol, std::size_t bytes) {
        if (!packet_.payload.empty()) [[unlikely]] {
            return {.has_packet = true};
        }
        reader_.prefetch(protocol, bytes);
        const ShortMessage message = reader_.find_short(bytes, matching_.match_bits);
        if (!message.has_packet) {
            has_waited = true;
        }
        return message;
    }
    void release_short(const ShortMessage& message, std::size_t bytes) {
        matching_.has_received = true;
        reader_.release_short(message, bytes);
    }

private:
    const Packet& next_packet() {
        if (packet_.payload.empty()) {
            // Member by member: a wide load of what was just stored in halves would stall.
            const auto [header, payload] = reader_.poll();
            packet_.header = header;
            packet_.payload = {payload.data(), payload.size()};
            if (packet_.payload.empty()) {
                has_waited = true;
            } else if (packet_.header.match_bits == matching_.match_bits) [[likely]] {
                matching_.has_received = true;
            } else {
                check_packet();
            }
        }
        return packet_;
    }
    void check_packet();
    void check_packet_length(bool is_last);
    Chunk handle_ipc(const Packet& packet);
    Chunk follow_offer();

    Matching& matching_;
    std::size_t ipc_min_bytes_;
    int peer_;
    Packet packet_;
    Chunk arrived_;  // what is left of its bytes
    std::size_t expected_ = 0;
    std::size_t remaining_ = 0;
    device::Gpu* gpu_ = nullptr;
    IpcReceiver ipc_receiver_;
    FifoReader reader_;
    CmaReceiver cma_receiver_;
};

}  // namespace gpu_tuned
