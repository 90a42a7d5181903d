#pragma once

#include <cstdint>

namespace gpu_tuned {

// Chooses between single copy and the FIFO's slots, for messages of like size on one link.
//
// Single copy saves a copy but pins each page, and what either costs depends on the CPU, the
// kernel, the page size and the caches that the ranks share. So the receiver times its copies of
// both kinds, takes the cheaper, and tries the other now and then.
class CopyChoice {
public:
    static constexpr std::uint8_t messages_per_trial = 32;

    struct Verdict {
        bool accepts;
        std::uint8_t pause;  // messages after this one that should go through slots unasked
    };

    // For a message that the sender offers.
    [[nodiscard]] Verdict next();
    // What the receiver's copies of one message took, in any unit of time for each byte.
    void record_single_copy(float cost) { update(single_copy_cost_, cost); }
    void record_slots(float cost) { update(slot_cost_, cost); }

private:
    static void update(float& estimate, float cost);

    float single_copy_cost_ = 0;
    float slot_cost_ = 0;
    std::uint32_t offers_ = 0;
};

}  // namespace gpu_tuned
