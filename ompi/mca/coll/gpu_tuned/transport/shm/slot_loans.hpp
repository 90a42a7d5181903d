// Lets the only reader of a slot write its next payload for the same peer there. Reading has
// brought the lines into its cache, whereas those of its own slots are in their last readers'
// caches. A third process gets no such slot, since it may have yet to map that memory.
//
// A slot on loan has a ticket, which is a counter in shared memory. The packet names the ticket's
// value, its turn. Once the packet has been read, two processes may move the ticket on from that
// turn, and the first to do so decides what becomes of the slot:
//
//   the reader, to turn + 2   borrows it, and sends it back with that turn
//   the writer, to turn + 1   gives it back to its pool, which sees the odd value
//
// So nobody waits. A process that goes idle holds only slots that it has written.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "transport/shm/slot.hpp"

namespace gpu_tuned {

// One process's part in this. It has no lock of its own.
class SlotLoans {
public:
    // A process borrows only slots of its own NUMA node.
    SlotLoans(Arena& arena, int numa_node) : arena_(arena), numa_node_(numa_node) {}

    // Until then it neither lends nor borrows. Not for the arena of another job, where processes
    // come and go: nobody frees the tickets, or a pool that has a slot on loan.
    void begin_lending();

    // After a packet has been read, whether or not its slot is on loan. Throws if the descriptor is
    // damaged.
    void note_read(const SlotDescriptor& slot, PeerId peer) {
        loans_earned_ = std::min(loans_earned_ + 1, most_remembered);
        if (tickets_ != nullptr && slot.is_on_loan() && slot.numa_node == numa_node_) {
            Ticket& ticket = arena_.at<Ticket>(slot.ticket);
            prefetch_for_write(&ticket);
            read_[++reads_ % read_.size()] = {slot, arena_.at(slot.offset, slot.bytes), &ticket,
                                              peer};
        }
    }
    // Of the slots that it has read from `peer`, the latest that is large enough and still to be
    // had.
    [[nodiscard]] Slot borrow(std::size_t bytes, PeerId peer) {
        for (std::size_t age = 0; age < read_.size() && age < reads_; ++age) {
            Read& known = read_[(reads_ - age) % read_.size()];
            if (known.peer == peer && known.slot.bytes >= bytes) {
                Slot slot{known.slot, known.data, 0, true};
                known.slot.bytes = 0;
                if (known.ticket->move_on(slot.turn, 2)) {
                    slot.turn += 2;
                    return slot;
                }
            }
        }
        return {};
    }

    // Takes over the only reference to one of the pool's slots, and puts it on loan. If that is of
    // no use or too many are, it returns the slot as it is.
    [[nodiscard]] Slot lend(const Slot& slot);
    // For a slot on loan that has been read, or was not sent. Its reader may have been quicker.
    void give_back(const Slot& slot) { (void)arena_.at<Ticket>(slot.ticket).move_on(slot.turn, 1); }
    // Passes the slots that have been given back to `drop`, each with its reference.
    template <class Drop>
    void collect(Drop drop) {
        for (std::size_t index = 0; lent_bytes_ > 0 && index < lent_.size(); ++index) {
            if (Slot& slot = lent_[index];
                slot && tickets_[index].turn.load(std::memory_order_acquire) % 2 != 0) {
                lent_bytes_ -= slot.bytes;
                drop(std::exchange(slot, {}));
            }
        }
    }

private:
    struct alignas(2 * cache_line_bytes) Ticket {
        // A failed exchange would still take the line from the process that is to use it next.
        [[nodiscard]] bool move_on(std::uint64_t from, std::uint64_t step) {
            return turn.load(std::memory_order_relaxed) == from &&
                   turn.compare_exchange_strong(from, from + step, std::memory_order_acq_rel);
        }

        std::atomic<std::uint64_t> turn;
    };
    struct Read {
        SlotDescriptor slot;
        std::byte* data = nullptr;
        Ticket* ticket = nullptr;
        PeerId peer = 0;
    };
    static constexpr std::size_t ticket_count = 8;
    static constexpr std::size_t most_remembered = 4;

    Arena& arena_;
    int numa_node_;
    Arena::Offset first_ticket_ = Arena::none;
    Ticket* tickets_ = nullptr;
    std::array<Slot, ticket_count> lent_;  // by ticket
    std::size_t lent_bytes_ = 0;
    std::size_t loans_earned_ = 0;            // one for each slot that it has read lately
    std::array<Read, most_remembered> read_;  // a ring, in which some may be empty
    std::size_t reads_ = 0;
};

}  // namespace gpu_tuned
