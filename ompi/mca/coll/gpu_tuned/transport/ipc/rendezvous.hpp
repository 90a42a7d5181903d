// The IPC rendezvous: the payload stays in the sender's device memory, where the receiver reads it.
//
// A first message starts with a request to send (RTS) that names an allocation: the message's
// direct buffer, or else a window from the device pool, which the sender fills piece by piece. A
// receiver that can map it accepts, and is then sent references into it. One that cannot keep the
// direct buffer mapped gets an RTS for a window next. Failing that, the message goes through the
// FIFO like any other. The two ends settle this alone, so no other rank need know their kinds of
// memory.
//
// Both remember the latest allocations that were accepted, and a message in one of those starts
// with its first reference. If the receiver cannot take that after all, it drops the references,
// and the sender copies their bytes through the FIFO. That is slow, so the link then goes back to
// an RTS for every message.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "device/interface/gpu.hpp"
#include "transport/link/link.hpp"
#include "transport/shm/fifo_reader.hpp"
#include "transport/shm/fifo_writer.hpp"

namespace gpu_tuned {

// One end's list of them. Each takes the place of the oldest, so the two ends' lists are equal.
class AcceptedAllocations {
public:
    void add(const device::SharedAllocation& allocation);
    [[nodiscard]] std::optional<std::size_t> find(const device::SharedAllocation& allocation) const;
    // Throws if there is none.
    [[nodiscard]] const device::SharedAllocation& at(std::size_t index) const;

private:
    static constexpr std::size_t capacity = 32;

    std::vector<device::SharedAllocation> allocations_;
    std::size_t added_ = 0;
};

class IpcSender {
public:
    explicit IpcSender(FifoWriter& writer) : writer_(writer) {}

    // Stays inactive if there is no memory to export.
    void open(const Message& message);
    // Turns false when the receiver refuses, which is before the first room is reserved.
    [[nodiscard]] bool active() const { return state_ != State::inactive; }

    // As SendConn's.
    [[nodiscard]] Chunk reserve(std::size_t wanted);
    void commit(std::size_t bytes, bool is_last);
    [[nodiscard]] bool drained();
    // Before the RTS has been sent, or once the message has been read.
    void close();

private:
    enum class State : std::uint8_t {
        inactive,
        rts_pending,
        awaiting_answer,
        exporting,
        exporting_unasked,
        copying
    };
    static constexpr std::size_t slot_bytes = std::size_t{1} << 20;
    static constexpr std::size_t slot_count = 4;

    bool try_export(const Chunk& memory, std::size_t buffer_bytes);
    void export_window();
    void negotiate();
    void read_late_answer();
    void copy_committed_bytes();

    FifoWriter& writer_;
    State state_ = State::inactive;
    bool always_asks_ = false;
    AcceptedAllocations accepted_;
    // These five are for a message without an RTS.
    std::size_t index_ = 0;  // among the accepted
    Chunk memory_;
    std::uint64_t first_mark_ = 0;
    std::size_t committed_ = 0;
    std::size_t copied_ = 0;
    device::SharedAllocation allocation_{};
    // Within the allocation: of the first slot, or else of the next byte.
    std::uint64_t offset_ = 0;
    std::size_t bytes_ = 0;
    std::size_t granule_ = 1;
    device::Gpu* gpu_ = nullptr;
    device::PooledBuffer window_;
    std::byte* next_ = nullptr;  // in a window that holds the whole message
    bool in_slots_ = false;      // the window is smaller, and is used as a ring of slots
    std::size_t slot_ = 0;
    std::array<std::uint64_t, slot_count> slot_marks_{};  // a slot is free once its mark is read
};

class IpcReceiver {
public:
    // Accepts if `gpu`, which may be null, can map the memory. Nothing if it cannot tell yet.
    [[nodiscard]] std::optional<RtsAnswer> consider(const Packet& rts, device::Gpu* gpu);
    // The same for the first reference of a message that had no RTS.
    [[nodiscard]] std::optional<RtsAnswer> reconsider(const Packet& reference, device::Gpu* gpu);
    [[nodiscard]] bool is_mapped() const { return gpu_ != nullptr; }
    [[nodiscard]] bool drops_references() const { return drops_references_; }
    [[nodiscard]] Chunk follow(const Packet& reference) const;
    void close() {
        drops_references_ = false;
        if (gpu_ != nullptr) {
            mapping_ = {};
            gpu_ = nullptr;
        }
    }

private:
    [[nodiscard]] std::optional<RtsAnswer> map(const device::SharedAllocation& allocation,
                                               device::Gpu* gpu);

    device::Gpu* gpu_ = nullptr;
    bool drops_references_ = false;
    device::PooledBuffer mapping_;
    AcceptedAllocations accepted_;
};

}  // namespace gpu_tuned
