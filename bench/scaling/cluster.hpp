// MPI ranks on SimGrid's model of a cluster. No byte is copied or reduced, and neither takes time.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace simgrid::s4u {
class Engine;
}

namespace gpu_tuned::scaling {

// Consecutive ranks fill one node after another.
struct Placement {
    int ranks = 1;
    int ranks_per_node = 8;

    [[nodiscard]] int nodes() const { return node_of(ranks - 1) + 1; }
    [[nodiscard]] int node_of(int rank) const { return rank / ranks_per_node; }
    [[nodiscard]] std::vector<int> node_of_each_rank() const;
};

// SimGrid allows a process one of these in its life.
class Cluster {
public:
    using Program = std::function<void(int rank)>;  // may call SMPI's MPI functions
    static constexpr double no_limit = std::numeric_limits<double>::infinity();

    // `selector` names the collective algorithms behind MPI_Allreduce and its like. `warm_up` runs
    // once, on real data, and must end within a simulated second.
    explicit Cluster(Placement placement, const std::string& selector = "default",
                     const Program& warm_up = {});
    Cluster(const Cluster&) = delete;
    Cluster& operator=(const Cluster&) = delete;
    ~Cluster();

    // The simulated seconds from a common start to the last rank's end, or nothing if they exceed
    // `limit`. The program runs in a copy of this process, so that no run affects another.
    // Throws if it crashes, or deadlocks with no limit set.
    std::optional<double> time(Program program, double limit = no_limit);

private:
    void live(int rank, const Program& warm_up);

    std::unique_ptr<simgrid::s4u::Engine> engine_;
    Program program_;
    int running_;
    std::function<void()> when_all_have_ended_;
};

}  // namespace gpu_tuned::scaling
