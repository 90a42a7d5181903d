#include "p2p/engine.hpp"

#include <algorithm>

#include "bridge/guard.hpp"
#include "device/devices.hpp"

unsigned long long gpu_tuned_device_sends = 0, gpu_tuned_device_receives = 0;

namespace gpu_tuned::p2p {
namespace {

// A message that has matched cannot be given back, and its sender would wait for ever.
template <class Work>
void or_abort(const Process& process, Work work) noexcept {
    if (guarded("keeping track of messages", work) != GPU_TUNED_OK) {
        process.services.abort_job(nullptr);
    }
}

void count_if_on_gpu(const UserBuffer& buffer, unsigned long long& counter) {
    if (buffer.gpu() != nullptr) {
        std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
        device::release_freed_memory(false);
    }
}

// The one that the PML has put there, unless it did not fit or cannot be read.
std::optional<Placeholder> placeholder_in(const Process& process, const gpu_tuned_data& data) try {
    UserBuffer buffer;
    buffer.assign(process, data);
    if (buffer.size() < placeholder_bytes || buffer.gpu() != nullptr) {
        return std::nullopt;
    }
    Placeholder placeholder;
    BufferView target;
    target.append({placeholder.data()}, placeholder_bytes);
    LaunchBatch no_launches;
    ViewCopy copy;
    copy.begin({&target}, {&buffer.view()}, placeholder_bytes);
    std::ignore = copy.advance(no_launches);
    return placeholder;
} catch (const std::exception&) {
    return std::nullopt;  // the receive will meet that failure again
}

bool has_only_an_id(const Placeholder& placeholder) {
    return std::all_of(placeholder.begin() + sizeof(SendId), placeholder.end(),
                       [](std::byte byte) { return byte == std::byte{}; });
}

}  // namespace

// Holds the lock, and tells progress() afterwards whether it has anything to do.
class Engine::Entered {
public:
    explicit Entered(Engine& engine) : engine_(engine), lock_(engine.mutex_) { ++engine_.depth_; }
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered() {
        const bool is_idle =
            engine_.sender_.is_idle() && engine_.receiver_.is_idle() && engine_.matching_.is_idle();
        const std::scoped_lock lock(engine_.resumed_mutex_);
        engine_.has_work_.store(!is_idle || !engine_.resumed_.empty(), std::memory_order_relaxed);
        --engine_.depth_;
    }

private:
    Engine& engine_;
    std::scoped_lock<std::recursive_mutex> lock_;
};

void Engine::start_send(const gpu_tuned_data& data, const gpu_tuned_match& to,
                        gpu_tuned_send_mode mode, bool frees_buffer, void* owner) noexcept {
    Sender::Pointer send;
    try {
        {
            const Entered entered(*this);
            send = sender_.make_send();
            send->owner = owner;
            send->to = to;
            send->mode = mode;
            send->buffer.assign(pml_.process(), data);
            sender_.choose_way(*send);
        }
        count_if_on_gpu(send->buffer, gpu_tuned_device_sends);
        sender_.copy_if_due(*send, frees_buffer);
    } catch (...) {
        const Entered entered(*this);
        send.reset();
        return pml_.complete(owner, report_failure("sending a message"));
    }
    const Entered entered(*this);
    sender_.post(std::move(send));
}

// A buffer that cannot be used gives a receive that has failed.
Receive::Pointer Engine::make_receive(const gpu_tuned_data& data, const gpu_tuned_match& from,
                                      void* owner) {
    Receive::Pointer receive = receive_pool_.acquire();
    receive->owner = owner;
    receive->from = from;
    try {
        receive->buffer.assign(pml_.process(), data);
        count_if_on_gpu(receive->buffer, gpu_tuned_device_receives);
    } catch (...) {
        receive->note_failure();
    }
    return receive;
}

void Engine::start_receive(const gpu_tuned_data& data, const gpu_tuned_match& from,
                           void* owner) noexcept {
    or_abort(pml_.process(), [&] {
        const Entered entered(*this);
        Receive::Pointer receive = make_receive(data, from, owner);
        if (receive->has_failed()) {
            return pml_.complete(owner, receive->result);
        }
        matching_.post(std::move(receive));
        take_turn();
    });
}

void Engine::start_matched_receive(const gpu_tuned_data& data, void* communicator,
                                   const gpu_tuned_arrival& arrival, void* message, const Rts* rts,
                                   void* owner) noexcept {
    or_abort(pml_.process(), [&] {
        const Entered entered(*this);
        Receive::Pointer receive =
            make_receive(data, {communicator, arrival.source, arrival.tag}, owner);
        receive->arrival = arrival;
        receive->message = message;
        receive->rts = rts != nullptr ? *rts : Rts();
        receiver_.start(std::move(receive));
        take_turn();
    });
}

void Engine::resume_receive(const gpu_tuned_data& data, const gpu_tuned_match& matched,
                            bool is_certain, void* owner) noexcept {
    or_abort(pml_.process(), [&] {
        // Now, since it may be the message itself. A program that has freed the request can then
        // learn of its arrival, and free the buffer.
        const auto seen = placeholder_in(pml_.process(), data);
        const std::scoped_lock lock(resumed_mutex_);
        resumed_.push_back({data, matched, seen, is_certain, owner});
        has_work_.store(true, std::memory_order_relaxed);
    });
}

// True if there were any.
bool Engine::claim_resumed() {
    if (depth_ > 1) {
        return false;
    }
    being_claimed_.clear();
    {
        const std::scoped_lock lock(resumed_mutex_);
        being_claimed_.swap(resumed_);
    }
    for (const Resumed& resumed : being_claimed_) {
        claim(resumed);
    }
    return !being_claimed_.empty();
}

// Threads may resume their receives in any order, and then the placeholder in the buffer tells
// which RTS is meant. Otherwise the order is the better guide, since programs do post several
// receives into one buffer. But the RTS of a short message is left over if the PML has truncated
// that message in silence.
void Engine::claim(const Resumed& resumed) {
    const int tag = resumed.matched.tag;
    Receive::Pointer receive = make_receive(resumed.data, resumed.matched, resumed.owner);
    gpu_tuned_arrival& arrival =
        receive->arrival = {resumed.matched.peer, tag, receive->buffer.size()};
    const Peer peer = receive->peer();
    const bool is_in_doubt = !resumed.is_certain || pml_.truncates_silently(peer);
    if ((!resumed.is_certain && arrival.bytes >= placeholder_bytes) ||
        (is_in_doubt && !rts_queue_.has_next(peer, tag))) {
        return pml_.complete(resumed.owner, {GPU_TUNED_TRUNCATED, 0}, &arrival);
    }
    const bool is_in_order = !pml_.process().is_thread_multiple();
    const auto seen =
        is_in_order && rts_queue_.next(peer, tag).way != Way::in_rts ? std::nullopt : resumed.seen;
    const Rts& rts = receive->rts = rts_queue_.claim(peer, tag, seen ? &*seen : nullptr);
    arrival.bytes = rts.bytes;
    // If the PML has delivered the message itself, the program may have gone on to use the buffer.
    if (seen && rts.way == Way::in_rts && !rts.wants_release &&
        (*seen == rts.data || !has_only_an_id(*seen))) {
        return pml_.complete(resumed.owner, {}, &arrival);
    }
    receiver_.start(std::move(receive));
}

void Engine::cancel_receive(const void* owner) noexcept {
    or_abort(pml_.process(), [&] {
        const Entered entered(*this);
        claim_resumed();
        matching_.cancel(owner);
    });
}

bool Engine::overlaps_posted_receive(const gpu_tuned_match& from) {
    if (!matching_.has_posted()) {
        return false;
    }
    const std::scoped_lock lock(mutex_);
    return matching_.overlaps_posted(from);
}

std::optional<gpu_tuned_arrival> Engine::probe(const gpu_tuned_match& from, void** message) {
    const Entered entered(*this);
    take_turn();  // the PML's probe will not get here
    auto arrival = matching_.probe(from, message);
    if (arrival && message == nullptr && pml_.is_placeholder(from.communicator, *arrival)) {
        claim_resumed();  // those placeholders came first
        arrival->bytes = rts_queue_.next({from.communicator, arrival->source}, arrival->tag).bytes;
    }
    return arrival;
}

Rts Engine::claim(Peer peer, int tag, void* message) {
    const Entered entered(*this);
    claim_resumed();
    return rts_queue_.claim_probed(peer, tag, message);
}

bool Engine::try_turn() noexcept {
    bool has_moved = false;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && depth_ == 0) {
        or_abort(pml_.process(), [&] {
            const Entered entered(*this);
            has_moved = take_turn();
        });
    }
    return has_moved;
}

bool Engine::take_turn() {
    if (depth_ > 1) {
        return false;
    }
    bool has_moved = claim_resumed();
    has_moved |= matching_.advance();
    copies_.begin_turn();
    has_moved |= sender_.advance();
    has_moved |= receiver_.advance();
    copies_.end_turn();
    return has_moved;
}

}  // namespace gpu_tuned::p2p
