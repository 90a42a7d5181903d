#include "plan/planner.hpp"

#include <atomic>
#include <utility>

#include "algorithms/resize.hpp"
#include "common/log.hpp"
#include "common/text.hpp"
#include "decision/by_memory.hpp"
#include "decision/in_kernel.hpp"

namespace gpu_tuned {
namespace {

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    return (hash + word) * golden_ratio;
}

// Of all but its sizes.
std::uint64_t hash_of_kind(const Shape& shape) {
    return mixed(
        mixed(index_of(shape.collective) << 1 | (shape.in_place ? 1 : 0), shape.element_bytes << 8),
        static_cast<std::uint64_t>(shape.root));
}

std::uint64_t hash_with_sizes(std::uint64_t hash, const Call& call) {
    hash = mixed(mixed(hash, call.bytes), call.shape.bytes);
    for (const Blocks* blocks : {&call.shape.sent, &call.shape.received}) {
        for (const std::size_t end : blocks->uneven_ends()) {
            hash = mixed(hash, end);
        }
    }
    return hash;
}

bool has_op_of(const Plan& plan, const Call& call) {
    return plan.commutative == call.commutative &&
           plan.may_round == call.operands.reducer.may_round() && plan.choice.algorithm != nullptr;
}

// For a resizable plan that suits the call. Comparing uneven blocks would cost as much as resizing.
bool has_sizes_of(const Plan& plan, const Call& call) {
    return plan.bytes == call.bytes && plan.shape.bytes == call.shape.bytes &&
           !call.shape.sent.is_uneven() && !call.shape.received.is_uneven();
}

Plan& made_if_absent(std::unique_ptr<Plan>& plan) {
    if (!plan) {
        plan = std::make_unique<Plan>();
    }
    return *plan;
}

}  // namespace

std::uint64_t Planner::next_id() {
    static constinit std::atomic<std::uint64_t> last = 0;
    return ++last;
}

// A call that comes again, and finds its plan resized for another, gets one of its own.
[[gnu::flatten]] void Planner::assign_plan(Call& call, bool has_lost_one) {
    latest_call_ = nullptr;
    const std::uint64_t hash = hash_of_kind(call.shape);
    Plan* plan = has_lost_one ? nullptr : plans_.find(hash, [&](const Plan& known) {
        return known.is_resizable && known.sizes.contains(call.common_bytes()) &&
               has_op_of(known, call) && differ_only_in_size(known.shape, call.shape);
    });
    if (plan == nullptr) {
        plan = &find_or_make(call, hash, !has_lost_one);
    } else if (!has_sizes_of(*plan, call)) {
        resize(call, *plan);
    }
    call.plan = plan;
    call.plan_stamp = {id_, plan->version};
}

[[gnu::noinline]] Plan& Planner::find_or_make(const Call& call, std::uint64_t hash_of_kind,
                                              bool may_be_resized) {
    const std::uint64_t exact_hash = hash_with_sizes(hash_of_kind, call);
    if (Plan* plan = plans_.find(exact_hash, [&](const Plan& known) {
            return !known.is_resizable && known.bytes == call.bytes && known.shape == call.shape &&
                   has_op_of(known, call);
        })) {
        return *plan;
    }

    const Query query = query_for(call);
    const auto& [kind, sizes, decision, written] = decide(query);
    const bool resizable =
        may_be_resized && is_resizable(*decision.choice.algorithm, decision.choice.params);
    Plan& plan = plans_.make_room(resizable ? hash_of_kind : exact_hash);
    plan.choice = {};
    ++plan.version;
    plan.row = row_for(call, decision);
    plan.sizes = plan.row != nullptr ? sizes.within(plan.row->size.bounds()) : sizes;
    plan.is_resizable = resizable;
    build(call, query, decision, plan);
    plan.differs_on_device = false;
    if (tells_memory_apart(query.collective)) [[unlikely]] {
        compare_with_device(query, plan);
    }
    announce(call);
    return plan;
}

