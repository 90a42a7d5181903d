#include "rules/model/rule.hpp"

#include "common/text.hpp"

namespace gpu_tuned {
namespace {

std::string describe_range(Bounds range, std::string_view unit) {
    if (range.min == range.max) {
        return counted(range.min, unit);
    }
    if (range.max == unbounded) {
        return fmt::format("{} and more", counted(range.min, unit));
    }
    return fmt::format("{} to {}", range.min, counted(range.max, unit));
}

}  // namespace

std::optional<std::string_view> Rule::restriction(const CommAttributes& call) const {
    if (algorithm != nullptr) {
        return unmet_restriction(*algorithm, call);
    }
    if (unavailable.starts_with("nvls")) {
        return "needs NVLink SHARP hardware, which gpu_tuned does not drive";
    }
    if (unavailable.starts_with("collnet")) {
        return "needs in-network reduction (CollNet), which gpu_tuned does not drive";
    }
    if (!unavailable.empty()) {
        return "is not an algorithm of this collective";
    }
    return std::nullopt;
}

OptionalParams Rule::host_params() const {
    OptionalParams kept = params;
    const std::string_view name = algorithm != nullptr ? algorithm->name : "";
    if (has_in_kernel_algorithms(collective) &&
        (name == "ring" || name == "tree" || name == "pat")) {
        if (kept.protocol != Protocol::simple) {
            kept.protocol.reset();
        }
        if (kept.channels > 1 && algorithm->uses_channels) {
            kept.channels = 0;
        }
    }
    return kept;
}

std::uint64_t size_for_rules(const Query& query, Format format) {
    if (format == Format::csv || !size_depends_on_format(query.collective)) {
        return query.bytes;
    }
    const auto ranks = static_cast<std::uint64_t>(query.attributes.ranks);
    return query.collective == Collective::allgatherv ? query.bytes / ranks
                                                      : query.element_bytes * ranks;
}

Bounds bytes_for_sizes(Bounds sizes, const Query& query, Format format) {
    if (format == Format::csv || !size_depends_on_format(query.collective)) {
        return sizes;
    }
    const auto ranks = static_cast<std::uint64_t>(query.attributes.ranks);
    return query.collective == Collective::allgatherv ? sizes.times(ranks) : Bounds{};
}

std::string describe(const Scope& scope) {
    std::string ranks =
        scope.ranks.is_everything() ? "any rank count" : describe_range(scope.ranks, "rank");
    if (scope.nodes == Scope::any_nodes) {
        return ranks;
    }
    if (scope.nodes == Scope::node_per_rank) {
        return fmt::format("{} with one rank per node", ranks);
    }
    return fmt::format("{} on {}", ranks, counted(static_cast<std::uint64_t>(scope.nodes), "node"));
}

std::string describe_bytes(Bounds bytes) { return describe_range(bytes, "byte"); }

std::string in_memory(std::optional<MemoryKind> memory) {
    return memory ? fmt::format(" in {} memory", name_of(*memory)) : "";
}

}  // namespace gpu_tuned
