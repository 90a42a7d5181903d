// A random program of all ranks, which each rank draws for itself from the seed.
//
// Its events lie on one time line, and an event that waits depends only on earlier ones. So it
// cannot deadlock, even if no send is buffered. Outside the races, MPI's rules of order leave each
// receive only one message, whatever the timing.
#pragma once

#include <cstdint>
#include <vector>

#include "p2p_random/communicators.hpp"
#include "p2p_random/layout.hpp"
#include "verify/call.hpp"

namespace gpu_tuned::test {

enum class Kind : std::uint8_t { send, receive, allreduce, alltoall };
enum class Mode : std::uint8_t { standard, synchronous, buffered, ready };
enum class Probe : std::uint8_t { none, probe, iprobe, mprobe, improbe };
enum class Fate : std::uint8_t { completed, truncated, cancelled, freed };

inline bool is_matched(Probe probe) { return probe == Probe::mprobe || probe == Probe::improbe; }

// One rank's send, receive or part in a collective.
struct Operation {
    Kind kind = Kind::send;
    int rank = 0;  // in MPI_COMM_WORLD
    Comm comm = Comm::all;
    int peer = MPI_PROC_NULL;  // as MPI is given it
    int tag = 0;
    Layout layout{};
    job::Memory memory = job::Memory::host;
    // A send or receive blocks only if its rank has no event between its start and its finish.
    job::Form form = job::Form::blocking;
    Mode mode = Mode::standard;
    Probe probe = Probe::none;
    Fate fate = Fate::completed;
    bool frees_type_early = false;
    int partner = -1;  // the operation at the other end, if there is just one
};

struct Event {
    enum class Type : std::uint8_t {
        probe,
        start,
        announce,  // tells a ready send that its receive is posted
        await,     // waits for that
        finish
    };

    Type type;
    int operation;
};

struct Program {
    std::uint64_t seed = 0;
    int passes = 1;  // a later one starts the persistent requests again, with new data
    std::vector<Operation> operations;  // a rank's receives in a race are in the order of posting
    std::vector<Event> events;          // in order
};

// `ranks` is at least 2.
Program draw_program(std::uint64_t seed, int ranks);

}  // namespace gpu_tuned::test
