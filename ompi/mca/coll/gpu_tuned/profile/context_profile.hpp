// The totals of one context's calls. One thread at a time adds to them, with no locked instruction,
// while any other may read them.
#pragma once

#include <atomic>
#include <deque>

#include "profile/profiler.hpp"

namespace gpu_tuned::profile {

// The calls of one collective and size class that had the same decision.
struct Row {
    class Counter {
    public:
        void operator+=(std::uint64_t more) {
            value_.store(get() + more, std::memory_order_relaxed);
        }
        [[nodiscard]] std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
        std::uint64_t take() { return value_.exchange(0, std::memory_order_relaxed); }

    private:
        std::atomic<std::uint64_t> value_ = 0;
    };

    struct Counters {
        void add_call(std::uint64_t of_call, Duration time, PathSet paths) {
            add_amounts(of_call, time);
            count(1, paths);
        }
        // For one that took the context's usual paths.
        void add_usual_call(std::uint64_t of_call, Duration time) {
            add_amounts(of_call, time);
            usual_calls += 1;
        }
        void add_amounts(std::uint64_t of_call, Duration time) {
            bytes += of_call;
            nanoseconds += static_cast<std::uint64_t>(time.count());
        }
        void count(std::uint64_t more, PathSet paths) {
            calls += more;
            for (; paths != 0; paths &= paths - 1) {
                calls_by_path[std::countr_zero(paths)] += more;
            }
        }

        Counter calls;
        Counter usual_calls;  // in neither `calls` nor `calls_by_path`
        Counter bytes;
        Counter nanoseconds;
        std::array<Counter, path_names.size()> calls_by_path;
        Waits waits;  // under the profiler's lock
    };

    Counters on_host;
    Counters on_device;
    const Algorithm* algorithm = nullptr;
    Protocol protocol{};
    SizeClass size;
    Source source;
    std::string source_text;
};

class ContextProfile final : Profiler::Part {
public:
    ContextProfile(Profiler& profiler, const CommInfo& comm, CallForm form);
    ContextProfile(const ContextProfile&) = delete;
    ContextProfile& operator=(const ContextProfile&) = delete;
    ~ContextProfile() override;

    // It lasts as long as this.
    [[nodiscard]] Row& row_for(SizeClass size, const Decision& decision, const Policy& policy);
    // Of the communicator that the context now serves.
    void note_name();
    // Those of a call on host memory whose links have noted none.
    void set_usual_paths(PathSet paths);
    void add_wait(Row::Counters& counters, int late_rank, Duration wait);

private:
    void add_to(RankProfile& profile) const override;

    Profiler& profiler_;
    const CommInfo& comm_;
    CallForm form_;
    CommKey key_;
    // These change under the profiler's lock.
    PathSet usual_paths_ = 0;
    std::deque<Row> rows_;
    std::set<std::string> names_;
};

}  // namespace gpu_tuned::profile
