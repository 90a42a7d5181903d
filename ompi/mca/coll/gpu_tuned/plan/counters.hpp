// The MPI_T counters.
#pragma once

#include <atomic>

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

}  // namespace gpu_tuned
