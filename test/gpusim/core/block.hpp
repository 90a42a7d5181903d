// One block of a kernel that may wait. Its threads take turns.
#pragma once

#include <deque>

#include "block_memory.hpp"
#include "fiber.hpp"
#include "kernels.hpp"

namespace hipsim {

struct Grid {
    const Kernel& kernel;
    const void* arguments;
    unsigned blocks;
    unsigned block_threads;
    GridMemory memory;
    unsigned seed;
    bool lingers = false;  // a thread has stopped only to let other processes look at memory
};

class Block {
public:
    Block(Grid& grid, unsigned index);

    // Runs until every thread has ended, backed off or waits for one that has. True at the end.
    bool take_turn();

    // For the running thread.
    bool barrier(bool vote);
    void back_off();
    std::uint64_t load_word(Address address);
    void store_word(Address address, std::uint64_t word);
    [[nodiscard]] unsigned thread() const { return running_; }

    [[nodiscard]] unsigned index() const { return index_; }
    [[nodiscard]] const Grid& grid() const { return grid_; }
    [[nodiscard]] BlockMemory& memory() { return memory_; }

private:
    enum class State { ready, at_barrier, ended };

    void run_ready_threads();
    [[nodiscard]] unsigned threads_in(State state) const;

    Grid& grid_;
    unsigned index_;
    BlockMemory memory_;
    std::deque<Fiber> fibers_;
    std::array<State, most_block_threads> states_{};
    unsigned running_ = 0;
    bool votes_ = false;
    bool verdict_ = false;
    unsigned words_loaded_ = 0;
    unsigned times_lingered_ = 0;
};

}  // namespace hipsim
