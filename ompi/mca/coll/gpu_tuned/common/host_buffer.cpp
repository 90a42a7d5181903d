#include "common/host_buffer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <new>

namespace gpu_tuned {
namespace {

constexpr std::size_t smallest_bytes = 1024;
constexpr std::size_t most_idle_bytes = std::size_t{64} << 20;
constexpr std::align_val_t alignment{64};

struct IdleBlock {
    IdleBlock* next;
};

// One list for each power of two.
struct Pool {
    // A lock would also wait for the stores of a message that has just been sent.
    [[nodiscard]] std::unique_lock<std::mutex> lock() {
        return uses_threads == nullptr || *uses_threads ? std::unique_lock(mutex)
                                                        : std::unique_lock<std::mutex>();
    }

    const bool* uses_threads = nullptr;
    std::mutex mutex;
    std::array<IdleBlock*, 64> idle{};
    std::size_t idle_bytes = 0;
};

constinit Pool pool;

}  // namespace

HostBuffer::HostBuffer(std::size_t at_least)
    : size_(std::bit_ceil(std::max(at_least, smallest_bytes))) {
    {
        const auto lock = pool.lock();
        if (IdleBlock*& first = pool.idle[std::countr_zero(size_)]; first != nullptr) {
            data_ = reinterpret_cast<std::byte*>(std::exchange(first, first->next));
            pool.idle_bytes -= size_;
            return;
        }
    }
    data_ = static_cast<std::byte*>(operator new(size_, alignment));
}

void HostBuffer::return_to_pool() noexcept {
    const auto lock = pool.lock();
    if (pool.idle_bytes + size_ > most_idle_bytes) {
        operator delete(data_, alignment);
        return;
    }
    IdleBlock*& first = pool.idle[std::countr_zero(size_)];
    first = new (data_) IdleBlock{first};
    pool.idle_bytes += size_;
}

void HostBuffer::lock_only_if(const bool* uses_threads) { pool.uses_threads = uses_threads; }

void HostBuffer::release_idle() {
    const auto lock = pool.lock();
    for (IdleBlock*& first : pool.idle) {
        while (first != nullptr) {
            operator delete(std::exchange(first, first->next), alignment);
        }
    }
    pool.idle_bytes = 0;
}

}  // namespace gpu_tuned
