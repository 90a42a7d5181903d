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

    // The first rank then records its own calls, if it asks for that.
    void begin_session();
    // From when its ranks have agreed on the level, and for as long as the communicator exists.
    void open(void* world, ProfileLevel level);
    void close();

    // Never waits.
    void progress();
    // While it is open, this waits for other ranks. Only a session's first call counts.
    void report_at_end();

private:
    enum class Stage : std::uint8_t { running, ending, ended };

    struct Transfer {
        std::string bytes;
        void* request = nullptr;
    };

    struct PendingTimeout {
        std::string message;
        std::chrono::milliseconds ask_at;
    };

    void send(std::string bytes, int peer, int tag);
    // Calls take(bytes) for each message with that tag that has arrived whole.
    template <class Take>
    void receive(int tag, std::list<Transfer>& under_way, Take take);
    void poll(bool is_at_end) noexcept;
    void answer_queries();
    void ask_after_timeout();
    void begin_ending();
    void receive_finals();
    [[nodiscard]] bool has_collected() const;
    void finish();

    Process& process_;
    Profiler& profiler_;
    Wishes wishes_;
    std::atomic<void*> world_ = nullptr;
    std::atomic<Stage> stage_ = Stage::running;
    std::atomic<bool> is_polling_ = false;

    // These are the polling thread's.
    std::chrono::milliseconds next_poll_{};
    std::list<Transfer> sends_;
    std::list<Transfer> queries_;
    std::list<Transfer> answers_;
    std::list<Transfer> finals_;
    int awaited_finals_ = 0;
    std::optional<PendingTimeout> timeout_;  // that it is about to report
    std::optional<Outputs> outputs_;         // that it awaits profiles for
    std::chrono::milliseconds answers_due_{};
    std::chrono::milliseconds quiet_until_{};
};

}  // namespace gpu_tuned::profile
