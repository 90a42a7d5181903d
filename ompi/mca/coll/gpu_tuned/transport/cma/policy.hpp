// How far this process goes in copying straight between its memory and its peers'.
#pragma once

#include <cstdint>

namespace gpu_tuned {

// The values of the parameter single_copy.
enum class SingleCopyMode : std::uint8_t { never, automatic, always };
// As gpu_tuned_stock_cma: what Open MPI's own shared-memory transport does.
enum class StockCma : std::uint8_t { unknown, used, switched_off };

struct CmaPolicy {
    struct Surroundings {
        StockCma stock = StockCma::unknown;
        bool has_seccomp_filter = false;
        bool is_under_memcheck = false;

        static Surroundings of_this_process(StockCma stock);
    };

    static CmaPolicy choose(SingleCopyMode mode, const Surroundings& surroundings);
    bool operator==(const CmaPolicy&) const = default;

    bool reads = false;   // from peers, and lets them read
    bool writes = false;  // to peers, and lets them write
    bool measures = false;
};

// Set before the first link is made. Ranks need not agree on it.
inline constinit CmaPolicy cma_policy;

}  // namespace gpu_tuned
