// The platform shim that kernels/gpu/entry_points.hpp and kernels/embed/collectives.hpp ask
// for.
#pragma once

#include <cstring>

#include "block.hpp"
#include "kernels/gpu/abi.hpp"

namespace gpu_tuned::kernels {

inline Size thread_index() { return hipsim::running.index; }
inline Size thread_count() { return hipsim::running.count; }

template <class T>
T load(Address address) {
    static_assert(sizeof(T) <= hipsim::largest_access);
    T value;
    std::memcpy(&value, hipsim::begin_load(address, sizeof(T), alignof(T)), sizeof(T));
    return value;
}

template <class T>
void store(Address address, const T& value) {
    static_assert(sizeof(T) <= hipsim::largest_access);
    std::memcpy(hipsim::begin_store(address, sizeof(T), alignof(T)), &value, sizeof(T));
    if (hipsim::running.block != nullptr) [[unlikely]] {
        hipsim::end_store(address, sizeof(T), alignof(T));
    }
}

inline unsigned block_index() { return hipsim::running_block().index(); }
inline unsigned block_count() { return hipsim::running_block().grid().blocks; }
inline unsigned thread_in_block() { return hipsim::running_block().thread(); }
inline unsigned block_size() { return hipsim::running_block().grid().block_threads; }

inline bool block_any(bool vote) { return hipsim::running_block().barrier(vote); }
inline void block_barrier() { block_any(false); }
inline void back_off() { hipsim::running_block().back_off(); }

inline Size load_relaxed(Address address) { return hipsim::running_block().load_word(address); }

inline void store_relaxed(Address address, Size word) {
    hipsim::running_block().store_word(address, word);
}

inline Size load_acquire(Address address) {
    const Size word = load_relaxed(address);
    hipsim::running_block().memory().acquire();
    return word;
}

inline void store_release(Address address, Size word) {
    hipsim::running_block().memory().release(thread_in_block());
    store_relaxed(address, word);
}

inline void fence_system() {
    hipsim::running_block().memory().release(thread_in_block());
    hipsim::running_block().memory().acquire();
}

inline void drain_stores() { hipsim::running_block().memory().drain(thread_in_block()); }

}  // namespace gpu_tuned::kernels

// The including file says with `kernels_wait` what kind its kernels are.
#define GPU_TUNED_KERNEL(name, Arguments)                                              \
    static void name(const Arguments& arguments);                                      \
    static const hipsim::KernelEntry name##_entry(                                     \
        {#name, sizeof(Arguments), hipsim::call_with<Arguments, name>, kernels_wait}); \
    static void name(const Arguments& arguments)
