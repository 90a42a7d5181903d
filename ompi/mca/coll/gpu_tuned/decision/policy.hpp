// Chooses how to run a call: by the rule files, else the forced parameters, else the fixed table.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/registry.hpp"
#include "common/protocol.hpp"
#include "rules/model/bounds.hpp"
#include "rules/model/query.hpp"

namespace gpu_tuned {

class RuleSet;

// The parameters coll_gpu_tuned_<collective>_algorithm*. 0 leaves a value to the next tier.
struct ForcedParams {
    int algorithm = 0;
    std::size_t segment_bytes = 0;
    int tree_fanout = 0;
    int chain_fanout = 0;
    int max_requests = 0;
    std::optional<Protocol> protocol;
    int channels = 0;
};

using ForcedTable = std::array<ForcedParams, collective_count>;

struct Choice {
    const Algorithm* algorithm = nullptr;
    Protocol protocol = Protocol::simple;
    AlgorithmParams params;

    bool operator==(const Choice&) const = default;
};

struct Source {
    enum class Tier : std::uint8_t { file, forced, fixed };
    Tier tier = Tier::fixed;
    int line = 0;  // of the rule file
    int file = 0;  // its position among the files in use

    bool operator==(const Source&) const = default;
};

struct Decision {
    Choice choice;
    Source source;
    // Some rule or forced parameter applied to the call and did not take effect.
    bool has_warnings = false;
    bool protocol_is_stated = false;  // by a rule or a forced parameter

    bool operator==(const Decision&) const = default;
};

inline constexpr std::array<std::string_view, 3> tier_names{"file", "forced", "fixed"};

constexpr std::string_view name_of(Source::Tier tier) {
    return tier_names[static_cast<std::size_t>(tier)];
}

// One step on the way to a decision.
struct TraceEntry {
    Source::Tier tier = Source::Tier::fixed;
    bool is_warning = false;
    std::string text;
};

// " segment=65536 fanout=4 max_requests=8", each only if it is set.
std::string describe_extras(const AlgorithmParams& params);

class Policy {
public:
    Policy() = default;  // the fixed table alone
    // The ranks must have agreed on `job_has_gpus`, which the fingerprint leaves out.
    Policy(std::shared_ptr<const RuleSet> rules, const ForcedTable& forced,
           bool job_has_gpus = false);

    // Allocates nothing, and does not scan the rules: they are indexed.
    [[nodiscard]] Decision decide(const Query& query) const;
    // Values of Query::bytes around the query's, at all of which it is decided alike.
    [[nodiscard]] Bounds sizes_decided_alike(const Query& query) const;

    // Whether Query::memory can matter for the collective.
    [[nodiscard]] bool names_memory(Collective collective) const {
        return (names_memory_ >> index_of(collective) & 1) != 0;
    }
    // Whether another choice would serve the call in the other kind of memory.
    [[nodiscard]] bool depends_on_memory(Query query) const;
    [[nodiscard]] bool job_has_gpus() const { return job_has_gpus_; }

    // The query that takes a rule as it is written. `verbose` prints its decision, and a kernel
    // runs it. A file that is for kernels alone applies only with `device_flags`.
    [[nodiscard]] Query as_written(Query query, bool device_flags) const;

    // "allreduce bytes=4096 ranks=4 nodes=1 algorithm=ring protocol=simple channels=2 source=..."
    [[nodiscard]] std::string describe(const Query& query, const Decision& decision) const;
    // The same from "algorithm=" on.
    [[nodiscard]] std::string describe(const Decision& decision) const;
    // "file:PATH:LINE", "forced" or "fixed"
    [[nodiscard]] std::string describe(const Source& source) const;
    // What was passed over or hidden, and why. The texts leave out the call's size, so that saying
    // each distinct one once is enough.
    [[nodiscard]] std::vector<std::string> warnings(const Query& query) const;
    // What each tier offered and why that was taken or not, tier by tier; the warnings included.
    [[nodiscard]] std::vector<TraceEntry> explain(const Query& query) const;
    // Says so if there are rules and none of them is for such a communicator. Scans the rules.
    [[nodiscard]] std::optional<std::string> why_no_rule_applies(int ranks, int nodes) const;

    // Equal on two ranks if they will decide alike.
    [[nodiscard]] std::uint64_t fingerprint() const;

private:
    std::shared_ptr<const RuleSet> rules_;
    ForcedTable forced_{};
    bool job_has_gpus_ = false;
    std::uint32_t names_memory_ = 0;  // a bit for each collective
};

}  // namespace gpu_tuned
