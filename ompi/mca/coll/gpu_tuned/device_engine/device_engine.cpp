#include "device_engine/device_engine.hpp"

#include <algorithm>

#include "device/devices.hpp"

namespace gpu_tuned {

DeviceEngine::Claim DeviceEngine::claim(device::Gpu& gpu, NodeArena& arena) {
    using enum RefusalReason;
    const std::scoped_lock lock(mutex_);
    arena_ = arena_ != 0 ? arena_ : arena.id();
    if (arena.id() != arena_) {
        return {&gpu, too_many_gpus};
    }
    if (const auto known = std::ranges::find(claims_, &gpu, &Claim::gpu); known != claims_.end()) {
        return *known;
    }
    const std::string bus_id = device::bus_id_of(device::ordinal_of(gpu));
    if (bus_id.empty()) {
        return claims_.emplace_back(Claim{&gpu, unknown_gpu});
    }
    const auto number = arena.gpus().claim(std::hash<std::string>()(bus_id) | 1);
    return claims_.emplace_back(Claim{&gpu, number ? none : too_many_gpus, number.value_or(0)});
}

void DeviceEngine::clear() {
    const std::scoped_lock lock(mutex_);
    arena_ = 0;
    claims_.clear();
}

}  // namespace gpu_tuned
