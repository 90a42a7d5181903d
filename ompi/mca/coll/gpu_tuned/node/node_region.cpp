#include "node/node_region.hpp"

#include <cstring>

namespace gpu_tuned {

void NodeRegion::initialize() const {
    aborted().store(false, std::memory_order_relaxed);
    has_failure().store(false, std::memory_order_relaxed);
    attach_count().store(0, std::memory_order_relaxed);
    for (std::size_t index = 0; index < ranks_; ++index) {
        std::memset(log(index), 0, log_alignment);
    }
    std::memset(log(ranks_), 0, FifoTable::bytes_for(ranks_));
}

}  // namespace gpu_tuned
