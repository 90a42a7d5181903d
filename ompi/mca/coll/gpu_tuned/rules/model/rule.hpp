// The one model behind all rule formats: a list in which the first usable match wins.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "common/protocol.hpp"
#include "rules/model/bounds.hpp"
#include "rules/model/query.hpp"

namespace gpu_tuned {

enum class Format : std::uint8_t { csv, classic, json };

inline constexpr std::array<std::string_view, 3> format_names{"csv", "classic", "json"};

constexpr std::string_view name_of(Format format) {
    return format_names[static_cast<std::size_t>(format)];
}

// The communicators that a rule is for.
struct Scope {
    static constexpr int any_nodes = 0;
    static constexpr int node_per_rank = -1;

    Bounds ranks;
    int nodes = any_nodes;  // a count, or one of the above

    [[nodiscard]] bool contains(int rank_count, int node_count) const {
        return ranks.contains(static_cast<std::uint64_t>(rank_count)) &&
               (nodes == any_nodes || nodes == node_count ||
                (nodes == node_per_rank && node_count == rank_count));
    }

    auto operator<=>(const Scope&) const = default;
};

// What a tier says about how to run the algorithm. 0 leaves a value to the next tier.
struct OptionalParams {
    std::optional<Protocol> protocol{};
    int channels = 0;
    std::size_t segment_bytes = 0;
    int fanout = 0;
    int max_requests = 0;

    bool operator==(const OptionalParams&) const = default;
};

struct Rule {
    Collective collective = Collective::allreduce;
    Scope scope;
    Bounds bytes;
    std::optional<bool> persistent;    // unset: both forms
    std::optional<MemoryKind> memory;  // unset: both kinds
    int grouped_calls = 1;             // NCCL's numPipeOps. MPI calls come singly: only 1 matches.

    const Algorithm* algorithm = nullptr;
    std::string_view unavailable;  // with no `algorithm`: one that NCCL has and we lack here
    OptionalParams params;

    int line = 0;
    bool ends_block = false;    // not written in the file: coll/tuned never looks past one block
    bool is_plain_csv = false;  // a line without segment_bytes, which only gpu_tuned's files have

    [[nodiscard]] bool is_for(MemoryKind kind) const { return memory.value_or(kind) == kind; }
    // Such a rule ends the scan, and leaves the call to the next tier.
    [[nodiscard]] bool defers() const { return algorithm == nullptr && unavailable.empty(); }
    [[nodiscard]] std::string_view algorithm_name() const {
        return algorithm != nullptr ? algorithm->name : unavailable;
    }
    // Why it is passed over, or nothing.
    [[nodiscard]] std::optional<std::string_view> restriction(const CommAttributes& call) const;

    // Its parameters without the channels, ll and ll128 of an algorithm that NCCL has. Those are
    // free inside a kernel, but the host pays a launch for each channel and for each small packet.
    [[nodiscard]] OptionalParams host_params() const;
    [[nodiscard]] bool has_kernel_params() const { return host_params() != params; }
    [[nodiscard]] bool is_tuned_for_nccl() const { return is_plain_csv && has_kernel_params(); }
};

// Whether coll/tuned's formats and CSV mean different things by the size of this collective.
constexpr bool size_depends_on_format(Collective collective) {
    return collective == Collective::allgatherv || collective == Collective::scan ||
           collective == Collective::exscan;
}

// Whether some of the collective's algorithms can run as one kernel.
constexpr bool has_in_kernel_algorithms(Collective collective) {
    using enum Collective;
    return collective == allreduce || collective == bcast || collective == reduce ||
           collective == allgather || collective == allgatherv || collective == reduce_scatter ||
           collective == reduce_scatter_block;
}

// The size of a call, as rules of that format mean it.
std::uint64_t size_for_rules(const Query& query, Format format);
// The values of Query::bytes for which that size is among `sizes`, as the query's own is.
Bounds bytes_for_sizes(Bounds sizes, const Query& query, Format format);

std::string describe(const Scope& scope);                 // "4 to 15 ranks on 2 nodes"
std::string describe_bytes(Bounds bytes);                 // "4096 bytes and more"
std::string in_memory(std::optional<MemoryKind> memory);  // " in host memory", or ""

}  // namespace gpu_tuned
