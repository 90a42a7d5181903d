// Memory as one launch of a kernel sees it. Checks and counts every access.
#pragma once

#include <forward_list>

#include "memory.hpp"

namespace hipsim {

struct Runtime;

// A region that has passed the checks.
struct Window {
    [[nodiscard]] bool holds(Address address, std::size_t bytes) const {
        return address >= begin && address < end && bytes <= end - address;
    }
    [[nodiscard]] std::byte* translate(Address address) const {
        return contents + (address - begin);
    }

    Address begin = 0;
    Address end = 0;
    std::byte* contents = nullptr;
    std::uint64_t bytes_moved = 0;
    // A kernel visits its operands in a fixed cycle, so the window that came next last time is
    // nearly always the right one.
    Window* next = this;
    int place = 0;
    Grain grain = Grain::coarse;
    std::uint32_t region_id = 0;
    bool is_private = false;  // nobody can read it without the runtime's lock
};

class KernelMemory {
public:
    // `as_of` is the newest buffer id at the time of the launch.
    KernelMemory(Runtime& runtime, Owner stream, std::uint32_t as_of, const char* kernel);
    KernelMemory(const KernelMemory&) = delete;
    KernelMemory& operator=(const KernelMemory&) = delete;

    const Window& for_load(Address address, std::size_t bytes, std::size_t alignment) {
        return access(loads_, address, bytes, alignment);
    }
    // The polls of a word in host memory are not counted: how many there are depends on timing.
    const Window& for_poll(Address address) {
        constexpr std::size_t bytes = sizeof(std::uint64_t);
        Window& window = access(loads_, address, bytes, bytes);
        window.bytes_moved -= window.place == on_host ? bytes : 0;
        return window;
    }
    const Window& for_store(Address address, std::size_t bytes, std::size_t alignment) {
        return access(stores_, address, bytes, alignment);
    }

    // Counts the traffic so far, and has the next accesses checked anew. True if any was a store.
    bool close_windows();

private:
    struct Windows {
        void close();

        Window empty;
        Window* latest = &empty;
        std::forward_list<Window> open;
    };

    Window& access(Windows& windows, Address address, std::size_t bytes, std::size_t alignment) {
        Window* window = windows.latest->next;
        if ((address & (alignment - 1)) != 0 || !window->holds(address, bytes)) [[unlikely]] {
            window = windows.latest->next = &find_window(windows, address, bytes, alignment);
        }
        windows.latest = window;
        window->bytes_moved += bytes;
        return *window;
    }

    Window& find_window(Windows& windows, Address address, std::size_t bytes,
                        std::size_t alignment);

    Runtime& runtime_;
    int device_;
    Handle context_;
    std::uint32_t as_of_;
    const char* kernel_;
    Windows loads_;
    Windows stores_;
};

}  // namespace hipsim
