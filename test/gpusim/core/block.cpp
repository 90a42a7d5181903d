#include "block.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "fault.hpp"

namespace hipsim {
namespace {

// So that even a spin with no back_off() comes back to the caller.
constexpr unsigned most_words_in_a_turn = 1 << 20;

// A correct kernel may store very many words while it hides stores that no peer reads.
constexpr unsigned most_lingerings = 4;

}  // namespace

Block::Block(Grid& grid, unsigned index) : grid_(grid), index_(index), memory_(grid.memory) {
    for (unsigned thread = 0; thread < grid.block_threads; ++thread) {
        fibers_.emplace_back([this, thread] {
            grid_.kernel.body(grid_.arguments);
            states_[thread] = State::ended;
        });
    }
}

bool Block::take_turn() {
    const unsigned threads = grid_.block_threads;
    words_loaded_ = 0;
    for (run_ready_threads(); threads_in(State::at_barrier) == threads; run_ready_threads()) {
        verdict_ = std::exchange(votes_, false);
        memory_.pass_barrier();
        states_.fill(State::ready);
    }
    if (threads_in(State::at_barrier) > 0 && threads_in(State::ended) > 0) {
        fault("a thread of %s has ended while another waits for it at a barrier",
              grid_.kernel.name);
    }
    return threads_in(State::ended) == threads;
}

void Block::run_ready_threads() {
    const std::size_t threads = grid_.block_threads;
    const std::size_t first = rand_r(&grid_.seed);
    for (std::size_t turn = 0; turn < threads; ++turn) {
        running_ = (first + turn) % threads;
        if (states_[running_] == State::ready) {
            running = {.block = this,
                       .index = index_ * threads + running_,
                       .count = grid_.blocks * threads};
            fibers_[running_].resume();
        }
    }
}

unsigned Block::threads_in(State state) const {
    return std::count(states_.begin(), states_.begin() + grid_.block_threads, state);
}

bool Block::barrier(bool vote) {
    votes_ = votes_ || vote;
    states_[running_] = State::at_barrier;
    Fiber::suspend();
    return verdict_;
}

void Block::back_off() { Fiber::suspend(); }

std::uint64_t Block::load_word(Address address) {
    if (++words_loaded_ > most_words_in_a_turn) {
        back_off();
    }
    return memory_.load_word(address);
}

// A flag that overtakes its payload does harm only if a peer looks before the payload arrives. The
// kernels and copies of this process can look when the turn ends, but others need time.
void Block::store_word(Address address, std::uint64_t word) {
    memory_.store_word(address, word, running_);
    if (memory_.hides_stores() && times_lingered_ < most_lingerings) {
        ++times_lingered_;
        grid_.lingers = grid_.lingers || memory_.has_hidden_shared_stores();
        back_off();
    }
}

}  // namespace hipsim
