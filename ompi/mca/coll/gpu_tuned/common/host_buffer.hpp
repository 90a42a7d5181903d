#pragma once

#include <cstddef>
#include <utility>

namespace gpu_tuned {

// Uninitialised, cache-line aligned memory from a process-wide pool, so that a warm call allocates
// nothing. The pool keeps a bounded amount idle.
class HostBuffer {
public:
    HostBuffer() = default;
    explicit HostBuffer(std::size_t at_least);
    HostBuffer(HostBuffer&& other) noexcept { swap(other); }
    HostBuffer& operator=(HostBuffer&& other) noexcept {
        HostBuffer(std::move(other)).swap(*this);
        return *this;
    }
    ~HostBuffer() {
        if (data_ != nullptr) {
            return_to_pool();
        }
    }

    [[nodiscard]] std::byte* data() const { return data_; }
    [[nodiscard]] std::size_t size() const { return size_; }

    // For memory that somebody else may still write: it is never handed out again.
    void abandon() { data_ = nullptr; }

    // From now on the pool is locked only while that is true.
    static void lock_only_if(const bool* uses_threads);
    static void release_idle();

private:
    void swap(HostBuffer& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
    }
    void return_to_pool() noexcept;

    std::byte* data_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace gpu_tuned
