#include "decision/by_memory.hpp"

#include "common/log.hpp"
#include "common/text.hpp"
#include "decision/fixed_table.hpp"

namespace gpu_tuned {
namespace {

// Stock Open MPI sends that much without waiting for its receiver, and some programs rely on that.
constexpr std::uint64_t most_eager_bytes = std::uint64_t{64} << 10;

bool may_be_sparse(Collective collective) {
    return collective == Collective::alltoallv || collective == Collective::alltoallw;
}

}  // namespace

bool may_end_early(const Query& query) {
    const bool flows_one_way = has_root(query.collective) || query.collective == Collective::scan ||
                               query.collective == Collective::exscan;
    return may_be_sparse(query.collective) ||
           (flows_one_way && message_bytes(query) <= most_eager_bytes);
}

Bounds sizes_ending_alike(const Query& query) {
    const Bounds eager = with_messages_up_to(most_eager_bytes, query);
    return eager.contains(query.bytes) ? eager : Bounds{eager.max + 1};
}

std::optional<std::string_view> why_no_agreement_round(const Query& query) {
    if (query.collective == Collective::gatherv || query.collective == Collective::scatterv ||
        may_be_sparse(query.collective)) {
        return "a rank without data need not wait for the others";
    }
    // Unlike in a bcast or scatter, no one rank's size holds for all.
    if (query.collective == Collective::gather) {
        return "ranks whose counts differ would not all take part in an agreement";
    }
    if (may_end_early(query)) {
        return "a rank that sends at most 64 KiB need not wait for the others";
    }
    return std::nullopt;
}

std::optional<std::string_view> why_counted_as_host(const Query& query) {
    const CommAttributes& call = query.attributes;
    const bool may_be_skipped =
        query.collective == Collective::gatherv || query.collective == Collective::scatterv;
    const bool votes = call.nodes == 1 && call.ranks <= most_voters && !may_be_skipped;
    return query.persistent || call.ranks == 1 || votes ? std::nullopt
                                                        : why_no_agreement_round(query);
}

Query as_agreed(Query query) {
    if (why_counted_as_host(query)) {
        query.memory = MemoryKind::host;
    }
    return query;
}

void warn_of_host_rules(Collective collective, std::string_view reason) {
    if (!is_topic_known(reason)) {
        warn_once(reason, fmt::format("the rules for host memory decide calls such as {} on device "
                                      "memory too, where {}",
                                      name_of(collective), reason));
    }
}

}  // namespace gpu_tuned
