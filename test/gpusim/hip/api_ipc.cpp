// Sharing device memory between the processes of a node.
#include <algorithm>
#include <cstring>

#include "../core/runtime.hpp"

namespace hipsim {
namespace {

// Holds nothing that tells one allocation from the next at the same address.
struct Ticket {
    Heap::Locator exporter;
    Address base;
    std::size_t offset;  // only makes the handles of two views differ
    std::int64_t ordinal;
};
static_assert(sizeof(Ticket) <= sizeof(IpcHandle));
static_assert(std::has_unique_object_representations_v<Ticket>);

// CUDA maps whole blocks of 2 MiB, so memory that the exporter has freed can be in the way of a new
// allocation that it does not overlap.
bool meets_a_stale_mapping(const Memory& memory, const Ticket& ticket, std::size_t bytes) {
    constexpr int block_bits = 21;
    return std::ranges::any_of(memory.regions(), [&](const auto& item) {
        const Region& old = item.second;
        if (old.kind != Kind::mapping || old.exporter.token != ticket.exporter.token ||
            (old.exporters_base + old.bytes - 1) >> block_bits < ticket.base >> block_bits ||
            (ticket.base + bytes - 1) >> block_bits < old.exporters_base >> block_bits) {
            return false;
        }
        const auto now = Heap::import(old.exporter, old.exporters_base);
        return !now || now->extent != old.extent;
    });
}

}  // namespace

HIPSIM_API Error hipIpcGetMemHandle(IpcHandle* handle, Address address) {
    return serve([&](Runtime& runtime) {
        Region* region = runtime.memory.find(address);
        require(region != nullptr);
        const Personality& hip = runtime.personality();
        const bool is_shared = region->kind == Kind::device ||
                               (region->kind == Kind::pool && !hip.refuses_to_export_pools);
        // Pinned and VMM memory get a handle too, which nobody can open.
        require(is_shared || region->kind == Kind::pinned ||
                (region->kind == Kind::vmm && !hip.refuses_to_export_vmm));
        if (!runtime.owner().exempt &&
            (address != region->address || region->owner.device != runtime.current_device())) {
            fault("an export needs the allocation's base, with its device current");
        }
        const Ticket ticket{runtime.memory.heap().locator(), region->address,
                            address - region->address, runtime.current_device()};
        output(handle) = {};
        std::memcpy(handle, &ticket, sizeof ticket);
        if (is_shared) {
            runtime.memory.publish(*region);
        }
        ++runtime.counts.handles_exported;
    });
}

HIPSIM_API Error hipIpcOpenMemHandle(Address* result, IpcHandle handle, unsigned flags) {
    return serve([&](Runtime& runtime) {
        Ticket ticket{};
        std::memcpy(&ticket, &handle, sizeof ticket);
        const Personality& hip = runtime.personality();
        require(result != nullptr && flags == hip.ipc_open_flags);
        require(ticket.exporter.pid != runtime.memory.heap().locator().pid, Error::invalid_context);
        require(!hip.open_needs_exporters_ordinal || ticket.ordinal < runtime.device_count());
        std::optional<Heap::Import> import = Heap::import(ticket.exporter, ticket.base);
        if (!import) {
            return Error::invalid_device_pointer;
        }
        if (Runtime::thread().is_cuda() &&
            meets_a_stale_mapping(runtime.memory, ticket, import->extent.bytes)) {
            return Error::already_mapped;
        }
        Region& mapping = runtime.memory.attach(std::move(*import), runtime.owner());
        mapping.exporter = ticket.exporter;
        mapping.exporters_base = ticket.base;
        *result = mapping.address;
        ++runtime.counts.handles_opened;
        return Error::success;
    });
}

HIPSIM_API Error hipIpcCloseMemHandle(Address address) {
    return serve([&](Runtime& runtime) {
        Region* region = runtime.memory.find(address);
        require(region != nullptr && region->kind == Kind::mapping && region->address == address);
        // Code that is checked must not count on HIP 5, which would go on beside a waiting kernel.
        if (runtime.personality().close_waits_for_streams ||
            (!runtime.owner().exempt && runtime.streams.has_urgent_work(region->owner.device))) {
            region = &runtime.wait_to_release(*region, "closing a mapping");
        }
        runtime.memory.release(*region);
    });
}

}  // namespace hipsim
