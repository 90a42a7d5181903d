// The shared memory of a node, from which all communicators and requests take what they need.
//
// It is one large sparse file. A process maps it in windows, each when it first meets a block
// there, so the arena takes address space and memory only as it is used. Any process may allocate
// a block or free it, without a lock.
#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "common/cache_line.hpp"
#include "common/shm_file.hpp"

namespace gpu_tuned {

class Arena {
public:
    // Where a block starts, in cache lines. The same in all processes, and never 0.
    using Offset = std::uint32_t;
    static constexpr Offset none = 0;

    static constexpr std::size_t least_window_bytes = std::size_t{2} << 20;
    static constexpr std::size_t root_bytes = std::size_t{28} << 10;

    // Both throw std::runtime_error with the cause.
    Arena(std::size_t limit, std::size_t largest_block);
    explicit Arena(Descriptor file);
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena();

    [[nodiscard]] int descriptor() const { return file_.descriptor(); }
    // root_bytes at a fixed place, zeroed at first, for what leads to the blocks.
    [[nodiscard]] void* root() const;
    [[nodiscard]] std::size_t largest_block() const { return window_bytes(); }

    // A block has any contents, and is only ever reused for sizes that round up to the same power
    // of two. This gives none at the limit, or if the system refuses the memory.
    [[nodiscard]] Offset try_allocate(std::size_t bytes);
    // For small blocks that a call cannot do without. Ignores the limit, and throws.
    [[nodiscard]] Offset allocate(std::size_t bytes);
    // Leaves all but the block's first four bytes as they are.
    void free(Offset block, std::size_t bytes);

    // Before a thread lets go of blocks that it has used. A peer may pass them on to another thread
    // of this process, and ThreadSanitizer cannot see an order that runs through a peer.
    void annotate_hand_over() {
#ifdef __SANITIZE_THREAD__
        __tsan_release(this);
#endif
    }

    // Throws if the bytes cannot be mapped, or cannot be those of a block.
    [[nodiscard]] std::byte* at(Offset block, std::size_t bytes) {
        const std::size_t start = std::size_t{block} * cache_line_bytes;
        const std::size_t within = start & (window_bytes() - 1);
        std::byte* window = window_slot(start >> window_shift_).load(std::memory_order_acquire);
        if (window == nullptr || within + bytes > window_bytes()) [[unlikely]] {
            window = map_window(start, bytes);
        }
        return window + within;
    }
    template <class T>
    [[nodiscard]] T& at(Offset block) {
#ifdef __SANITIZE_THREAD__
        __tsan_acquire(this);  // see annotate_hand_over()
#endif
        return *reinterpret_cast<T*>(at(block, sizeof(T)));
    }

    // The mapping around an address. Empty for any other memory.
    [[nodiscard]] std::span<std::byte> window_of(const std::byte* address);

private:
    struct Header;

    [[nodiscard]] std::size_t window_bytes() const { return std::size_t{1} << window_shift_; }
    [[nodiscard]] std::atomic_ref<std::byte*> window_slot(std::size_t index) const {
        return std::atomic_ref(windows_.get()[index]);
    }
    void map_first_window(std::size_t bytes);
    std::byte* map_window(std::size_t start, std::size_t bytes);
    Offset reuse(std::size_t bytes);
    Offset carve(std::size_t bytes, std::size_t limit);

    ShmFile file_;
    int window_shift_ = 0;
    // For every window that an Offset can name, its address or null. Few of its pages are touched.
    std::unique_ptr<std::byte*, decltype(&std::free)> windows_{nullptr, &std::free};
    Header* header_ = nullptr;
    std::mutex mutex_;
    std::set<std::byte*, std::greater<>> mapped_;
};

}  // namespace gpu_tuned
