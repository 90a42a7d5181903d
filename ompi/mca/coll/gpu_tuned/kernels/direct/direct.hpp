// Runs a direct algorithm through the inboxes, one tile of every part in each epoch. Freestanding.
//
// A thread reads a unit of the input before it writes that unit of the output, and no other thread
// touches either, so a call may be in place.
//
// Words stay in an inbox until its owner has finished their epoch. So a kernel that has given a
// wait up can be resumed, and its peers notice only the delay.
#pragma once

#include "kernels/direct/abi.hpp"
#include "kernels/gpu/reductions.hpp"
#include "kernels/in_kernel/inbox.hpp"

namespace gpu_tuned::kernels::in_kernel {

// The same value, which AMD's compiler keeps in a vector register. Scalar ones are scarce.
template <class Integer>
GPU_TUNED_INLINE Integer in_vector_register(Integer value) {
#ifdef __AMDGCN__
    asm volatile("" : "+v"(value));
#endif
    return value;
}

// The same value, of which AMD's compiler knows nothing. It would otherwise work out all that
// follows from the arguments before the first epoch, and have no registers left to keep that in.
GPU_TUNED_INLINE unsigned opaque(unsigned same_in_the_block) {
#ifdef __AMDGCN__
    return __builtin_amdgcn_readfirstlane(in_vector_register(same_in_the_block));
#else
    return same_in_the_block;
#endif
}

class DirectEpoch {
public:
    GPU_TUNED_INLINE DirectEpoch(const DirectArguments& args, const CommArguments& comm,
                                 unsigned round)
        : args_(args), comm_(comm), round_(round) {
        comm_.rank = static_cast<unsigned char>(opaque(comm_.rank));
        comm_.ranks = static_cast<unsigned char>(opaque(comm_.ranks));
    }

    static constexpr unsigned not_begun = ~0U;

    // This thread's share. False if it gave a wait up. It keeps the `next` unit to reduce, since
    // the results of earlier ones may have replaced their input. All else that follows a wait can
    // be repeated.
    [[nodiscard]] GPU_TUNED_INLINE bool run(unsigned& next) const {
        if (opaque(next == not_begun ? 1 : 0) != 0) {
            begin();
            next = thread_in_block();
        }
        for (unsigned index = thread_in_block(); index < inbox::tile_units; index += block_size()) {
            if (index == next && reduce(index)) {
                next += block_size();
            }
        }
        bool goes_on = next >= inbox::tile_units;
        flush();
        for (unsigned index = thread_in_block(); index < inbox::tile_units; index += block_size()) {
            goes_on = goes_on && gather(index);
        }
        return goes_on && (thread_in_block() > 0 || hear_from_all());
    }

private:
    // Loads from so many ranks' memory are issued before any is waited for.
    static constexpr unsigned batch = 4;

    struct Place {
        Size offset;
        unsigned bytes;  // 0 beyond the end of the part
    };

    GPU_TUNED_INLINE static bool has(unsigned set, unsigned rank) { return (set >> rank & 1) != 0; }

    [[nodiscard]] GPU_TUNED_INLINE Parts parts() const {
        return static_cast<Parts>(opaque(static_cast<unsigned>(args_.parts)));
    }

    [[nodiscard]] GPU_TUNED_INLINE Epoch epoch_with(unsigned peer) const {
        return {comm_, peer, round_};
    }

    [[nodiscard]] GPU_TUNED_INLINE Place place_of(unsigned owner, unsigned index) const {
        const unsigned part = parts() == Parts::whole ? 0 : owner;
        const Size tile = Size{round_} * args_.blocks + block_index();
        const Size offset = args_.offsets[part] + (tile * inbox::tile_units + index) * unit_bytes;
        const Size end = args_.offsets[part + 1];
        const Size left = offset < end ? end - offset : 0;
        return {offset, static_cast<unsigned>(left < unit_bytes ? left : unit_bytes)};
    }

    // Those of `owners` whose parts have that unit.
    [[nodiscard]] GPU_TUNED_INLINE unsigned having(unsigned owners, unsigned index) const {
        unsigned set = 0;
        for (unsigned rank = 0; owners >> rank != 0; ++rank) {
            set |= place_of(rank, index).bytes > 0 ? 1U << rank : 0;
        }
        return set & owners;
    }

    [[nodiscard]] GPU_TUNED_INLINE Unit input_for(unsigned owner, unsigned index) const {
        const Place place = place_of(owner, index);
        return load_unit(args_.input + place.offset, place.bytes);
    }
    GPU_TUNED_INLINE void output_of(unsigned owner, unsigned index, const Unit& unit) const {
        const Place place = place_of(owner, index);
        store_unit(args_.output + place.offset, place.bytes, unit, opaque(args_.gaps));
    }

