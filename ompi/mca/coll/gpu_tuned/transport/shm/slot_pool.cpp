#include "transport/shm/slot_pool.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace gpu_tuned {
namespace {

std::uint64_t low_bits(std::size_t count) { return ~std::uint64_t{0} >> (64 - count); }

// A bit at the start of each aligned run of `length` clear bits, which is a power of two.
std::uint64_t free_runs(std::uint64_t taken, std::size_t length) {
    std::uint64_t runs = ~taken;
    if (length == 1) {
        return runs;
    }
    std::uint64_t starts = 1;
    for (std::size_t width = 1; width < 64; width *= 2) {
        if (width < length) {
            runs &= runs >> width;
        } else {
            starts |= starts << width;
        }
    }
    return runs & starts;
}

}  // namespace

SlotPool::SlotPool(Arena& arena, const bool& uses_threads, int numa_node)
    : arena_(arena), uses_threads_(uses_threads), numa_node_(numa_node) {
    if (!add_extent()) {
        throw std::runtime_error(
            "it has reached coll_gpu_tuned_shared_memory_limit, or the system's limit");
    }
    unread_.reserve(2 * units_per_extent);  // timing decides how many a warm call needs
}

// The arena may outlive this process, as that of the job that has spawned it does.
SlotPool::~SlotPool() {
    collect();
    for (const Extent& extent : extents_) {
        if (extent.taken == decltype(extent.taken){}) {
            arena_.free(extent.offset, extent_bytes);
        }
    }
}

[[gnu::noinline]] bool SlotPool::add_extent() {
    const Arena::Offset offset = arena_.try_allocate(extent_bytes);
    if (offset == Arena::none) {
        return false;
    }
    extents_.push_back({arena_.at(offset, extent_bytes), offset});
    if (numa_node_ >= 0) {
        prefer_numa_node({extents_.back().data, extent_bytes}, numa_node_);
    }
    return true;
}

// The lowest that is free, so that short payloads touch few pages.
std::size_t SlotPool::Extent::first_free(std::size_t units) const {
    for (std::size_t word = 0; word < taken.size(); ++word) {
        if (const std::uint64_t runs = free_runs(taken[word], units); runs != 0) {
            return 64 * word + std::countr_zero(runs);
        }
    }
    return units_per_extent;
}

Slot SlotPool::find(std::size_t extent_index, std::size_t bytes) {
    if (extent_index == extents_.size() && !add_extent()) {
        return {};
    }
    Extent& extent = extents_[extent_index];
    const std::size_t units = units_for(bytes);
    const std::size_t unit = extent.first_free(units);
    if (unit == units_per_extent) {
        return {};
    }
    extent.taken[unit / 64] |= low_bits(units) << unit % 64;
    extent.references[unit] = 1;
    return {{static_cast<Arena::Offset>(extent.offset + unit * unit_bytes / cache_line_bytes),
             static_cast<std::uint32_t>(units * unit_bytes)},
            extent.data + unit * unit_bytes,
            static_cast<std::uint32_t>(extent_index * units_per_extent + unit)};
}

[[gnu::flatten]] void SlotPool::prefetch_next(std::size_t bytes) {
    const auto lock = lock_if_threaded();
    const Extent& extent = extents_.front();
    if (const std::size_t unit = extent.first_free(units_for(bytes)); unit < units_per_extent) {
        prefetch_for_write(extent.data + unit * unit_bytes, bytes);
    }
}

void SlotPool::begin_lending() {
    const auto lock = lock_if_threaded();
    loans_.begin_lending();
}

[[gnu::flatten]] Slot SlotPool::take_own(std::size_t bytes, bool suits_loan) {
    Slot slot = find(0, bytes);
    if (!slot) {
        collect();
        slot = find(0, bytes);
    }
    return slot && suits_loan ? loans_.lend(slot) : slot;
}

Slot SlotPool::take_from_reserve(std::size_t bytes) {
    const auto lock = lock_if_threaded();
    Slot slot = find(1, bytes);
    for (std::size_t extent = 0; !slot && extent <= extents_.size(); ++extent) {
        slot = find(extent, unit_bytes);
    }
    return slot;
}

void SlotPool::add_reference(const Slot& slot) {
    const auto lock = lock_if_threaded();
    ++extents_[slot.first_unit / units_per_extent].references[slot.first_unit % units_per_extent];
}

void SlotPool::drop_reference(const Slot& slot) {
    const auto lock = lock_if_threaded();
    drop(slot);
}

void SlotPool::drop(const Slot& slot) {
    if (slot.is_on_loan()) {
        return loans_.give_back(slot);
    }
    Extent& extent = extents_[slot.first_unit / units_per_extent];
    const std::size_t unit = slot.first_unit % units_per_extent;
    if (--extent.references[unit] == 0) {
        extent.taken[unit / 64] &= ~(low_bits(slot.bytes / unit_bytes) << unit % 64);
    }
}

// Credits lie in their readers' caches. Fetching them now, when a packet is already on its way,
// spares the next one the wait.
[[gnu::flatten]] void SlotPool::drop_when_read(const Slot& slot, const Fifo& fifo,
                                               std::uint64_t mark) {
    const auto lock = lock_if_threaded();
    unread_.push_back({slot, &fifo, fifo.generation.load(std::memory_order_relaxed), mark});
    if (unread_.size() >= unread_to_collect_) {
        collect();
    }
}

[[gnu::noinline]] void SlotPool::collect() {
    std::erase_if(unread_, [this](const Unread& packet) {
        const bool is_over =
            packet.fifo->credits.lines.load(std::memory_order_acquire) >= packet.mark ||
            packet.fifo->generation.load(std::memory_order_acquire) != packet.generation;
        if (is_over) {
            drop(packet.slot);
        }
        return is_over;
    });
    loans_.collect([this](const Slot& slot) { drop(slot); });
    unread_to_collect_ = 2 * unread_.size() + 6;
}

bool SlotPool::admit_busy_fifo() {
    constexpr int most_busy_fifos = 64;
    const auto lock = lock_if_threaded();
    const bool has_room = busy_fifos_ < most_busy_fifos;
    busy_fifos_ += has_room ? 1 : 0;
    return has_room;
}

void SlotPool::dismiss_busy_fifo() {
    const auto lock = lock_if_threaded();
    --busy_fifos_;
}

}  // namespace gpu_tuned