// At all of a plan's sizes, the ranks must then agree in the same way, or not at all.
void Planner::compare_with_device(Query query, Plan& plan) {
    query.memory = MemoryKind::device;
    const DecisionCache::Entry& on_device = decide(query);
    plan.differs_on_device = on_device.decision.choice != plan.choice;
    plan.sizes = plan.sizes.within(on_device.sizes).within(sizes_ending_alike(query));
}

Plan& Planner::plan_on_device(const Call& call) {
    Plan& plan = made_if_absent(call.plan->on_device);
    if (plan.version != call.plan->version) {
        Query query = query_for(call);
        query.memory = MemoryKind::device;
        const Decision& decision = decide(query).decision;
        plan.path = GpuPath::host_engine;
        build(call, query, decision, plan);
        explain(query, decision, "in device memory: ");
        plan.row = row_for(call, decision);
        plan.version = call.plan->version;
    }
    return plan;
}

Plan* Planner::plan_on_gpus(const Call& call) {
    const Plan& ordinary = *call.plan;
    Plan& plan = made_if_absent(call.plan->on_gpus);
    if (plan.version != ordinary.version) {
        Query query = query_for(call);
        query.memory = MemoryKind::device;
        const Choice without_vote = decide(query).decision.choice;
        query.on_gpus = true;
        query.gpus_lack_links = topology_.gpus_lack_links();
        const auto& [kind, sizes, decision, written] = decide(query);
        // An aborted kernel would take those of healthy communicators with it.
        const std::uint64_t most_bytes =
            process_.traits.tolerates_faults ? 0 : options_.one_kernel_max_bytes;
        plan.path = GpuPath::none;
        if (device_flags_ && !kernel_restriction(query, written.choice)) {
            plan.path = GpuPath::interpreter;
            build(call, policy_.as_written(query, device_flags_), written, plan);
        } else if (runs_in_direct_kernel(query, decision.choice, most_bytes)) {
            plan.path = GpuPath::direct_kernel;
            plan.choice = decision.choice;
        } else if (query.gpus_lack_links && decision.choice.algorithm->uses_channels &&
                   decision.choice != without_vote) {
            plan.path = GpuPath::host_engine;
            build(call, query, decision, plan);
            explain(query, decision, "on GPUs: ");
        }
        plan.row = row_for(call, plan.path == GpuPath::interpreter ? written : decision);
        plan.version = ordinary.version;
    }
    return plan.path == GpuPath::none ? nullptr : &plan;
}

Choice Planner::direct_choice(const Call& call) const {
    Query query = query_for(call);
    query.memory = MemoryKind::device;
    query.on_gpus = true;
    return for_direct_kernel(policy_.decide(query).choice);
}

void Planner::warn_of_kernel_restriction(const Call& call, bool has_region) {
    if (!options_.device_flags || topology_.rank() != 0 || topology_.ranks() == 1 ||
        !has_in_kernel_algorithms(call.shape.collective)) {
        return;
    }
    Query query = query_for(call);
    query.memory = MemoryKind::device;
    const Choice choice = decide(query).written.choice;
    query.persistent = !device_flags_;
    auto restriction = kernel_restriction(query, choice);
    if (!restriction && !has_region) {
        restriction = "only ranks with shared memory run a call in a kernel";
    }
    if (restriction && !is_topic_known(*restriction)) {
        warn_once(*restriction,
                  fmt::format("coll_gpu_tuned_device_flags has no effect on {} {}: {}",
                              name_of(query.collective), choice.algorithm->name, *restriction));
    }
}

const DecisionCache::Entry& Planner::decide(const Query& query) {
    if (const DecisionCache::Entry* known = decisions_.find(query)) {
        return *known;
    }
    ++counts_.decisions;
    const DecisionCache::Entry& entry = decisions_.add(query, policy_, device_flags_);
    warn(policy_.as_written(query, device_flags_), entry.written);
    if (entry.written.choice != entry.decision.choice) {
        warn(query, entry.decision);
    }
    return entry;
}

Query Planner::query_for(const Call& call) const {
    Query query = call.query(topology_.nodes(), persistent_);
    query.memory = options_.memory.value_or(MemoryKind::host);
    query.attributes.lopsided = topology_.is_lopsided();
    query.attributes.reproducible = options_.reproducible && call.operands.reducer.may_round();
    return query;
}

