// A thread that advances requests while the application is outside MPI.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gpu_tuned {

// It often shares a core with the application, so it sleeps between turns, and for longer the
// longer nothing has moved. With nothing to do, it takes no time at all.
class ProgressThread {
public:
    enum class Turn : std::uint8_t { no_work, idle, moved };

    // Throws std::system_error if there is no thread to be had.
    explicit ProgressThread(std::function<Turn()> take_turn);
    ProgressThread(const ProgressThread&) = delete;
    ProgressThread& operator=(const ProgressThread&) = delete;
    // Waits for the end of its turn.
    ~ProgressThread();

    // There is new work.
    void wake();
    // Whether the caller is on such a thread.
    [[nodiscard]] static bool is_current();

private:
    void run();

    std::function<Turn()> take_turn_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool has_new_work_ = false;
    bool ends_ = false;
    std::thread thread_;
};

}  // namespace gpu_tuned
