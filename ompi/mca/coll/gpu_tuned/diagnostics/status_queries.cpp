#include "diagnostics/status_queries.hpp"

#include <algorithm>

#include "bridge/clocks.hpp"
#include "bridge/world_messages.hpp"

namespace gpu_tuned {

void StatusQueries::answer_from(CallLog* log) {
    if (log == nullptr && log_ == nullptr) {
        return;
    }
    const std::scoped_lock lock(server_.mutex_);
    if (log_ == nullptr) {
        const int id = comm_.services().communicator_id(comm_.handle);
        entry_ = server_.registry_.emplace(std::pair(id, first_tag_), this);
        if (form_ == CallForm::persistent) {
            server_.latest_request_tags_[id] = first_tag_;
        }
    } else if (log == nullptr) {
        server_.registry_.erase(entry_);
    }
    log_ = log;
}

void StatusQueries::show_blocks(std::uint64_t call, const Blocks& sent) {
    const std::scoped_lock lock(server_.mutex_);
    sent_ = sent;
    call_of_blocks_ = call;
}

bool StatusQueries::can_ask(int peer) const {
    return server_.is_open() && log_ != nullptr && entry_->first.first >= 0 &&
           comm_.services().rank_in_world(comm_.handle, peer) >= 0;
}

void StatusQueries::ask(int peer, std::uint64_t call) {
    if (!can_ask(peer)) {
        return;
    }
    const std::scoped_lock lock(server_.mutex_);
    if (auto* message = server_.post(*this, peer, StatusQueryServer::Kind::query)) {
        message->query = query_ = ++server_.queries_;
        message->call = call;
        ++server_.unanswered_;
    }
}

void StatusQueries::tell_of_failure(int peer) {
    if (comm_.process.traits.unmatched_sends != GPU_TUNED_LEAVE_UNMATCHED && can_ask(peer)) {
        const std::scoped_lock lock(server_.mutex_);
        server_.post(*this, peer, StatusQueryServer::Kind::failure);
    }
}

std::optional<StatusQueries::Answer> StatusQueries::take_answer() {
    if (!is_asking()) {
        return std::nullopt;
    }
    const std::scoped_lock lock(server_.mutex_);
    if (answered_ != query_) {
        return std::nullopt;
    }
    query_ = 0;
    return answer_;
}

// With fault tolerance a peer may be dead, and a program can revoke the communicator instead.
void StatusQueryServer::open(void* world) {
    if (!process_.traits.tolerates_faults) {
        world_ = world;
    }
}

void StatusQueryServer::close() {
    world_ = nullptr;
    const auto empty = [this](Slot& slot) {
        if (slot.request != nullptr) {
            process_.services.abandon(slot.request);
        }
        slot = {};
    };
    std::ranges::for_each(outgoing_, empty);
    empty(incoming_);
    unanswered_ = 0;
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, context] : std::exchange(registry_, {})) {
        context->log_ = nullptr;
    }
}

void StatusQueryServer::forget(int communicator) {
    const std::scoped_lock lock(mutex_);
    latest_request_tags_.erase(communicator);
}

void StatusQueryServer::show_finalization() {
    process_.is_finalizing = true;
    {
        const std::scoped_lock lock(mutex_);
        for (const auto& [key, context] : registry_) {
            context->log_->mark(CallLog::finalizing);
            keep_if_a_sender_has_failed(*context);
        }
    }
    // The barrier may be too short for a poll, if this rank is the last.
    if (is_open()) {
        process_.services.progress();
        next_poll_ = std::chrono::milliseconds(0);
        progress();
    }
}

void StatusQueryServer::await_answers() const {
    const auto deadline = coarse_time() + std::chrono::seconds(1);
    while (unanswered_ > 0 && coarse_time() < deadline) {
        process_.services.progress();
    }
}

void StatusQueryServer::progress() {
    constexpr std::chrono::milliseconds poll_interval(20);
    const auto now = coarse_time();
    if (world_ == nullptr || now < next_poll_.load(std::memory_order_relaxed) ||
        is_polling_.exchange(true)) {
        return;
    }
    next_poll_ = now + poll_interval;
    while (receive()) {
    }
    std::ranges::for_each(outgoing_, [&](Slot& slot) { send(slot); });
    if (process_.is_finalizing) {
        failed_.discard_unmatched_messages();
    }
    is_polling_ = false;
}

StatusQueryServer::Slot* StatusQueryServer::free_slot() {
    auto* const found =
        std::ranges::find_if(outgoing_, [](const Slot& slot) { return slot.peer < 0; });
    return found == outgoing_.end() ? nullptr : found;
}

