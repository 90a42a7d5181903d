#include "decision/in_kernel.hpp"

#include <algorithm>

#include "kernels/in_kernel/abi.hpp"

namespace gpu_tuned {
namespace {

constexpr int most_ranks = kernels::in_kernel::max_gpus;

// Of a reduce it has only one.
bool direct_kernel_has(const Algorithm& algorithm) {
    return algorithm.collective != Collective::reduce &&
           (algorithm.is_direct ||
            (algorithm.collective == Collective::bcast && algorithm.name == "linear"));
}

}  // namespace

bool runs_in_direct_kernel(const Query& query, const Choice& choice, std::uint64_t most_bytes) {
    return direct_kernel_has(*choice.algorithm) && may_vote_on(query.collective) &&
           query.attributes.nodes == 1 && query.attributes.ranks > 1 &&
           query.attributes.ranks <= most_ranks && query.bytes <= most_bytes;
}

Choice for_direct_kernel(Choice choice) {
    if (!direct_kernel_has(*choice.algorithm)) {
        const Collective collective = choice.algorithm->collective;
        const Algorithm* two_shot = find_algorithm(collective, "two_shot");
        choice = {two_shot != nullptr
                      ? two_shot
                      : &*std::ranges::find_if(algorithms_of(collective), &Algorithm::is_direct),
                  Protocol::simple,
                  {}};
    }
    return choice;
}

std::optional<std::string_view> kernel_restriction(const Query& query, const Choice& choice) {
    if (!has_in_kernel_algorithms(query.collective)) {
        return "this collective never runs in a kernel";
    }
    if (query.attributes.ranks == 1) {
        return "a single rank has nobody to wait for";
    }
    if (choice.algorithm->name != "ring" && choice.algorithm->name != "tree") {
        return "only the algorithms ring and tree run in a kernel";
    }
    if (query.attributes.nodes > 1) {
        return "only calls within one node run in a kernel";
    }
    if (query.attributes.ranks > most_ranks) {
        return "only calls on up to 16 ranks run in a kernel";
    }
    if (query.persistent) {
        return "only blocking calls run in a kernel";
    }
    return std::nullopt;
}

bool suits_cheap_fence(const Choice& choice) {
    return choice.algorithm->name == "ring" && choice.protocol == Protocol::simple;
}

}  // namespace gpu_tuned
