#pragma once

#include <bit>
#include <optional>
#include <span>

#include "common/host_copy.hpp"
#include "device/interface/gpu.hpp"
#include "kernels/datatype/layout.hpp"
#include "kernels/host/reduce.hpp"

namespace gpu_tuned {

// An application's reduction function, which wants its operands laid out as their datatype says.
struct UserFunction {
    // inout = in op inout
    void (*apply)(void* op, void* datatype, void* in, void* inout, std::size_t count) = nullptr;
    void* op = nullptr;
    void* datatype = nullptr;

    const kernels::Layout* layout = nullptr;  // null: packed elements, starting at the pointer
    std::ptrdiff_t extent = 0;
    // What the function may touch of one element, relative to the pointer it is given.
    std::ptrdiff_t lowest = 0;
    std::ptrdiff_t highest = 0;
};

// How a call reduces packed elements: with a kernel of ours, or with the application's function.
class Reducer {
public:
    Reducer() = default;  // for calls that only move bytes
    // Throws if the op is not defined on the type.
    explicit Reducer(kernels::Reduction reduction);
    // For a barrier, whose one-byte tokens count only by arriving.
    static Reducer of_tokens();
    Reducer(const UserFunction& function, std::size_t element_bytes)
        : element_bytes_(element_bytes), function_(function) {}

    [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
    [[nodiscard]] const std::optional<kernels::Reduction>& reduction() const { return reduction_; }
    [[nodiscard]] bool reduces() const { return kernel_ != nullptr || has_function(); }
    [[nodiscard]] bool has_function() const { return function_.apply != nullptr; }
    // Whether the bits of a result may depend on the order in which operands are reduced.
    [[nodiscard]] bool may_round() const {
        return has_function() || (reduction_ && reduction_->type > kernels::Type::u64);
    }
    // Whether the call's data can be worked on where it lies on `gpu`.
    [[nodiscard]] bool runs_on(device::Gpu& gpu) const;

    // Reduces `bytes` of host memory as kernels::HostKernel does. A single source is copied.
    void combine(std::span<const std::byte* const> sources,
                 std::span<std::byte* const> destinations, std::size_t bytes) const {
        const std::byte* result = sources.front();
        if (sources.size() > 1) {
            // A kernel's stores first fetch each line, from the peer's cache if it is a link's. A
            // long copy does not, which makes two_shot up to 1.6 times as fast.
            constexpr std::size_t long_copy_bytes = 2048;
            const std::size_t reduced = bytes < long_copy_bytes ? destinations.size() : 1;
            reduce(sources, destinations.first(reduced), elements_in(bytes));
            result = destinations.front();
            destinations = destinations.subspan(reduced);
        }
        for (std::byte* destination : destinations) {
            if (destination != result) {  // else a link has put the bytes there
                copy_host_bytes(destination, result, bytes);
            }
        }
    }

private:
    // A division takes as long as a short reduction.
    [[nodiscard]] std::size_t elements_in(std::size_t bytes) const {
        return (element_bytes_ & (element_bytes_ - 1)) == 0
                   ? bytes >> std::countr_zero(element_bytes_)
                   : bytes / element_bytes_;
    }
    void reduce(std::span<const std::byte* const> sources, std::span<std::byte* const> destinations,
                std::size_t count) const {
        if (kernel_ != nullptr) {
            kernel_(sources, destinations, count);
        } else {
            reduce_with_function(sources, destinations, count);
        }
    }
    void reduce_with_function(std::span<const std::byte* const> sources,
                              std::span<std::byte* const> destinations, std::size_t count) const;
    void reduce_in_batches(std::span<const std::byte* const> sources,
                           std::span<std::byte* const> destinations, std::size_t count) const;

    std::size_t element_bytes_ = 1;
    kernels::HostKernel kernel_ = nullptr;
    std::optional<kernels::Reduction> reduction_;
    UserFunction function_;
};

}  // namespace gpu_tuned
