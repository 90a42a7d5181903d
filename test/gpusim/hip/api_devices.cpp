// Versions, the current device and peer access.
#include "../core/runtime.hpp"

namespace hipsim {

HIPSIM_API Error hipRuntimeGetVersion(int* version) {
    return serve([&](Runtime& runtime) { output(version) = runtime.personality().version; });
}

HIPSIM_API Error hipDriverGetVersion(int* version) {
    return serve([&](Runtime& runtime) { output(version) = runtime.personality().version; });
}

HIPSIM_API Error hipInit(unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(runtime.device_count() > 0, runtime.personality().query_without_gpu);
        require(flags == 0);
    });
}

HIPSIM_API Error hipGetDeviceCount(int* count) {
    return serve([&](Runtime& runtime) {
        output(count) = runtime.device_count();
        require(*count > 0, Error::no_device);
    });
}

HIPSIM_API Error hipGetDevice(int* device) {
    return serve([&](Runtime& runtime) { output(device) = runtime.current_device(); });
}

HIPSIM_API Error hipDeviceGet(int* device, int ordinal) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(ordinal);
        output(device) = ordinal;
    });
}

HIPSIM_API Error hipSetDevice(int device) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(device);
        Runtime::thread().device = device;
    });
}

HIPSIM_API Error hipSetDeviceFlags(unsigned /*flags*/) {
    return serve([&](Runtime& runtime) { runtime.require_device(Runtime::thread().device); });
}

HIPSIM_API Error hipDeviceSynchronize() {
    return serve([&](Runtime& runtime) {
        runtime.captures.admit_device(runtime.current_device());
        runtime.streams.drain(runtime.current_device());
        ++runtime.counts.waits;
    });
}

HIPSIM_API Error hipDeviceReset() {
    return serve([&](Runtime& runtime) {
        const int device = runtime.current_device();
        const auto is_doomed = [&](const auto& item) { return item.second.owner.device == device; };
        runtime.streams.destroy_device(device);
        runtime.captures.forget_device(device);
        runtime.memory.release_device(device);
        std::erase_if(runtime.events, is_doomed);
        std::erase_if(runtime.modules, is_doomed);
        std::erase_if(runtime.graphs, is_doomed);
        std::erase_if(runtime.executables, is_doomed);
        std::erase_if(runtime.peer_access, [&](const auto& pair) { return pair.first == device; });
    });
}

HIPSIM_API Error hipDeviceCanAccessPeer(int* can, int device, int peer) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(device);
        runtime.require_device(peer);
        output(can) = device == peer ? 0 : 1;
    });
}

HIPSIM_API Error hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(peer);
        require(flags == 0);
        require(peer != runtime.current_device(), Error::invalid_device);
        require(runtime.peer_access.emplace(runtime.current_device(), peer).second,
                Error::peer_access_already_enabled);
    });
}

HIPSIM_API Error hipDeviceDisablePeerAccess(int peer) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(peer);
        require(runtime.peer_access.erase({runtime.current_device(), peer}) == 1,
                Error::peer_access_not_enabled);
    });
}

HIPSIM_API Error hipExtGetLinkTypeAndHopCount(int first, int second, std::uint32_t* type,
                                              std::uint32_t* hops) {
    return serve([&](Runtime& runtime) {
        constexpr std::uint32_t xgmi = 4;
        require(runtime.gpu(first).physical != runtime.gpu(second).physical);
        output(type) = xgmi;
        output(hops) = runtime.settings.are_linked(runtime.gpu(first), runtime.gpu(second)) ? 1 : 2;
    });
}

}  // namespace hipsim
