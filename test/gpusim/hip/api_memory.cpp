// Allocating, registering and freeing.
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "../core/runtime.hpp"
#include "../hipsim.h"

namespace hipsim {
namespace {

void allocate(Runtime& runtime, Address* result, Kind kind, std::size_t bytes, unsigned flags = 0) {
    output(result) = 0;
    if (bytes > 0) {
        *result = runtime.memory.allocate(kind, bytes, runtime.owner(), flags).address;
        ++runtime.counts.allocations;
    }
}

Region& allocation_at(Runtime& runtime, Address address, std::initializer_list<Kind> kinds) {
    Region* region = runtime.memory.find(address);
    require(region != nullptr && region->address == address &&
            std::find(kinds.begin(), kinds.end(), region->kind) != kinds.end());
    return *region;
}

void release(Runtime& runtime, Region& region) {
    const Address address = region.address;
    const bool exempt = region.owner.exempt;
    if (!runtime.memory.release(region)) {
        ++runtime.counts.frees_while_mapped;
        if (!exempt) {
            fault("the memory at %#zx is freed while a peer still maps it", address);
        }
    }
}

void wait_and_free(Runtime& runtime, Address address, std::initializer_list<Kind> kinds) {
    if (address != 0) {
        const Region& region = allocation_at(runtime, address, kinds);
        release(runtime, runtime.wait_to_release(region, "freeing memory"));
    }
}

}  // namespace

HIPSIM_API Error hipMalloc(Address* result, std::size_t bytes) {
    return serve([&](Runtime& runtime) { allocate(runtime, result, Kind::device, bytes); });
}

HIPSIM_API Error hipExtMallocWithFlags(Address* result, std::size_t bytes, unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(flags <= 3);
        allocate(runtime, result, Kind::device, bytes, runtime.settings.coherent ? flags : 0);
    });
}

HIPSIM_API Error hipMallocPitch(Address* result, std::size_t* pitch, std::size_t width,
                                std::size_t height) {
    return serve([&](Runtime& runtime) {
        output(pitch) = (width + 255) / 256 * 256;
        allocate(runtime, result, Kind::device, *pitch * height);
    });
}

HIPSIM_API Error hipMallocManaged(Address* result, std::size_t bytes, unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(bytes > 0 && (flags == 1 || flags == 2));  // hipMemAttachGlobal, hipMemAttachHost
        allocate(runtime, result, Kind::managed, bytes, flags);
    });
}

HIPSIM_API Error hipMallocAsync(Address* result, std::size_t bytes, Handle stream) {
    return serve([&](Runtime& runtime) {
        require(runtime.uncaptured_stream(stream).owner.device == runtime.current_device(),
                Error::invalid_handle);
        allocate(runtime, result, Kind::pool, bytes);
    });
}

HIPSIM_API Error hipHostMalloc(Address* result, std::size_t bytes, unsigned flags) {
    return serve([&](Runtime& runtime) { allocate(runtime, result, Kind::pinned, bytes, flags); });
}

HIPSIM_API Error hipHostAlloc(Address* result, std::size_t bytes, unsigned flags) {
    return serve([&](Runtime& runtime) { allocate(runtime, result, Kind::pinned, bytes, flags); });
}

HIPSIM_API Error hipMallocHost(Address* result, std::size_t bytes) {
    return serve([&](Runtime& runtime) { allocate(runtime, result, Kind::pinned, bytes); });
}

HIPSIM_API Error hipFree(Address address) {
    return serve([&](Runtime& runtime) {
        wait_and_free(runtime, address, {Kind::device, Kind::pool, Kind::managed, Kind::pinned});
    });
}

HIPSIM_API Error hipHostFree(Address address) {
    return serve([&](Runtime& runtime) { wait_and_free(runtime, address, {Kind::pinned}); });
}

HIPSIM_API Error hipFreeHost(Address address) {
    return serve([&](Runtime& runtime) { wait_and_free(runtime, address, {Kind::pinned}); });
}

HIPSIM_API Error hipFreeAsync(Address address, Handle stream) {
    return serve([&](Runtime& runtime) {
        const std::uint32_t id = allocation_at(runtime, address, {Kind::pool, Kind::device}).id;
        runtime.streams.enqueue(runtime.uncaptured_stream(stream), [&runtime, address, id] {
            Region* region = runtime.memory.find(address);
            if (region == nullptr || region->id != id) {
                fault("the memory at %#zx is freed twice", address);
            }
            release(runtime, *region);
        });
    });
}

HIPSIM_API Error hipHostRegister(std::byte* start, std::size_t bytes, unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(start != nullptr && bytes > 0);
        const Address address = address_of(start);
        if (!runtime.owner().exempt &&
            (address != whole_pages(address) || runtime.memory.find(address) != nullptr)) {
            fault("only whole pages may be registered, and only once");
        }
        const auto next = runtime.memory.regions().upper_bound(address);
        require(next == runtime.memory.regions().end() || next->first >= address + bytes,
                Error::already_registered);
        if (Region* known = runtime.memory.find(address)) {
            require(known->kind == Kind::registered);
            require(runtime.personality().registers_twice && known->address == address &&
                        known->bytes == bytes,
                    Error::already_registered);
            ++known->references;
        } else {
            runtime.memory.register_host(start, bytes, runtime.owner(), flags);
        }
    });
}

HIPSIM_API Error hipHostUnregister(Address address) {
    return serve([&](Runtime& runtime) {
        Region* region = runtime.memory.find(address);
        require(region != nullptr && region->kind == Kind::registered && region->address == address,
                Error::not_registered);
        if (!region->owner.exempt && msync(region->contents, region->bytes, MS_ASYNC) != 0) {
            fault("the memory at %#zx was unmapped while it was registered", address);
        }
        region = &runtime.wait_to_release(*region, "unregistering memory", Error::not_registered);
        if (--region->references == 0) {
            release(runtime, *region);
        }
    });
}

// Managed memory stays on the host, so advice about where to keep it changes nothing.
HIPSIM_API Error hipMemPrefetchAsync(Address address, std::size_t bytes, int /*device*/,
                                     Handle stream) {
    return serve([&](Runtime& runtime) {
        const Region* region = runtime.memory.find(address);
        require(region != nullptr && region->kind == Kind::managed &&
                region->holds(address, bytes));
        runtime.streams.enqueue(runtime.uncaptured_stream(stream), nullptr);
    });
}

}  // namespace hipsim

void* hipsim_rocr_allocate(size_t bytes, int physical_gpu) {
    using namespace hipsim;
    Address result = 0;
    serve([&](Runtime& runtime) {
        const std::vector<Gpu>& visible = runtime.settings.gpus;
        const auto gpu = std::ranges::find(visible, physical_gpu, &Gpu::physical);
        Owner owner = runtime.owner();
        owner.device = gpu == visible.end() ? 0 : static_cast<int>(gpu - visible.begin());
        const Kind kind = physical_gpu == on_host ? Kind::rocr_host : Kind::rocr;
        Region& region = runtime.memory.allocate(kind, bytes, owner, 0);
        region.place = physical_gpu;
        result = region.address;
    });
    return std::bit_cast<void*>(result);
}

void hipsim_rocr_free(void* start) {
    using namespace hipsim;
    serve([&](Runtime& runtime) {
        wait_and_free(runtime, address_of(start), {Kind::rocr, Kind::rocr_host});
    });
}
