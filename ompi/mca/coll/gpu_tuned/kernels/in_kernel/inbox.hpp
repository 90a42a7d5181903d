// A block's epochs with its peers, as abi.hpp describes them. Freestanding.
#pragma once

#include "kernels/in_kernel/spin.hpp"
#include "kernels/in_kernel/units.hpp"

namespace gpu_tuned::kernels::in_kernel {

GPU_TUNED_INLINE unsigned gpu_of(const CommArguments& comm, unsigned rank) {
    return comm.gpus >> 4 * rank & 0xf;
}

GPU_TUNED_INLINE Address peer_memory_of(const CommArguments& comm, unsigned rank) {
    return comm.state + __builtin_offsetof(State, peers) + gpu_of(comm, rank) * sizeof(PeerMemory);
}

GPU_TUNED_INLINE Address epoch_count_with(const CommArguments& comm, unsigned peer) {
    return comm.state + __builtin_offsetof(State, epochs) +
           (block_index() * max_gpus + gpu_of(comm, peer)) * sizeof(unsigned);
}

// By one thread, after a barrier that follows the kernel's last epoch with that peer.
GPU_TUNED_INLINE void count_epochs(const CommArguments& comm, unsigned peer, unsigned epochs) {
    const Address count = epoch_count_with(comm, peer);
    store(count, load<unsigned>(count) + epochs);
}

// The words of one unit, as they were last seen.
struct Packet {
    Size words[words_per_unit];

    [[nodiscard]] GPU_TUNED_INLINE bool has_flag(unsigned flag) const {
        bool whole = true;
#pragma GCC unroll 4
        for (const Size word : words) {
            whole &= word >> 32 == flag;
        }
        return whole;
    }
    [[nodiscard]] GPU_TUNED_INLINE Unit unit() const {
        return Unit{static_cast<unsigned>(words[0]), static_cast<unsigned>(words[1]),
                    static_cast<unsigned>(words[2]), static_cast<unsigned>(words[3])};
    }
};

// This block's epoch with one peer.
class Epoch {
public:
    Epoch() = default;
    // `round` epochs into the kernel.
    GPU_TUNED_INLINE Epoch(const CommArguments& comm, unsigned peer, unsigned round)
        : flag_(first_flag + load<unsigned>(epoch_count_with(comm, peer)) + round),
          here_(bank_in(comm.inboxes, gpu_of(comm, peer))),
          there_(bank_in(load<Address>(peer_memory_of(comm, peer)), gpu_of(comm, comm.rank))) {}

    [[nodiscard]] GPU_TUNED_INLINE unsigned flag() const { return flag_; }
    [[nodiscard]] GPU_TUNED_INLINE Address here() const { return here_; }
    [[nodiscard]] GPU_TUNED_INLINE Address there() const { return there_; }

    GPU_TUNED_INLINE void send(unsigned phase, unsigned index, const Unit& unit) const {
        write(phase, index, unit, flag_);
    }
    [[nodiscard]] GPU_TUNED_INLINE Packet look(unsigned phase, unsigned index) const {
        Packet packet;
#pragma GCC unroll 4
        for (unsigned word = 0; word < words_per_unit; ++word) {
            packet.words[word] = load_relaxed(here_ + offset_of(phase, index, word));
        }
        return packet;
    }

    // These two stand in for data, where the peer gets none.
    GPU_TUNED_INLINE void show_presence() const {
        store_relaxed(there_ + inbox::presence, Size{flag_} << 32);
    }
    [[nodiscard]] GPU_TUNED_INLINE bool is_present() const {
        return load_relaxed(here_ + inbox::presence) >> 32 == flag_;
    }

    // By all threads, before they send. A word that only long messages use would keep its flag
    // until that came round again, so twice in a cycle every word is given one that has just
    // passed.
    GPU_TUNED_INLINE void retire_old_flags() const {
        constexpr unsigned last_of_half_a_cycle = 0x7fffffff;
        if (((flag_ | 1) & last_of_half_a_cycle) != last_of_half_a_cycle) {
            return;
        }
        const unsigned passed = flag_ - 2;
        for (unsigned index = thread_in_block(); index < inbox::tile_units; index += block_size()) {
            for (unsigned phase = 0; phase < inbox::phases; ++phase) {
                write(phase, index, Unit{}, passed);
            }
        }
        if (thread_in_block() == 0) {
            store_relaxed(there_ + inbox::credits, Size{passed} << 32);
            store_relaxed(there_ + inbox::credits + sizeof(Size), Size{passed} << 32);
        }
    }

private:
    [[nodiscard]] GPU_TUNED_INLINE Address bank_in(Address inboxes, unsigned writer) const {
        return inboxes +
               ((writer * max_blocks + block_index()) * 2 + flag_ % 2) * inbox::bank_bytes;
    }

    // Neighbouring threads touch neighbouring words.
    GPU_TUNED_INLINE static Size offset_of(unsigned phase, unsigned index, unsigned word) {
        return ((phase * words_per_unit + word) * inbox::tile_units + index) * sizeof(Size);
    }

    GPU_TUNED_INLINE void write(unsigned phase, unsigned index, const Unit& unit,
                                unsigned flag) const {
#pragma GCC unroll 4
        for (unsigned word = 0; word < words_per_unit; ++word) {
            store_relaxed(there_ + offset_of(phase, index, word), Size{flag} << 32 | unit[word]);
        }
    }

    unsigned flag_ = 0;
    Address here_ = 0;
    Address there_ = 0;
};

}  // namespace gpu_tuned::kernels::in_kernel
