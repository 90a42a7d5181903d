#include "p2p/receiver.hpp"

#include <bit>
#include <stdexcept>

#include "device/devices.hpp"

namespace gpu_tuned::p2p {
namespace {

bool is_on_senders_gpu(Way way) { return way == Way::in_place || way == Way::scratch; }

// Whether the receiver asks for the bytes, and so may leave some out.
bool is_pulled(Way way) { return is_on_senders_gpu(way) || way == Way::staged; }

bool is_ready(Receive& receive) { return receive.has_failed() || receive.buffer.is_ready(); }

// Then the next probe would find the message again, so its receive cannot wait for memory.
bool is_left_in_pml(const Receive& receive) {
    return receive.rts.way == Way::plain && receive.message == nullptr;
}

// Of those from `offset` on, the bytes that the receive keeps.
std::size_t room_for(const Receive& receive, std::size_t offset, std::size_t bytes) {
    const std::size_t size = receive.has_failed() ? 0 : receive.buffer.size();
    return offset < size ? std::min(bytes, size - offset) : 0;
}

}  // namespace

void Receive::clear() {
    buffer.clear();
    result = {};
    message = nullptr;
    rts = {};
    requested = posted = 0;
}

void Receive::note_failure() noexcept {
    if (!has_failed()) {
        result = report_failure("receiving a message");
    }
}

void Receiver::Fragment::clear() {
    has_slot = false;
    phase = Phase::waiting;
    staging = {};
    range = {};
    mapping = {};
    source.clear();
}

Receiver::Receiver(const Pml& pml, CopyQueue& copies, std::pmr::memory_resource& nodes)
    : pml_(pml),
      copies_(copies),
      nodes_(nodes),
      budget_(pml.process().settings->pinned_pool_limit / 4),
      receives_(&nodes),
      inbound_(&nodes),
      fragments_(&nodes) {}

Receiver::Inbound& Receiver::inbound_of(Peer peer) {
    return inbound_.try_emplace(peer, &nodes_).first->second;
}

void Receiver::start(Receive::Pointer pointer) {
    Receive& receive = *pointer;
    receives_.emplace(&receive, std::move(pointer));
    Way& way = receive.rts.way;
    if (receive.buffer.gpu() == nullptr && is_on_senders_gpu(way)) {
        way = Way::staged;
    }
    if (is_left_in_pml(receive)) {
        post(add_fragment(receive, receive.arrival.bytes));
    } else if (way == Way::plain || way == Way::in_rts) {
        add_fragment(receive, receive.arrival.bytes);
    } else if (way == Way::in_place && receive.rts.range.bytes > 0) {
        Fragment& fragment = add_fragment(receive, receive.arrival.bytes);
        fragment.range = receive.rts.range;
        fragment.phase = Fragment::Phase::mapping;
    } else {
        inbound_of(receive.peer()).waiting.push_back(&receive);
    }
}

Receiver::Fragment& Receiver::add_fragment(Receive& receive, std::size_t bytes) {
    Fragment& fragment = *fragments_.emplace_back(fragment_pool_.acquire());
    fragment.receive = &receive;
    fragment.cts = {receive.rts.id, receive.requested, bytes, receive.rts.way};
    receive.requested += bytes;
    ++receive.under_way;
    return fragment;
}

// True once it has requested all.
bool Receiver::request_fragments(Receive& receive, Inbound& inbound) {
    const Way way = receive.rts.way;
    while (receive.requested < receive.arrival.bytes) {
        const std::size_t left = receive.arrival.bytes - receive.requested;
        const std::size_t wanted = room_for(receive, receive.requested, left);
        if (is_pulled(way) && wanted == 0) {
            add_fragment(receive, left).cts.is_release = true;
            break;
        }
        if (inbound.slots.all()) {
            return false;
        }
        const bool may_end_early = is_pulled(way) && way != Way::in_place;
        Fragment& fragment =
            add_fragment(receive, std::min(may_end_early ? wanted : left, fragment_bytes_of(way)));
        fragment.cts.slot = static_cast<std::uint8_t>(std::countr_one(inbound.slots.to_ulong()));
        fragment.has_slot = true;
        inbound.slots.set(fragment.cts.slot);
    }
    return true;
}

bool Receiver::advance() {
    for (auto next = inbound_.begin(); next != inbound_.end();) {
        Inbound& inbound = next->second;
        while (!inbound.waiting.empty() && request_fragments(*inbound.waiting.front(), inbound)) {
            inbound.waiting.pop_front();
        }
        next = inbound.slots.none() ? inbound_.erase(next) : std::next(next);
    }
    bool has_moved = false;
    budget_.begin_turn();
    for (auto next = fragments_.begin(); next != fragments_.end();) {
        const auto entry = next++;
        const Fragment::Phase before = (*entry)->phase;
        if (advance(**entry)) {
            Receive& receive = *(*entry)->receive;
            end(**entry);
            fragments_.erase(entry);
            end_if_done(receive);
            has_moved = true;
        } else {
            has_moved |= (*entry)->phase != before;
        }
    }
    return has_moved;
}

// True once it has ended. After a failure it still settles its bytes, or the sender would hang.
bool Receiver::advance(Fragment& fragment) {
    using enum Fragment::Phase;
    for (;;) {
        try {
            if (fragment.phase == releasing) {
                return pml_.test(fragment.request) && pml_.test(fragment.cts_request);
            }
            if (!take_step(fragment)) {
                return false;
            }
        } catch (...) {
            const bool is_first_failure = !fragment.receive->has_failed();
            fragment.receive->note_failure();
            // One that was yet to be posted is taken from the PML all the same, and dropped.
            if (fragment.phase != releasing && (fragment.phase != waiting || !is_first_failure)) {
                fragment.phase = fragment.cts.is_release ? releasing : copying;
                fragment.copy.begin(copies_, {}, {}, 0);
            }
        }
    }
}

// False if it has to wait.
bool Receiver::take_step(Fragment& fragment) {
    using enum Fragment::Phase;
    Receive& receive = *fragment.receive;
    switch (fragment.phase) {
        case waiting:
            // Pushed fragments share a tag.
            if (fragment.cts.way == Way::pushed && fragment.cts.offset > receive.posted) {
                return false;
            }
            return is_ready(receive) && post(fragment);
        case arriving: {
            std::size_t bytes = 0;
            if (!is_ready(receive) || !pml_.test(fragment.cts_request) ||
                !pml_.test(fragment.request, &bytes)) {
                return false;
            }
            if (is_on_senders_gpu(fragment.cts.way)) {
                fragment.phase = mapping;
                return true;
            }
            if (bytes != fragment.cts.bytes) {
                throw std::runtime_error("its sender has failed");
            }
            begin_copy(fragment);
            return true;
        }
        case mapping:
            return is_ready(receive) && map(fragment);
        default:
            if (!fragment.copy.advance()) {
                return false;
            }
            release(fragment);
            return true;
    }
}

// False if there is no memory for it yet.
bool Receiver::post(Fragment& fragment) {
    Receive& receive = *fragment.receive;
    const Cts& cts = fragment.cts;
    const BufferView& view = receive.buffer.view();
    if (cts.is_release) {
        fragment.phase = Fragment::Phase::releasing;
        send_cts(fragment);
        return true;
    }
    if (cts.way == Way::in_rts) {
        fragment.source.append({receive.rts.data.data()}, cts.bytes);
        begin_copy(fragment);
        return true;
    }
    std::span<std::byte> target = bytes_of(fragment.range);
    if (is_on_senders_gpu(cts.way)) {
        // Only the range travels.
    } else if (cts.bytes == 0) {
        target = target.first(0);
    } else if (view.is_plain_host() && room_for(receive, cts.offset, cts.bytes) == cts.bytes) {
        target = {view.front().data + cts.offset, cts.bytes};
    } else {
        fragment.staging = Staging::on_host(cts.bytes, receive.buffer.gpu(), budget_);
        if (!fragment.staging && is_left_in_pml(receive)) {
            fragment.staging = Staging::pageable(cts.bytes);
        } else if (!fragment.staging) {
            return false;
        }
        fragment.source = fragment.staging.view();
        target = fragment.staging.bytes();
    }
    fragment.phase = Fragment::Phase::arriving;
    receive.posted += cts.bytes;
    if (cts.way == Way::plain) {
        fragment.request = pml_.receive_probed(
            target, {receive.from.communicator, receive.arrival.source, receive.arrival.tag},
            receive.message);
        return true;
    }
    const int tag = cts.way == Way::pushed ? first_push_tag + receive.rts.push_slot % push_slots
                                           : first_slot_tag + cts.slot;
    fragment.request = pml_.receive(target, pml_.match_for(receive.peer(), tag));
    if (cts.way != Way::pushed) {
        send_cts(fragment);
    }
    return true;
}

// False if it has to be asked again.
bool Receiver::map(Fragment& fragment) {
    Receive& receive = *fragment.receive;
    const GpuRange& range = fragment.range;
    if (receive.has_failed()) {
        // Nothing is read.
    } else if (range.bytes == 0) {
        ask_for_next_way(fragment);
        return true;
    } else if (pml_.kind_of(receive.peer()) == GPU_TUNED_SELF) {
        auto* const address = std::bit_cast<std::byte*>(range.offset);
        fragment.source.append({address, device::owner_of(address)}, range.bytes);
    } else {
        auto mapping = receive.buffer.gpu()->map_if_cacheable(range.allocation);
        if (!mapping) {
            return false;
        }
        if (!*mapping) {
            ask_for_next_way(fragment);
            return true;
        }
        fragment.mapping = std::move(*mapping);
        if (range.bytes != fragment.cts.bytes || range.bytes > fragment.mapping.size() ||
            range.offset > fragment.mapping.size() - range.bytes) {
            throw std::runtime_error("its sender referred to GPU memory that it had not exported");
        }
        fragment.source.append({fragment.mapping.data() + range.offset, receive.buffer.gpu()},
                               range.bytes);
    }
    begin_copy(fragment);
    return true;
}

void Receiver::ask_for_next_way(Fragment& fragment) {
    Receive& receive = *fragment.receive;
    if (fragment.cts.way == Way::scratch) {
        receive.rts.way = fragment.cts.way = Way::staged;
        fragment.phase = Fragment::Phase::waiting;
        return;
    }
    // This one was the whole message, which starts again.
    inbound_of(receive.peer()).waiting.push_back(&receive);
    receive.rts.way = Way::scratch;
    receive.requested = 0;
    fragment.phase = Fragment::Phase::releasing;
}

void Receiver::begin_copy(Fragment& fragment) {
    Receive& receive = *fragment.receive;
    const std::size_t offset = fragment.cts.offset;
    fragment.copy.begin(copies_, {&receive.buffer.view(), offset}, {&fragment.source},
                        room_for(receive, offset, fragment.source.size()));
    fragment.phase = Fragment::Phase::copying;
}

void Receiver::release(Fragment& fragment) {
    fragment.phase = Fragment::Phase::releasing;
    fragment.mapping = {};
    const Way way = fragment.cts.way;
    if (is_on_senders_gpu(way) || (way == Way::in_rts && fragment.receive->rts.wants_release)) {
        fragment.cts.is_release = true;
        send_cts(fragment);
    }
}

void Receiver::send_cts(Fragment& fragment) {
    fragment.cts_request =
        pml_.send(bytes_of(fragment.cts), pml_.match_for(fragment.receive->peer(), cts_tag));
}

void Receiver::end(Fragment& fragment) {
    if (fragment.has_slot) {
        inbound_.at(fragment.receive->peer()).slots.reset(fragment.cts.slot);
    }
    --fragment.receive->under_way;
}

void Receiver::end_if_done(Receive& receive) {
    if (receive.under_way > 0 || receive.requested < receive.arrival.bytes) {
        return;
    }
    void* const owner = receive.owner;
    const gpu_tuned_arrival arrival = receive.arrival;
    const bool is_truncated = !receive.has_failed() && arrival.bytes > receive.buffer.size();
    const gpu_tuned_p2p_result result =
        is_truncated ? gpu_tuned_p2p_result{GPU_TUNED_TRUNCATED, 0} : receive.result;
    receives_.erase(&receive);
    pml_.complete(owner, result, &arrival);
}

}  // namespace gpu_tuned::p2p
