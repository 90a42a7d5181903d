// A thread of the runtime's own, which exists from its first job until the process ends.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <functional>
#include <mutex>

namespace hipsim {

// Guarded by the runtime's lock. Never to be destroyed.
class Worker {
public:
    using Lock = std::unique_lock<std::mutex>;

    // `job` is called with the lock, and may let go of it for a while.
    Worker(std::mutex& mutex, std::function<void(Lock&)> job)
        : mutex_(mutex), job_(std::move(job)) {}

    // Has the job begin at least once more.
    void wake();

private:
    void start();
    [[noreturn]] void serve();

    std::mutex& mutex_;
    std::function<void(Lock&)> job_;
    std::condition_variable woken_;
    bool is_wanted_ = false;
    pid_t process_ = 0;  // that has the thread, which a fork leaves behind
};

}  // namespace hipsim
