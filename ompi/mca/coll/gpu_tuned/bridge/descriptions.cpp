#include "bridge/descriptions.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "common/number_ranges.hpp"
#include "common/text.hpp"

namespace gpu_tuned {

std::string name_rank(const CommInfo& comm, int rank) { return name_ranks(comm, {&rank, 1}); }

std::string name_host(const CommInfo& comm, int rank) {
    std::array<char, 256> host{};
    comm.services().host_of(comm.handle, rank, host.data(), host.size());
    return host.data();
}

std::string name_rank_and_host(const CommInfo& comm, int rank) {
    return fmt::format("{} on {}", name_rank(comm, rank), name_host(comm, rank));
}

std::string name_ranks(const CommInfo& comm, std::span<const int> ranks) {
    std::vector<int> in_job(ranks.size());
    std::ranges::transform(ranks, in_job.begin(), [&](int rank) {
        return comm.services().rank_in_job(comm.handle, rank);
    });
    return (ranks.size() == 1 ? "rank " : "ranks ") + in_ranges(ranks) +
           (std::ranges::equal(ranks, in_job) ? "" : " (" + in_ranges(in_job) + " in the job)");
}

std::string name_communicator(const CommInfo& comm) {
    const std::string name = comm.services().name_of(comm.handle);
    return name.empty() ? "a communicator of " + counted(comm.ranks, "rank") : name;
}

std::string name_call(const CommInfo& comm, CallForm form, std::uint64_t call) {
    if (form == CallForm::persistent) {
        return "a persistent call on " + name_communicator(comm);
    }
    return fmt::format("{}call {} on {}", form == CallForm::non_blocking ? "non-blocking " : "",
                       call, name_communicator(comm));
}

}  // namespace gpu_tuned
