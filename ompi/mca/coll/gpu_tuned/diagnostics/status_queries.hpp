// How a rank whose call has stopped moving sees the log of a peer that it shares no memory with: it
// asks, and the peer answers from Open MPI's progress, whatever it is doing in MPI.
//
// The messages travel on MPI_COMM_WORLD. One that came too late for another communicator could be
// taken by the next that gets its id.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "diagnostics/call_log.hpp"
#include "oob/failed_communicators.hpp"

namespace gpu_tuned {

class StatusQueryServer;

// One context's end of the protocol. It has one query outstanding at a time.
class StatusQueries {
public:
    struct Answer {
        // Of the context. `none` if the peer has the communicator, and has yet to make it.
        enum class Presence : std::uint32_t { present, none, gone };

        Presence presence = Presence::gone;
        std::uint16_t has_signature = 0;
        std::uint16_t sends_nothing = 0;  // to the asker in that call, in which it is waiting too
        CallSignature signature;          // of the call that was asked about
        CallLog::State state;
    };

    StatusQueries(const CommInfo& comm, StatusQueryServer& server, int first_tag, CallForm form)
        : comm_(comm), server_(server), first_tag_(first_tag), form_(form) {}
    StatusQueries(const StatusQueries&) = delete;
    StatusQueries& operator=(const StatusQueries&) = delete;
    ~StatusQueries() { answer_from(nullptr); }

    // The log must stay until the next time. Without one, the context counts as freed.
    void answer_from(CallLog* log);

    // What this rank sends in a call whose counts its peers do not know.
    void show_blocks(std::uint64_t call, const Blocks& sent);

    // Not without MPI_COMM_WORLD, and no rank of another job.
    [[nodiscard]] bool can_ask(int peer) const;
    // Does nothing if it cannot, or if too many messages are under way.
    void ask(int peer, std::uint64_t call);
    [[nodiscard]] bool is_asking() const { return query_ != 0; }
    void drop_query() { query_ = 0; }
    [[nodiscard]] std::optional<Answer> take_answer();
    // A failed call has left a send to `peer`, which is to discard it when it finalizes.
    void tell_of_failure(int peer);

private:
    friend class StatusQueryServer;
    using Registry = std::multimap<std::pair<int, int>, StatusQueries*>;  // by communicator and tag

    const CommInfo& comm_;
    StatusQueryServer& server_;
    int first_tag_;
    CallForm form_;
    std::uint64_t query_ = 0;  // its number in the process

    // These are the server's, and under its lock.
    CallLog* log_ = nullptr;
    Registry::iterator entry_;
    std::uint64_t answered_ = 0;
    Answer answer_;
    std::uint64_t call_of_blocks_ = 0;
    Blocks sent_;
    bool a_sender_has_failed_ = false;
};

// Sends and answers the queries of all contexts. Its lock is never held during a call of the PML,
// which may drive all of Open MPI's progress.
class StatusQueryServer {
public:
    StatusQueryServer(Process& process, FailedCommunicators& failed)
        : process_(process), failed_(failed) {}

    // While MPI_COMM_WORLD exists.
    void open(void* world);
    void close();
    // When a communicator that has had persistent requests ends.
    void forget(int communicator);

    void progress();

    // Marks every log, so that peers need not wait for calls that this rank will never make.
    void show_finalization();
    // For a second at most. No message is then under way when MPI_Finalize's barrier ends.
    void await_answers() const;

private:
    friend class StatusQueries;
    using Answer = StatusQueries::Answer;

    enum class Kind : std::uint32_t { query, answer, failure };

    struct Message {
        std::uint64_t query = 0;
        std::uint64_t call = 0;
        std::int32_t communicator = 0;
        std::int32_t first_tag = 0;
        std::int32_t asker = 0;  // in that communicator
        Kind kind = Kind::query;
        Answer answer{};
    };
    struct Slot {
        Message message;
        int peer = -1;  // in the world, or negative if the slot is free
        void* request = nullptr;
    };

    [[nodiscard]] bool is_open() const { return world_ != nullptr; }
    Slot* free_slot();
    // Null if too many are under way.
    Message* post(const StatusQueries& context, int peer, Kind kind);
    inline void send(Slot& slot);
    // True if it has dealt with a message.
    bool receive();
    StatusQueries* context_of(const Message& message);
    void deliver(const Message& message);
    [[nodiscard]] bool is_member(const StatusQueries& context, int rank, int rank_in_world) const;
    void note_failure(const Message& message, int sender);
    void keep_if_a_sender_has_failed(const StatusQueries& context);
    Answer answer_to(const Message& query, int asker);

    Process& process_;
    FailedCommunicators& failed_;
    std::atomic<void*> world_ = nullptr;
    std::atomic<std::chrono::milliseconds> next_poll_{};
    std::atomic<bool> is_polling_ = false;
    std::atomic<int> unanswered_ = 0;
    Slot incoming_;  // of the thread that is polling

    std::mutex mutex_;
    StatusQueries::Registry registry_;
    // By communicator, that of its latest persistent request. Earlier ones have lower tags.
    std::map<int, int> latest_request_tags_;
    std::array<Slot, 64> outgoing_;  // fixed, so that a long wait allocates nothing
    std::uint64_t queries_ = 0;
};

}  // namespace gpu_tuned
