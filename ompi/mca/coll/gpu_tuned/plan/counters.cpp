#include "plan/counters.hpp"

constinit std::array<gpu_tuned_counters, gpu_tuned::served_collective_count> gpu_tuned::counters{};

gpu_tuned_counters* gpu_tuned_counters_of(gpu_tuned_collective collective) {
    return &gpu_tuned::counters[collective];
}
