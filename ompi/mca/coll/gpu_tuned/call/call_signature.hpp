#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include "common/collective.hpp"
#include "host_engine/reducer.hpp"
#include "schedule/shape.hpp"

namespace gpu_tuned {

// Each bit of either operand reaches the result's upper and lower half.
inline std::uint64_t mix_into_digest(std::uint64_t digest, std::uint64_t word) {
    constexpr std::uint64_t odd_with_even_bits = 0x9e37'79b9'7f4a'7c15;
    const std::uint64_t product = (digest ^ word) * odd_with_even_bits;
    return product ^ product >> 32;
}

// What MPI wants to be the same on all ranks of a call. Ranks send it to each other as it is.
struct CallSignature {
    static CallSignature of(const Shape& shape, std::uint64_t common_bytes, const Reducer& reducer,
                            bool commutative);

    // For a call that failed on its own arguments.
    static CallSignature refused() { return {.collective = served_collective_count}; }

    // Signed in place of unsigned, if the op gives the same bits for both.
    [[nodiscard]] CallSignature as_signed() const;
    // A receiver may have room to spare.
    [[nodiscard]] bool size_may_differ() const;
    // Whether they differ in more than those two ways.
    [[nodiscard]] bool conflicts_with(const CallSignature& other) const;

    // Cheap enough for every call.
    [[nodiscard]] std::uint32_t digest() const { return digest_with(digest_without_size(), bytes); }
    [[nodiscard]] std::uint64_t digest_without_size() const;
    [[nodiscard]] static std::uint32_t digest_with(std::uint64_t without_size,
                                                   std::uint64_t bytes) {
        return static_cast<std::uint32_t>(mix_into_digest(without_size, bytes));
    }
    // "reduce(bytes=40, op=sum, type=float, root=2)". Takes any bits, since a peer may have sent
    // them.
    [[nodiscard]] std::string describe() const;

    bool operator==(const CallSignature&) const = default;

    // Beyond the ops that have kernels. Processes cannot compare their functions.
    static constexpr std::uint8_t commutative_function = kernels::op_count;
    static constexpr std::uint8_t ordered_function = commutative_function + 1;
    static constexpr std::uint8_t no_op = ordered_function + 1;

    std::uint64_t bytes = 0;          // 0 if ranks do not know each other's counts
    std::uint32_t counts = 0;         // a digest of those of allgatherv and reduce_scatter
    std::uint32_t element_bytes = 0;  // of a function's operands
    std::int32_t root = 0;
    std::uint8_t collective = 0;
    std::uint8_t op = no_op;
    std::uint16_t type = 0;

private:
    static std::uint32_t digest_of(const Blocks& blocks, int ranks);
};

inline CallSignature CallSignature::of(const Shape& shape, std::uint64_t common_bytes,
                                       const Reducer& reducer, bool commutative) {
    CallSignature signature{.bytes = common_bytes,
                            .root = shape.root,
                            .collective = static_cast<std::uint8_t>(shape.collective)};
    if (shape.collective == Collective::allgatherv) {
        signature.counts = digest_of(shape.received, shape.ranks);
    } else if (shape.collective == Collective::reduce_scatter) {
        signature.counts = digest_of(shape.sent, shape.ranks);
    }
    if (const auto& reduction = reducer.reduction()) {
        signature.op = static_cast<std::uint8_t>(reduction->op);
        signature.type = static_cast<std::uint16_t>(reduction->type);
    } else if (reducer.has_function()) {
        signature.op = commutative ? commutative_function : ordered_function;
        signature.element_bytes = static_cast<std::uint32_t>(reducer.element_bytes());
    }
    return signature;
}

inline CallSignature CallSignature::as_signed() const {
    using enum kernels::Op;
    using kernels::Type;
    const auto kind = static_cast<kernels::Op>(op);
    CallSignature result = *this;
    if (op < commutative_function && kind != min && kind != max &&
        type <= static_cast<int>(Type::u64)) {
        static_assert(static_cast<int>(Type::u8) == 1 && static_cast<int>(Type::u64) == 7);
        result.type -= type % 2;
    }
    return result;
}

inline std::uint64_t CallSignature::digest_without_size() const {
    const auto pair = [](std::uint64_t low, std::uint64_t high) { return low | high << 32; };
    return mix_into_digest(
        mix_into_digest(1, pair(counts, element_bytes)),
        pair(static_cast<std::uint32_t>(root), collective | op << 8 | unsigned{type} << 16));
}

// A signature as a context shows it to its peers.
struct CallIdentity {
    CallSignature signature = CallSignature::refused();
    std::uint32_t match_bits = 0;  // those that do not depend on the call's number
    bool is_numbered = true;
};

// A digest of the message of that length between those ranks.
[[nodiscard]] std::uint64_t digest_of_block(int sender, int receiver, std::uint64_t bytes);

}  // namespace gpu_tuned
