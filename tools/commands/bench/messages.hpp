// The buffers of the messages between two ranks, with other data in each message and each run.
#pragma once

#include "commands/bench/pattern.hpp"
#include "measure/workload.hpp"

namespace gpu_tuned::bench {

struct Traffic {
    Pattern pattern = Pattern::latency;
    job::Memory memory = job::Memory::host;
    std::size_t bytes = 0;     // of a message
    std::size_t messages = 0;  // that rank 0 sends in a run
    int peer = 0;              // rank 0's
};

// Each message of a run has a block of its own, so that all can be checked after the timing.
class Messages final : public measure::TimedBuffers {
public:
    explicit Messages(const Traffic& traffic);

    [[nodiscard]] const Traffic& traffic() const { return traffic_; }
    // Null on a rank that sends, or receives, no data.
    [[nodiscard]] const measure::Area* outgoing() const { return send_ ? &*send_ : nullptr; }
    [[nodiscard]] const measure::Area* incoming() const { return receive_ ? &*receive_ : nullptr; }
    // The other end, on the two ranks that take part.
    [[nodiscard]] int partner() const { return rank_ == 0 ? traffic_.peer : 0; }
    [[nodiscard]] bool sends_first() const { return rank_ == 0; }

    [[nodiscard]] std::string describe() const override;
    [[nodiscard]] std::size_t bytes_to_a_peer() const override {
        return traffic_.bytes * traffic_.messages;
    }
    void rewrite() override;
    [[nodiscard]] std::string fault() const override;

private:
    [[nodiscard]] std::uint64_t seed_of(std::size_t message, int sender) const;

    Traffic traffic_;
    int rank_;
    std::uint64_t run_ = 0;
    std::optional<measure::Area> send_;
    std::optional<measure::Area> receive_;
};

}  // namespace gpu_tuned::bench
