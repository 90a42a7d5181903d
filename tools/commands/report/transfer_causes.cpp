#include "commands/report/transfer_causes.hpp"

#include <utility>

#include "common/collective.hpp"
#include "common/stable_order.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

using enum TransferCause;

// The report does not hold the job's parameters, so these are their defaults.
constexpr std::uint64_t ipc_min_bytes = 4096;
constexpr std::uint64_t one_kernel_max_bytes = 1 << 20;
constexpr int one_kernel_max_ranks = 16;

// None for the collectives that have only one algorithm.
std::optional<Collective> tunable_collective(const Row& row) {
    return find_named<Collective>(collective_names, row.collective);
}

bool could_be_one_kernel(const Communicator& communicator, const Row& row) {
    using enum Collective;
    const std::optional<Collective> collective = tunable_collective(row);
    const std::array served{allreduce,      bcast,   allgather, allgatherv, reduce_scatter_block,
                            reduce_scatter, alltoall};
    return std::ranges::count(served, collective) > 0 && row.memory == "device" && row.size &&
           row.size->max > 0 && row.size->max <= one_kernel_max_bytes && communicator.nodes == 1 &&
           communicator.size <= one_kernel_max_ranks;
}

// Even a block for each rank is long enough for IPC, so it is not for their size that messages
// were staged.
bool is_long_reduction(const Communicator& communicator, const Row& row) {
    const std::optional<Collective> collective = tunable_collective(row);
    return collective && has_op(*collective) && row.size &&
           row.size->min / communicator.size >= ipc_min_bytes;
}

bool is_short_and_frequent(const Row& row) {
    return row.size && row.size->max <= 1024 && row.calls >= 1000;
}

// Rows of both kinds that each have every rank may as well be separate calls.
bool has_host_peer(const Communicator& communicator, const Row& row) {
    return std::ranges::any_of(communicator.rows, [&](const Row& other) {
        return other.memory == "host" && other.size == row.size &&
               other.collective == row.collective && other.form == row.form &&
               std::cmp_less(std::min(row.ranks, other.ranks), communicator.ranks.size());
    });
}

bool has_failed_ipc(const Communicator& communicator) {
    return std::ranges::any_of(communicator.rows, [&](const Row& row) {
        return row.calls_by("ipc_fallback") > 0 && !has_host_peer(communicator, row);
    });
}

struct Claim {
    TransferCause cause;
    std::uint64_t calls;
};

// The causes that a row shows, the most telling first.
std::vector<Claim> claims_on(const Communicator& communicator, const Row& row, bool ipc_failed) {
    const auto less = [](std::uint64_t calls, std::uint64_t others) {
        return calls - std::min(calls, others);
    };
    const std::uint64_t fallback = row.calls_by("ipc_fallback");
    // Beside long messages, a short rest may be staged, which costs little.
    const std::uint64_t staged =
        less(row.calls_by("staged"), std::max(fallback, row.calls_by("gpu_ipc")));
    std::vector<Claim> claims;
    if (fallback > 0) {
        claims.push_back({has_host_peer(communicator, row) ? mixed_memory : ipc_failure, fallback});
    }
    if (communicator.nodes == 1 && row.calls_by("shared_memory") == 0) {
        claims.push_back(
            {no_shared_memory, std::max(row.calls_by("network"), row.calls_by("staged_network"))});
    }
    if (is_long_reduction(communicator, row)) {
        claims.push_back({no_kernel, staged});
    }
    claims.push_back({staged_network, row.calls_by("staged_network")});
    if (could_be_one_kernel(communicator, row)) {
        claims.push_back({ipc_failed ? ipc_failure : not_one_kernel,
                          less(row.calls, row.calls_by("one_kernel"))});
    } else if (!is_long_reduction(communicator, row)) {
        claims.push_back({staged_short, staged});
    }
    if (row.source == "forced" || row.source.starts_with("file:")) {
        claims.push_back({overridden, row.calls});
    } else if (is_short_and_frequent(row)) {
        claims.push_back({short_calls, row.calls});
    } else if (row.source == "fixed" && tunable_collective(row)) {
        claims.push_back({untuned, row.calls});
    }
    return claims;
}

}  // namespace

std::map<TransferCause, std::vector<RowPart>> transfer_causes(const Profile& profile) {
    std::vector<bool> ipc_failed;
    for (const Communicator& communicator : profile.job().communicators) {
        ipc_failed.push_back(has_failed_ipc(communicator));
    }
    std::map<TransferCause, std::vector<RowPart>> causes;
    for (const RowIndex index : profile.rows()) {
        const Communicator& communicator = profile.communicator(index);
        const Row& row = profile.row(index);
        if (communicator.size == 1) {
            continue;
        }
        std::map<TransferCause, std::uint64_t> calls_of;
        std::uint64_t left = row.calls;
        for (const Claim& claim : claims_on(communicator, row, ipc_failed[index.communicator])) {
            if (const std::uint64_t calls = std::min(left, claim.calls); calls > 0) {
                calls_of[claim.cause] += calls;
                left -= calls;
            }
        }
        for (const auto& [cause, calls] : calls_of) {
            const double share = static_cast<double>(calls) / static_cast<double>(row.calls);
            causes[cause].push_back({index, row.transfer_seconds * share});
        }
    }
    for (auto& [cause, parts] : causes) {
        order_by(parts, [](const RowPart& part) { return -part.seconds; });
    }
    return causes;
}

}  // namespace gpu_tuned::tools::report
