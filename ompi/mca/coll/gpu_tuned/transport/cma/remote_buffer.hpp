// Another process's memory, reached by Linux's cross-memory attach (CMA).
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace gpu_tuned {

enum class CmaResult : std::uint8_t {
    done,
    bad_pages,  // not this time: the kernel cannot pin them
    forbidden,
    not_lent,  // any longer, or the pid is not the owner's
};

// Names a buffer to another process. A pid means something else in another pid namespace, and is
// reused, so the owner is known by a random token that it keeps at `token_address`.
struct RemoteBuffer {
    // Whether the owner can be reached, and still lends the buffer.
    [[nodiscard]] bool is_lent() const;
    // False only if it is known not to.
    [[nodiscard]] bool may_be_lent() const;
    // `done` only if the buffer was still lent after the last byte had been read.
    [[nodiscard]] CmaResult read(std::size_t offset, std::span<std::byte> to) const;
    // Writes nothing unless is_lent().
    [[nodiscard]] CmaResult write(std::size_t offset, std::span<const std::byte> from) const;

    std::uint64_t address;
    std::uint64_t token_address;
    std::uint64_t token;
    std::int32_t pid;
    std::uint32_t user_namespace;
};

// Lends one buffer at a time.
class BufferLoan {
public:
    BufferLoan() = default;
    BufferLoan(const BufferLoan&) = delete;
    BufferLoan& operator=(const BufferLoan&) = delete;
    ~BufferLoan() { end(); }

    [[nodiscard]] RemoteBuffer begin(const std::byte* buffer);
    // Reads that have not ended by now fail. It does not stop a write that has begun.
    void end() noexcept;

private:
    std::atomic<std::uint64_t> token_ = 0;  // odd while a buffer is lent
};

// Whether the page has been touched. A write from elsewhere would otherwise place it on the
// writer's NUMA node.
[[nodiscard]] bool is_resident(const std::byte* address);

}  // namespace gpu_tuned
