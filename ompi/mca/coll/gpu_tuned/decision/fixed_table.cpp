// The data of the fixed tier. Each collective's last row serves every call.
#include "decision/fixed_table.hpp"

namespace gpu_tuned {
namespace {

using enum Collective;
using enum FixedRow::Where;

constexpr std::uint64_t any = unbounded;
constexpr std::uint64_t KiB = 1024;
constexpr std::uint64_t MiB = 1024 * KiB;

// Two rings, each in both directions, and segments that are worth a launch.
constexpr OptionalParams along_links{.channels = 4, .segment_bytes = MiB};

// clang-format off
constexpr FixedRow rows[] = {
#include "decision/fixed_cluster_rows.inc"

    // For ranks with GPUs of their own. docs/algorithms.md has the reasoning.
    // collective          where        ranks  message    algorithm
    {allreduce,            gpus,        2,     MiB,       "one_shot"},
    {allreduce,            gpus,        4,     64 * KiB,  "one_shot"},
    {allreduce,            gpus,        16,    16 * KiB,  "one_shot"},
    {allreduce,            sparse_gpus, 16,    32 * MiB,  "two_shot"},
    {allreduce,            sparse_gpus, 16,    any,       "ring", along_links},
    {allreduce,            gpus,        16,    any,       "two_shot"},

    {bcast,                gpus,        2,     any,       "linear"},
    {bcast,                gpus,        16,    64 * KiB,  "linear"},
    {bcast,                sparse_gpus, 16,    32 * MiB,  "two_shot"},
    {bcast,                sparse_gpus, 16,    any,       "ring", along_links},
    {bcast,                gpus,        16,    MiB,       "two_shot"},

    {allgather,            sparse_gpus, 16,    4 * MiB,   "direct"},
    {allgather,            sparse_gpus, 16,    any,       "ring", along_links},
    {allgatherv,           sparse_gpus, 16,    4 * MiB,   "direct"},
    {allgatherv,           sparse_gpus, 16,    any,       "ring", along_links},
    {reduce_scatter,       sparse_gpus, 16,    4 * MiB,   "direct"},
    {reduce_scatter,       sparse_gpus, 16,    any,       "ring", along_links},
    {reduce_scatter_block, sparse_gpus, 16,    4 * MiB,   "direct"},
    {reduce_scatter_block, sparse_gpus, 16,    any,       "ring", along_links},

    // Across nodes, these serve what the rows above do not, such as an op that does not commute
    // or a reproducible one.
    // collective          where     ranks  message    algorithm
    {allreduce,            one_node, 2,     64 * KiB,  "one_shot"},
    {allreduce,            one_node, 8,     4 * KiB,   "one_shot"},
    {allreduce,            one_node, 32,    4 * KiB,   "recursive_doubling"},
    {allreduce,            one_node, 32,    any,       "two_shot"},
    {allreduce,            one_node, any,   4 * KiB,   "domain_tree"},
    {allreduce,            one_node, any,   any,       "domain_slices"},
    {allreduce,            anywhere, any,   8 * KiB,   "recursive_doubling"},
    {allreduce,            anywhere, any,   512 * KiB, "tree"},
    {allreduce,            anywhere, 256,   any,       "ring"},
    {allreduce,            anywhere, any,   any,       "tree"},
    {allreduce,            anywhere, any,   any,       "rabenseifner"},

    {bcast,                one_node, 2,     any,       "linear"},
    {bcast,                one_node, 8,     512 * KiB, "linear"},
    {bcast,                one_node, 8,     any,       "two_shot"},
    {bcast,                one_node, 32,    64 * KiB,  "binomial"},
    {bcast,                one_node, 32,    any,       "tree"},
    {bcast,                one_node, any,   any,       "domain_tree"},
    {bcast,                anywhere, any,   64 * KiB,  "binomial"},
    {bcast,                anywhere, any,   any,       "tree"},

    {reduce,               one_node, 2,     any,       "linear"},
    {reduce,               one_node, 8,     512 * KiB, "linear"},
    {reduce,               one_node, 8,     any,       "two_shot"},
    {reduce,               one_node, 32,    64 * KiB,  "binomial"},
    {reduce,               one_node, 32,    any,       "tree"},
    {reduce,               one_node, 32,    any,       "in_order_binary"},
    {reduce,               one_node, any,   4 * KiB,   "domain_tree"},
    {reduce,               one_node, any,   2 * MiB,   "domain_slices"},
    {reduce,               anywhere, any,   64 * KiB,  "binomial"},
    {reduce,               anywhere, any,   any,       "tree"},
    {reduce,               anywhere, any,   any,       "in_order_binary"},
    {reduce,               anywhere, any,   any,       "rabenseifner"},

    {allgather,            one_node, 32,    any,       "direct"},
    {allgather,            one_node, any,   256,       "domain_tree"},
    {allgather,            one_node, any,   any,       "domain_bcasts"},
    {allgather,            anywhere, any,   8 * KiB,   "bruck"},
    {allgather,            anywhere, any,   any,       "ring"},

    {allgatherv,           one_node, 32,    any,       "direct"},
    {allgatherv,           one_node, any,   256,       "domain_tree"},
    {allgatherv,           one_node, any,   any,       "domain_bcasts"},
    {allgatherv,           anywhere, any,   8 * KiB,   "bruck"},
    {allgatherv,           anywhere, any,   any,       "ring"},

    {reduce_scatter,       one_node, 32,    any,       "direct"},
    {reduce_scatter,       anywhere, any,   8 * KiB,   "recursive_halving"},
    {reduce_scatter,       anywhere, any,   any,       "ring"},
    {reduce_scatter,       anywhere, any,   any,       "recursive_halving"},

    {reduce_scatter_block, one_node, 32,    any,       "direct"},
    {reduce_scatter_block, anywhere, any,   8 * KiB,   "recursive_halving"},
    {reduce_scatter_block, anywhere, any,   any,       "ring"},
    {reduce_scatter_block, anywhere, any,   any,       "recursive_halving"},

    {alltoall,             one_node, 32,    any,       "linear"},
    {alltoall,             anywhere, any,   256,       "bruck"},
    {alltoall,             anywhere, any,   any,       "pairwise"},

    {alltoallv,            one_node, 32,    any,       "linear"},
    {alltoallv,            anywhere, any,   any,       "pairwise"},

    {alltoallw,            one_node, 32,    any,       "linear"},
    {alltoallw,            anywhere, any,   any,       "pairwise"},

    {gather,               one_node, 32,    any,       "linear"},
    {gather,               anywhere, any,   8 * KiB,   "binomial"},
    {gather,               anywhere, any,   any,       "linear"},

    {scatter,              one_node, 32,    any,       "linear"},
    {scatter,              anywhere, any,   8 * KiB,   "binomial"},
    {scatter,              anywhere, any,   any,       "linear"},

    {gatherv,              anywhere, any,   any,       "linear"},
    {scatterv,             anywhere, any,   any,       "linear"},

    {scan,                 one_node, 4,     any,       "linear"},
    {scan,                 one_node, any,   32 * KiB,  "recursive_doubling"},
    {scan,                 one_node, any,   any,       "linear"},
    {scan,                 anywhere, any,   any,       "recursive_doubling"},

    {exscan,               one_node, 4,     any,       "linear"},
    {exscan,               one_node, any,   32 * KiB,  "recursive_doubling"},
    {exscan,               one_node, any,   any,       "linear"},
    {exscan,               anywhere, any,   any,       "recursive_doubling"},

    {barrier,              one_node, 16,    any,       "flags"},
    {barrier,              one_node, 32,    any,       "dissemination"},
    {barrier,              one_node, any,   any,       "domain_tree"},
    {barrier,              anywhere, any,   any,       "dissemination"},

    {reduce_local,         anywhere, any,   any,       "local"},
};
// clang-format on

}  // namespace

const std::uint64_t ll128_max_bytes = 56;

std::span<const FixedRow> fixed_rows() { return rows; }

Protocol fixed_protocol(const Query& query) {
    const bool size_is_known = has_size(query.collective) || query.collective == barrier;
    return size_is_known && message_bytes(query) <= ll128_max_bytes ? Protocol::ll128
                                                                    : Protocol::simple;
}

}  // namespace gpu_tuned
