#include "host_engine/reducer.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include "common/host_buffer.hpp"

namespace gpu_tuned {
namespace {

constexpr std::size_t batch_bytes = 4096;  // so that the copies stay in the L1 cache
constexpr std::ptrdiff_t alignment = 64;

// Room for a batch of elements as the application's function expects to find them.
class Operand {
public:
    Operand(const UserFunction& function, std::size_t count) : layout_(function.layout) {
        const std::ptrdiff_t last = static_cast<std::ptrdiff_t>(count - 1) * function.extent;
        const std::ptrdiff_t lowest =
            (function.lowest + std::min<std::ptrdiff_t>(last, 0)) & -alignment;
        const std::ptrdiff_t highest = function.highest + std::max<std::ptrdiff_t>(last, 0);
        const auto bytes = static_cast<std::size_t>(highest - lowest);
        if (bytes > usual_memory_.size()) {
            larger_memory_ = HostBuffer(bytes);
        }
        base_ =
            (bytes > usual_memory_.size() ? larger_memory_.data() : usual_memory_.data()) - lowest;
    }
    Operand(const Operand&) = delete;
    Operand& operator=(const Operand&) = delete;
    ~Operand() = default;

    [[nodiscard]] std::byte* base() const { return base_; }

    void load(std::span<const std::byte> packed) {
        if (layout_ != nullptr) {
            layout_->unpack(packed, base_, 0);
        } else {
            copy_host_bytes(base_, packed.data(), packed.size());
        }
    }

    void store(std::span<std::byte> packed) const {
        if (layout_ != nullptr) {
            layout_->pack(packed, base_, 0);
        } else {
            copy_host_bytes(packed.data(), base_, packed.size());
        }
    }

private:
    const kernels::Layout* layout_;
    std::byte* base_ = nullptr;
    HostBuffer larger_memory_;
    alignas(alignment) std::array<std::byte, batch_bytes + 2 * alignment> usual_memory_;
};

// Whether the function finds packed elements at `place` as it expects them, and touches no more.
bool suits(const UserFunction& function, const std::byte* place) {
    const std::ptrdiff_t size = function.extent | alignment;
    return function.layout == nullptr && function.lowest == 0 &&
           function.highest == function.extent &&
           (reinterpret_cast<std::intptr_t>(place) & ((size & -size) - 1)) == 0;
}

}  // namespace

Reducer::Reducer(kernels::Reduction reduction)
    : element_bytes_(kernels::size_of(reduction.type)),
      kernel_(kernels::host_kernel(reduction)),
      reduction_(reduction) {
    if (kernel_ == nullptr) {
        throw std::invalid_argument("the op is not defined on the datatype");
    }
}

Reducer Reducer::of_tokens() {
    Reducer reducer;
    reducer.kernel_ = [](std::span<const std::byte* const> /*sources*/,
                         std::span<std::byte* const> destinations, std::size_t /*count*/) {
        for (std::byte* token : destinations) {
            *token = {};
        }
    };
    return reducer;
}

bool Reducer::runs_on(device::Gpu& gpu) const {
    return reduction_ ? gpu.can_reduce(*reduction_) : function_.apply == nullptr;
}

// The function overwrites its right operand. Its left operand is always a copy: stock Open MPI lets
// a function spoil that too.
[[gnu::flatten]] void Reducer::reduce_with_function(std::span<const std::byte* const> sources,
                                                    std::span<std::byte* const> destinations,
                                                    std::size_t count) const {
    // The usual short call, in a third of the instructions.
    if (const std::size_t bytes = count * element_bytes_;
        sources.size() == 2 && destinations.size() == 1 && bytes <= batch_bytes &&
        suits(function_, destinations.front())) {
        alignas(alignment) std::array<std::byte, batch_bytes> left;
        copy_host_bytes(left.data(), sources.front(), bytes);
        if (destinations.front() != sources.back()) {
            copy_host_bytes(destinations.front(), sources.back(), bytes);
        }
        return function_.apply(function_.op, function_.datatype, left.data(), destinations.front(),
                               count);
    }
    reduce_in_batches(sources, destinations, count);
}

// The running result alternates between two copies, and the last reduction works in the first
// destination.
[[gnu::noinline]] void Reducer::reduce_in_batches(std::span<const std::byte* const> sources,
                                                  std::span<std::byte* const> destinations,
                                                  std::size_t count) const {
    const std::size_t pitch = std::max<std::size_t>(element_bytes_, std::abs(function_.extent));
    const std::size_t batch =
        count * pitch <= batch_bytes ? count : std::max<std::size_t>(batch_bytes / pitch, 1);
    const bool ends_in_place = suits(function_, destinations.front());
    const auto copied = sources.subspan(1, sources.size() - (ends_in_place ? 2 : 1));
    Operand one(function_, batch);
    Operand other(function_, copied.empty() ? 1 : batch);

    for (std::size_t first = 0; first < count; first += batch) {
        const std::size_t elements = std::min(batch, count - first);
        const std::size_t offset = first * element_bytes_;
        const std::size_t bytes = elements * element_bytes_;
        Operand* left = &one;
        Operand* right = &other;
        left->load({sources.front() + offset, bytes});
        for (const std::byte* source : copied) {
            right->load({source + offset, bytes});
            function_.apply(function_.op, function_.datatype, left->base(), right->base(),
                            elements);
            std::swap(left, right);
        }
        std::byte* result = destinations.front() + offset;
        if (ends_in_place) {
            if (destinations.front() != sources.back()) {
                copy_host_bytes(result, sources.back() + offset, bytes);
            }
            function_.apply(function_.op, function_.datatype, left->base(), result, elements);
        } else {
            left->store({result, bytes});
        }
        for (std::byte* destination : destinations.subspan(1)) {
            if (destination != destinations.front()) {
                copy_host_bytes(destination + offset, result, bytes);
            }
        }
    }
}

}  // namespace gpu_tuned
