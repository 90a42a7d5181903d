// The size of a CPU cache line, and prefetching and polling of one.
#pragma once

#include <cstddef>

namespace gpu_tuned {

inline constexpr std::size_t cache_line_bytes = 64;

// A hint that this core is going to write the line.
[[gnu::always_inline]] inline void prefetch_for_write(const void* address) {
#ifdef __x86_64__
    // The builtin would fetch it for reading, unless built for a named CPU.
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

inline void prefetch_for_write(const std::byte* data, std::size_t bytes) {
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < bytes; offset += cache_line_bytes) {
        prefetch_for_write(data + offset);
    }
}

// Between two polls of a line. Without it the core runs ahead into further polls, and has to undo
// them when the line changes.
inline void relax() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

}  // namespace gpu_tuned
