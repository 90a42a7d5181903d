// The program's functions that a stream calls in its order. One thread runs them all, in turn.
#pragma once

#include "background.hpp"

namespace hipsim {

class HostFunctions {
public:
    HostFunctions(Streams& streams, Background& background, std::mutex& lock);

    void enqueue(Stream& stream, std::function<void()> body);
    // Faults if the calling thread is in one.
    static void forbid(const char* call);

private:
    struct Job {
        enum class State { queued, due, returned };

        std::function<void()> body;
        State state = State::queued;
    };

    Progress advance(const std::shared_ptr<Job>& job);
    void run_due(Worker::Lock& lock);

    Streams& streams_;
    Background& background_;
    std::deque<std::shared_ptr<Job>> due_;
    Worker worker_;
};

}  // namespace hipsim
