// What the kernels call. grids.cpp defines it for the fiber that is running.
#pragma once

#include <cstddef>

#include "kernels/gpu/abi.hpp"

#pragma GCC visibility push(default)

namespace gpu_tuned::test {

using Kernel = void (*)(const void* arguments);
// In the place of any other of that name.
bool enrol(const char* name, Kernel kernel) noexcept;

void load_bytes(kernels::Address address, void* to, std::size_t bytes, std::size_t alignment);
void store_bytes(kernels::Address address, const void* from, std::size_t bytes,
                 std::size_t alignment);

}  // namespace gpu_tuned::test

namespace gpu_tuned::kernels {

unsigned block_index();
unsigned thread_in_block();
unsigned block_size();
bool block_any(bool mine);
Size load_relaxed(Address word);
Size load_acquire(Address word);
void store_release(Address word, Size value);
void store_relaxed(Address word, Size value);
void fence_system();
void drain_stores();
void back_off();

template <class T>
T load(Address address) {
    T value;
    test::load_bytes(address, &value, sizeof value, alignof(T));
    return value;
}

template <class T>
void store(Address address, const T& value) {
    test::store_bytes(address, &value, sizeof value, alignof(T));
}

inline void block_barrier() { block_any(false); }

}  // namespace gpu_tuned::kernels

#pragma GCC visibility pop
