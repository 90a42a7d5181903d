#include "trial/call.hpp"

#include <algorithm>

#include "job/failure.hpp"

namespace gpu_tuned::job {
namespace {

using enum Collective;

bool is_among(Collective collective, std::initializer_list<Collective> list) {
    return std::ranges::find(list, collective) != list.end();
}

std::string describe_side(const Side& side) {
    return text(name_of(side.memory), side.type ? " " + side.type->name : "",
                side.at_bottom ? " at MPI_BOTTOM" : "", side.scattered ? " scattered" : "", " +",
                side.misalignment);
}

}  // namespace

std::size_t Call::count_of(int from, int to) const {
    const bool may_differ = has_displacements(collective) || collective == reduce_scatter;
    return may_differ && uneven_count ? uneven_count(from, to) : count;
}

std::string Call::describe() const {
    return text(name_of(form), " ", name_of(collective), in_place ? " in place" : "", " of ", count,
                " x ", operation.type->name, has_op(collective) ? " by " + operation.name : "",
                has_root(collective) ? text(", root ", root) : "", ", from ", describe_side(send),
                " to ", describe_side(receive));
}

std::function<std::size_t(int, int)> random_counts(std::uint64_t seed, std::size_t average,
                                                   std::size_t granule, bool symmetric) {
    return [=](int from, int to) -> std::size_t {
        if (symmetric && from > to) {
            std::swap(from, to);
        }
        Random random{seed, static_cast<std::uint64_t>(from), static_cast<std::uint64_t>(to)};
        return random.one_in(5) ? 0 : granule * random.below(2 * average + 1);
    };
}

std::vector<Collective> all_collectives() {
    std::vector<Collective> all(collective_count);
    for (std::size_t index = 0; index < all.size(); ++index) {
        all[index] = static_cast<Collective>(index);
    }
    return all;
}

bool has_displacements(Collective collective) {
    return is_among(collective, {allgatherv, alltoallv, alltoallw, gatherv, scatterv});
}

}  // namespace gpu_tuned::job