bool Planner::is_direct_at_both_sizes(const Call& call, std::uint64_t other_bytes) const {
    Query query = query_for(call);
    const Choice own = policy_.decide(query).choice;
    query.bytes = other_bytes;
    const Choice other = policy_.decide(query).choice;
    return own.algorithm->is_direct && other.algorithm == own.algorithm &&
           other.params.segment_bytes == own.params.segment_bytes;
}

void Planner::resize(const Call& call, Plan& plan) {
    const Algorithm* algorithm = std::exchange(plan.choice.algorithm, nullptr);
    ++plan.version;
    plan.shape.bytes = call.shape.bytes;
    take_sizes(call, plan);
    resize_schedule(call.shape, topology_.rank(), plan.schedule);
    if (plan.is_bound) {
        plan.bound.resize();
    }
    plan.choice.algorithm = algorithm;
    announce(call);
}

void Planner::build(const Call& call, const Query& query, const Decision& decision, Plan& plan) {
    ++counts_.schedules;
    plan.shape = call.shape;
    take_sizes(call, plan);
    plan.commutative = call.commutative;
    plan.may_round = call.operands.reducer.may_round();
    const bool any_order = call.commutative && !query.attributes.reproducible;
    build_schedule(*decision.choice.algorithm,
                   {topology_, plan.shape, topology_.rank(), decision.choice.params, any_order},
                   plan.schedule);
    // A long schedule, or one for GPUs, is bound for each run if at all: that is cheap beside its
    // messages, and keeping the result could double the cache.
    constexpr std::size_t most_bound_endpoints = 512;
    plan.awaits_links = false;
    plan.is_bound =
        plan.path == GpuPath::none && plan.schedule.endpoints.size() <= most_bound_endpoints;
    if (plan.is_bound) {
        plan.bound.bind(plan.schedule, decision.choice.protocol, links_);
    }
    plan.gpu_options.channels = decision.choice.params.kernel_channels;
    plan.choice = decision.choice;
}

void Planner::unbind() {
    latest_call_ = nullptr;
    plans_.for_each([](Plan& plan) { plan.awaits_links |= std::exchange(plan.is_bound, false); });
}

[[gnu::noinline]] void Planner::bind_again(Plan& plan) {
    plan.bound.bind(plan.schedule, plan.choice.protocol, links_);
    plan.awaits_links = false;
    plan.is_bound = true;
}

void Planner::take_sizes(const Call& call, Plan& plan) const {
    plan.bytes = call.bytes;
    plan.program_fits.reset();
    plan.gpu_options.exports_operands =
        persistent_ || call.bytes >= process_.settings->ipc_direct_min_bytes;
}

void Planner::announce(const Call& call) {
    if (tells_of_sizes()) [[unlikely]] {
        log_decision(call);
    }
}

[[gnu::noinline]] void Planner::log_decision(const Call& call) {
    const Query query = query_for(call);
    const auto& [kind, sizes, decision, written] = decide(query);
    explain(policy_.as_written(query, device_flags_), written, "");
    if (written.choice != decision.choice) {
        explain(query, decision, "host-driven: ");
    }
}

profile::Row* Planner::row_for(const Call& call, const Decision& decision) const {
    return options_.profile != nullptr
               ? &options_.profile->row_for(profile::SizeClass::of(call.common_bytes()), decision,
                                            policy_)
               : nullptr;
}

[[gnu::noinline]] void Planner::warn(const Query& query, const Decision& decision) const {
    if (decision.has_warnings) {
        for (const std::string& warning : policy_.warnings(query)) {
            warn_once_if(topology_.rank() == 0, warning, warning);
        }
    }
}

void Planner::explain(const Query& query, const Decision& decision, std::string_view label) const {
    if (topology_.rank() == 0 && process_.settings->verbose > 0) {
        warn_once(fmt::format("{}{}", label, policy_.describe(query, decision)));
    }
}

}  // namespace gpu_tuned
