#include "counted_allocations.hpp"

#include <cstdlib>
#include <new>

long gpu_tuned::test::allocations = 0;

namespace {

void* counted(void* memory) {
    ++gpu_tuned::test::allocations;
    return memory != nullptr ? memory : throw std::bad_alloc();
}

}  // namespace

#pragma GCC visibility push(default)
[[gnu::noinline]] void* operator new(std::size_t bytes) { return counted(std::malloc(bytes + 1)); }
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return counted(std::aligned_alloc(static_cast<std::size_t>(alignment), bytes));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
#pragma GCC visibility pop
