#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace gpu_tuned {

// For the system call that has just failed.
[[noreturn]] inline void throw_system_error(const char* activity) {
    throw std::system_error(errno, std::generic_category(), activity);
}

// Owns a file descriptor, unless that is negative.
class Descriptor {
public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor&&) = delete;
    ~Descriptor() {
        if (number_ >= 0) {
            close(number_);
        }
    }

    // Takes the result of a system call, and throws if that has failed.
    static Descriptor checked(int number, const char* call) {
        if (number < 0) {
            throw_system_error(call);
        }
        return Descriptor(number);
    }

    [[nodiscard]] int get() const { return number_; }
    [[nodiscard]] int release() { return std::exchange(number_, -1); }

private:
    int number_;
};

}  // namespace gpu_tuned
