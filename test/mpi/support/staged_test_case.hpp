// A call on an inter-communicator or among neighbours, with its buffers and its expected result.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "support/test_case.hpp"

namespace gpu_tuned::test {

// Whom this rank exchanges with, as ranks of MPI_COMM_WORLD or MPI_PROC_NULL. The tests work these
// out themselves.
struct Peers {
    MPI_Comm comm = MPI_COMM_NULL;
    std::vector<int> sources;
    std::vector<int> destinations;
    std::vector<int> own_group = {};  // empty among neighbours
};

class StagedTestCase {
public:
    // The call's root is a rank of MPI_COMM_WORLD.
    StagedTestCase(const Peers& peers, const Call& call, std::uint64_t seed);
    StagedTestCase(const StagedTestCase&) = delete;
    StagedTestCase& operator=(const StagedTestCase&) = delete;
    ~StagedTestCase();

    // Makes or starts the call, and checks that it was staged if and only if it has device data
    // between groups. Among neighbours, the engine must have served it.
    void start();
    void wait();
    // Checks the result, the guard bytes and that the input is unchanged.
    void verify() const;
    // New data for another start.
    void refill();
    void free_handles();

private:
    [[nodiscard]] Bytes message(int from, int to, std::size_t count) const;
    [[nodiscard]] Bytes block(int from, int to) const;
    void define();
    void define_move();
    void define_reduction();
    void store();
    [[nodiscard]] Arguments arguments_for(Side side, const std::vector<Bytes>& blocks) const;
    void issue_call();
    [[nodiscard]] bool has_device_data() const;

    const Peers& peers_;
    Call call_;
    std::uint64_t seed_;
    int me_ = 0;
    int world_root_;
    std::size_t count_;
    std::vector<Bytes> sent_;  // no entries if the buffer is insignificant
    std::vector<Bytes> before_;
    std::vector<Bytes> after_;
    std::vector<int> block_counts_;
    Arguments send_;
    Arguments receive_;
    std::vector<MPI_Aint> send_offsets_;
    std::vector<MPI_Aint> receive_offsets_;
    MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace gpu_tuned::test
