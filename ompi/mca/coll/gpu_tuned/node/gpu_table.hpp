// What a node's ranks know together about their GPUs, for in-kernel collectives.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "kernels/in_kernel/abi.hpp"

namespace gpu_tuned {

// In shared memory, and zeroed at first.
class GpuTable {
public:
    // By the arena's creator.
    void initialize(std::size_t ranks) {
        capacity_ = static_cast<unsigned>(std::min<std::size_t>(ranks, ids_.size()));
    }
    // Above every GPU's number.
    [[nodiscard]] unsigned capacity() const { return std::min<unsigned>(capacity_, ids_.size()); }

    // Gives the GPU with that id, which is not 0, its number, or nothing if the table is full. A
    // process asks once for each, before it lets a kernel wait there. So a second claim shows that
    // the GPU is shared, and only the first claimant can have such kernels under way.
    [[nodiscard]] std::optional<unsigned> claim(std::uint64_t id) {
        for (unsigned number = 0; number < capacity(); ++number) {
            std::uint64_t found = 0;
            if (ids_[number].compare_exchange_strong(found, id) || found == id) {
                shared_ |= found == id ? 1U << number : 0;
                return number;
            }
        }
        return std::nullopt;
    }
    [[nodiscard]] bool is_shared(unsigned number) const { return (shared_ >> number & 1) != 0; }

    // A probe or a kernel has failed, and the node runs no more of them.
    void mark_failed() { has_failed_ = true; }
    [[nodiscard]] bool has_failed() const { return has_failed_; }

    // Counts the votes that were unanimous. Ranks launch their kernels in that order.
    [[nodiscard]] std::atomic<std::uint64_t>& tickets() { return tickets_; }

private:
    std::array<std::atomic<std::uint64_t>, kernels::in_kernel::max_gpus> ids_;
    std::atomic<unsigned> shared_;
    std::atomic<bool> has_failed_;
    unsigned capacity_;
    alignas(64) std::atomic<std::uint64_t> tickets_;
};

}  // namespace gpu_tuned
