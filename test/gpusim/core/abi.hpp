// The part of HIP's binary interface that the simulator needs, so that it builds without HIP.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hipsim {

enum class Error : int {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    invalid_configuration = 9,
    invalid_pitch = 12,
    invalid_device_pointer = 17,
    invalid_direction = 21,
    no_device = 100,
    invalid_device = 101,
    invalid_image = 200,
    invalid_context = 201,
    already_mapped = 208,
    no_binary_for_gpu = 209,
    invalid_handle = 400,
    illegal_state = 401,
    not_found = 500,
    not_ready = 600,
    peer_access_already_enabled = 704,
    peer_access_not_enabled = 705,
    already_registered = 712,
    not_registered = 713,
    not_supported = 801,
    capture_unsupported = 900,
    capture_invalidated = 901,
    capture_merge = 902,
    capture_unmatched = 903,
    capture_unjoined = 904,
    capture_isolation = 905,
    capture_implicit = 906,
    captured_event = 907,
};

// A pointer as the program sees it, which the simulator may not be able to dereference.
using Address = std::uintptr_t;

// Streams, events, modules, functions and graphs. Never reused, so that a stale one is always
// noticed.
using Handle = std::uintptr_t;

inline constexpr Handle legacy_stream = 1;
inline constexpr Handle last_builtin_stream = 2;  // after null and legacy, the thread's own

using HostFunction = void (*)(void* data);
using StreamCallback = void (*)(Handle stream, Error status, void* data);

enum class CopyKind : int {
    host_to_host,
    host_to_device,
    device_to_host,
    device_to_device,
    inferred,
};

struct PointerAttributes {
    int type;
    int device;
    Address device_pointer;
    Address host_pointer;
    int is_managed;
    unsigned flags;
};

struct IpcHandle {
    std::array<std::byte, 64> bytes;
};

}  // namespace hipsim
