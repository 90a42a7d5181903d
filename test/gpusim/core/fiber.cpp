#include "fiber.hpp"

#include <sys/mman.h>

#include <vector>

#include "fault.hpp"

namespace hipsim {
namespace {

constexpr std::size_t stack_bytes = std::size_t{256} << 10;

Fiber* current = nullptr;

// Never destroyed, since programs call HIP from their own destructors.
std::vector<Mapping>& idle_stacks() {
    static auto* const stacks = new std::vector<Mapping>;
    return *stacks;
}

// Enough for the largest grid at once, so that a process's mappings do not depend on its calls.
Mapping take_stack() {
    constexpr int batch = 256;
    for (int left = idle_stacks().empty() ? batch : 0; left > 0; --left) {
        Mapping stack = map_anonymous(stack_bytes, PROT_READ | PROT_WRITE);
        if (!stack) {
            fault("cannot map a stack for a thread of a kernel");
        }
        mprotect(stack.get(), whole_pages(1), PROT_NONE);
        idle_stacks().push_back(std::move(stack));
    }
    Mapping stack = std::move(idle_stacks().back());
    idle_stacks().pop_back();
    return stack;
}

}  // namespace

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)), stack_(take_stack()), notes_({stack_.get(), stack_bytes}) {
    // Stacks that all began at the same offset in a page would compete for one set of the cache.
    static std::size_t made = 0;
    const std::size_t stagger = ++made % 64 * 64;
    own_.prepare({stack_.get(), stack_bytes - stagger}, run);
}

Fiber::~Fiber() { idle_stacks().push_back(std::move(stack_)); }

void Fiber::run() {
    current->notes_.entered();
    current->body_();
    current->leave(true);
    fault("a thread of a kernel is resumed after its end");
}

void Fiber::resume() {
    current = this;
    notes_.entering();
    caller_.switch_to(own_);
    notes_.left();
}

void Fiber::suspend() { current->leave(false); }

void Fiber::leave(bool for_good) {
    notes_.leaving(for_good);
    own_.switch_to(caller_);
    notes_.entered();
}

}  // namespace hipsim
