#include "dispatch/inquiries.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "dispatch/clocks.hpp"
#include "dispatch/failed_communicators.hpp"

namespace gpu_tuned {

// The lock is never held during a call of the PML, which may drive all of Open MPI's progress.
class InquiryChannel {
public:
    using Answer = Inquiries::Answer;

    void open(void* world) { world_ = world; }

    void close() {
        world_ = nullptr;
        const auto empty = [](Slot& slot) {
            if (slot.request != nullptr) {
                process.services.abandon(slot.request);
            }
            slot = {};
        };
        std::ranges::for_each(outbox_, empty);
        empty(inbox_);
        unanswered_ = 0;
        const std::scoped_lock lock(mutex_);
        for (const auto& [key, context] : std::exchange(registry_, {})) {
            context->log_ = nullptr;
        }
    }

    void answer_from(Inquiries& context, CallLog* log) {
        const std::scoped_lock lock(mutex_);
        if (context.log_ == nullptr && log != nullptr) {
            const int id = process.services.communicator_id(context.member_.communicator);
            context.entry_ = registry_.emplace(std::pair(id, context.first_tag_), &context);
        } else if (context.log_ != nullptr && log == nullptr) {
            registry_.erase(context.entry_);
        }
        context.log_ = log;
    }

    void show_blocks(Inquiries& context, std::uint64_t call, const Blocks& sent) {
        const std::scoped_lock lock(mutex_);
        context.sent_ = sent;
        context.call_of_blocks_ = call;
    }

    [[nodiscard]] bool is_open() const { return world_ != nullptr; }

    void ask(Inquiries& context, int peer, std::uint64_t call) {
        const std::scoped_lock lock(mutex_);
        if (Message* message = post(context, peer, Kind::question)) {
            message->question = context.question_ = ++questions_;
            message->call = call;
            ++unanswered_;
        }
    }

    void tell_of_failure(const Inquiries& context, int peer) {
        const std::scoped_lock lock(mutex_);
        post(context, peer, Kind::failure);
    }

    std::optional<Answer> take_answer(Inquiries& context) {
        const std::scoped_lock lock(mutex_);
        if (context.answered_ != context.question_) {
            return std::nullopt;
        }
        context.question_ = 0;
        return context.answer_;
    }

    void show_finalization() {
        {
            const std::scoped_lock lock(mutex_);
            for (const auto& [key, context] : registry_) {
                context->log_->meet(CallLog::finalizing);
                keep_if_a_sender_has_failed(*context);
            }
        }
        // The barrier may be too short for a look, if this rank is the last.
        if (is_open()) {
            process.services.progress();
            next_look_ = std::chrono::milliseconds(0);
            progress();
        }
    }

    [[nodiscard]] bool awaits_answers() const { return unanswered_ > 0; }

    void progress() {
        constexpr std::chrono::milliseconds between_looks(20);
        const auto now = coarse_time();
        if (world_ == nullptr || now < next_look_.load(std::memory_order_relaxed) ||
            is_looking_.exchange(true)) {
            return;
        }
        next_look_ = now + between_looks;
        while (receive()) {
        }
        std::ranges::for_each(outbox_, [&](Slot& slot) { send(slot); });
        if (process.is_finalizing) {
            discard_unmatched_messages();
        }
        is_looking_ = false;
    }

private:
    // None of Open MPI's, and negative so that no receive of the program's matches it.
    static constexpr int tag = -5;

    enum class Kind : std::uint32_t { question, answer, failure };

    struct Message {
        std::uint64_t question = 0;
        std::uint64_t call = 0;
        std::int32_t communicator = 0;
        std::int32_t first_tag = 0;
        std::int32_t asker = 0;  // in that communicator
        Kind kind = Kind::question;
        Answer answer{};
    };
    struct Slot {
        Message message;
        int peer = -1;  // in the world, or negative if the slot is free
        void* request = nullptr;
    };

    Slot* free_slot() {
        auto* const found =
            std::ranges::find_if(outbox_, [](const Slot& slot) { return slot.peer < 0; });
        return found == outbox_.end() ? nullptr : found;
    }

    // Null if too many are under way.
    Message* post(const Inquiries& context, int peer, Kind kind) {
        Slot* slot = free_slot();
        if (slot == nullptr) {
            return nullptr;
        }
        *slot = {.message = {.communicator = context.entry_->first.first,
                             .first_tag = context.first_tag_,
                             .asker = context.member_.rank,
                             .kind = kind},
                 .peer = process.services.rank_in_world(context.member_.communicator, peer)};
        next_look_ = std::chrono::milliseconds(0);
        return &slot->message;
    }

    // A failure counts as the end: the rank that asked then only reports its long wait.
    static bool has_ended(Slot& slot) {
        bool is_complete = slot.request == nullptr;
        std::size_t bytes = 0;
        if (!is_complete && process.services.test(slot.request, &is_complete, &bytes) == 0 &&
            !is_complete) {
            return false;
        }
        slot.request = nullptr;
        return true;
    }

    void send(Slot& slot) {
        if (const std::scoped_lock lock(mutex_); slot.peer < 0) {
            return;
        }
        if (slot.request == nullptr) {
            process.services.send(world_, &slot.message, sizeof slot.message, slot.peer, tag,
                                  &slot.request);
        }
        if (has_ended(slot)) {
            const std::scoped_lock lock(mutex_);
            slot.peer = -1;
        }
    }

