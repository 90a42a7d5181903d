#pragma once

#include <array>
#include <memory>
#include <vector>

#include "bridge/bridge.h"
#include "kernels/datatype/layout.hpp"

namespace gpu_tuned {

// Keeps the layouts of a call's datatypes alive, even if the datatypes are freed meanwhile.
class LayoutOwners {
public:
    // One that belongs to a datatype.
    const kernels::Layout& share(const std::shared_ptr<const kernels::Layout>& layout);
    // The layout of a datatype that is a vector, or null if there have been too many since clear().
    // Programs make such a datatype for a single call, and attaching a layout to it would cost more
    // than that call.
    [[nodiscard]] const kernels::Layout* of_vector(const gpu_tuned_datatype& type);

    [[nodiscard]] std::size_t shared_count() const { return shared_.size(); }
    // Those of vectors stay valid until the next of_vector().
    void clear() {
        shared_.clear();
        vectors_in_use_ = 0;
    }

private:
    struct Vector {
        [[nodiscard]] bool describes(const gpu_tuned_datatype& type) const;

        gpu_tuned_vector blocks{};
        kernels::Layout layout{0};
    };

    std::vector<std::shared_ptr<const kernels::Layout>> shared_;
    std::array<std::unique_ptr<Vector>, 2> vectors_;
    std::size_t vectors_in_use_ = 0;
};

[[nodiscard]] inline bool operator==(const gpu_tuned_vector& one, const gpu_tuned_vector& other) {
    return one.displacement == other.displacement && one.stride == other.stride &&
           one.block_bytes == other.block_bytes && one.count == other.count;
}

}  // namespace gpu_tuned
