// Making the kernel refuse, and seeing the component refuse.
#pragma once

#include <stdexcept>
#include <string_view>

namespace gpu_tuned::test {

// From now on that system call fails on this thread with `error`, as under a container's filter.
void refuse_system_call(unsigned number, int error);
// The same, but it runs `handler` instead.
void trap_system_call(unsigned number, void (*handler)(int));

// As for a program that has changed its user or has file capabilities: its user's other processes
// may not look into this one, nor it into their like. Root is no exception.
void forbid_inspection();

// Whether `action` throws an error that contains `words`.
template <class Action>
bool is_refused(std::string_view words, Action action) {
    try {
        action();
    } catch (const std::runtime_error& error) {
        return std::string_view(error.what()).find(words) != std::string_view::npos;
    }
    return false;
}

}  // namespace gpu_tuned::test