    // True if it has dealt with a message.
    bool receive() {
        if (inbox_.peer < 0) {
            std::size_t bytes = 0;
            inbox_ = {.message = {}, .peer = process.services.probe(world_, tag, &bytes)};
            if (inbox_.peer < 0) {
                return false;
            }
            process.services.receive(world_, &inbox_.message, sizeof inbox_.message, inbox_.peer,
                                     tag, &inbox_.request);
        }
        if (!has_ended(inbox_)) {
            return false;
        }
        const std::scoped_lock lock(mutex_);
        if (inbox_.message.kind == Kind::answer) {
            deliver(inbox_.message);
        } else if (inbox_.message.kind == Kind::failure) {
            note_failure(inbox_.message, inbox_.peer);
        } else if (Slot* slot = free_slot()) {
            *slot = inbox_;
            slot->message.kind = Kind::answer;
            slot->message.answer = answer_to(inbox_.message, inbox_.peer);
        } else {
            return false;
        }
        inbox_.peer = -1;
        return true;
    }

    Inquiries* context_of(const Message& message) {
        const auto found = registry_.find({message.communicator, message.first_tag});
        return found == registry_.end() ? nullptr : found->second;
    }

    void deliver(const Message& message) {
        --unanswered_;
        if (Inquiries* context = context_of(message);
            context != nullptr && message.question > context->answered_) {
            context->answered_ = message.question;
            context->answer_ = message.answer;
        }
    }

    // No two communicators that a rank belongs to have the same id.
    static bool is_member(const Inquiries& context, int rank, int rank_in_world) {
        return rank >= 0 && rank < context.member_.ranks &&
               process.services.rank_in_world(context.member_.communicator, rank) == rank_in_world;
    }

    void note_failure(const Message& message, int sender) {
        if (Inquiries* context = context_of(message);
            context != nullptr && is_member(*context, message.asker, sender)) {
            context->a_sender_has_failed_ = true;
            keep_if_a_sender_has_failed(*context);
        }
    }

    // No sooner, since another thread may be freeing the communicator.
    static void keep_if_a_sender_has_failed(const Inquiries& context) {
        if (context.a_sender_has_failed_ && process.is_finalizing) {
            keep_failed_communicator(context.member_, context.first_tag_);
        }
    }

    Answer answer_to(const Message& question, int asker) {
        Answer answer;
        const Inquiries* context = context_of(question);
        if (context == nullptr) {
            if (process.is_finalizing) {
                answer.state.fate = CallLog::finalizing;
            } else if (process.services.id_is_in_use(question.communicator)) {
                answer.presence = Answer::Presence::none;
            }
        } else if (is_member(*context, question.asker, asker)) {
            answer.presence = Answer::Presence::present;
            answer.state = context->log_->state();
            answer.sends_nothing = question.call > 0 && question.call == context->call_of_blocks_ &&
                                           context->sent_.bytes(question.asker) == 0
                                       ? 1
                                       : 0;
            const CallLog::Snapshot log(*context->log_);
            if (const Arguments* arguments = log.arguments_of(question.call)) {
                answer.has_arguments = 1;
                answer.arguments = *arguments;
            }
        }
        return answer;
    }

    std::atomic<void*> world_ = nullptr;
    std::atomic<std::chrono::milliseconds> next_look_{};
    std::atomic<bool> is_looking_ = false;
    std::atomic<int> unanswered_ = 0;
    Slot inbox_;  // of the thread that is looking

    std::mutex mutex_;
    Inquiries::Registry registry_;
    std::array<Slot, 64> outbox_;  // fixed, so that a long wait allocates nothing
    std::uint64_t questions_ = 0;
};

namespace {

InquiryChannel& channel() {
    static InquiryChannel only;
    return only;
}

}  // namespace

void Inquiries::answer_from(CallLog* log) {
    if (log != nullptr || log_ != nullptr) {
        channel().answer_from(*this, log);
    }
}

void Inquiries::show_blocks(std::uint64_t call, const Blocks& sent) {
    channel().show_blocks(*this, call, sent);
}

bool Inquiries::can_ask(int peer) const {
    return channel().is_open() && log_ != nullptr && entry_->first.first >= 0 &&
           process.services.rank_in_world(member_.communicator, peer) >= 0;
}

void Inquiries::ask(int peer, std::uint64_t call) {
    if (can_ask(peer)) {
        channel().ask(*this, peer, call);
    }
}

void Inquiries::tell_of_failure(int peer) {
    if (process.traits.unmatched_sends != GPU_TUNED_LEAVE_UNMATCHED && can_ask(peer)) {
        channel().tell_of_failure(*this, peer);
    }
}

std::optional<Inquiries::Answer> Inquiries::take_answer() {
    return is_asking() ? channel().take_answer(*this) : std::nullopt;
}

// With fault tolerance a peer may be dead, and a program can revoke the communicator instead.
void open_inquiries(void* world) {
    if (!process.traits.tolerates_faults) {
        channel().open(world);
    }
}

void close_inquiries() { channel().close(); }

void show_finalization() {
    process.is_finalizing = true;
    channel().show_finalization();
}

void await_answers() {
    const auto deadline = coarse_time() + std::chrono::seconds(1);
    while (channel().awaits_answers() && coarse_time() < deadline) {
        process.services.progress();
    }
}

}  // namespace gpu_tuned

int gpu_tuned_answer_inquiries(void) {
    gpu_tuned::channel().progress();
    return 0;
}