StatusQueryServer::Message* StatusQueryServer::post(const StatusQueries& context, int peer,
                                                    Kind kind) {
    Slot* slot = free_slot();
    if (slot == nullptr) {
        return nullptr;
    }
    *slot = {.message = {.communicator = context.entry_->first.first,
                         .first_tag = context.first_tag_,
                         .asker = context.comm_.rank,
                         .kind = kind},
             .peer = process_.services.rank_in_world(context.comm_.handle, peer)};
    next_poll_ = std::chrono::milliseconds(0);
    return &slot->message;
}

void StatusQueryServer::send(Slot& slot) {
    if (const std::scoped_lock lock(mutex_); slot.peer < 0) {
        return;
    }
    if (slot.request == nullptr) {
        process_.services.send(world_, &slot.message, sizeof slot.message, slot.peer,
                               world_tag::status, &slot.request);
    }
    if (has_ended(process_.services, slot.request)) {
        const std::scoped_lock lock(mutex_);
        slot.peer = -1;
    }
}

bool StatusQueryServer::receive() {
    if (incoming_.peer < 0) {
        std::size_t bytes = 0;
        incoming_ = {.message = {},
                     .peer = process_.services.probe(world_, GPU_TUNED_ANY_SOURCE,
                                                     world_tag::status, &bytes)};
        if (incoming_.peer < 0) {
            return false;
        }
        process_.services.receive(world_, &incoming_.message, sizeof incoming_.message,
                                  incoming_.peer, world_tag::status, &incoming_.request);
    }
    if (!has_ended(process_.services, incoming_.request)) {
        return false;
    }
    const std::scoped_lock lock(mutex_);
    if (incoming_.message.kind == Kind::answer) {
        deliver(incoming_.message);
    } else if (incoming_.message.kind == Kind::failure) {
        note_failure(incoming_.message, incoming_.peer);
    } else if (Slot* slot = free_slot()) {
        *slot = incoming_;
        slot->message.kind = Kind::answer;
        slot->message.answer = answer_to(incoming_.message, incoming_.peer);
    } else {
        return false;
    }
    incoming_.peer = -1;
    return true;
}

StatusQueries* StatusQueryServer::context_of(const Message& message) {
    const auto found = registry_.find({message.communicator, message.first_tag});
    return found == registry_.end() ? nullptr : found->second;
}

void StatusQueryServer::deliver(const Message& message) {
    --unanswered_;
    if (StatusQueries* context = context_of(message);
        context != nullptr && message.query > context->answered_) {
        context->answered_ = message.query;
        context->answer_ = message.answer;
    }
}

// No two communicators that a rank belongs to have the same id.
bool StatusQueryServer::is_member(const StatusQueries& context, int rank, int rank_in_world) const {
    return rank >= 0 && rank < context.comm_.ranks &&
           process_.services.rank_in_world(context.comm_.handle, rank) == rank_in_world;
}

void StatusQueryServer::note_failure(const Message& message, int sender) {
    if (StatusQueries* context = context_of(message);
        context != nullptr && is_member(*context, message.asker, sender)) {
        context->a_sender_has_failed_ = true;
        keep_if_a_sender_has_failed(*context);
    }
}

// No sooner, since another thread may be freeing the communicator.
void StatusQueryServer::keep_if_a_sender_has_failed(const StatusQueries& context) {
    if (context.a_sender_has_failed_ && process_.is_finalizing) {
        failed_.keep(context.comm_, context.first_tag_);
    }
}

StatusQueries::Answer StatusQueryServer::answer_to(const Message& query, int asker) {
    Answer answer;
    const StatusQueries* context = context_of(query);
    if (context == nullptr) {
        if (process_.is_finalizing) {
            answer.state.exit_state = CallLog::finalizing;
        } else if (process_.services.id_is_in_use(query.communicator)) {
            const auto latest = latest_request_tags_.find(query.communicator);
            if (latest == latest_request_tags_.end() || latest->second < query.first_tag) {
                answer.presence = Answer::Presence::none;
            }
        }
    } else if (is_member(*context, query.asker, asker)) {
        answer.presence = Answer::Presence::present;
        answer.state = context->log_->state();
        answer.sends_nothing = query.call > 0 && query.call == context->call_of_blocks_ &&
                               context->sent_.bytes(query.asker) == 0;
        const CallLog::Snapshot log(*context->log_);
        if (const CallSignature* signature = log.signature_of(query.call)) {
            answer.has_signature = 1;
            answer.signature = *signature;
        }
    }
    return answer;
}

}  // namespace gpu_tuned
