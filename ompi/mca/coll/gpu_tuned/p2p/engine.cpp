#include "p2p/engine.hpp"

#include <cstring>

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

// That of the placeholder which the PML has put there. 0 if it did not fit or cannot be read.
SendId id_in(const UserBuffer& buffer) {
    SendId id = 0;
    if (buffer.size() >= placeholder_bytes && buffer.gpu() == nullptr) {
        BufferView target;
        target.append({bytes_of(id).data()}, sizeof id);
        LaunchBatch no_launches;
        ViewCopy copy;
        copy.begin({&target}, {&buffer.view()}, sizeof id);
        std::ignore = copy.advance(no_launches);
    }
    return id;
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
                            void* owner) noexcept {
    or_abort(pml_.process(), [&] {
        const std::scoped_lock lock(resumed_mutex_);
        resumed_.push_back({data, matched, owner});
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
    for (const auto& [data, matched, owner] : being_claimed_) {
        Receive::Pointer receive = make_receive(data, matched, owner);
        receive->arrival = {matched.peer, matched.tag, 0};
        receive->rts = matching_.claim(receive->peer(), matched.tag,
                                       receive->has_failed() ? 0 : id_in(receive->buffer));
        receive->arrival.bytes = receive->rts.bytes;
        receiver_.start(std::move(receive));
    }
    return !being_claimed_.empty();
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
        arrival->bytes =
            matching_.length_of_next({from.communicator, arrival->source}, arrival->tag);
    }
    return arrival;
}

Rts Engine::claim(Peer peer, int tag, void* message) {
    const Entered entered(*this);
    claim_resumed();
    return matching_.claim(peer, tag, message);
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
