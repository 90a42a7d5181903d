#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace gpu_tuned {

// For `width` to twice as many bytes.
template <std::size_t width>
inline void copy_both_ends(std::byte* to, const std::byte* from, std::size_t bytes) {
    std::memcpy(to, from, width);
    std::memcpy(to + bytes - width, from + bytes - width, width);
}

// memcpy, but faster for what links carry.
inline void copy_host_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (bytes <= 64) {
        if (bytes >= 32) {
            copy_both_ends<32>(to, from, bytes);
        } else if (bytes >= 16) {
            copy_both_ends<16>(to, from, bytes);
        } else if (bytes >= 8) {
            copy_both_ends<8>(to, from, bytes);
        } else if (bytes >= 4) {
            copy_both_ends<4>(to, from, bytes);
        } else if (bytes > 0) {
            to[0] = from[0];
            to[bytes / 2] = from[bytes / 2];
            to[bytes - 1] = from[bytes - 1];
        }
        return;
    }
#ifdef __x86_64__
    // Vector stores fetch each line of a slot from the peer's cache before they overwrite it, and a
    // string move does not. Slots start a page; at other addresses some Zen cores do it slowly.
    if (bytes >= 1024 && reinterpret_cast<std::uintptr_t>(to) % 4096 == 0) {
        asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
        return;
    }
#endif
    std::memcpy(to, from, bytes);
}

}  // namespace gpu_tuned
