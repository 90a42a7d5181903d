// Going from one stack to another. On x86-64 that makes no system call, as swapcontext() does.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <span>

namespace hipsim {

// Where a function has stopped.
class Continuation {
public:
    // `entry` will begin on `stack`, whose end must be a multiple of 16. It must never return.
    void prepare(std::span<std::byte> stack, void (*entry)());
    // Stops the caller here, and goes on from `next`.
    void switch_to(Continuation& next);

private:
#ifdef __x86_64__
    void* stack_pointer_ = nullptr;
#else
    ucontext_t context_{};
#endif
};

}  // namespace hipsim
