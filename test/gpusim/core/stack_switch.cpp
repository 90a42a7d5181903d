#include "stack_switch.hpp"

#include <array>
#include <memory>

namespace hipsim {

#ifdef __x86_64__

// Keeps on each stack the registers that a callee must preserve. No kernel changes the modes of
// floating-point arithmetic, so those are left alone.
extern "C" void hipsim_switch_stacks(void** save, void* load);
asm(R"(
    .pushsection .text
    .globl hipsim_switch_stacks
    .hidden hipsim_switch_stacks
    .type hipsim_switch_stacks, @function
hipsim_switch_stacks:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret
    .size hipsim_switch_stacks, . - hipsim_switch_stacks
    .popsection
)");

void Continuation::prepare(std::span<std::byte> stack, void (*entry)()) {
    struct FirstFrame {
        std::array<void*, 6> registers;
        void (*resumes_at)();
        void* caller;  // null, which ends a backtrace
    };
    auto* top = reinterpret_cast<FirstFrame*>(std::to_address(stack.end()));
    stack_pointer_ = std::construct_at(top - 1, FirstFrame{{}, entry, nullptr});
}

void Continuation::switch_to(Continuation& next) {
    hipsim_switch_stacks(&stack_pointer_, next.stack_pointer_);
}

#else

void Continuation::prepare(std::span<std::byte> stack, void (*entry)()) {
    getcontext(&context_);
    context_.uc_stack.ss_sp = stack.data();
    context_.uc_stack.ss_size = stack.size();
    makecontext(&context_, entry, 0);
}

void Continuation::switch_to(Continuation& next) { swapcontext(&context_, &next.context_); }

#endif

}  // namespace hipsim