    GPU_TUNED_INLINE void flush() const {
        if (opaque(comm_.flushes) != 0) {
            fence_system();
        }
    }

    // All that needs no wait.
    GPU_TUNED_INLINE void begin() const {
        for (unsigned peer = 0; peer < comm_.ranks; ++peer) {
            if (peer != comm_.rank) {
                const Epoch epoch = epoch_with(peer);
                epoch.retire_old_flags();
                if (thread_in_block() == 0) {
                    epoch.show_presence();
                }
            }
        }
        for (unsigned index = thread_in_block(); index < inbox::tile_units; index += block_size()) {
            scatter(index);
        }
        flush();
    }

    // The grid's first thread may tell the host who is late.
    [[nodiscard]] GPU_TUNED_INLINE bool gives_up(Spin& spin) const {
        if (!spin.is_time_to_look(comm_)) {
            return false;
        }
        if ((thread_in_block() | opaque(block_index()) | (opaque(comm_.names_absent ? 0 : 1))) ==
            0) {
            Size absent = 0;
#pragma GCC unroll 1
            for (unsigned peer = 0; peer < comm_.ranks; ++peer) {
                if (peer != comm_.rank && !epoch_with(peer).is_present()) {
                    absent = Size{epoch_with(peer).flag()} << 32 | static_cast<unsigned>(absent) |
                             1U << peer;
                }
            }
            store_relaxed(comm_.stop + __builtin_offsetof(HostWords, absent), absent);
        }
        return spin.must_stop(comm_);
    }

    // Calls `use(rank, unit)` for each of `senders` in rank order. This rank's unit is its input's.
    template <class Use>
    [[nodiscard]] GPU_TUNED_INLINE bool receive(unsigned phase, unsigned index, unsigned senders,
                                                Use use) const {
        const unsigned peers = senders & ~(1U << comm_.rank);
        const Unit own = senders != peers ? input_for(comm_.rank, index) : Unit{};
#pragma GCC unroll 1
        for (unsigned first = 0; first < comm_.ranks; first += batch) {
            Packet packets[batch]{};
            if (!await(phase, index, first, peers >> first, packets)) {
                return false;
            }
            // The units rotate, as an index would move them out of registers.
            Unit units[batch] = {packets[0].unit(), packets[1].unit(), packets[2].unit(),
                                 packets[3].unit()};
#pragma GCC unroll 1
            for (unsigned rank = first; rank < first + batch; ++rank) {
                if (has(senders, rank)) {
                    use(rank, rank == comm_.rank ? own : units[0]);
                }
                units[0] = units[1];
                units[1] = units[2];
                units[2] = units[3];
            }
        }
        return true;
    }

    // Bit k of `wanted` stands for rank `first + k`.
    [[nodiscard]] GPU_TUNED_INLINE bool await(unsigned phase, unsigned index, unsigned first,
                                              unsigned wanted, Packet (&packets)[batch]) const {
        wanted %= 1U << batch;
        Epoch epochs[batch]{};
#pragma GCC unroll 4
        for (unsigned i = 0; i < batch; ++i) {
            if (has(wanted, i)) {
                epochs[i] = epoch_with(first + i);
            }
        }
        for (Spin spin;;) {
#pragma GCC unroll 4
            for (unsigned i = 0; i < batch; ++i) {
                if (has(wanted, i)) {
                    packets[i] = epochs[i].look(phase, index);
                }
            }
#pragma GCC unroll 4
            for (unsigned i = 0; i < batch; ++i) {
                wanted &= packets[i].has_flag(epochs[i].flag()) ? ~(1U << i) : ~0U;
            }
            if (wanted == 0 || gives_up(spin)) {
                return wanted == 0;
            }
        }
    }

    GPU_TUNED_INLINE void scatter(unsigned index) const {
        const unsigned owners = having(opaque(args_.owners), index);
#pragma GCC unroll 1
        for (unsigned first = 0; first < comm_.ranks; first += batch) {
            Unit units[batch]{};
#pragma GCC unroll 4
            for (unsigned i = 0; i < batch; ++i) {
                if (has(owners, first + i)) {
                    units[i] = input_for(first + i, index);
                }
            }
#pragma GCC unroll 4
            for (unsigned i = 0; i < batch; ++i) {
                if (has(owners, first + i)) {
                    epoch_with(first + i).send(0, index, units[i]);
                }
            }
        }
    }

