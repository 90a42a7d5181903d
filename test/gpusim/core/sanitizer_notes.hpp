// Tells a sanitizer about a fiber's switches, if the simulator itself is built with one.
#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

#include <cstddef>
#include <span>

namespace hipsim {

#ifdef __SANITIZE_ADDRESS__

class SanitizerNotes {
public:
    // The stack may hold frames of an earlier fiber that never returned.
    explicit SanitizerNotes(std::span<std::byte> stack) : stack_(stack) {
        __asan_unpoison_memory_region(stack.data(), stack.size());
    }

    void entering() {
        __sanitizer_start_switch_fiber(&callers_frames_, stack_.data(), stack_.size());
    }
    void entered() {
        __sanitizer_finish_switch_fiber(own_frames_, &callers_stack_, &callers_bytes_);
    }
    void leaving(bool for_good) {
        __sanitizer_start_switch_fiber(for_good ? nullptr : &own_frames_, callers_stack_,
                                       callers_bytes_);
    }
    void left() { __sanitizer_finish_switch_fiber(callers_frames_, nullptr, nullptr); }

private:
    std::span<std::byte> stack_;
    void* own_frames_ = nullptr;
    void* callers_frames_ = nullptr;
    const void* callers_stack_ = nullptr;
    std::size_t callers_bytes_ = 0;
};

#elif defined(__SANITIZE_THREAD__)

// Inlined, since the sanitizer expects a function to end on the fiber where it began.
class SanitizerNotes {
public:
    explicit SanitizerNotes(std::span<std::byte> /*stack*/) {}
    SanitizerNotes(const SanitizerNotes&) = delete;
    SanitizerNotes& operator=(const SanitizerNotes&) = delete;
    ~SanitizerNotes() { __tsan_destroy_fiber(own_); }

    [[gnu::always_inline]] void entering() {
        caller_ = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(own_, 0);
    }
    void entered() {}
    [[gnu::always_inline]] void leaving(bool /*for_good*/) { __tsan_switch_to_fiber(caller_, 0); }
    void left() {}

private:
    void* own_ = __tsan_create_fiber(0);
    void* caller_ = nullptr;
};

#else

struct SanitizerNotes {
    explicit SanitizerNotes(std::span<std::byte> /*stack*/) {}

    void entering() {}
    void entered() {}
    void leaving(bool /*for_good*/) {}
    void left() {}
};

#endif

}  // namespace hipsim
