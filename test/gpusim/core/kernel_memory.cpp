#include "kernel_memory.hpp"

#include "runtime.hpp"

namespace hipsim {
namespace {

bool may_use(const Runtime& runtime, int device, const Region& region) {
    if (region.kind == Kind::vmm) {
        return region.granted[device];
    }
    // Opening a handle maps it for every GPU of the process.
    return region.place == on_host || region.kind == Kind::mapping ||
           region.owner.device == device ||
           runtime.peer_access.contains({device, region.owner.device});
}

}  // namespace

KernelMemory::KernelMemory(Runtime& runtime, Owner stream, std::uint32_t as_of, const char* kernel)
    : runtime_(runtime),
      device_(stream.device),
      context_(stream.context),
      as_of_(as_of),
      kernel_(kernel) {}

Window& KernelMemory::find_window(Windows& windows, Address address, std::size_t bytes,
                                  std::size_t alignment) {
    if (address % alignment != 0) {
        fault("%s makes a misaligned access: %#zx is no multiple of %zu", kernel_, address,
              alignment);
    }
    for (Window& window : windows.open) {
        if (window.holds(address, bytes)) {
            return window;
        }
    }
    const Region* region = runtime_.memory.resolve(address, bytes, as_of_, kernel_);
    if (region == nullptr) {
        fault("%s uses %#zx, which is pageable host memory, out of bounds or freed", kernel_,
              address);
    }
    if (region->kind == Kind::registered) {
        fault("%s uses registered memory by its host address %#zx; see hipHostGetDevicePointer",
              kernel_, address);
    }
    const int home = region->owner.device;
    if (!may_use(runtime_, device_, *region)) {
        fault("%s on device %d uses memory of device %d without peer access", kernel_, device_,
              home);
    }
    if ((region->kind == Kind::device || region->kind == Kind::mapping) &&
        region->owner.context != context_) {
        fault("%s uses memory of another context", kernel_);
    }
    Window& window = windows.open.emplace_front();
    window.begin = region->address;
    window.end = region->address + region->bytes;
    window.contents = region->contents;
    window.place = region->place;
    window.grain = region->grain;
    window.region_id = region->id;
    window.is_private =
        (region->kind == Kind::device || region->kind == Kind::pool) && !region->exported;
    return window;
}

void KernelMemory::Windows::close() {
    open.clear();
    latest = empty.next = &empty;
}

bool KernelMemory::close_windows() {
    const int here = runtime_.gpu(device_).physical;
    for (const Window& window : loads_.open) {
        runtime_.counts.moved(window.place, here, window.bytes_moved);
    }
    for (const Window& window : stores_.open) {
        runtime_.counts.moved(here, window.place, window.bytes_moved);
    }
    const bool stored = !stores_.open.empty();
    loads_.close();
    stores_.close();
    return stored;
}

}  // namespace hipsim
