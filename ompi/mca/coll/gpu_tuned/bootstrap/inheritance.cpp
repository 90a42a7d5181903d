#include "bootstrap/inheritance.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "rules/model/fingerprint.hpp"

namespace gpu_tuned {
namespace {

void close_gaps_on_node(std::vector<TopoRanks>& all, std::span<int> ranks) {
    const auto nic_ranks = std::ranges::count_if(
        ranks, [&](int rank) { return all[rank].local_index < all[rank].nic_ranks; });
    const auto renumber = [&](auto place_of) {
        std::ranges::sort(ranks, {}, place_of);
        for (std::uint16_t place = 0; const int rank : ranks) {
            place_of(rank) = place++;
        }
    };
    renumber([&](int rank) -> std::uint16_t& { return all[rank].local_index; });
    for (std::size_t ring = 0; ring < ring_count; ++ring) {
        renumber([&](int rank) -> std::uint16_t& { return all[rank].ring_places[ring]; });
    }
    for (const int rank : ranks) {
        all[rank].nic_ranks = static_cast<std::uint16_t>(std::max<std::ptrdiff_t>(nic_ranks, 1));
    }
}

}  // namespace

std::vector<TopoRanks> close_gaps(std::vector<TopoRanks> topo_ranks,
                                  const std::vector<int>& nodes) {
    std::vector<int> ranks(topo_ranks.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    const auto node_of = [&](int rank) { return nodes[rank]; };
    std::ranges::sort(ranks, {}, node_of);
    for (auto first = ranks.begin(); first != ranks.end();) {
        const auto end = std::ranges::upper_bound(first, ranks.end(), nodes[*first], {}, node_of);
        close_gaps_on_node(topo_ranks, {first, end});
        first = end;
    }
    return topo_ranks;
}

// Open MPI gives an id to a new communicator only when all its ranks have freed the last one that
// had it. So the id and the ranks on the node make a key that nothing else has at that time.
Inheritance::Inheritance(const CommInfo& comm, const RuleCache& rules,
                         std::shared_ptr<const JobConfig> job, bool has_changed_settings,
                         const std::shared_ptr<KeyHold>& earlier)
    : comm_(comm), rules_(rules), has_changed_settings_(has_changed_settings) {
    const gpu_tuned_services& services = comm.services();
    const int id = services.communicator_id(comm.handle);
    has_changed_settings_ |= job && job->must_abort;  // so that a bootstrap finds that again
    if (!job || job->must_abort || id < 0) {
        return;
    }
    // After a fault, the last one with this id may have been made on only some of its ranks.
    const std::uint64_t epoch =
        comm.process.traits.tolerates_faults ? services.communicator_epoch(comm.handle) : 0;
    const std::uint64_t index = epoch << 32 | static_cast<std::uint64_t>(id);
    if (earlier && earlier->key().index == index) {
        job_ = std::move(job);
        node_group_ = std::make_shared<NodeGroup>(earlier);
        return;
    }
    const std::vector<int>& nodes = job->world.nodes;
    const int own_node = nodes.at(services.rank_in_world(comm.handle, comm.rank));
    std::vector<int> neighbours;
    neighbours.reserve(std::min<std::size_t>(comm.ranks, comm.process.traits.ranks_on_node));
    Fingerprint members;
    for (int rank = 0; rank < comm.ranks; ++rank) {
        const int in_world = services.rank_in_world(comm.handle, rank);
        if (in_world < 0) {
            return;
        }
        if (nodes.at(in_world) == own_node) {
            neighbours.push_back(rank);
            members.add(in_world);
        }
    }
    job_ = std::move(job);
    if (job_->arena && neighbours.size() > 1) {
        const RegionDirectory::Key key{members.value() | std::uint64_t{1} << 63,  // is no serial
                                       index};
        node_group_ = std::make_shared<NodeGroup>(job_->arena, key, std::move(neighbours));
    }
}

// Where the ranks could not tell each other of a change, a parameter holds as this rank has it.
CommonSettings Inheritance::settings() const {
    CommonSettings settings = job_->world.settings;
    if (has_changed_settings_) {
        return settings;  // until the bootstrap
    }
    if (job_->forced_parameters_agree) {
        settings.forced = comm_.forced;
    }
    const auto follow = [&](bool CommonSettings::* flag, bool now) {
        settings.*flag = now == job_->own.*flag ? settings.*flag : now;
    };
    follow(&CommonSettings::device_flags, comm_.device_flags);
    follow(&CommonSettings::check_arguments, comm_.check_arguments);
    follow(&CommonSettings::reproducible, comm_.reproducible);
    return settings;
}

CommConfig Inheritance::config(ContextKind kind) const {
    if (!job_) {
        return CommConfig::without_bootstrap(comm_, rules_, has_changed_settings_);
    }
    const CommConfig& world = job_->world;
    CommConfig config{.nodes = std::vector<int>(comm_.ranks),
                      .topo_ranks = {},
                      .settings = settings(),
                      .node_group = node_group_,
                      .region_index = place_of(kind).index,
                      .job_has_gpus = world.job_has_gpus,
                      .is_inherited = true};
    config.unverified_settings = config.settings.digest_unless(world.settings);
    for (int rank = 0; rank < comm_.ranks; ++rank) {
        const int in_world = comm_.services().rank_in_world(comm_.handle, rank);
        config.nodes[rank] = world.nodes[in_world];
        if (!world.topo_ranks.empty()) {
            config.topo_ranks.push_back(world.topo_ranks[in_world]);
        }
    }
    if (config.topo_ranks.size() < world.topo_ranks.size()) {
        config.topo_ranks = close_gaps(std::move(config.topo_ranks), config.nodes);
    }
    // With either flag, every call waits for all ranks anyway.
    const bool always_waits = config.settings.device_flags || config.settings.check_arguments;
    if (has_changed_settings_ || (job_->may_use_gpus && always_waits)) {
        config.bootstraps = CommConfig::Bootstraps::in_first_call;
    } else if (job_->may_use_gpus) {
        config.bootstraps = CommConfig::Bootstraps::when_all_ranks_wait;
    }
    return config;
}

// They reduce one integer in host memory, which no GPU makes any faster.
CommConfig Inheritance::for_id_rounds() const {
    CommConfig result = config(ContextKind::id_rounds);
    if (result.is_inherited) {
        result.settings = job_->world.settings;
        result.unverified_settings = 0;
        result.memory = MemoryKind::host;
        result.bootstraps = CommConfig::Bootstraps::never;
    }
    return result;
}

CommConfig Inheritance::for_next_persistent_request() {
    CommConfig result = config(ContextKind::blocking);
    if (node_group_) {
        result.node_group = node_group_->for_request(persistent_requests_++);
    }
    return result;
}

}  // namespace gpu_tuned
