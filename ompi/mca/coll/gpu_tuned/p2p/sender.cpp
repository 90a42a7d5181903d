#include "p2p/sender.hpp"

#include <stdexcept>
#include <utility>

namespace gpu_tuned::p2p {
namespace {

constexpr const char* activity = "sending a message";

// Up to here, stock Open MPI may finish a send before its receive is posted, and programs that rely
// on that would hang in a rendezvous.
constexpr std::size_t longest_short_message(gpu_tuned_peer_kind kind) {
    return std::size_t{kind == GPU_TUNED_OTHER_NODE ? 64U : 16U} << 10;
}

// For one with a placeholder.
bool awaits_receive(const Send& send) {
    return send.rts.way != Way::in_rts || send.rts.wants_release;
}

void note_failure(Send& send) noexcept {
    if (send.result.status == GPU_TUNED_OK) {
        send.result = report_failure(activity);
    }
}

}  // namespace

void Send::clear() {
    buffer.clear();
    result = {};
    rts = {};
    share = {};
    copy = {};
    scratch.clear();
}

Sender::Sender(const Pml& pml, CopyQueue& copies, std::pmr::memory_resource& nodes)
    : pml_(pml),
      copies_(copies),
      short_messages_(pml.process().settings->pinned_pool_limit / 4),
      fragments_budget_(pml.process().settings->pinned_pool_limit / 4),
      sends_(&nodes),
      with_requests_(&nodes),
      listeners_(&nodes),
      fragments_(&nodes) {}

void Sender::choose_way(Send& send) {
    const std::size_t bytes = send.rts.bytes = send.buffer.size();
    const gpu_tuned_peer_kind kind = pml_.kind_of(send.peer());
    const bool may_have_placeholder = kind != GPU_TUNED_PLAIN_PEER && bytes >= placeholder_bytes;
    Way& way = send.rts.way = Way::plain;
    if (may_have_placeholder && bytes == placeholder_bytes) {
        way = Way::in_rts;
    } else if (!may_have_placeholder || send.mode == GPU_TUNED_BUFFERED) {
        return;
    } else if (send.buffer.gpu() == nullptr) {
        way = pml_.allows_overtaking(send.peer()) ? Way::plain : Way::pushed;
    } else {
        send.share = bytes <= longest_short_message(kind) ? short_messages_.try_take(bytes)
                                                          : device::PoolHandle();
        way = send.share ? Way::plain : way_on_gpu(send, kind);
    }
}

Way Sender::way_on_gpu(const Send& send, gpu_tuned_peer_kind kind) const {
    const gpu_tuned_settings& settings = *pml_.process().settings;
    const bool may_use_ipc = kind == GPU_TUNED_SAME_NODE && settings.shared_memory &&
                             send.rts.bytes >= settings.ipc_min_bytes;
    if (kind != GPU_TUNED_SELF && !may_use_ipc) {
        return Way::staged;
    }
    return send.buffer.view().is_contiguous() ? Way::in_place : Way::scratch;
}

void Sender::copy_if_due(Send& send, bool frees_buffer) const {
    const Way way = send.rts.way;
    const std::size_t bytes = send.rts.bytes;
    if (way == Way::in_rts) {
        BufferView data;
        data.append({send.rts.data.data()}, bytes);
        return send.copier.run(pml_.process(), data, send.buffer);
    }
    if (!frees_buffer && (way != Way::plain || send.buffer.view().is_plain_host())) {
        return;
    }
    if (way != Way::plain && send.buffer.gpu() != nullptr) {
        send.copy = Staging::on_gpu(bytes, *send.buffer.gpu());
    }
    if (send.copy) {
        send.rts.way = way == Way::scratch ? Way::in_place : way;
    } else {
        send.copy = Staging::pageable(bytes);
        send.rts.way = way == Way::plain ? way : Way::staged;
    }
    send.copier.run(pml_.process(), send.copy.view(), send.buffer);
}

// For a contiguous view on a GPU.
GpuRange Sender::share(Peer peer, const BufferView& view, bool is_users) const {
    const Place place = view.front();
    const auto address = reinterpret_cast<std::uintptr_t>(place.data);
    if (pml_.kind_of(peer) == GPU_TUNED_SELF) {
        return {.offset = address, .bytes = view.size()};
    }
    const auto allocation = place.gpu->share(place.data, is_users ? view.size() : 0);
    if (!allocation || address - allocation->base + view.size() > allocation->bytes) {
        return {};
    }
    return {*allocation, address - allocation->base, view.size()};
}

void Sender::post(Pointer pointer) noexcept {
    Send& send = *pointer;
    void* const owner = send.owner;
    Sends entry(with_requests_.get_allocator());
    try {
        send.rts.id = ++latest_id_;
        entry.push_back(&send);
        sends_.emplace(send.rts.id, std::move(pointer));
    } catch (...) {
        return pml_.complete(owner, report_failure(activity));
    }
    try {
        post_messages(send);
    } catch (...) {
        note_failure(send);
    }
    test_or_queue(entry);
}

// Synchronous only where it must be: mtl/ofi never ends such a send if it has been truncated.
gpu_tuned_send_mode Sender::mode_of_placeholder(const Send& send) const {
    return awaits_receive(send) && pml_.truncates_silently(send.peer()) ? GPU_TUNED_SYNCHRONOUS
                                                                        : GPU_TUNED_STANDARD;
}

void Sender::post_messages(Send& send) {
    Rts& rts = send.rts;
    const std::span whole(send.source().front().data, rts.bytes);
    if (rts.way == Way::pushed) {
        while (rts.push_slot < push_slots && pushing_[rts.push_slot]) {
            ++rts.push_slot;
        }
        rts.way = rts.push_slot < push_slots ? Way::pushed : Way::plain;
    }
    const std::size_t step = fragment_bytes_of(Way::pushed);
    send.requests.reserve(rts.way == Way::pushed ? rts.bytes / step + 3 : 2);
    if (rts.way == Way::plain) {
        return send.requests.push_back(pml_.send(whole, send.to, send.mode));
    }
    if (rts.way == Way::in_place && send.buffer.is_ready()) {
        rts.range = share(send.peer(), send.source(), !send.copy);
        rts.way = rts.range.bytes > 0 ? Way::in_place : Way::scratch;
    }
    rts.tag = send.to.tag;
    rts.wants_release = send.mode == GPU_TUNED_SYNCHRONOUS;
    send.placeholder = rts.placeholder();
    send.requests.push_back(
        pml_.send(bytes_of(rts).first(rts.way == Way::in_rts ? sizeof rts : offsetof(Rts, data)),
                  pml_.match_for(send.peer(), rts_tag)));
    send.requests.push_back(pml_.send(send.placeholder, send.to, mode_of_placeholder(send)));
    if (rts.way == Way::pushed) {
        // Synchronous, so that all are matched before another message takes the slot.
        pushing_.set(rts.push_slot);
        const gpu_tuned_match to = pml_.match_for(send.peer(), first_push_tag + rts.push_slot);
        for (std::size_t offset = 0; offset < rts.bytes; offset += step) {
            send.requests.push_back(
                pml_.send(whole.subspan(offset, std::min(step, rts.bytes - offset)), to,
                          GPU_TUNED_SYNCHRONOUS));
        }
    } else if (awaits_receive(send)) {
        ++listeners_[send.peer()].sends;
        send.unsettled = rts.bytes;
    }
}

// Takes a list of one. True if that send has no request left.
bool Sender::test_or_queue(Sends& entry) noexcept {
    Send& send = *entry.front();
    for (; !send.requests.empty(); send.requests.pop_back()) {
        try {
            if (!pml_.test(send.requests.back())) {
                break;
            }
        } catch (...) {
            note_failure(send);
        }
    }
    if (send.requests.empty()) {
        end_if_done(send);
        return true;
    }
    with_requests_.splice(with_requests_.end(), entry);
    // A message in an RTS ends as early as it would without: the RTS may need the receiver to poll.
    if (!awaits_receive(send) && send.owner != nullptr &&
        (send.mode == GPU_TUNED_BUFFERED || send.requests.size() == 1)) {
        pml_.complete(std::exchange(send.owner, nullptr), send.result);
    }
    return false;
}

bool Sender::advance() noexcept {
    // In rotation, so that a turn stays short however many sends wait for their receives.
    constexpr std::size_t most_in_vain = 32;
    bool has_moved = false;
    for (std::size_t in_vain = 0; in_vain < std::min(most_in_vain, with_requests_.size());) {
        Sends entry(with_requests_.get_allocator());
        entry.splice(entry.end(), with_requests_, with_requests_.begin());
        if (test_or_queue(entry)) {
            has_moved = true;
        } else {
            ++in_vain;
        }
    }
    for (auto next = listeners_.begin(); next != listeners_.end();) {
        has_moved |= listen(next->first, next->second);
        next = next->second.sends == 0 ? listeners_.erase(next) : std::next(next);
    }
    fragments_budget_.begin_turn();
    for (auto next = fragments_.begin(); next != fragments_.end();) {
        const auto entry = next++;
        Send& send = *(*entry)->send;
        try {
            if (!advance(**entry)) {
                continue;
            }
        } catch (...) {
            note_failure(send);
        }
        fragments_.erase(entry);
        --send.fragments;
        end_if_done(send);
        has_moved = true;
    }
    return has_moved;
}

bool Sender::listen(Peer peer, Listener& listener) noexcept {
    bool has_heard = false;
    try {
        while (listener.sends > 0) {
            if (listener.request == nullptr) {
                listener.request =
                    pml_.receive(bytes_of(listener.cts), pml_.match_for(peer, cts_tag));
            }
            if (!pml_.test(listener.request)) {
                break;
            }
            take(listener.cts, listener);
            has_heard = true;
        }
    } catch (...) {
        listener.sends = 0;
        give_up_on(peer, report_failure(activity));
    }
    return has_heard;
}

void Sender::take(const Cts& cts, Listener& listener) {
    const auto found = sends_.find(cts.id);
    if (found == sends_.end() || cts.slot >= slots_per_peer || cts.bytes == 0 ||
        cts.bytes > found->second->unsettled || cts.offset > found->second->rts.bytes - cts.bytes) {
        throw std::runtime_error("its receiver asked for bytes that it does not have");
    }
    Send& send = *found->second;
    if (!cts.is_release) {
        Fragment& fragment = *fragments_.emplace_back(fragment_pool_.acquire());
        fragment.send = &send;
        fragment.cts = cts;
        fragment.phase = Fragment::Phase::waiting;
        fragment.range = {};
        ++send.fragments;
    }
    if (cts.settles()) {
        std::erase_if(send.scratch, [&](const auto& lent) { return lent.first == cts.offset; });
        send.unsettled -= cts.bytes;
        listener.sends -= send.unsettled == 0 ? 1 : 0;
        end_if_done(send);
    }
}

void Sender::give_up_on(Peer peer, gpu_tuned_p2p_result failure) noexcept {
    for (auto next = sends_.begin(); next != sends_.end();) {
        if (Send& send = *(next++)->second; send.peer() == peer && send.unsettled > 0) {
            send.result = failure;
            send.unsettled = 0;
            end_if_done(send);
        }
    }
}

// True once it has ended. After a failure the answer is empty, so that the receiver does not hang.
bool Sender::advance(Fragment& fragment) {
    using enum Fragment::Phase;
    if (fragment.phase != sending) {
        try {
            const bool has_failed = fragment.send->result.status != GPU_TUNED_OK;
            if ((fragment.phase == waiting && !has_failed && !begin(fragment)) ||
                (fragment.phase == copying && !fragment.copy.advance())) {
                return false;
            }
            if (fragment.cts.way == Way::scratch && fragment.staging) {
                Send& send = *fragment.send;
                const GpuRange range = share(send.peer(), fragment.staging.view(), false);
                send.scratch.emplace_back(fragment.cts.offset, std::move(fragment.staging));
                fragment.range = range;
            }
        } catch (...) {
            note_failure(*fragment.send);
            fragment.staging = {};
        }
        answer(fragment);
    }
    return pml_.test(fragment.request);
}

// False if it has to wait. Otherwise it is being copied, or is ready to be answered.
bool Sender::begin(Fragment& fragment) {
    Send& send = *fragment.send;
    const Cts& cts = fragment.cts;
    if (!send.buffer.is_ready()) {
        return false;
    }
    if (cts.way == Way::in_place) {
        fragment.range = share(send.peer(), send.source(), !send.copy);
        return true;
    }
    if (cts.way == Way::scratch) {
        device::PoolHandle share = fragments_budget_.take_in_order(cts.bytes);
        if (!share) {
            return false;
        }
        fragment.staging = Staging::on_gpu(cts.bytes, *send.buffer.gpu(), std::move(share));
        if (!fragment.staging) {
            return true;
        }
    } else {
        fragment.staging = Staging::on_host(cts.bytes, send.buffer.gpu(), fragments_budget_);
        if (!fragment.staging) {
            return false;
        }
    }
    fragment.copy.begin(copies_, {&fragment.staging.view()}, {&send.source(), cts.offset},
                        cts.bytes);
    fragment.phase = Fragment::Phase::copying;
    return true;
}

void Sender::answer(Fragment& fragment) {
    fragment.phase = Fragment::Phase::sending;
    fragment.request = pml_.send(
        fragment.cts.way == Way::staged ? fragment.staging.bytes() : bytes_of(fragment.range),
        pml_.match_for(fragment.send->peer(), first_slot_tag + fragment.cts.slot));
}

void Sender::end_if_done(Send& send) noexcept {
    if (!send.requests.empty() || send.unsettled > 0 || send.fragments > 0) {
        return;
    }
    if (send.rts.way == Way::pushed) {
        pushing_.reset(send.rts.push_slot);
    }
    void* const owner = send.owner;
    const gpu_tuned_p2p_result result = send.result;
    sends_.erase(SendId{send.rts.id});
    if (owner != nullptr) {
        pml_.complete(owner, result);
    }
}

}  // namespace gpu_tuned::p2p
