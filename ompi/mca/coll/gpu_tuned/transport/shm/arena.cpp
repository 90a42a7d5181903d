#include "transport/shm/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <stdexcept>

#include "common/rounding.hpp"

namespace gpu_tuned {
namespace {

constexpr std::size_t most_bytes = (std::size_t{1} << 32) * cache_line_bytes;
constexpr std::size_t page_bytes = 4096;

std::size_t block_bytes(std::size_t bytes) {
    return std::bit_ceil(std::max(bytes, cache_line_bytes));
}

std::size_t window_for(std::size_t largest_block) {
    return std::max(std::bit_ceil(largest_block), Arena::least_window_bytes);
}

Arena::Offset offset_of(std::size_t byte) {
    return static_cast<Arena::Offset>(byte / cache_line_bytes);
}

}  // namespace

struct alignas(page_bytes) Arena::Header {
    // Small blocks are carved from the start of the file and whole windows from its end, so that
    // neither leaves gaps between the others. Both count cache lines.
    struct alignas(8) Carved {
        Offset from_start;
        Offset from_end;
    };
    // A stack of free blocks, each of which starts with the offset of the next.
    struct alignas(8) FreeList {
        Offset top;
        std::uint32_t changes;  // or a block that came back meanwhile would go unnoticed
    };

    std::uint64_t window_bytes;
    std::uint64_t limit;
    std::atomic<Carved> carved;
    std::array<std::atomic<FreeList>, 64> free_lists;  // by the logarithm of the size

    std::atomic<FreeList>& free_list(std::size_t bytes) {
        return free_lists[std::countr_zero(block_bytes(bytes))];
    }
};

Arena::Arena(std::size_t limit, std::size_t largest_block)
    : file_("gpu_tuned-arena", 4 * window_for(largest_block), most_bytes) {
    const std::size_t window = window_for(largest_block);
    map_first_window(window);
    header_->window_bytes = window;
    header_->limit = std::min(limit, file_.size() / 4 * 3);  // the rest is for allocate()
    header_->carved = {offset_of(sizeof(Header) + root_bytes), 0};
}

Arena::Arena(Descriptor file) : file_(std::move(file)) {
    std::uint64_t window = 0;
    if (pread(file_.descriptor(), &window, sizeof window, 0) != sizeof window ||
        !std::has_single_bit(window) || window < least_window_bytes || window > most_bytes) {
        throw std::runtime_error("the shared memory has a damaged header");
    }
    map_first_window(window);
}

Arena::~Arena() {
    for (std::byte* window : mapped_) {
        munmap(window, window_bytes());
    }
}

void Arena::map_first_window(std::size_t bytes) {
    window_shift_ = std::countr_zero(bytes);
    windows_.reset(static_cast<std::byte**>(std::calloc(most_bytes / bytes, sizeof(std::byte*))));
    if (!windows_) {
        throw std::bad_alloc();
    }
    header_ = reinterpret_cast<Header*>(map_window(0, sizeof(Header)));
}

void* Arena::root() const { return header_ + 1; }

std::byte* Arena::map_window(std::size_t start, std::size_t bytes) {
    if (start % window_bytes() + bytes > window_bytes()) {
        throw std::runtime_error("a peer refers to shared memory that does not exist");
    }
    const std::scoped_lock lock(mutex_);
    const std::atomic_ref slot = window_slot(start >> window_shift_);
    if (slot.load() == nullptr) {
        slot = *mapped_.insert(file_.map(round_down(start, window_bytes()), window_bytes())).first;
    }
    return slot;
}

std::span<std::byte> Arena::window_of(const std::byte* address) {
    const std::scoped_lock lock(mutex_);
    const auto found = mapped_.lower_bound(address);
    return found != mapped_.end() && std::less()(address, *found + window_bytes())
               ? std::span(*found, window_bytes())
               : std::span<std::byte>();
}

Arena::Offset Arena::try_allocate(std::size_t bytes) {
    try {
        const Offset block = reuse(bytes);
        return block != none ? block : carve(block_bytes(bytes), header_->limit);
    } catch (const std::system_error&) {
        return none;
    }
}

Arena::Offset Arena::allocate(std::size_t bytes) {
    const Offset reused = reuse(bytes);
    const Offset block = reused != none ? reused : carve(block_bytes(bytes), file_.size());
    if (block == none) {
        throw std::runtime_error("the node's shared memory is full");
    }
    return block;
}

Arena::Offset Arena::reuse(std::size_t bytes) {
    std::atomic<Header::FreeList>& list = header_->free_list(bytes);
    Header::FreeList seen = list.load();
    while (seen.top != none &&
           !list.compare_exchange_weak(
               seen, {at<std::atomic<Offset>>(seen.top).load(), seen.changes + 1})) {
    }
    return seen.top;
}

void Arena::free(Offset block, std::size_t bytes) {
    annotate_hand_over();
    std::atomic<Header::FreeList>& list = header_->free_list(bytes);
    Header::FreeList seen = list.load();
    do {
        at<std::atomic<Offset>>(block).store(seen.top, std::memory_order_relaxed);
    } while (!list.compare_exchange_weak(seen, {block, seen.changes + 1}));
}

// The block is mapped before it is taken, so that a refusal loses nothing.
Arena::Offset Arena::carve(std::size_t bytes, std::size_t limit) {
    // The last line is left out, so that an Offset can count all others.
    const std::size_t end = round_down(file_.size() - 1, window_bytes());
    for (Header::Carved seen = header_->carved.load(); bytes <= window_bytes();) {
        std::size_t low = std::size_t{seen.from_start} * cache_line_bytes;
        std::size_t high = std::size_t{seen.from_end} * cache_line_bytes;
        std::size_t start = round_up(low, std::min(bytes, page_bytes));
        if (bytes >= least_window_bytes) {
            high = round_up(high + bytes, bytes);
            start = end - high;
        } else {
            start = std::max(start, round_down(start + bytes - 1, window_bytes()));
            low = start + bytes;
        }
        if (low + high > std::min(limit, end)) {
            break;
        }
        (void)at(offset_of(start), bytes);
        if (header_->carved.compare_exchange_strong(seen, {offset_of(low), offset_of(high)})) {
            return offset_of(start);
        }
    }
    return none;
}

}  // namespace gpu_tuned
