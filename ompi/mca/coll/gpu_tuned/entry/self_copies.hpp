// On a communicator of one rank, most calls are a copy. Once a collective has been planned there
// for a size, such a call needs no translation.
#pragma once

#include <array>

#include "device/discovery.hpp"
#include "plan/plan.hpp"

namespace gpu_tuned {

class SelfCopies {
public:
    // For a plan that has just run.
    void allow(const Plan& plan) {
        const Collective collective = plan.shape.collective;
        const Bounds sizes = ranks_know_all_counts(collective) ? plan.sizes : Bounds{};
        decisions_[index_of(collective)] = {sizes, plan.choice.algorithm->number};
    }

    // Counts the call, unless it has to run as any other.
    [[nodiscard]] bool admit(Collective collective, std::size_t bytes, bool uses_threads) const {
        const Decided& decided = decisions_[index_of(collective)];
        if (!decided.sizes.contains(bytes) || !device::surely_has_no_gpu_memory()) [[unlikely]] {
            return false;
        }
        note_algorithm(collective, decided.algorithm);
        count_call(collective, bytes, uses_threads);
        return true;
    }

private:
    struct Decided {
        Bounds sizes{0, 0};
        int algorithm = 0;
    };

    std::array<Decided, served_collective_count> decisions_;
};

}  // namespace gpu_tuned
