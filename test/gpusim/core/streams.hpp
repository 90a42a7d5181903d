// Queued work, which runs only when something waits for it or nudges it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "caches.hpp"
#include "kernels.hpp"

namespace hipsim {

using Clock = std::chrono::steady_clock;

struct Stream;

// The moment when a stream has run its first `position` operations.
struct Point {
    [[nodiscard]] bool reached() const;

    std::shared_ptr<Stream> stream;
    std::uint64_t position = 0;
};

enum class Progress { none, some, finished };

struct Operation {
    std::function<Progress()> advance;  // called until it has finished
    std::vector<Point> after{};
    const Kernel* kernel = nullptr;
    // Set if the operation is urgent: it may wait for others, and they for it, without a call.
    const char* urgent_name = nullptr;
};

// HIP folds the streams of one device and priority onto a few of these, which run work in order.
struct HardwareQueue {
    int streams = 0;
    Point end;
};

struct Stream : std::enable_shared_from_this<Stream> {
    [[nodiscard]] Point end() { return {shared_from_this(), done + pending.size()}; }
    // Whether pending operation number `first` is a waiting kernel, or only kernels lead to one.
    [[nodiscard]] bool leads_to_waiting_kernel(std::size_t first = 0) const;

    Owner owner{};
    bool non_blocking = false;
    HardwareQueue* hardware_queue = nullptr;  // null if it shares none
    std::deque<Operation> pending;
    std::uint64_t done = 0;
    std::uint64_t urgent_end = 0;  // the position after its last urgent operation
    Clock::time_point attended;    // when a call last tried to run it, or it became urgent
    unsigned polls_left = 0;
    std::uint64_t stuck_in_round = 0;
    HiddenWrites coarse_writes;  // of the kernels since the last release
};

class Streams {
public:
    static constexpr const char* any_deed = "a blocking call";

    // A call that has to wait for somebody else lets go of `lock` meanwhile, so its caller must
    // look up again whatever another thread could have destroyed.
    Streams(const Settings& settings, std::mutex& lock);

    void create(Handle handle, Owner owner, bool non_blocking);
    // A stream without a handle, which lasts while it has work or the caller holds it.
    [[nodiscard]] std::shared_ptr<Stream> create_branch(Owner owner);
    void assign_hardware_queue(Stream& stream, int priority);
    void destroy(Handle handle);
    void destroy_device(int device);
    // The null handle means the null stream of `current_device`.
    [[nodiscard]] Stream& get(Handle handle, int current_device);
    [[nodiscard]] Stream& null_stream(int device) { return *null_streams_[device]; }

    // `run` may be empty. Adds the waits between the null stream and blocking streams to `after`.
    Point enqueue(Stream& stream, std::function<void()> run, std::vector<Point> after = {});
    Point enqueue(Stream& stream, Operation operation);
    // Where a wait for `stream` ends; the null stream also waits for blocking streams.
    [[nodiscard]] Point completion(Stream& stream);

    // Faults if nothing moves for longer than the settings allow.
    void reach(const Point& point);
    // Says no a few times, then runs what it can.
    [[nodiscard]] bool poll(const Point& point);
    // Waits for the work that the device has now. A fault names `deed` as what is held up.
    void drain(int device, const char* deed = any_deed);
    [[nodiscard]] bool has_urgent_work(int device) const;

    // Where the urgent work ends on the streams that no call has attended to since `time`.
    [[nodiscard]] std::vector<Point> urgent_ends(Clock::time_point time) const;
    // Runs what leads to `points` as far as it can, and nothing else. True if anything moved.
    bool nudge(const std::vector<Point>& points);

    [[nodiscard]] const std::map<Handle, std::shared_ptr<Stream>>& created() const {
        return created_;
    }
    [[nodiscard]] std::size_t queued() const { return queued_; }

private:
    void reach_all(const std::vector<Point>& points, const char* deed);
    [[noreturn]] void give_up(const std::vector<Point>& points, const char* deed) const;
    bool run_round(const std::vector<Point>& points, bool blocks);
    bool try_reach(std::vector<Point> points);
    bool try_next(Stream& stream);
    [[nodiscard]] std::vector<Point> ends(std::optional<int> device = std::nullopt) const;
    std::vector<Point> implicit_waits(const Stream& stream);
    std::size_t random_below(std::size_t bound);

    std::vector<std::shared_ptr<Stream>> null_streams_;
    std::map<Handle, std::shared_ptr<Stream>> created_;
    std::vector<std::shared_ptr<Stream>> branches_;
    std::map<std::pair<int, int>, std::array<HardwareQueue, 4>> queues_;  // by device and priority
    std::size_t queued_ = 0;
    unsigned seed_;
    std::chrono::milliseconds patience_;
    std::mutex& lock_;
    std::uint64_t round_ = 0;
    std::optional<Clock::time_point> round_began_;  // nothing in a nudge
    std::uint64_t moves_ = 0;                       // in the rounds of all threads
};

}  // namespace hipsim
