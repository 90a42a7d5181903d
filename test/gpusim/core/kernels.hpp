// The production kernels, compiled for the host, and the thread of them that is running.
#pragma once

#include <string_view>

#include "abi.hpp"

namespace hipsim {

class Block;
class KernelMemory;

struct Kernel {
    const char* name;
    std::size_t argument_bytes;
    void (*body)(const void* arguments);
    bool waits;  // may use barriers and spin on flags
};

// Null if there is none.
const Kernel* find_kernel(std::string_view name);

// A static object of this type makes a kernel known.
struct KernelEntry {
    explicit KernelEntry(Kernel kernel) noexcept;

    Kernel kernel;
    const KernelEntry* next;
};

template <class Arguments, void (*body)(const Arguments&)>
void call_with(const void* arguments) {
    body(*static_cast<const Arguments*>(arguments));
}

// A thread reaches memory either directly or through its block.
struct GpuThread {
    KernelMemory* memory = nullptr;
    Block* block = nullptr;
    std::size_t index = 0;
    std::size_t count = 0;
};

inline GpuThread running;  // guarded by the runtime's lock

[[noreturn]] void refuse_block();

// Faults in a kernel that is not known to wait.
inline Block& running_block() {
    if (running.block == nullptr) {
        refuse_block();
    }
    return *running.block;
}

// Where the running thread finds or puts the bytes of an access. In a block that is a buffer, which
// end_store() passes on.
inline constexpr std::size_t largest_access = 256;
const std::byte* begin_load(Address address, std::size_t bytes, std::size_t alignment);
std::byte* begin_store(Address address, std::size_t bytes, std::size_t alignment);
void end_store(Address address, std::size_t bytes, std::size_t alignment);

}  // namespace hipsim
