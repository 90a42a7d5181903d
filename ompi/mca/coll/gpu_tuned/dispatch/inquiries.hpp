// How a rank whose call has stopped moving sees the log of a peer that it shares no memory with: it
// asks, and the peer answers from Open MPI's progress, whatever it is doing in MPI.
//
// The messages travel on MPI_COMM_WORLD. One that came too late for another communicator could be
// taken by the next that gets its id.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "dispatch/call_log.hpp"
#include "dispatch/membership.hpp"

namespace gpu_tuned {

// One context's part in that. It has one question open at a time.
class Inquiries {
public:
    struct Answer {
        // Of the context. `none` if the peer has the communicator all the same.
        enum class Presence : std::uint32_t { present, none, gone };

        Presence presence = Presence::gone;
        std::uint16_t has_arguments = 0;
        std::uint16_t sends_nothing = 0;  // to the asker in that call, in which it is waiting too
        Arguments arguments;              // of the call that was asked about
        CallLog::State state;
    };

    Inquiries(const Membership& member, int first_tag) : member_(member), first_tag_(first_tag) {}
    Inquiries(const Inquiries&) = delete;
    Inquiries& operator=(const Inquiries&) = delete;
    ~Inquiries() { answer_from(nullptr); }

    // The log must stay until the next time. Without one, the context counts as freed.
    void answer_from(CallLog* log);

    // What this rank sends in a call whose counts its peers do not know.
    void show_blocks(std::uint64_t call, const Blocks& sent);

    // Not without MPI_COMM_WORLD, and no rank of another job.
    [[nodiscard]] bool can_ask(int peer) const;
    // Does nothing if it cannot, or if too many messages are under way.
    void ask(int peer, std::uint64_t call);
    [[nodiscard]] bool is_asking() const { return question_ != 0; }
    void drop_question() { question_ = 0; }
    [[nodiscard]] std::optional<Answer> take_answer();
    // A failed call has left a send to `peer`, which is to discard it when it finalizes.
    void tell_of_failure(int peer);

private:
    friend class InquiryChannel;
    using Registry = std::multimap<std::pair<int, int>, Inquiries*>;  // by communicator and tag

    const Membership& member_;
    int first_tag_;
    std::uint64_t question_ = 0;  // its number in the process

    // These are the channel's, and under its lock.
    CallLog* log_ = nullptr;
    Registry::iterator entry_;
    std::uint64_t answered_ = 0;
    Answer answer_;
    std::uint64_t call_of_blocks_ = 0;
    Blocks sent_;
    bool a_sender_has_failed_ = false;
};

// While MPI_COMM_WORLD exists.
void open_inquiries(void* world);
void close_inquiries();

// Marks every log, so that peers need not wait for calls that this rank will never make.
void show_finalization();
// For a second at most. No message is then under way when MPI_Finalize's barrier ends.
void await_answers();

}  // namespace gpu_tuned
