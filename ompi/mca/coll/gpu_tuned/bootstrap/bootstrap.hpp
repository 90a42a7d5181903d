#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>

#include "bootstrap/arena_setup.hpp"
#include "bootstrap/cpu_affinity.hpp"
#include "bootstrap/inheritance.hpp"
#include "bootstrap/local_topology.hpp"
#include "call/call.hpp"
#include "diagnostics/call_tracker.hpp"
#include "oob/oob_coll.hpp"

namespace gpu_tuned {

// The wire-up of a job or a communicator. It takes three allgathers, and never waits:
//
//   1. Who is on which node and GPU, and with what call. That tells every rank which rules to read,
//      and how much of its machine to explore.
//   2. Fingerprints of the rules and parameters, each rank's locality, and each node's arena.
//   3. Who has got it, as a node uses it only if all its ranks have; and the TopoRanks that each
//      node has worked out from its localities.
class Bootstrap {
public:
    enum class Purpose : std::uint8_t {
        job,           // in MPI_Init, before the ranks have chosen their GPUs
        communicator,  // that has inherited nothing
        gpus,          // and settings, for one that has inherited its shared memory
        gpus_if_any    // the same, if it ends after one allgather where no rank has any
    };

    // `links` must carry nothing else meanwhile. `gpu` holds the current call's data, or is null.
    Bootstrap(Purpose purpose, const CallTracker& tracker, Links& links, RuleCache& rule_cache,
              ArenaCache& arena_cache, const device::Gpu* gpu);

    // True if anything changed. Ends the job where coll_gpu_tuned_strict calls for it.
    bool advance();
    [[nodiscard]] bool finished() const { return round_ == Round::done; }

    // Empty if the inherited one holds.
    [[nodiscard]] std::optional<CommConfig> take_config();
    [[nodiscard]] JobConfig take_job_config();
    [[nodiscard]] RankSignature smallest_call() const;

private:
    enum class Round : std::uint8_t { peer_infos, config_infos, attach_statuses, done };

    struct PeerInfo {
        std::int32_t node = 0;  // its first rank
        std::int8_t has_gpu = 0;
        std::int8_t has_data_on_gpu = 0;
        std::int8_t may_use_gpus = 0;
        std::int8_t wants_all_rounds = 0;
        std::array<char, 24> gpu_architecture{};
        GpuAffinity gpu;
        CpuAffinity affinity;
        CallTracker::CallRecord call_record;
        ArenaSetup::Request arena_request;
    };

    struct ConfigInfo {
        std::uint64_t rules = 0;
        std::uint64_t parameters = 0;
        ArenaSetup::Offer arena_offer;  // from the first rank of a node
        std::int32_t strict = 0;
        std::int16_t has_faults = 0;
        std::int16_t device_flags = 0;
        RankLocality rank_locality;
        std::int16_t check_arguments = 0;
        std::int16_t reproducible = 0;
        std::int16_t has_topology_fault = 0;
        std::int16_t profile_level = 0;
    };

    struct AttachStatus {
        std::uint16_t attached = 0;
        TopoRanks topo_ranks;
    };

    void describe_gpu(PeerInfo& mine, const device::Gpu* gpu) const;
    void exchange_configs();
    void choose_rules();
    void yield_if_oversubscribed() const;
    void describe_locality(ConfigInfo& mine);
    void agree_on_settings();
    bool all_alike(auto field, std::string_view topic, const std::string& difference);
    [[nodiscard]] bool any_has(auto field) const {
        return std::ranges::count(config_infos_, 1, field) > 0;
    }
    void report_topology_fault() const;
    [[nodiscard]] ProfileLevel profile_level() const;
    void exchange_attach_status();
    void check_attach_statuses();

    // That member of the records of the node's ranks.
    template <class Record, class Member>
    [[nodiscard]] std::vector<Member> on_node(const std::vector<Record>& all,
                                              Member Record::* member) const {
        std::vector<Member> found(neighbours_.size());
        std::ranges::transform(neighbours_, found.begin(),
                               [&](int rank) { return all[rank].*member; });
        return found;
    }

    Purpose purpose_;
    const CallTracker& tracker_;
    const CommInfo& comm_;
    RuleCache& rule_cache_;
    ArenaCache& arena_cache_;
    OobColl oob_;
    Round round_ = Round::peer_infos;

    std::vector<PeerInfo> peer_infos_;
    std::vector<ConfigInfo> config_infos_;
    std::vector<AttachStatus> attach_statuses_;

    int nodes_ = 0;
    std::vector<int> neighbours_;  // the ranks on this node
    std::size_t local_index_ = 0;
    LocalTopology local_topology_;
    bool knows_localities_ = false;  // of any rank
    bool same_parameters_ = false;
    bool must_abort_ = false;
    const LoadedRules* rules_ = nullptr;
    std::optional<ArenaSetup> arena_setup_;
    std::shared_ptr<NodeArena> arena_;  // that all the node's ranks have
    CommConfig config_;                 // filled in round by round
};

}  // namespace gpu_tuned
