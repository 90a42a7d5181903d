#include "transport/shm/fifo_table.hpp"

namespace gpu_tuned {

Fifo& FifoTable::between(std::size_t sender, std::size_t receiver, int conn_index) const {
    for (Entry* link = &entries_[receiver * ranks_ + sender];;) {
        Arena::Offset found = link->load(std::memory_order_acquire);
        if (found == Arena::none) {
            const Arena::Offset made = Fifo::create(*arena_, conn_index);
            if (link->compare_exchange_strong(found, made)) {
                return arena_->at<Fifo>(made);
            }
            Fifo::destroy(*arena_, made);
        }
        auto& fifo = arena_->at<Fifo>(found);
        if (fifo.conn_index == conn_index) {
            return fifo;
        }
        link = &fifo.next;
    }
}

void FifoTable::clear_fifos() const {
    for (const Entry& entry : std::span(entries_, ranks_ * ranks_)) {
        for (Arena::Offset offset = entry; offset != Arena::none;) {
            auto& fifo = arena_->at<Fifo>(offset);
            fifo.clear(*arena_);
            offset = fifo.next;
        }
    }
}

void FifoTable::destroy_fifos() const {
    for (Entry& entry : std::span(entries_, ranks_ * ranks_)) {
        for (Arena::Offset offset = entry; offset != Arena::none;) {
            Fifo::destroy(*arena_, std::exchange(offset, arena_->at<Fifo>(offset).next));
        }
        entry.store(Arena::none, std::memory_order_relaxed);
    }
}

}  // namespace gpu_tuned
