#include "background.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "runtime.hpp"

namespace hipsim {
namespace {

constexpr Clock::duration shortest_pause = std::chrono::microseconds(50);
constexpr Clock::duration longest_pause = std::chrono::milliseconds(1);

bool process_is_ending = false;  // guarded by the runtime's lock

// The destructors that come after it may unmap what a kernel uses.
void stop_at_exit() {
    const std::lock_guard lock(Runtime::instance().mutex);
    process_is_ending = true;
}

}  // namespace

Background::Background(const Settings& settings, Streams& streams, std::mutex& lock)
    : delay_(settings.background_delay),
      streams_(streams),
      worker_(lock, [this](Worker::Lock& held) { run(held); }) {}

void Background::wake() {
    if (delay_ != Clock::duration::zero()) {
        [[maybe_unused]] static const int registered = std::atexit(stop_at_exit);
        worker_.wake();
    }
}

// Begins with a pause even if the work has ended, so that a run of short kernels wakes it seldom.
void Background::run(Worker::Lock& lock) {
    Clock::duration pause = delay_;
    do {
        lock.unlock();
        std::this_thread::sleep_for(pause);
        lock.lock();
        if (process_is_ending) {
            return;
        }
        const std::vector<Point> neglected = streams_.urgent_ends(Clock::now() - delay_);
        if (neglected.empty()) {
            pause = delay_;
        } else if (streams_.nudge(neglected)) {
            pause = shortest_pause;
        } else {
            pause = std::min(2 * pause, longest_pause);
        }
    } while (!streams_.urgent_ends(Clock::time_point::max()).empty());
}

}  // namespace hipsim
