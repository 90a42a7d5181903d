#include "bootstrap/bootstrap.hpp"

#include <algorithm>
#include <iterator>

#include "bootstrap/gpu_presence.hpp"
#include "bridge/parameter_faults.hpp"
#include "common/log.hpp"
#include "device/devices.hpp"
#include "rules/model/rule_set.hpp"

namespace gpu_tuned {
namespace {

const char* topology_file(const gpu_tuned_settings& settings) {
    const char* path = settings.topology_file;
    return path != nullptr && *path != '\0' ? path : nullptr;
}

}  // namespace

Bootstrap::Bootstrap(Purpose purpose, const CallTracker& tracker, Links& links,
                     RuleCache& rule_cache, ArenaCache& arena_cache, const device::Gpu* gpu)
    : purpose_(purpose),
      tracker_(tracker),
      comm_(tracker.comm()),
      rule_cache_(rule_cache),
      arena_cache_(arena_cache),
      oob_(comm_, links),
      peer_infos_(comm_.ranks) {
    PeerInfo& mine = peer_infos_[comm_.rank];
    // The progress thread may be here in the first case, and must not call Open MPI.
    mine.node =
        tracker.sees_all_logs() ? 0 : comm_.services().first_rank_on_this_node(comm_.handle);
    mine.call_record = tracker.call_record();
    mine.affinity = CpuAffinity::of_this_thread();
    describe_gpu(mine, gpu);
    mine.wants_all_rounds = purpose != Purpose::gpus_if_any || mine.has_gpu != 0 ? 1 : 0;
    config_.is_inherited = purpose != Purpose::job && purpose != Purpose::communicator;
    if (!config_.is_inherited && comm_.ranks > 1) {
        mine.arena_request = arena_setup_.emplace(comm_.process, arena_cache).request();
    }
    oob_.start(peer_infos_);
}

void Bootstrap::describe_gpu(PeerInfo& mine, const device::Gpu* gpu) const {
    if (purpose_ == Purpose::job) {
        mine.has_gpu = has_gpu_library() ? 1 : 0;
        mine.may_use_gpus =
            mine.has_gpu != 0 || has_gpu_driver() || comm_.settings().expect_gpus ? 1 : 0;
    } else if (device::runtime_in_use()) {
        mine.has_gpu = 1;
        mine.has_data_on_gpu = gpu != nullptr ? 1 : 0;
        device::architecture().copy(mine.gpu_architecture.data(), mine.gpu_architecture.size() - 1);
        mine.gpu = find_gpu_affinity(gpu);
    }
}

bool Bootstrap::advance() {
    if (!oob_.finished()) {
        return oob_.advance();
    }
    if (round_ == Round::peer_infos) {
        tracker_.compare(peer_infos_, false);
        round_ = Round::done;
        if (std::ranges::count(peer_infos_, 1, &PeerInfo::wants_all_rounds) > 0) {
            exchange_configs();
            round_ = Round::config_infos;
        }
    } else if (round_ == Round::config_infos) {
        agree_on_settings();
        report_topology_fault();
        exchange_attach_status();
        round_ = Round::attach_statuses;
    } else {
        check_attach_statuses();
        round_ = Round::done;
    }
    return true;
}

void Bootstrap::exchange_configs() {
    for (int rank = 0; rank < comm_.ranks; ++rank) {
        nodes_ += peer_infos_[rank].node == rank ? 1 : 0;
        if (peer_infos_[rank].node == peer_infos_[comm_.rank].node) {
            neighbours_.push_back(rank);
        }
    }
    yield_if_oversubscribed();
    choose_rules();

    config_infos_.resize(comm_.ranks);
    ConfigInfo& mine = config_infos_[comm_.rank];
    mine.rules = Policy(rules_->rules, {}).fingerprint();
    mine.parameters = Policy(nullptr, comm_.forced).fingerprint();
    mine.strict = comm_.settings().strict ? 1 : 0;
    mine.device_flags = comm_.device_flags ? 1 : 0;
    mine.check_arguments = comm_.check_arguments ? 1 : 0;
    mine.reproducible = comm_.reproducible ? 1 : 0;
    mine.profile_level = static_cast<std::int16_t>(profile_level_of(comm_.settings()));
    mine.has_faults = rules_->has_errors() || !parameter_faults.empty() ? 1 : 0;
    describe_locality(mine);
    if (arena_setup_ && neighbours_.size() > 1 && local_index_ == 0) {
        mine.arena_offer = arena_setup_->offer(on_node(peer_infos_, &PeerInfo::arena_request),
                                               local_topology_.numa_node);
    }
    oob_.start(config_infos_);
}

// Which file a job with GPUs finds depends on their architecture, which MPI_Init cannot know.
void Bootstrap::choose_rules() {
    const auto with_gpu = std::ranges::find(peer_infos_, 1, &PeerInfo::has_gpu);
    config_.job_has_gpus = with_gpu != peer_infos_.end();
    if (!config_.job_has_gpus || purpose_ == Purpose::job) {
        rules_ = &rule_cache_.named(config_.job_has_gpus);
        return;
    }
    with_gpu->gpu_architecture.back() = '\0';  // a peer wrote it
    rules_ = &rule_cache_.in_effect(with_gpu->gpu_architecture.data(), comm_.rank == 0);
}

// The rank yields if its mask is part of one that holds more ranks than processors.
void Bootstrap::yield_if_oversubscribed() const {
    const auto affinity_of = [&](int rank) { return peer_infos_[rank].affinity; };
    const auto is_crowded = [&](const CpuAffinity& mask) {
        const auto is_within = [&](const CpuAffinity& other) { return other.lies_within(mask); };
        return is_within(affinity_of(comm_.rank)) &&
               std::ranges::count_if(neighbours_, is_within, affinity_of) > mask.processors;
    };
    if (std::ranges::any_of(neighbours_, is_crowded, affinity_of)) {
        comm_.services().yield_when_idle();
    }
}

void Bootstrap::describe_locality(ConfigInfo& mine) {
    local_index_ = std::ranges::find(neighbours_, comm_.rank) - neighbours_.begin();
    local_topology_ = discover_topology(on_node(peer_infos_, &PeerInfo::gpu), local_index_,
                                        nodes_ > 1, topology_file(comm_.settings()));
    mine.rank_locality = local_topology_.rank_locality;
    mine.has_topology_fault = local_topology_.fault.empty() ? 0 : 1;
}

// The first rank that differs from rank 0 reports, since only it knows what it saw.
bool Bootstrap::all_alike(auto field, std::string_view topic, const std::string& difference) {
    const auto odd = std::ranges::find_if(config_infos_, [&](const ConfigInfo& other) {
        return other.*field != config_infos_.front().*field;
    });
    if (odd == config_infos_.end()) {
        return true;
    }
    const int rank = static_cast<int>(odd - config_infos_.begin());
    warn_once_if(rank == comm_.rank, topic, "rank " + std::to_string(rank) + " " + difference);
    return false;
}

void Bootstrap::agree_on_settings() {
    const std::string own_file = rules_->rules ? list_of_paths(*rules_->rules) : "no file";
    const std::string cause =
        " (" + (rules_->has_errors() ? messages_for_job(*rules_).front() : "it has " + own_file) +
        ")";
    const bool same_rules =
        all_alike(&ConfigInfo::rules, "other rules",
                  "reads other rules than rank 0" + cause + "; no rank uses a rule file");
    same_parameters_ = all_alike(&ConfigInfo::parameters, "other parameters",
                                 "has other forced parameters than rank 0; no rank uses any");
    const bool same_device_flags =
        all_alike(&ConfigInfo::device_flags, "other device_flags",
                  "has another coll_gpu_tuned_device_flags than rank 0; no rank uses it");
    config_.settings = {.rules = same_rules ? rules_->rules : nullptr,
                        .forced = same_parameters_ ? comm_.forced : ForcedTable{},
                        .device_flags = same_device_flags && comm_.device_flags,
                        .check_arguments = any_has(&ConfigInfo::check_arguments),
                        .reproducible = any_has(&ConfigInfo::reproducible)};
    must_abort_ = any_has(&ConfigInfo::strict) &&
                  (!same_rules || !same_parameters_ || any_has(&ConfigInfo::has_faults));
    if (must_abort_ && comm_.rank == 0 && purpose_ != Purpose::job) {
        log_message(
            "aborting, because coll_gpu_tuned_strict is set and the rules or parameters are at "
            "fault");
    }
}

void Bootstrap::report_topology_fault() const {
    const auto first = std::ranges::find(config_infos_, 1, &ConfigInfo::has_topology_fault);
    if (first != config_infos_.end()) {
        const std::string source =
            topology_file(comm_.settings()) != nullptr ? "coll_gpu_tuned_topology_file" : "hwloc";
        warn_once_if(first - config_infos_.begin() == comm_.rank, "topology",
                     source + " does not tell where rank " + std::to_string(comm_.rank) +
                         " is, so rings and trees may go by rank: " + local_topology_.fault);
    }
}

ProfileLevel Bootstrap::profile_level() const {
    const std::int16_t level = config_infos_.front().profile_level;
    const auto wants_more = std::ranges::find_if(
        config_infos_, [&](const ConfigInfo& other) { return other.profile_level > level; });
    if (wants_more - config_infos_.begin() == comm_.rank) {
        log_message(fmt::format(
            "rank {} asks for a report or trace that rank 0 does not; only rank 0's request counts",
            comm_.rank));
    }
    return static_cast<ProfileLevel>(level);
}

void Bootstrap::exchange_attach_status() {
    attach_statuses_.resize(comm_.ranks);
    AttachStatus& mine = attach_statuses_[comm_.rank];
    if (arena_setup_ && arena_setup_->accept(config_infos_[neighbours_.front()].arena_offer,
                                             local_topology_.numa_node)) {
        mine.attached = 1;
    }
    knows_localities_ =
        std::ranges::count(config_infos_, RankLocality{}, &ConfigInfo::rank_locality) < comm_.ranks;
    if (knows_localities_) {
        mine.topo_ranks = topo_ranks_among(on_node(config_infos_, &ConfigInfo::rank_locality),
                                           local_index_, nodes_ > 1);
    }
    oob_.start(attach_statuses_);
}

void Bootstrap::check_attach_statuses() {
    // Only now has every rank reported what it knows. An error code would not do: Open MPI retries
    // for ever when the call that it makes in MPI_Comm_dup fails.
    if (must_abort_ && purpose_ != Purpose::job) {
        comm_.services().abort_job(comm_.handle);
    }
    if (!arena_setup_ || neighbours_.size() == 1) {
        return;
    }
    const auto failed = std::ranges::find(
        neighbours_, 0, [&](int rank) { return attach_statuses_[rank].attached; });
    if (failed == neighbours_.end()) {
        arena_ = arena_setup_->arena();
        if (arena_cache_.keep(arena_) && comm_.spans_the_job) {
            arena_->share_warnings();
            arena_->slots.begin_lending();
        }
    } else if (*failed != comm_.rank || !arena_setup_->fault().empty()) {
        warn_once_if(*failed == comm_.rank, "shared memory",
                     fmt::format("rank {} has no shared memory: {}; its node uses point-to-point "
                                 "messages instead",
                                 comm_.rank, arena_setup_->fault()));
    }
}

std::optional<CommConfig> Bootstrap::take_config() {
    if (config_infos_.empty()) {
        return std::nullopt;
    }
    std::ranges::transform(peer_infos_, std::back_inserter(config_.nodes), &PeerInfo::node);
    if (tracker_.form() == CallForm::persistent) {  // whose buffers never change
        const bool has_host_rank =
            std::ranges::count(peer_infos_, 0, &PeerInfo::has_data_on_gpu) > 0;
        config_.memory = has_host_rank ? MemoryKind::host : MemoryKind::device;
    }
    if (knows_localities_) {
        std::ranges::transform(attach_statuses_, std::back_inserter(config_.topo_ranks),
                               &AttachStatus::topo_ranks);
    }
    if (arena_ && purpose_ == Purpose::communicator) {
        const RegionDirectory::Key key{config_infos_[neighbours_.front()].arena_offer.serial};
        config_.node_group = std::make_shared<NodeGroup>(arena_, key, neighbours_);
    }
    // A file may well leave out a program's smaller communicators, but hardly the whole job.
    if (comm_.spans_the_job && comm_.ranks > 1 && comm_.rank == 0) {
        if (const auto reason =
                Policy(config_.settings.rules, {}).why_no_rule_applies(comm_.ranks, nodes_)) {
            warn_once(*reason);
        }
    }
    return std::move(config_);
}

JobConfig Bootstrap::take_job_config() {
    return {.world = take_config().value_or(CommConfig{}),
            .own = {nullptr, {}, comm_.device_flags, comm_.check_arguments, comm_.reproducible},
            .arena = arena_,
            .forced_parameters_agree = same_parameters_,
            .must_abort = must_abort_,
            .may_use_gpus = std::ranges::count(peer_infos_, 1, &PeerInfo::may_use_gpus) > 0,
            .profile_level = profile_level()};
}

RankSignature Bootstrap::smallest_call() const {
    const auto smallest = std::ranges::min_element(
        peer_infos_, {}, [](const PeerInfo& one) { return one.call_record.signature.bytes; });
    return {static_cast<int>(smallest - peer_infos_.begin()), smallest->call_record.signature};
}

}  // namespace gpu_tuned
