#include "fiber.hpp"

#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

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

Mapping take_stack() {
    if (idle_stacks().empty()) {
        Mapping stack = map_anonymous(stack_bytes, PROT_READ | PROT_WRITE);
        if (!stack) {
            fault("cannot map a stack for a thread of a kernel");
        }
        mprotect(stack.get(), whole_pages(1), PROT_NONE);
        return stack;
    }
    Mapping stack = std::move(idle_stacks().back());
    idle_stacks().pop_back();
    return stack;
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)), stack_(take_stack()) {
    // Stacks that all began at the same offset in a page would compete for one set of the cache.
    static std::size_t made = 0;
    const std::size_t stagger = ++made % 64 * 64;
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(stack_.get(), stack_bytes);  // of the frames that never returned
#endif
#ifdef __SANITIZE_THREAD__
    tsan_fiber_ = __tsan_create_fiber(0);
#endif
    own_.prepare({stack_.get(), stack_bytes - stagger}, run);
}

Fiber::~Fiber() {
#ifdef __SANITIZE_THREAD__
    __tsan_destroy_fiber(tsan_fiber_);
#endif
    idle_stacks().push_back(std::move(stack_));
}

void Fiber::run() {
    current->body_();
    suspend();
    fault("a thread of a kernel is resumed after its end");
}

void Fiber::resume() {
    current = this;
#ifdef __SANITIZE_THREAD__
    tsan_caller_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(tsan_fiber_, 0);
#endif
    caller_.switch_to(own_);
}

void Fiber::suspend() {
    Fiber& self = *current;
#ifdef __SANITIZE_THREAD__
    __tsan_switch_to_fiber(self.tsan_caller_, 0);
#endif
    self.own_.switch_to(self.caller_);
}

}  // namespace hipsim
