// The memory that messages pass through, and its bound.
#pragma once

#include "common/host_buffer.hpp"
#include "device/interface/gpu.hpp"
#include "host_engine/buffer_view.hpp"

namespace gpu_tuned::p2p {

// A number of bytes that is shared out. One share may exceed it, if there is no other.
class Budget final : public device::HandleOwner {
public:
    explicit Budget(std::size_t bytes) : bytes_(bytes) {}

    // Empty if it does not fit now.
    [[nodiscard]] device::PoolHandle try_take(std::size_t bytes);
    // For those who ask in the same order in each turn: after one refusal, all are refused.
    [[nodiscard]] device::PoolHandle take_in_order(std::size_t bytes);
    void begin_turn() { has_refused_ = false; }

private:
    void reclaim(void* share) noexcept override;

    std::size_t bytes_;
    std::size_t taken_ = 0;
    bool has_refused_ = false;
};

// Contiguous memory for a fragment or a short message. Movable.
class Staging {
public:
    Staging() = default;

    // A `share` is held for as long as the memory.
    static Staging pageable(std::size_t bytes, device::PoolHandle share = {});
    // Pinned for `gpu`, unless that is null or the pool has no room. Empty if the budget has none.
    static Staging on_host(std::size_t bytes, device::Gpu* gpu, Budget& budget);
    // Empty if the GPU's pool has no room.
    static Staging on_gpu(std::size_t bytes, device::Gpu& gpu, device::PoolHandle share = {});

    explicit operator bool() const { return view_.size() > 0; }
    [[nodiscard]] const BufferView& view() const { return view_; }
    [[nodiscard]] std::span<std::byte> bytes() const { return {view_.front().data, view_.size()}; }

private:
    device::PoolHandle share_;
    device::PooledBuffer pooled_;
    HostBuffer pageable_;
    BufferView view_;
};

}  // namespace gpu_tuned::p2p
