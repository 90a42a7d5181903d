#pragma once

#include <memory>
#include <vector>

#include "dispatch/call.hpp"
#include "dispatch/statistics.hpp"
#include "engine/short_call.hpp"
#include "topology/topology.hpp"

namespace gpu_tuned {

struct Plan {
    Shape shape;
    std::uint64_t bytes = 0;  // of the whole call, if the shape is that of a pass
    bool commutative = true;
    bool may_round = false;
    bool any_order = true;  // in which the schedule was free to fold
    Choice choice;
    Schedule schedule;
    ShortCall short_call;
    GpuOptions gpu_options;
    ReportRow* report_row = nullptr;  // if this process reports
    // Has a choice if the rules have another one for a kernel than for the host.
    std::unique_ptr<Plan> in_kernel;

    [[nodiscard]] const Plan& for_kernel() const {
        return in_kernel && in_kernel->choice.algorithm != nullptr ? *in_kernel : *this;
    }

    [[nodiscard]] bool serves(const Call& call) const {
        return shape == call.shape && bytes == call.bytes && commutative == call.commutative &&
               may_round == call.operands.reducer.may_round() && choice.algorithm != nullptr;
    }
};

// Decides how a call runs and builds its schedule, unless a recent call was just like it.
class Planner {
public:
    Planner(Topology topology, Policy policy, Links& links, bool persistent, bool reproducible,
            bool device_flags)
        : topology_(std::move(topology)),
          policy_(std::move(policy)),
          links_(links),
          persistent_(persistent),
          reproducible_(reproducible),
          device_flags_(device_flags) {}

    [[nodiscard]] int nodes() const { return topology_.nodes(); }

    [[nodiscard]] bool is_reproducible() const { return reproducible_; }

    // Valid until the next call.
    [[nodiscard]] const Plan& plan(const Call& call) {
        return !plans_.empty() && plans_.front()->serves(call) ? *plans_.front()
                                                               : find_or_make(call);
    }

    // Whether each block goes straight to its place, and in the same pieces, at this other size
    // too.
    [[nodiscard]] bool is_direct_at_both_sizes(const Call& call, std::uint64_t other_bytes) const;

    // For one that knows no topology and no rules: what `verbose` says in place of its decisions.
    void explain_with(std::string_view text) { fixed_explanation_ = text; }

private:
    [[nodiscard]] Query query_for(const Call& call) const;
    const Plan& find_or_make(const Call& call);
    void make(const Call& call, Plan& plan);
    void build(const Call& call, const Query& query, const Decision& decision, Plan& plan);
    void explain(const Query& query, const Decision& decision, std::string_view label) const;

    Topology topology_;
    Policy policy_;
    Links& links_;
    bool persistent_;
    bool reproducible_;
    bool device_flags_;  // the context's calls may run in a kernel
    std::string_view fixed_explanation_;
    std::vector<std::unique_ptr<Plan>> plans_;  // the latest first
};

}  // namespace gpu_tuned
