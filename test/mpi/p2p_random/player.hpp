// Runs this rank's part of a program, joining neighbouring events into one call where MPI has one.
#pragma once

#include <map>
#include <ostream>
#include <span>

#include "p2p_random/transfer.hpp"

namespace gpu_tuned::test {

class Player {
public:
    Player(const Program& program, const Communicators& comms, bool has_gpus);

    // Collective. Writes a line for each operation, which is the same in every correct run.
    void play(int pass, std::ostream& transcript);

    // The sends or receives of a pass whose buffers are on a GPU.
    [[nodiscard]] unsigned long long count_on_gpu(Kind kind) const;

private:
    using Events = std::span<const Event>;

    // These return how many of the events they have run, and the first two may decline with 0.
    std::size_t try_exchange(Events events);
    std::size_t try_blocking(Events events);
    std::size_t start(Events events);
    std::size_t finish(Events events);
    std::size_t run_next(Events events);

    Transfer& transfer_of(const Event& event) { return transfers_.at(event.operation); }
    void write(int pass, std::ostream& transcript) const;

    const Program& program_;
    job::Random random_;
    std::map<int, Transfer> transfers_;
    std::vector<Event> events_;
};

}  // namespace gpu_tuned::test
