#include "dispatch/node_segment.hpp"

#include <unistd.h>

#include <atomic>
#include <stdexcept>

#include "common/rounding.hpp"
#include "dispatch/process.hpp"

namespace gpu_tuned {
namespace {

constinit std::atomic<std::size_t> shared_bytes = 0;

}  // namespace

std::size_t NodeSegment::header_bytes(std::size_t ranks) {
    return round_up(sizeof(Header) + ranks * sizeof(CallLog),
                    static_cast<std::size_t>(getpagesize()));
}

void NodeSegment::take_into_use(bool of_whole_job) {
    segment_.stop_admitting();
    if (of_whole_job) {
        board_.emplace(header().topics);
    }
}

NodeSegment::Share::Share(std::size_t bytes) : bytes_(bytes) {
    if (shared_bytes.fetch_add(bytes) + bytes > process.settings->shared_memory_limit) {
        shared_bytes -= bytes;
        throw std::runtime_error("it has reached coll_gpu_tuned_shared_memory_limit");
    }
}

NodeSegment::Share::~Share() { shared_bytes -= bytes_; }

}  // namespace gpu_tuned
