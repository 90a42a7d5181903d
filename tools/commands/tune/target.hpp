// What one search is for: a range of sizes, on communicators of one shape, in the ways it is used.
#pragma once

#include <functional>

#include "commands/tune/search.hpp"
#include "rules/model/rule.hpp"
#include "verify/call.hpp"

namespace gpu_tuned::tune {

[[nodiscard]] MemoryKind kind_of(job::Memory memory);

// All that a rule knows of a communicator.
struct CommShape {
    int ranks = 0;
    int nodes = 0;

    [[nodiscard]] Scope scope() const {
        const auto count = static_cast<std::uint64_t>(ranks);
        return {{count, count}, nodes};
    }
    auto operator<=>(const CommShape&) const = default;
};

// Calls that one rule serves, though they may differ in speed.
struct Use {
    job::Form form = job::Form::blocking;
    job::Memory memory = job::Memory::host;
    double calls = 1;
};

struct Target {
    CommShape shape;
    SizeRange range;
    std::vector<Use> uses;  // all in one kind of memory
    double seconds = 0;     // that an application spent on it; 0 without one

    [[nodiscard]] bool is_on_gpus() const;
    // The condition of its rule. None for calls without data.
    [[nodiscard]] std::optional<MemoryKind> memory() const;
    // Why a job would never use that rule, or nothing.
    [[nodiscard]] std::optional<std::string> why_rule_is_futile() const;
};

// The time of each entry's mean call, from `compare` for each use. An entry that is wrong in any
// use has no samples.
std::vector<measure::Samples> weighted_mean(
    std::span<const Use> uses,
    const std::function<std::vector<measure::Samples>(const Use&)>& compare);

// The ranks, ascending, that make a communicator of that shape, spread over its nodes as evenly as
// they can be. Empty if there are none.
std::vector<int> ranks_for(CommShape shape, std::span<const std::string> node_of_rank);

}  // namespace gpu_tuned::tune
