#include "node/vote.hpp"

#include <bit>

namespace gpu_tuned {
namespace {

struct Tally {
    std::uint32_t number;
    std::uint32_t digest : 25;
    std::uint32_t count : 5;
    std::uint32_t needs_setup : 1;
    std::uint32_t is_closed : 1;
};

Tally as_tally(std::uint64_t word) { return std::bit_cast<Tally>(word); }

// A tally that seems further ahead than any rank can get is a very old one.
bool is_later(std::uint32_t number, std::uint32_t than) { return number - than - 1 < 1U << 24; }

}  // namespace

Vote::Vote(BallotBox& box, std::atomic<std::uint64_t>& tickets, int ranks, Question question,
           bool needs_setup)
    : number_(question.number), ranks_(ranks), earlier_result_(box.result) {
    const Tally first{number_, (question.digest ^ question.digest >> 25) % (1U << 25), 0, 0, 0};
    Tally next{};
    for (std::uint64_t word = box.tally;;) {
        const Tally seen = as_tally(word);
        // One that is complete without this rank is from an earlier cycle of the numbers.
        next = seen.number == number_ && seen.count % ranks_ != 0 ? seen : first;
        if (is_later(seen.number, number_) || next.is_closed != 0 || next.digest != first.digest) {
            return;
        }
        ++next.count;
        next.needs_setup |= needs_setup ? 1 : 0;
        if (box.tally.compare_exchange_weak(word, std::bit_cast<std::uint64_t>(next))) {
            break;
        }
    }
    box_ = &box;
    if (next.count == ranks_) {
        box.result = ++tickets << 1 | next.needs_setup;
    }
}

// No rank goes on from a vote that was won before its result is there, so that is read last.
Vote::Outcome Vote::outcome() const {
    if (box_ == nullptr) {
        return {};
    }
    const Tally tally = as_tally(box_->tally);
    if (const std::uint64_t result = box_->result; result != earlier_result_) {
        return {State::won, result >> 1, (result & 1) != 0};
    }
    if (tally.number != number_ || tally.is_closed != 0) {
        return {};
    }
    return {tally.count == ranks_ ? State::counted : State::open};
}

void Vote::withdraw() const {
    for (std::uint64_t word = box_ != nullptr ? box_->tally.load() : 0; box_ != nullptr;) {
        Tally tally = as_tally(word);
        tally.is_closed = 1;
        if (tally.number != number_ || tally.count == ranks_ ||
            box_->tally.compare_exchange_weak(word, std::bit_cast<std::uint64_t>(tally))) {
            return;
        }
    }
}

}  // namespace gpu_tuned
