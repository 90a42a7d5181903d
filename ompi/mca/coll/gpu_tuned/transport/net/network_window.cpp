#include "transport/net/network_window.hpp"

#include "common/rounding.hpp"

namespace gpu_tuned {
namespace {

std::size_t fragment_bytes_of(const Message& message) {
    constexpr std::size_t usual = std::size_t{512} << 10;
    constexpr std::size_t largest = std::size_t{4} << 20;
    const std::size_t limit = message.segment == 0 ? usual : std::min(message.segment, largest);
    return fit(message.bytes, limit, message.granule);
}

}  // namespace

void NetworkWindow::open(const Message& message, bool network_reaches_gpus) {
    close();
    message_bytes_ = message.bytes;
    fragment_bytes_ = fragment_bytes_of(message);
    is_direct_buffer_ = message.direct_buffer.size > 0 &&
                        (message.direct_buffer.gpu == nullptr || network_reaches_gpus);
    memory_ =
        is_direct_buffer_ ? message.direct_buffer : acquire_staging(message, network_reaches_gpus);
}

// The nearest memory to the GPU that the network reaches and the pools can spare. Pageable memory
// is always to be had, and costs device data one more copy.
Chunk NetworkWindow::acquire_staging(const Message& message, bool network_reaches_gpus) {
    const std::size_t bytes = reach_from(0);
    if (message.gpu != nullptr && network_reaches_gpus) {
        gpu_staging_ = message.gpu->acquire_device(bytes);
        if (gpu_staging_) {
            return {gpu_staging_.data(), bytes, message.gpu};
        }
    }
    if (message.copier != nullptr) {
        gpu_staging_ = message.copier->acquire_pinned_to_keep(bytes);
        if (gpu_staging_) {
            return {.data = gpu_staging_.data(), .size = bytes, .pinned = true};
        }
    }
    host_staging_ = HostBuffer(bytes);
    return {host_staging_.data(), bytes};
}

void NetworkWindow::close() {
    gpu_staging_ = {};
    host_staging_ = {};
}

void NetworkWindow::abandon() {
    gpu_staging_.abandon();
    host_staging_.abandon();
}

}  // namespace gpu_tuned
