#include "call/call_signature.hpp"

#include <array>
#include <span>

#include "common/text.hpp"
#include "rules/model/query.hpp"

namespace gpu_tuned {
namespace {

constexpr auto op_names = std::to_array<std::string_view>(
    {"sum", "prod", "min", "max", "land", "lor", "lxor", "band", "bor", "bxor", "minloc", "maxloc",
     "commutative function", "non-commutative function"});

// clang-format off
constexpr auto type_names = std::to_array<std::string_view>({
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
    "e4m3", "e5m2", "fp16", "bfloat16", "float", "double", "long double", "real16",
    "float complex", "double complex", "long double complex", "complex32",
    "short+int", "int+int", "long+int", "float+int", "double+int", "long double+int",
    "float+float", "double+double"});
// clang-format on

static_assert(op_names.size() == CallSignature::no_op && type_names.size() == kernels::type_count);

std::string_view name_at(std::span<const std::string_view> names, std::size_t index) {
    return index < names.size() ? names[index] : "unknown";
}

}  // namespace

std::uint32_t CallSignature::digest_of(const Blocks& blocks, int ranks) {
    std::uint64_t digest = 1;
    for (int rank = 0; rank < ranks; ++rank) {
        digest = mix_into_digest(digest, blocks.bytes(rank));
    }
    return static_cast<std::uint32_t>(digest);
}

bool CallSignature::size_may_differ() const {
    using enum Collective;
    const auto kind = static_cast<Collective>(collective);
    return kind == bcast || kind == scatter || kind == gather;
}

bool CallSignature::conflicts_with(const CallSignature& other) const {
    CallSignature mine = as_signed();
    mine.bytes = size_may_differ() ? other.bytes : bytes;
    return mine != other.as_signed();
}

std::string CallSignature::describe() const {
    if (*this == refused()) {
        return "a collective with faulty arguments";
    }
    const auto kind = static_cast<Collective>(collective);
    std::string list;
    const auto add = [&](std::string_view name, const auto& value) {
        list += fmt::format("{}{}{}", list.empty() ? "" : ", ", name, value);
    };
    if (has_size(kind)) {
        add("bytes=", bytes);
    }
    if (counts != 0) {
        const bool has_counts =
            kind == Collective::allgatherv || kind == Collective::reduce_scatter;
        add(has_counts ? "digest of counts=" : "digest of gpu_tuned's parameters=", counts);
    }
    if (op < commutative_function) {
        add("op=", name_at(op_names, op));
        add("type=", name_at(type_names, type));
    } else if (op != no_op) {
        add("op=", name_at(op_names, op));
        add("element bytes=", element_bytes);
    }
    if (has_root(kind)) {
        add("root=", root);
    }
    return fmt::format("{}({})", collective < served_collective_count ? name_of(kind) : "unknown",
                       list);
}

std::uint64_t digest_of_block(int sender, int receiver, std::uint64_t bytes) {
    return bytes == 0
               ? 0
               : mix_into_digest(mix_into_digest(mix_into_digest(1, sender), receiver), bytes);
}

}  // namespace gpu_tuned
