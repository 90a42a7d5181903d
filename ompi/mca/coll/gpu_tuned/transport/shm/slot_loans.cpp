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

}  // namespace gpu_tuned
