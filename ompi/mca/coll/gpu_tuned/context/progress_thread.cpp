#include "context/progress_thread.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "common/helper_thread.hpp"

namespace gpu_tuned {
namespace {

constinit thread_local bool is_progress_thread = false;

}  // namespace

bool ProgressThread::is_current() { return is_progress_thread; }

ProgressThread::ProgressThread(std::function<Turn()> take_turn)
    : take_turn_(std::move(take_turn)), thread_(start_helper_thread([this] { run(); })) {}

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
    is_progress_thread = true;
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
