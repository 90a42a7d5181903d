// The MPI_T counters, and the table that coll_gpu_tuned_report prints.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "bridge/bridge.h"
#include "decision/policy.hpp"

namespace gpu_tuned {

extern constinit std::array<gpu_tuned_counters, served_collective_count> counters;

inline void count_call(Collective collective, std::uint64_t bytes, bool uses_threads) {
    gpu_tuned_counters& mine = counters[index_of(collective)];
    if (uses_threads) {
        std::atomic_ref(mine.calls).fetch_add(1, std::memory_order_relaxed);
        std::atomic_ref(mine.bytes).fetch_add(bytes, std::memory_order_relaxed);
    } else {  // a locked instruction would be a tenth of a small call
        ++mine.calls;
        mine.bytes += bytes;
    }
}

inline void note_algorithm(Collective collective, int number) {
    std::atomic_ref(counters[index_of(collective)].last_algorithm)
        .store(static_cast<unsigned long long>(number), std::memory_order_relaxed);
}
inline void note_algorithm(const Algorithm& algorithm) {
    note_algorithm(algorithm.collective, algorithm.number);
}

// The calls of one collective, within a factor of two in size, that had the same decision.
class ReportRow {
public:
    // Lives until print_report().
    static ReportRow& find(std::uint64_t bytes, const Choice& choice, const std::string& source);

    void add(std::uint64_t bytes, std::chrono::nanoseconds time) {
        calls_ += 1;
        bytes_ += bytes;
        nanoseconds_ += static_cast<std::uint64_t>(time.count());
    }

private:
    friend void print_report();

    std::atomic<std::uint64_t> calls_ = 0;
    std::atomic<std::uint64_t> bytes_ = 0;
    std::atomic<std::uint64_t> nanoseconds_ = 0;
};

void print_report();

}  // namespace gpu_tuned
