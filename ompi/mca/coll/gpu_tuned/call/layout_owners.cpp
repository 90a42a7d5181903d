#include "call/layout_owners.hpp"

#include <span>

namespace gpu_tuned {

const kernels::Layout& LayoutOwners::share(const std::shared_ptr<const kernels::Layout>& layout) {
    if (shared_.empty() || shared_.back() != layout) {
        shared_.push_back(layout);
    }
    return *layout;
}

bool LayoutOwners::Vector::describes(const gpu_tuned_datatype& type) const {
    return blocks == type.vector && layout.extent() == type.extent;
}

const kernels::Layout* LayoutOwners::of_vector(const gpu_tuned_datatype& type) {
    for (const auto& known : std::span(vectors_).first(vectors_in_use_)) {
        if (known->describes(type)) {
            return &known->layout;
        }
    }
    if (vectors_in_use_ == vectors_.size()) {
        return nullptr;
    }
    std::unique_ptr<Vector>& vector = vectors_[vectors_in_use_];
    if (!vector) {
        vector = std::make_unique<Vector>();
    }
    const auto [displacement, stride, block_bytes, count] = type.vector;
    vector->layout.reset(type.extent);
    vector->layout.append(displacement, block_bytes, count, stride);
    vector->blocks = type.vector;
    ++vectors_in_use_;
    return &vector->layout;
}

}  // namespace gpu_tuned
