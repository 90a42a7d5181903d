#include "commands/bench/messages.hpp"

#include <cstring>

#include "commands/bench/report.hpp"
#include "mpi_job/session.hpp"

namespace gpu_tuned::bench {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

// The factor is odd, so no word repeats in a message, and even the first byte differs between
// neighbouring seeds.
std::uint64_t word_at(std::size_t offset, std::uint64_t seed) {
    return (seed + (offset / word_bytes << 32)) * 0x9e3779b97f4a7c15 + offset;
}

void fill(std::byte* message, std::size_t bytes, std::uint64_t seed) {
    const std::size_t whole = bytes - bytes % word_bytes;
    for (std::size_t offset = 0; offset < whole; offset += word_bytes) {
        const std::uint64_t word = word_at(offset, seed);
        std::memcpy(message + offset, &word, word_bytes);
    }
    const std::uint64_t last = word_at(whole, seed);
    std::memcpy(message + whole, &last, bytes - whole);
}

std::optional<std::size_t> first_wrong_word(const std::byte* message, std::size_t bytes,
                                            std::uint64_t seed) {
    const std::size_t whole = bytes - bytes % word_bytes;
    for (std::size_t offset = 0; offset < whole; offset += word_bytes) {
        const std::uint64_t word = word_at(offset, seed);
        if (std::memcmp(message + offset, &word, word_bytes) != 0) {
            return offset;
        }
    }
    const std::uint64_t last = word_at(whole, seed);
    return std::memcmp(message + whole, &last, bytes - whole) != 0 ? std::optional(whole)
                                                                   : std::nullopt;
}

}  // namespace

Messages::Messages(const Traffic& traffic) : traffic_(traffic), rank_(job::world_rank()) {
    const auto make = [&](std::optional<measure::Area>& area) {
        area.emplace(traffic.memory, job::predefined(MPI_BYTE, 1), traffic.messages, traffic.bytes);
    };
    const bool is_answered = traffic.pattern == Pattern::latency;
    if (rank_ == 0 || (rank_ == traffic.peer && is_answered)) {
        make(send_);
    }
    if (rank_ == traffic.peer || (rank_ == 0 && is_answered)) {
        make(receive_);
    }
}

std::string Messages::describe() const {
    return fmt::format("{} of {} bytes in {} memory", subject_name(traffic_.pattern),
                       traffic_.bytes, name_of(traffic_.memory));
}

// The run's factor is odd and beyond the most messages, so that a stale byte is wrong too.
std::uint64_t Messages::seed_of(std::size_t message, int sender) const {
    return run_ * 10007 + 2 * message + (sender == 0 ? 0 : 1);
}

void Messages::rewrite() {
    ++run_;
    if (send_) {
        for (std::size_t index = 0; index < traffic_.messages; ++index) {
            fill(send_->block(index), traffic_.bytes, seed_of(index, rank_));
        }
        send_->upload();
    }
}

std::string Messages::fault() const {
    if (!receive_) {
        return {};
    }
    receive_->download();
    for (std::size_t index = 0; index < traffic_.messages; ++index) {
        if (const auto offset = first_wrong_word(receive_->block(index), traffic_.bytes,
                                                 seed_of(index, partner()))) {
            return fmt::format("the word at byte {} of message {} is wrong", *offset, index);
        }
    }
    return {};
}

}  // namespace gpu_tuned::bench
