#include "transport/ipc/rendezvous.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <tuple>

namespace gpu_tuned {
namespace {

constexpr const char* not_exported = "a peer referred to GPU memory that it had not exported";

struct Reference {
    std::uint64_t offset;
    std::uint64_t bytes;
    std::uint64_t index;  // of the accepted allocation, if there was no RTS
};

bool is_acceptance(RtsAnswer answer) {
    return answer == RtsAnswer::accepted || answer == RtsAnswer::accepted_once;
}

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

template <class T>
T payload_as(const Packet& packet) {
    if (packet.payload.size() != sizeof(T)) {
        throw std::runtime_error("a packet about GPU memory has the wrong length");
    }
    T value;
    std::memcpy(&value, packet.payload.data(), sizeof value);
    return value;
}

}  // namespace

void AcceptedAllocations::add(const device::SharedAllocation& allocation) {
    allocations_.resize(std::min(added_ + 1, capacity));
    allocations_[added_++ % capacity] = allocation;
}

// It has to be offered again if peers may no longer keep it, or have to look elsewhere to know.
std::optional<std::size_t> AcceptedAllocations::find(
    const device::SharedAllocation& allocation) const {
    const auto key = [](const device::SharedAllocation& of) {
        return std::tuple(of.id, of.base, of.buffer_bytes == 0, of.export_table.bytes, of.slot);
    };
    const auto found = std::ranges::find(allocations_, key(allocation), key);
    return found != allocations_.end() ? std::optional<std::size_t>(found - allocations_.begin())
                                       : std::nullopt;
}

const device::SharedAllocation& AcceptedAllocations::at(std::size_t index) const {
    if (index >= allocations_.size()) {
        throw std::runtime_error(not_exported);
    }
    return allocations_[index];
}

void IpcSender::open(const Message& message) {
    bytes_ = message.bytes;
    granule_ = message.granule;
    gpu_ = message.gpu;
    if (message.direct_buffer.gpu == nullptr || !message.exports_direct_buffer ||
        !try_export(message.direct_buffer, message.user_buffer_bytes)) {
        export_window();
    }
}

void IpcSender::export_window() {
    window_ = gpu_->acquire_device(std::min(bytes_, slot_count * slot_bytes));
    next_ = window_.data();
    in_slots_ = bytes_ > window_.size();
    if (!window_ || !try_export({window_.data(), window_.size(), gpu_}, 0)) {
        close();
    }
}

bool IpcSender::try_export(const Chunk& memory, std::size_t buffer_bytes) {
    const auto allocation = memory.gpu->share(memory.data, buffer_bytes);
    if (!allocation) {
        return false;
    }
    offset_ = reinterpret_cast<std::uintptr_t>(memory.data) - allocation->base;
    if (offset_ + memory.size > allocation->bytes) {
        return false;  // runs on into a neighbouring allocation
    }
    allocation_ = *allocation;
    // Slots are overwritten, and so could not be copied after a refusal.
    const auto known = always_asks_ || in_slots_ ? std::nullopt : accepted_.find(allocation_);
    state_ = known ? State::exporting_unasked : State::rts_pending;
    index_ = known.value_or(0);
    memory_ = memory;
    committed_ = copied_ = 0;
    return true;
}

void IpcSender::negotiate() {
    if (state_ == State::rts_pending && writer_.can_post(sizeof allocation_)) {
        writer_.post(PacketHeader::Kind::gpu_rts, bytes_of(allocation_), false);
        state_ = State::awaiting_answer;
    }
    if (state_ == State::awaiting_answer && writer_.has_read(writer_.mark())) {
        const RtsAnswer answer = writer_.answer();
        if (answer == RtsAnswer::accepted) {
            accepted_.add(allocation_);
            state_ = State::exporting;
        } else if (answer == RtsAnswer::wants_other_memory && !window_) {
            export_window();
        } else {
            close();
        }
    }
}

void IpcSender::read_late_answer() {
    if (state_ == State::exporting_unasked && committed_ > 0 && writer_.has_read(first_mark_)) {
        const RtsAnswer answer = writer_.answer();
        always_asks_ = answer != RtsAnswer::accepted;
        state_ = is_acceptance(answer) ? State::exporting : State::copying;
    }
    if (state_ == State::copying) {
        copy_committed_bytes();
    }
}

// It waits for the GPU, since this happens at most once on a link.
void IpcSender::copy_committed_bytes() {
    while (copied_ < committed_) {
        const auto room = writer_.reserve(Protocol::simple, committed_ - copied_, granule_);
        const auto pinned =
            room.empty() ? device::PooledBuffer() : memory_.gpu->acquire_pinned(room.size());
        if (!pinned) {
            return writer_.cancel_reservation();
        }
        memory_.gpu->copy(pinned.data(), memory_.data + copied_, room.size());
        for (device::Event copied = memory_.gpu->event(); !copied.reached();) {
        }
        std::memcpy(room.data(), pinned.data(), room.size());
        copied_ += room.size();
        writer_.commit(room.size(), copied_ == bytes_);
    }
}

Chunk IpcSender::reserve(std::size_t wanted) {
    negotiate();
    read_late_answer();
    const bool exports = state_ == State::exporting || state_ == State::exporting_unasked;
    if (state_ != State::copying && (!exports || !writer_.can_post(sizeof(Reference)))) {
        return {};
    }
    if (!in_slots_) {
        return {next_, wanted, gpu_};
    }
    if (!writer_.has_read(slot_marks_[slot_])) {
        return {};
    }
    return {window_.data() + slot_ * slot_bytes, fit(wanted, slot_bytes, granule_), gpu_};
}

void IpcSender::commit(std::size_t bytes, bool is_last) {
    const Reference reference{in_slots_ ? offset_ + slot_ * slot_bytes : offset_, bytes, index_};
    if (state_ != State::copying) {
        writer_.post(PacketHeader::Kind::gpu_reference, bytes_of(reference), is_last);
    }
    first_mark_ = committed_ == 0 ? writer_.mark() : first_mark_;
    committed_ += bytes;
    if (in_slots_) {
        slot_marks_[slot_] = writer_.mark();
        slot_ = (slot_ + 1) % slot_count;
    } else {
        offset_ += bytes;
        next_ += window_ ? bytes : 0;
    }
}

bool IpcSender::drained() {
    // In this order, or the first reference could be read between the two.
    const bool is_read = writer_.has_read(writer_.mark());
    read_late_answer();
    if (state_ == State::copying ? copied_ < bytes_ : !is_read) {
        return false;
    }
    close();
    return true;
}

void IpcSender::close() {
    window_ = {};
    next_ = nullptr;
    in_slots_ = false;
    state_ = State::inactive;
}

std::optional<RtsAnswer> IpcReceiver::consider(const Packet& rts, device::Gpu* gpu) {
    const auto allocation = payload_as<device::SharedAllocation>(rts);
    const auto answer = map(allocation, gpu);
    if (answer == RtsAnswer::accepted) {
        accepted_.add(allocation);
    }
    return answer;
}

// If the mapping can no longer be kept, one for this message is still quicker than the FIFO.
std::optional<RtsAnswer> IpcReceiver::reconsider(const Packet& reference, device::Gpu* gpu) {
    const device::SharedAllocation& allocation =
        accepted_.at(payload_as<Reference>(reference).index);
    auto answer = map(allocation, gpu);
    if (answer == RtsAnswer::wants_other_memory) {
        mapping_ = gpu->map(allocation);
        gpu_ = mapping_ ? gpu : nullptr;
        answer = mapping_ ? RtsAnswer::accepted_once : answer;
    }
    drops_references_ = answer && !is_acceptance(*answer);
    return answer;
}

std::optional<RtsAnswer> IpcReceiver::map(const device::SharedAllocation& allocation,
                                          device::Gpu* gpu) {
    if (gpu == nullptr) {
        return RtsAnswer::wants_host_memory;
    }
    auto mapping = gpu->map_if_cacheable(allocation);
    if (!mapping) {
        return std::nullopt;
    }
    mapping_ = std::move(*mapping);
    gpu_ = mapping_ ? gpu : nullptr;
    return mapping_ ? RtsAnswer::accepted : RtsAnswer::wants_other_memory;
}

Chunk IpcReceiver::follow(const Packet& reference) const {
    const auto [offset, bytes, index] = payload_as<Reference>(reference);
    if (bytes == 0 || offset > mapping_.size() || bytes > mapping_.size() - offset) {
        throw std::runtime_error(not_exported);
    }
    return {mapping_.data() + offset, bytes, gpu_};
}

}  // namespace gpu_tuned
