#pragma once

#include "bridge/comm_info.hpp"
#include "call/call.hpp"
#include "plan/decision_cache.hpp"
#include "plan/plan_table.hpp"
#include "topology/topology.hpp"

namespace gpu_tuned {

// Gives each call of a context its plan: one that it has, one that it has for other sizes, or else
// a new one.
class Planner {
public:
    struct Options {
        CallForm form = CallForm::blocking;
        bool reproducible = false;
        bool device_flags = false;
        std::size_t one_kernel_max_bytes = 0;
        profile::ContextProfile* profile = nullptr;
        std::optional<MemoryKind> memory{};  // as CommConfig::memory
    };

    Planner(const Process& process, Topology topology, Policy policy, Links& links,
            const Options& options)
        : process_(process),
          topology_(std::move(topology)),
          policy_(std::move(policy)),
          links_(links),
          options_(options) {}

    [[nodiscard]] int nodes() const { return topology_.nodes(); }

    [[nodiscard]] bool job_has_gpus() const { return policy_.job_has_gpus(); }
    // If not, no plan for the collective differs on device memory.
    [[nodiscard]] bool tells_memory_apart(Collective collective) const {
        return policy_.names_memory(collective) && !options_.memory;
    }

    [[nodiscard]] Query query_for(const Call& call) const;
    [[nodiscard]] bool depends_on_memory(const Call& call) const {
        return policy_.depends_on_memory(query_for(call));
    }
    // For a call that has to run in the direct kernel. Unlike the rest, these three are
    // thread-safe.
    [[nodiscard]] Choice direct_choice(const Call& call) const;

    [[nodiscard]] bool is_reproducible() const { return options_.reproducible; }

    // In its log, so that it has to plan each new one.
    [[nodiscard]] bool tells_of_sizes() const { return process_.settings->verbose > 0; }

    // Valid until the next call.
    [[nodiscard]] Plan& plan(Call& call) {
        if (!has_plan_for(call)) {
            assign_plan(call, has_planned(call));
        }
        if (call.plan->awaits_links) [[unlikely]] {
            bind_again(*call.plan);
        }
        return *call.plan;
    }
    // For a call that has just got a plan which differs on device memory.
    [[nodiscard]] Plan& plan_on_device(const Call& call);
    // For a call on one node that has just got its plan: what the ranks would rather run if all
    // have device buffers. Null if that is the same plan, run in the same way.
    [[nodiscard]] Plan* plan_on_gpus(const Call& call);
    // Why the interpreter cannot run such a call, though coll_gpu_tuned_device_flags is set.
    void warn_of_kernel_restriction(const Call& call, bool has_region);
    // The executor is about to run a plan that the call has just got.
    void note_run(const Call& call, const Plan& plan) {
        latest_call_ = &call;
        latest_plan_ = &plan;
    }
    // It is about to run something else.
    void forget_run() { latest_call_ = nullptr; }
    // Whether the call has a plan of this planner's that still fits it.
    [[nodiscard]] bool has_plan_for(const Call& call) const {
        return has_planned(call) && call.plan_stamp.version == call.plan->version;
    }
    // Whether this very call was the last that note_run() was told of, and still has that plan.
    [[nodiscard]] bool is_latest(const Call& call) const {
        return latest_call_ == &call && call.plan == latest_plan_;
    }

    struct Counts {
        std::uint64_t decisions = 0;  // that the policy has made
        std::uint64_t schedules = 0;  // that algorithms have built
    };
    [[nodiscard]] const Counts& counts() const { return counts_; }

    // Whether each block goes straight to its place, in the same pieces, at the other size too.
    [[nodiscard]] bool is_direct_at_both_sizes(const Call& call, std::uint64_t other_bytes) const;

    // The links are going, and others will take their place. Each plan is bound again when a call
    // needs it, so that no link is made in vain.
    void unbind();

private:
    [[nodiscard]] bool has_planned(const Call& call) const {
        return call.plan != nullptr && call.plan_stamp.planner == id_;
    }
    static std::uint64_t next_id();
    void assign_plan(Call& call, bool has_lost_one);
    Plan& find_or_make(const Call& call, std::uint64_t hash_of_kind, bool may_be_resized);
    const DecisionCache::Entry& decide(const Query& query);
    void compare_with_device(Query query, Plan& plan);
    void resize(const Call& call, Plan& plan);
    void build(const Call& call, const Query& query, const Decision& decision, Plan& plan);
    [[nodiscard]] profile::Row* row_for(const Call& call, const Decision& decision) const;
    void bind_again(Plan& plan);
    void take_sizes(const Call& call, Plan& plan) const;
    void announce(const Call& call);
    void log_decision(const Call& call);
    void warn(const Query& query, const Decision& decision) const;
    void explain(const Query& query, const Decision& decision, std::string_view label) const;

    const Process& process_;
    Topology topology_;
    Policy policy_;
    Links& links_;
    Options options_;
    // The context's calls may run in the interpreter.
    bool device_flags_ = options_.device_flags && options_.form == CallForm::blocking;
    bool persistent_ = options_.form == CallForm::persistent;
    std::uint64_t id_ = next_id();  // a request may bring a plan of a planner that is gone
    const Call* latest_call_ = nullptr;
    const Plan* latest_plan_ = nullptr;
    Counts counts_;
    DecisionCache decisions_;
    PlanTable plans_;
};

}  // namespace gpu_tuned
