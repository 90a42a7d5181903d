// An owning MPI communicator, on which algorithms can be forced.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/registry.hpp"
#include "common/protocol.hpp"

namespace gpu_tuned::job {

struct Call;

// The forced parameters of one collective. 0 leaves a detail open.
struct Forcing {
    const Algorithm* algorithm = nullptr;
    std::optional<Protocol> protocol = std::nullopt;
    int channels = 0;
    int segment_bytes = 0;
    int fanout = 0;
    int max_requests = 0;
    int alias = 0;  // the number to ask for, if not the algorithm's own
};

class Communicator {
public:
    // Takes ownership. `forcings` are those that were set when it was created.
    explicit Communicator(MPI_Comm handle, std::vector<Forcing> forcings = {});
    Communicator(Communicator&& other) noexcept;
    Communicator& operator=(const Communicator&) = delete;
    ~Communicator() { free_handle(); }

    [[nodiscard]] MPI_Comm handle() const { return handle_; }
    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] int nodes() const { return nodes_; }

    void free_handle();

    [[nodiscard]] Communicator duplicate(const std::vector<Forcing>& forcings = {}) const;
    [[nodiscard]] Communicator forced(const Forcing& forcing) const { return duplicate({forcing}); }
    // A duplicate with that stream of the selected GPU.
    [[nodiscard]] Communicator with_stream(void* stream,
                                           const std::vector<Forcing>& forcings = {}) const;
    [[nodiscard]] Communicator split(int colour, int key,
                                     const std::vector<Forcing>& forcings = {}) const;

    // A number for the next call's data: equal on all ranks, and new each time.
    [[nodiscard]] std::uint64_t next_seed() const { return ++seed_; }

    // Null if nothing is forced.
    [[nodiscard]] const Forcing* forcing_of(Collective collective) const;
    [[nodiscard]] std::string describe(Collective collective) const;

    // Fails unless the forced algorithm served the latest call, or was passed over if it could not.
    void check_algorithm(const Call& call) const;

private:
    MPI_Comm handle_;
    std::vector<Forcing> forcings_;
    int rank_ = 0;
    int size_ = 0;
    int nodes_ = 0;
    mutable std::uint64_t seed_ = 0;
};

// Varies the data of the communicators that are created afterwards.
void set_seed(std::uint64_t seed);

// Its first use is collective.
const Communicator& world();
Communicator world_with_hint(const char* key, const char* value);  // a duplicate

const Algorithm* algorithm_named(Collective collective, std::string_view name);

}  // namespace gpu_tuned::job
