#include "commands/tune/teams.hpp"

#include <thread>

#include "common/text.hpp"
#include "mpi_job/failure.hpp"
#include "mpi_job/session.hpp"

namespace gpu_tuned::tune {

using job::world;

Teams::Teams(job::Operation operation, std::vector<std::string> node_of_rank, double budget_seconds)
    : operation_(std::move(operation)),
      node_of_rank_(std::move(node_of_rank)),
      deadline_(job::Deadline::after(budget_seconds)) {}

template <class Item>
void Teams::broadcast(std::span<Item> items, int root) const {
    static_assert(std::is_trivially_copyable_v<Item>);
    MPI_Bcast(items.data(), static_cast<int>(items.size_bytes()), MPI_BYTE, root, all_.handle());
}

template <class Item>
void Teams::broadcast(std::vector<Item>& items) const {
    std::size_t count = items.size();
    broadcast(std::span(&count, 1), 0);
    items.resize(count);
    broadcast(std::span(items), 0);
}

std::vector<Target> Teams::shared(std::vector<Target> targets) const {
    const auto share = [&](auto&... fields) { (broadcast(std::span(&fields, 1), 0), ...); };
    std::size_t count = targets.size();
    share(count);
    targets.resize(count);
    for (auto& [shape, range, uses, seconds] : targets) {
        share(shape, range.collective, range.bytes, range.timed_bytes, seconds);
        broadcast(range.other_bytes);
        broadcast(uses);
    }
    return targets;
}

Teams::Team& Teams::team_for(CommShape shape) {
    const auto [place, is_new] = teams_.try_emplace(shape);
    Team& team = place->second;
    if (is_new) {
        const std::vector<int> ranks = ranks_for(shape, node_of_rank_);
        const bool is_member = std::ranges::binary_search(ranks, world().rank());
        job::Communicator comm = world().split(is_member ? 0 : 1, world().rank());
        team.leader = ranks.at(0);
        if (is_member) {
            team.measurer.emplace(std::move(comm), operation_, deadline_);
        }
    }
    return team;
}

// Asleep, so as to take no core from the ranks that measure. It is they who notice a hang.
void Teams::wait_for_all_ranks() const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(all_.handle(), &request);
    int is_done = 0;
    while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && is_done == 0) {
        job::now_testing("waiting for the ranks that measure");
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

Finding Teams::search(const Target& target, const std::optional<Candidate>& neighbour,
                      double share) {
    const SizeRange& range = target.range;
    Team& team = team_for(target.shape);
    struct {
        std::optional<Stop> stop;
        std::optional<Winner> winner;
        int algorithm = 0;  // since its address differs from rank to rank
    } outcome;
    if (team.measurer) {
        team.measurer->begin(target.uses, share);
        const Conditions conditions{{.ranks = target.shape.ranks, .nodes = target.shape.nodes},
                                    forced_parameters(range.collective),
                                    target.is_on_gpus(),
                                    neighbour};
        try {
            outcome.winner = tune::search(range, conditions, *team.measurer).winner;
            outcome.algorithm = outcome.winner ? outcome.winner->candidate.algorithm->number : 0;
        } catch (const Stop reason) {
            outcome.stop = reason;
        }
    }
    if (target.shape.ranks < world().size()) {
        wait_for_all_ranks();
    }
    broadcast(std::span(&outcome, 1), team.leader);
    if (outcome.stop) {
        throw Stop{*outcome.stop};
    }
    if (outcome.winner) {
        outcome.winner->candidate.algorithm = find_algorithm(range.collective, outcome.algorithm);
    }
    return {range.collective, range.bytes, outcome.winner};
}

std::vector<std::string> Teams::faults() const {
    std::string mine;
    for (const auto& [shape, team] : teams_) {
        if (team.measurer && team.leader == world().rank()) {
            for (const std::string& fault : team.measurer->faults()) {
                mine += fault + '\n';
            }
        }
    }
    std::vector<std::string> all;
    for (const std::string& lines : job::texts_of_all_ranks(mine)) {
        for (std::string_view rest = lines; !rest.empty();) {
            all.emplace_back(take_until(rest, '\n'));
        }
    }
    return all;
}

}  // namespace gpu_tuned::tune
