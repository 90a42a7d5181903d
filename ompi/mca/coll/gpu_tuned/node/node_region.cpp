#include "node/node_region.hpp"

#include <cstring>

namespace gpu_tuned {

void NodeRegion::initialize() const {
    clear_flags();
    clear_logs();
    for (std::size_t index = 0; index < ranks_; ++index) {
        is_attached(index).store(false, std::memory_order_relaxed);
    }
    std::memset(log(ranks_), 0, FifoTable::bytes_for(ranks_));
}

void NodeRegion::clear() const {
    if (keeps_fifos()) {
        fifos().clear_fifos();
    } else {
        fifos().destroy_fifos();
    }
    if (aborted() || has_failure() ||
        ballot_box().tally != 0) {  // else the lines stay in all caches
        clear_flags();
    }
    clear_logs();
}

bool NodeRegion::has_attached_rank() const {
    for (std::size_t index = 0; index < ranks_; ++index) {
        if (is_attached(index)) {
            return true;
        }
    }
    return false;
}

void NodeRegion::clear_flags() const {
    aborted().store(false, std::memory_order_relaxed);
    has_failure().store(false, std::memory_order_relaxed);
    is_timing_out().clear(std::memory_order_relaxed);
    ballot_box().tally.store(0, std::memory_order_relaxed);
    ballot_box().result.store(0, std::memory_order_relaxed);
}

void NodeRegion::clear_logs() const {
    for (std::size_t index = 0; index < ranks_; ++index) {
        std::memset(log(index), 0, cache_line_bytes);
    }
}

}  // namespace gpu_tuned
