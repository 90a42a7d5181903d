// A function that can stop half way and go on later, from any thread.
#pragma once

#include <functional>

#include "heap.hpp"
#include "sanitizer_notes.hpp"
#include "stack_switch.hpp"

namespace hipsim {

// Guarded by the runtime's lock.
class Fiber {
public:
    explicit Fiber(std::function<void()> body);
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;
    ~Fiber();

    // Returns when the body ends or calls suspend().
    void resume();
    static void suspend();

private:
    static void run();
    void leave(bool for_good);

    std::function<void()> body_;
    Mapping stack_;
    Continuation own_;
    Continuation caller_;
    SanitizerNotes notes_;
};

}  // namespace hipsim
