// What a call moves through a node's memory, counted from the schedules of all its ranks.
//
// A message of up to 56 bytes is one cache line for each reader. A longer one is written once, and
// each reader gets a line that refers to it. A reader in another domain fetches all of it, even if
// a neighbour has just done so.
#pragma once

#include "algorithms/registry.hpp"
#include "domains/machines.hpp"

namespace gpu_tuned::domains {

struct Crossing {
    std::size_t lines = 0;
    std::size_t bytes = 0;  // of payload
};

inline constexpr std::array boundaries{&Locality::l3, &Locality::numa_node, &Locality::package};

struct Traffic {
    std::size_t copied_bytes = 0;  // written to shared memory, scratch and outputs
    std::array<Crossing, boundaries.size()> crossings{};
    // The critical path: the longest chain of messages, and the lines that the busiest rank reads
    // and writes.
    std::size_t hops = 0;
    std::size_t busiest_lines = 0;
};

struct Call {
    Collective collective;  // allgather, allreduce, barrier, bcast or reduce; the root is 0
    std::size_t bytes;      // of the vector, or of a block
    // What served it on more than 32 ranks before there were algorithms for domains.
    std::string_view flat_algorithm;
};

// A short, a medium and a long call of each collective.
std::span<const Call> sample_calls();

// The built-in table's choice.
const Algorithm& default_algorithm(const Job& job, const Call& call);

Shape shape_of(const Call& call, int ranks);
std::vector<Schedule> schedules_of(Job& job, const Call& call, const Algorithm& algorithm);
Traffic traffic_of(Job& job, const Call& call, const Algorithm& algorithm);

// A lower bound on each count by itself, for data that passes through shared memory.
Traffic least_traffic(const Job& job, const Call& call);

}  // namespace gpu_tuned::domains
