// How the ranks of a context agree, in one shared word, that all of them are in a call and want to
// run it on their GPUs. A rank that does not want to takes no part, so host calls pay nothing:
// those that wait learn of it from its log, and withdraw.
#pragma once

#include <atomic>
#include <cstdint>

namespace gpu_tuned {

// In a context's region, and zeroed at first.
struct BallotBox {
    std::atomic<std::uint64_t> tally;
    // Of the last unanimous vote. It cannot change again without this rank's next one.
    std::atomic<std::uint64_t> result;
};

// One rank's vote. All ranks come to the same outcome.
class Vote {
public:
    enum class State : std::uint8_t {
        open,
        counted,  // it is unanimous, and its last voter is about to publish the ticket
        won,
        lost
    };
    struct Outcome {
        State state = State::lost;
        std::uint64_t ticket = 0;  // above those of all votes that were won earlier on the node
        bool needs_setup = false;  // on some rank
    };

    // Tells votes apart. `number` grows from one to the next, and may wrap around.
    struct Question {
        std::uint32_t number;
        std::uint32_t digest;  // of all that must be equal on all ranks
    };

    static constexpr int most_ranks = 31;  // that the shared word can count

    // A call's votes: on its memory, on its kernel, and after a set-up on the probe and on its
    // kernel again.
    static constexpr unsigned on_memory = 0;
    static constexpr unsigned first_on_kernel = 1;
    static constexpr std::uint32_t number_of(std::uint64_t call, unsigned vote) {
        return static_cast<std::uint32_t>(call * 4 + vote);
    }

    Vote() = default;
    // Casts it.
    Vote(BallotBox& box, std::atomic<std::uint64_t>& tickets, int ranks, Question question,
         bool needs_setup);

    [[nodiscard]] Outcome outcome() const;
    // Makes it lost, unless it is unanimous by now.
    void withdraw() const;

private:
    BallotBox* box_ = nullptr;  // null if it came too late, or was on another question
    std::uint32_t number_ = 0;
    unsigned ranks_ = 0;
    std::uint64_t earlier_result_ = 0;
};

}  // namespace gpu_tuned
