#include "transport/shm/slot_loans.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "transport/shm/fifo.hpp"

namespace gpu_tuned {

void SlotLoans::begin_lending() {
    constexpr std::size_t bytes = 2 * std::bit_ceil(sizeof(Fifo));  // see Fifo::generation
    static_assert(ticket_count * sizeof(Ticket) <= bytes);
    if (tickets_ != nullptr) {
        return;
    }
    first_ticket_ = arena_.try_allocate(bytes);
    if (first_ticket_ == Arena::none) {
        return;
    }
    tickets_ = reinterpret_cast<Ticket*>(arena_.at(first_ticket_, bytes));
    for (Ticket& ticket : std::span(tickets_, ticket_count)) {
        ticket.turn.store(1, std::memory_order_relaxed);
    }
}

void SlotLoans::note_read(const SlotDescriptor& slot, PeerId peer) {
    loans_earned_ = std::min(loans_earned_ + 1, most_remembered);
    if (tickets_ == nullptr || !slot.is_on_loan() || slot.numa_node != numa_node_) {
        return;
    }
    prefetch_for_write(arena_.at(slot.ticket, sizeof(Ticket)));
    read_[++reads_ % read_.size()] = {{slot, arena_.at(slot.offset, slot.bytes), 0, true}, peer};
}

Slot SlotLoans::borrow(std::size_t bytes, PeerId peer) {
    for (std::size_t age = 0; age < read_.size(); ++age) {
        Read& known = read_[(reads_ - age) % read_.size()];
        if (known.peer == peer && known.slot.bytes >= bytes) {
            if (Slot slot = std::exchange(known.slot, {}); move_ticket(slot, 2)) {
                slot.turn += 2;
                return slot;
            }
        }
    }
    return {};
}

// Where data flows only one way, tickets would be a cost without a gain.
Slot SlotLoans::lend(const Slot& slot) {
    constexpr std::size_t most_lent_bytes = std::size_t{512} << 10;
    if (loans_earned_ == 0 || tickets_ == nullptr || lent_bytes_ + slot.bytes > most_lent_bytes) {
        return slot;
    }
    const std::size_t index = std::ranges::find(lent_, nullptr, &Slot::data) - lent_.begin();
    if (index == lent_.size()) {
        return slot;
    }
    --loans_earned_;
    lent_[index] = slot;
    lent_bytes_ += slot.bytes;
    Slot loan = slot;
    loan.ticket = first_ticket_ + index * sizeof(Ticket) / cache_line_bytes;
    loan.numa_node = numa_node_;
    loan.turn = tickets_[index].turn.load(std::memory_order_relaxed) + 1;
    tickets_[index].turn.store(loan.turn, std::memory_order_relaxed);
    return loan;
}

// A failed exchange would still take the line from the process that is to use it next.
bool SlotLoans::move_ticket(const SlotDescriptor& slot, std::uint64_t step) {
    auto& ticket =
        *reinterpret_cast<std::atomic<std::uint64_t>*>(arena_.at(slot.ticket, sizeof(Ticket)));
    std::uint64_t turn = slot.turn;
    return ticket.load(std::memory_order_relaxed) == turn &&
           ticket.compare_exchange_strong(turn, turn + step, std::memory_order_acq_rel);
}

}  // namespace gpu_tuned
