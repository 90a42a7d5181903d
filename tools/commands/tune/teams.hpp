// Runs each search on as many of the job's ranks as its target has. All of it is collective over
// the job, and gives all ranks the same answers.
#pragma once

#include <map>

#include "commands/tune/job_measurer.hpp"

namespace gpu_tuned::tune {

class Teams {
public:
    Teams(job::Operation operation, std::vector<std::string> node_of_rank, double budget_seconds);

    // Rank 0's.
    [[nodiscard]] std::vector<Target> shared(std::vector<Target> targets) const;

    // In that share of the time that is left. Throws Stop.
    Finding search(const Target& target, const std::optional<Candidate>& neighbour, double share);

    // The entries that gave wrong results.
    [[nodiscard]] std::vector<std::string> faults() const;

private:
    struct Team {
        int leader = 0;
        std::optional<JobMeasurer> measurer;  // on its members
    };

    Team& team_for(CommShape shape);
    void wait_for_all_ranks() const;
    template <class Item>
    void broadcast(std::span<Item> items, int root) const;
    template <class Item>
    void broadcast(std::vector<Item>& items) const;

    job::Operation operation_;
    std::vector<std::string> node_of_rank_;
    job::Deadline deadline_;
    job::Communicator all_ = measure::stock_communicator();
    std::map<CommShape, Team> teams_;
};

}  // namespace gpu_tuned::tune
