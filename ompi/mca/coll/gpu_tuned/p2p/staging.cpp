#include "p2p/staging.hpp"

#include <algorithm>
#include <bit>

namespace gpu_tuned::p2p {

// A share's handle holds its size, as the pools round it, in place of a pointer.
device::PoolHandle Budget::try_take(std::size_t bytes) {
    bytes = std::bit_ceil(bytes);
    if (taken_ > 0 && taken_ + bytes > bytes_) {
        return {};
    }
    taken_ += bytes;
    return {*this, std::bit_cast<void*>(bytes)};
}

device::PoolHandle Budget::take_in_order(std::size_t bytes) {
    device::PoolHandle share = has_refused_ ? device::PoolHandle() : try_take(bytes);
    has_refused_ = !share;
    return share;
}

void Budget::reclaim(void* share) noexcept { taken_ -= std::bit_cast<std::size_t>(share); }

Staging Staging::pageable(std::size_t bytes, device::PoolHandle share) {
    Staging staging;
    staging.share_ = std::move(share);
    staging.pageable_ = HostBuffer(bytes);
    staging.view_.append({staging.pageable_.data()}, bytes);
    return staging;
}

Staging Staging::on_host(std::size_t bytes, device::Gpu* gpu, Budget& budget) {
    constexpr std::size_t smallest_pinned = std::size_t{64} << 10;
    // Beyond this, pinning takes longer than the copy that it would save.
    constexpr std::size_t largest_pinned = std::size_t{16} << 20;
    Staging staging;
    staging.share_ = budget.take_in_order(std::max(bytes, smallest_pinned));
    if (!staging.share_) {
        return {};
    }
    if (gpu != nullptr && bytes <= largest_pinned) {
        staging.pooled_ = gpu->acquire_pinned_to_keep(bytes);
    }
    if (!staging.pooled_) {
        return pageable(bytes, std::move(staging.share_));
    }
    staging.view_.append({.data = staging.pooled_.data(), .pinned = true}, bytes);
    return staging;
}

Staging Staging::on_gpu(std::size_t bytes, device::Gpu& gpu, device::PoolHandle share) {
    Staging staging;
    staging.pooled_ = gpu.acquire_device(bytes);
    if (staging.pooled_) {
        staging.share_ = std::move(share);
        staging.view_.append({staging.pooled_.data(), &gpu}, bytes);
    }
    return staging;
}

}  // namespace gpu_tuned::p2p
