#include "transport/cma/copy_choice.hpp"

#include <algorithm>

namespace gpu_tuned {

CopyChoice::Verdict CopyChoice::next() {
    // The first pass through slots takes page faults, and Linux pins a page at half speed until it
    // has done so a few times.
    constexpr std::uint32_t first_single_copies = 4;
    constexpr std::uint32_t first_in_slots = 2;
    const std::uint32_t offer = offers_++;
    if (offer < first_single_copies + first_in_slots) {
        return {.accepts = offer < first_single_copies, .pause = 0};
    }
    // Slots cost the sender a copy too.
    if (single_copy_cost_ <= 2 * slot_cost_) {
        return {.accepts = offer % messages_per_trial != 0, .pause = 0};
    }
    return {.accepts = true, .pause = messages_per_trial - 1};
}

// Page faults and interruptions only ever add time, so a rise is believed slowly.
void CopyChoice::update(float& estimate, float cost) {
    constexpr float steepest_rise = 1.25F;
    estimate = estimate == 0 ? cost : std::min(cost, steepest_rise * estimate);
}

}  // namespace gpu_tuned
