#include "context/progress_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <memory>
#include <utility>

namespace gpu_tuned {

// The application's signals are not for this thread, which inherits the mask.
ProgressThread::ProgressThread(std::function<Turn()> take_turn) : take_turn_(std::move(take_turn)) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(restore)> restoring(&before);
    thread_ = std::thread(&ProgressThread::run, this);
    pthread_setname_np(thread_.native_handle(), "gpu_tuned");
}

ProgressThread::~ProgressThread() {
    {
        const std::scoped_lock lock(mutex_);
        ends_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void ProgressThread::wake() {
    {
        const std::scoped_lock lock(mutex_);
        has_new_work_ = true;
    }
    changed_.notify_one();
}

void ProgressThread::run() {
    using std::chrono::microseconds;
    constexpr microseconds shortest_sleep{20};
    constexpr microseconds longest_sleep{1000};
    std::unique_lock lock(mutex_);
    const auto is_called = [&] { return has_new_work_ || ends_; };
    microseconds sleep = shortest_sleep;
    for (Turn turn = Turn::no_work;;) {
        if (turn == Turn::no_work) {
            changed_.wait(lock, is_called);
        } else if (turn == Turn::idle) {
            changed_.wait_for(lock, sleep, is_called);
        }
        if (ends_) {
            return;
        }
        const bool is_busy = std::exchange(has_new_work_, false) || turn == Turn::moved;
        sleep = is_busy ? shortest_sleep : std::min(sleep + sleep / 4, longest_sleep);
        lock.unlock();
        turn = take_turn_();
        lock.lock();
    }
}

}  // namespace gpu_tuned