    // The branch is the same for the whole grid, and is cheap beside the wait. With one kernel for
    // all reductions, nothing has to be loaded later, which could wait for a kernel that spins.
    GPU_TUNED_INLINE void reduce_in(Partial<4>& partial, Unit& unit, bool first, bool last) const {
#define GPU_TUNED_CASE(op, type)         \
    case index_of({Op::op, Type::type}): \
        return in_kernel::reduce_in<Op::op, Type::type>(partial, unit, first, last);
        switch (opaque(args_.reduction)) {
            GPU_TUNED_DEVICE_REDUCTIONS(GPU_TUNED_CASE)
            default:
                return;
        }
#undef GPU_TUNED_CASE
    }

    [[nodiscard]] GPU_TUNED_INLINE bool reduce(unsigned index) const {
        const unsigned contributors = opaque(args_.contributors);
        if (place_of(comm_.rank, index).bytes == 0) {
            return true;
        }
        Partial<4> partial{};
        Unit result{};
        const auto take = [&](unsigned rank, const Unit& unit) __attribute__((always_inline)) {
            result = unit;
            if (parts() == Parts::exchanged) {
                output_of(rank, index, unit);
            } else if (contributors != 1U << rank) {  // A copy keeps every bit, even of a NaN.
                reduce_in(partial, result, contributors % (1U << rank) == 0,
                          contributors >> rank == 1);
            }
        };
        if (!receive(0, index, contributors, take)) {
            return false;
        }
        const unsigned recipients = opaque(args_.recipients);
        for (unsigned peer = 0; recipients >> peer != 0; ++peer) {
            if (has(recipients, peer) && peer != comm_.rank) {
                epoch_with(peer).send(1, index, result);
            }
        }
        if (has(recipients, comm_.rank)) {
            output_of(comm_.rank, index, result);
        }
        return true;
    }

    [[nodiscard]] GPU_TUNED_INLINE bool gather(unsigned index) const {
        const unsigned producers = having(opaque(args_.producers), index);
        return producers == 0 ||
               receive(1, index, producers,
                       [&](unsigned rank, const Unit& unit)
                           __attribute__((always_inline)) { output_of(rank, index, unit); });
    }

    // Thread 0 has had the first unit of every peer that has sent any.
    [[nodiscard]] GPU_TUNED_INLINE bool hear_from_all() const {
        const unsigned heard =
            (place_of(comm_.rank, 0).bytes > 0 ? opaque(args_.contributors) : 0) |
            having(opaque(args_.producers), 0) | 1U << comm_.rank;
        Spin spin;
        for (unsigned peer = 0; peer < comm_.ranks;) {
            if (has(heard, peer) || epoch_with(peer).is_present()) {
                ++peer;
            } else if (gives_up(spin)) {
                return false;
            }
        }
        return true;
    }

    const DirectArguments& args_;
    CommArguments comm_;
    unsigned round_;
};

GPU_TUNED_INLINE void count_epochs_with_all(const CommArguments& comm, unsigned epochs) {
    for (unsigned peer = in_vector_register(thread_in_block()); peer < comm.ranks;
         peer += block_size()) {
        count_epochs(comm, peer, epochs);
    }
}

GPU_TUNED_INLINE Address checkpoint_in(Address state) {
    return state + __builtin_offsetof(State, checkpoints) +
           in_vector_register(block_index()) * sizeof(Checkpoint);
}

GPU_TUNED_INLINE Address own_next_in(Address state) {
    return checkpoint_in(state) + __builtin_offsetof(Checkpoint, next) +
           in_vector_register(thread_in_block()) * sizeof(unsigned);
}

// Epochs count even if they were given up, so that a failed probe leaves the GPUs in step.
GPU_TUNED_INLINE void run_direct(const DirectArguments& args) {
    CommArguments comm = args.comm;
    comm.inboxes = in_vector_register(comm.inboxes);
    const unsigned rounds = args.rounds + (block_index() < args.longer_blocks ? 1 : 0);
    unsigned round = 0;
    unsigned next = DirectEpoch::not_begun;
    if (args.resumes) {
        round = opaque(load<unsigned>(checkpoint_in(comm.state)));
        next = load<unsigned>(own_next_in(comm.state));
        count_epochs_with_all(comm, -rounds);
        block_barrier();
    }
    while (round < rounds && !block_any(!DirectEpoch(args, comm, round).run(next))) {
        ++round;
        next = in_vector_register(DirectEpoch::not_begun);
    }
    count_epochs_with_all(comm, rounds);
    if (round < rounds) {
        store(own_next_in(comm.state), next);
    }
    if (in_vector_register(thread_in_block()) == 0) {
        store(checkpoint_in(comm.state), round);
    }
}

}  // namespace gpu_tuned::kernels::in_kernel
