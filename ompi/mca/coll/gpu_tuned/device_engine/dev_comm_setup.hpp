// Gives the ranks of a context what their kernels need of each other. It never waits:
//
//   1. Each loads its kernels and allocates, and tells all others of its memory.
//   2. Each maps the others' memory, and tells whether it could, and whether a probe is due.
//   3. After a probe, each tells whether it has passed.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "device/dev_comm.hpp"
#include "device_engine/refusal.hpp"
#include "oob/oob_coll.hpp"

namespace gpu_tuned {

// What a context's kernels have in common, once it is set up.
struct Peers {
    kernels::in_kernel::CommArguments arguments{};
    device::DevComm::Mappings mappings;
    unsigned gpus = 0;             // a bit for the number of each rank's
    unsigned fifo_sets = 0;        // a bit for each of this rank's that the others have mapped
    unsigned resident_blocks = 0;  // of the direct kernel, on the smallest of the GPUs
    bool uncached = false;
    bool cheap_fence = false;
};

class DevCommSetup {
public:
    // Enough for a GPU that is busy with the application's kernels.
    static constexpr std::chrono::seconds longest_probe{5};

    struct Wanted {
        unsigned own_number = 0;
        unsigned gpus = 0;  // that the node can number
        std::optional<unsigned> fifo_set;
    };

    // `links` must carry nothing else meanwhile.
    DevCommSetup(const CommInfo& comm, Links& links, device::Gpu& gpu, device::DevComm& dev_comm,
                 const Wanted& wanted);

    // True if anything changed.
    bool advance();
    // It has ended, unless a probe is due.
    [[nodiscard]] bool is_idle() const { return round_ == Round::none; }
    [[nodiscard]] bool needs_probe() const { return needs_probe_; }
    // Once that has ended on this rank.
    void conclude_probe();

    // The first rank's that cannot go on.
    [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }
    [[nodiscard]] const Peers& peers() const { return peers_; }

private:
    enum class Round : std::uint8_t { none, memory, mappings, probe };

    struct Status {
        RefusalReason reason = RefusalReason::none;
        bool needs_probe = false;
    };
    struct Memory {
        device::DevComm::Exports exports{};
        Status status;
        std::uint16_t number = 0;
        std::uint16_t uncached = 0;
        std::uint16_t cheap_fence = 0;
        std::uint64_t resident_blocks = 0;
    };

    template <class Work>
    RefusalReason attempt(Work work);
    RefusalReason allocate(const Wanted& wanted);
    RefusalReason map();
    void describe_peers();
    template <class Records, class Member>
    bool is_refused(const Records& records, Member status_of);

    const CommInfo& comm_;
    device::Gpu& gpu_;
    device::DevComm& dev_comm_;
    OobColl oob_;
    Round round_ = Round::memory;
    bool is_exchanging_ = false;
    device::Event ready_;  // what the round's record tells of
    std::vector<Memory> memories_;
    std::vector<Status> statuses_;
    std::string detail_;
    bool needs_probe_ = false;
    std::optional<Refusal> refusal_;
    Peers peers_;
};

}  // namespace gpu_tuned
