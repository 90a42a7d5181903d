// Brings the ranks' profiles to one rank, over MPI_COMM_WORLD.
//
// In MPI_Finalize, all send theirs to rank 0. After a time-out any rank may be the one that hangs,
// so a rank that has timed out asks all others, which answer from Open MPI's progress. Many time
// out at once; the lower ones ask first, and a rank that has been asked leaves it to the asker.
#pragma once

#include <list>

#include "profile/outputs.hpp"
#include "profile/profiler.hpp"

namespace gpu_tuned::profile {

class Collector {
public:
    Collector(Process& process, Profiler& profiler) : process_(process), profiler_(profiler) {}

    void begin_session();
    // While MPI_COMM_WORLD exists. Without it, the first rank reports its own calls.
    void open(void* world);
    void close();

    // Never waits.
    void progress();
    // With a world, all its ranks must call it, and it waits. Only a session's first call counts.
    void report_at_end();

private:
    // None of Open MPI's or of the status queries.
    static constexpr int query_tag = -3;
    static constexpr int answer_tag = -4;
    static constexpr int final_tag = -6;

    struct Transfer {
        std::string bytes;
        void* request = nullptr;
    };

    void send(std::string bytes, int peer, int tag);
    bool has_ended(Transfer& transfer) const;
    // Calls take(bytes) for each message with that tag that has arrived whole.
    template <class Take>
    void receive(int tag, std::list<Transfer>& under_way, Take take);
    void answer_queries();
    void report_after_timeout();

    Process& process_;
    Profiler& profiler_;
    Wishes wishes_;
    std::atomic<void*> world_ = nullptr;
    std::atomic<bool> has_reported_ = false;
    std::atomic<bool> is_polling_ = false;

    // These are the polling thread's.
    std::chrono::milliseconds next_poll_{};
    std::list<Transfer> sends_;
    std::list<Transfer> queries_;
    std::list<Transfer> answers_;
    std::optional<std::string> timeout_;  // that it is about to report
    std::optional<Outputs> outputs_;      // that it awaits answers for
    std::chrono::milliseconds due_{};     // when either of the two is
    std::chrono::milliseconds quiet_until_{};
};

}  // namespace gpu_tuned::profile
