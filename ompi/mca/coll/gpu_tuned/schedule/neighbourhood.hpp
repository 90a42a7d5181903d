// One rank's edges in a communicator's virtual topology.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gpu_tuned {

class Neighbourhood {
public:
    static constexpr int nobody = -1;  // MPI_PROC_NULL

    // Which blocks belong together if several edges join two ranks.
    enum class Pairing : std::uint8_t {
        in_order,  // the k-th sent to a rank is the k-th that it receives from the sender
        opposite   // on a Cartesian axis, what is sent to the left arrives from the right
    };

    struct Edge {
        int peer;
        int block;
        int ordinal;  // among those with that peer and direction; the same at both ends
    };
    // An edge from the rank to itself.
    struct SelfLoop {
        int sent_block;
        int received_block;
    };

    // Both lists have a rank or `nobody` for each block of a buffer.
    Neighbourhood(int rank, std::vector<int> sources, std::vector<int> destinations,
                  Pairing pairing);

    [[nodiscard]] std::span<const int> sources() const { return sources_; }
    [[nodiscard]] std::span<const int> destinations() const { return destinations_; }
    [[nodiscard]] Pairing pairing() const { return pairing_; }
    // No other in the process has had it, though another may have had this address.
    [[nodiscard]] std::uint64_t id() const { return id_; }

    // Those with other ranks, by ascending ordinal.
    [[nodiscard]] std::span<const Edge> incoming() const { return incoming_; }
    [[nodiscard]] std::span<const Edge> outgoing() const { return outgoing_; }
    [[nodiscard]] std::span<const SelfLoop> self_loops() const { return self_loops_; }

private:
    std::vector<int> sources_;
    std::vector<int> destinations_;
    Pairing pairing_;
    std::uint64_t id_;
    std::vector<Edge> incoming_;
    std::vector<Edge> outgoing_;
    std::vector<SelfLoop> self_loops_;
};

}  // namespace gpu_tuned
