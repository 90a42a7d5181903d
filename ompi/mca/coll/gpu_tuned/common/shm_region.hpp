#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "common/shm_file.hpp"

namespace gpu_tuned {

// What another process of the same user needs to attach, while the creator lives.
struct ShmHandle {
    std::int32_t process = 0;
    std::int32_t descriptor = -1;
    std::uint64_t token = 0;  // a process id means something else in another pid namespace
    std::uint64_t bytes = 0;
};

// A ShmFile that is mapped whole, and that peers open through /proc, with no help from its creator.
class ShmRegion {
public:
    // Both throw std::runtime_error with the cause.
    explicit ShmRegion(std::size_t bytes);
    explicit ShmRegion(const ShmHandle& handle);
    ShmRegion(const ShmRegion&) = delete;
    ShmRegion& operator=(const ShmRegion&) = delete;
    ~ShmRegion();

    [[nodiscard]] const ShmHandle& shm_handle() const { return handle_; }
    [[nodiscard]] std::span<std::byte> bytes() const { return {data_, handle_.bytes}; }

private:
    ShmHandle handle_;
    std::optional<ShmFile> created_;
    std::byte* data_ = nullptr;
};

}  // namespace gpu_tuned
