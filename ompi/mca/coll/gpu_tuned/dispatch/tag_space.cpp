#include "dispatch/tag_space.hpp"

#include <stdexcept>
#include <utility>

#include "dispatch/process.hpp"

namespace gpu_tuned {

TagSpace::TagSpace(void* communicator)
    : communicator_(communicator), own_(process.services.reserve_tags(communicator, own_count)) {}

int TagSpace::unused() {
    const std::scoped_lock lock(mutex_);
    return find(1);
}

int TagSpace::take() {
    const std::scoped_lock lock(mutex_);
    return *held_.insert(find(PmlNetwork::tag_count)).first;
}

void TagSpace::give_back(int first) {
    const std::scoped_lock lock(mutex_);
    held_.erase(first);
}

// The counter runs down, so two rises enclose a whole lap.
int TagSpace::find(int count) const {
    for (int rises = 0, last = 0; rises < 2;) {
        const int first = process.services.reserve_tags(communicator_, count);
        if (is_free(first, count)) {
            return first;
        }
        rises += first >= std::exchange(last, first) ? 1 : 0;
    }
    throw std::runtime_error(
        "the communicator has too many persistent requests for the PML's tags");
}

bool TagSpace::is_free(int first, int count) const {
    const auto above = held_.upper_bound(first - count);
    return (first <= own_ - own_count || first - count >= own_) &&
           (above == held_.end() || *above - PmlNetwork::tag_count >= first);
}

}  // namespace gpu_tuned
