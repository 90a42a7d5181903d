// Runs the in-kernel collectives for several ranks at once. Every thread is a fiber, and a seeded
// draw picks the next one at each flag and barrier.
//
// What a thread writes to shared memory arrives late. Words do so in any order, but for those of
// one address. Plain stores wait for a fence, and plain loads repeat themselves until an acquire.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "kernels/in_kernel/abi.hpp"

namespace gpu_tuned::test {

struct Fiber;

class Grids {
public:
    static constexpr unsigned threads_per_block = 3;

    Grids();
    ~Grids();

    void share(std::span<kernels::Size> memory) { shared_.push_back(memory); }
    bool is_cached = false;     // so that drain_stores() is no fence
    bool words_linger = false;  // until a fence, like plain stores

    // Behind the rank's earlier kernels. `frozen_thread` stops for good at its first word.
    template <class Arguments>
    void launch(int rank, const std::string& kernel, unsigned blocks, const Arguments& arguments,
                unsigned frozen_thread = threads_per_block) {
        streams_[rank].push_back(
            {kernel, blocks, std::make_shared<Arguments>(arguments), frozen_thread});
    }
    // Gives one thread a turn. False if none is left.
    bool advance();
    void finish() {
        while (advance()) {
        }
    }
    [[nodiscard]] bool is_running(int rank) { return !streams_[rank].empty(); }

    // For the running thread.
    [[nodiscard]] bool is_shared(kernels::Address address) const;
    void send_word(kernels::Address address, kernels::Size word);
    [[nodiscard]] bool one_in(unsigned cases) { return random_() % cases == 0; }

private:
    struct Launch {
        std::string kernel;
        unsigned blocks;
        std::shared_ptr<const void> arguments;
        unsigned frozen_thread;
        unsigned threads_left = 0;
    };

    void start(int rank, Launch& launch);
    void deliver_some_words();

    std::vector<std::span<kernels::Size>> shared_;
    std::map<int, std::deque<Launch>> streams_;
    std::vector<std::unique_ptr<Fiber>> fibers_;
    std::map<kernels::Address, std::deque<kernels::Size>> words_under_way_;
    std::vector<kernels::Address> their_addresses_;  // once for each
    std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed): repeatable
};

}  // namespace gpu_tuned::test
