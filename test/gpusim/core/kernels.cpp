#include "kernels.hpp"

#include "block.hpp"
#include "fault.hpp"

namespace hipsim {
namespace {

const KernelEntry* newest_entry = nullptr;

std::array<std::byte, largest_access> in_transit;

[[gnu::noinline]] const std::byte* load_in_block(Address address, std::size_t bytes,
                                                 std::size_t alignment) {
    running.block->memory().load(address, {in_transit.data(), bytes}, alignment);
    return in_transit.data();
}

}  // namespace

KernelEntry::KernelEntry(Kernel kernel) noexcept : kernel(kernel), next(newest_entry) {
    newest_entry = this;
}

const Kernel* find_kernel(std::string_view name) {
    for (const KernelEntry* entry = newest_entry; entry != nullptr; entry = entry->next) {
        if (entry->kernel.name == name) {
            return &entry->kernel;
        }
    }
    return nullptr;
}

void refuse_block() {
    fault("only the kernels of kernels/embed/collectives.hpp may use blocks and flags");
}

const std::byte* begin_load(Address address, std::size_t bytes, std::size_t alignment) {
    return running.block != nullptr
               ? load_in_block(address, bytes, alignment)
               : running.memory->for_load(address, bytes, alignment).translate(address);
}

std::byte* begin_store(Address address, std::size_t bytes, std::size_t alignment) {
    return running.block != nullptr
               ? in_transit.data()
               : running.memory->for_store(address, bytes, alignment).translate(address);
}

void end_store(Address address, std::size_t bytes, std::size_t alignment) {
    running.block->memory().store(address, {in_transit.data(), bytes}, alignment,
                                  running.block->thread());
}

}  // namespace hipsim
