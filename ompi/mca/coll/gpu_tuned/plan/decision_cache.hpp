// A context's decisions, each with all the sizes that it holds for.
#pragma once

#include <vector>

#include "decision/policy.hpp"

namespace gpu_tuned {

class DecisionCache {
public:
    struct Entry {
        std::uint64_t kind = 0;
        Bounds sizes;
        Decision decision;
        Decision written;  // for Policy::as_written()
    };

    // The queries must be of one communicator and call form. Null if none like it has been added.
    [[nodiscard]] const Entry* find(const Query& query) const;
    // Both results are valid until the next add().
    const Entry& add(const Query& query, const Policy& policy, bool device_flags);

private:
    [[nodiscard]] std::vector<Entry>::const_iterator place_of(const Query& query) const;

    std::vector<Entry> entries_;  // by kind, then by size
};

}  // namespace gpu_tuned
