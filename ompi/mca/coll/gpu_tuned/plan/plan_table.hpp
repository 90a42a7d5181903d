// A bounded, set-associative table of plans, so that a look-up takes the same few instructions
// however many there are.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "plan/plan.hpp"

namespace gpu_tuned {

class PlanTable {
public:
    // Every bit of `hash` must be mixed into its upper half.
    template <class Suits>
    [[nodiscard]] Plan* find(std::uint64_t hash, Suits suits) const {
        const Set& set = sets_[hash >> set_shift];
        for (std::size_t way = 0; way < ways; ++way) {
            if (set.tags[way] == tag_of(hash) && suits(*set.plans[way])) {
                return set.plans[way].get();
            }
        }
        return nullptr;
    }

    // A new plan, or the oldest of a full set, whose storage is then used again.
    [[nodiscard]] Plan& make_room(std::uint64_t hash) {
        Set& set = sets_[hash >> set_shift];
        const std::size_t way = set.made++ % ways;
        if (!set.plans[way]) {
            set.plans[way] = std::make_unique<Plan>();
        }
        set.tags[way] = tag_of(hash);
        return *set.plans[way];
    }

    template <class Visit>
    void for_each(Visit visit) {
        for (Set& set : sets_) {
            for (std::size_t way = 0; way < ways && set.plans[way]; ++way) {
                visit(*set.plans[way]);
            }
        }
    }

private:
    static constexpr std::size_t ways = 6;
    static constexpr int set_shift = 61;

    struct Set {
        std::array<std::uint16_t, ways> tags{};
        std::uint32_t made = 0;
        std::array<std::unique_ptr<Plan>, ways> plans;
    };

    // Never 0, which marks a way without a plan.
    static std::uint16_t tag_of(std::uint64_t hash) {
        return static_cast<std::uint16_t>(hash >> 44 | 1);
    }

    std::array<Set, std::size_t{1} << (64 - set_shift)> sets_;
};

}  // namespace gpu_tuned
