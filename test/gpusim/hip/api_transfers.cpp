// The many spellings of a copy and of a fill.
#include "../core/transfers.hpp"

namespace hipsim {
namespace {

using std::size_t;
using enum CopyKind;

constexpr Async synchronous = std::nullopt;

auto flat_copy(Address to, Address from, size_t bytes, CopyKind kind, Async stream) {
    return [=](Runtime& runtime) {
        copy(runtime, {{to, bytes}, {from, bytes}, bytes, 1}, kind, stream);
    };
}

auto pitched_copy(const Copy& shape, CopyKind kind, Async stream) {
    return [=](Runtime& runtime) { copy(runtime, shape, kind, stream); };
}

template <class Element>
auto fill_with(Element value, Address start, size_t count, Async stream) {
    return [=](Runtime& runtime) { fill(runtime, start, value, sizeof value, count, stream); };
}

}  // namespace

HIPSIM_API Error hipMemcpy(Address to, Address from, size_t bytes, CopyKind kind) {
    return serve(flat_copy(to, from, bytes, kind, synchronous));
}

HIPSIM_API Error hipMemcpyAsync(Address to, Address from, size_t bytes, CopyKind kind,
                                Handle stream) {
    return serve(flat_copy(to, from, bytes, kind, stream));
}

HIPSIM_API Error hipMemcpyWithStream(Address to, Address from, size_t bytes, CopyKind kind,
                                     Handle stream) {
    return serve([&](Runtime& runtime) {
        runtime.captures.admit_stream(runtime.stream(stream));
        flat_copy(to, from, bytes, kind, stream)(runtime);
        runtime.streams.reach(runtime.stream(stream).end());
        ++runtime.counts.waits;
    });
}

HIPSIM_API Error hipMemcpyHtoD(Address to, Address from, size_t bytes) {
    return serve(flat_copy(to, from, bytes, host_to_device, synchronous));
}

HIPSIM_API Error hipMemcpyHtoDAsync(Address to, Address from, size_t bytes, Handle stream) {
    return serve(flat_copy(to, from, bytes, host_to_device, stream));
}

HIPSIM_API Error hipMemcpyDtoH(Address to, Address from, size_t bytes) {
    return serve(flat_copy(to, from, bytes, device_to_host, synchronous));
}

HIPSIM_API Error hipMemcpyDtoHAsync(Address to, Address from, size_t bytes, Handle stream) {
    return serve(flat_copy(to, from, bytes, device_to_host, stream));
}

HIPSIM_API Error hipMemcpyDtoD(Address to, Address from, size_t bytes) {
    return serve(flat_copy(to, from, bytes, device_to_device, synchronous));
}

HIPSIM_API Error hipMemcpyDtoDAsync(Address to, Address from, size_t bytes, Handle stream) {
    return serve(flat_copy(to, from, bytes, device_to_device, stream));
}

HIPSIM_API Error hipMemcpyPeer(Address to, int /*to_device*/, Address from, int /*from_device*/,
                               size_t bytes) {
    return serve(flat_copy(to, from, bytes, device_to_device, synchronous));
}

HIPSIM_API Error hipMemcpyPeerAsync(Address to, int /*to_device*/, Address from,
                                    int /*from_device*/, size_t bytes, Handle stream) {
    return serve(flat_copy(to, from, bytes, device_to_device, stream));
}

HIPSIM_API Error hipMemcpy2D(Address to, size_t to_pitch, Address from, size_t from_pitch,
                             size_t width, size_t height, CopyKind kind) {
    return serve(
        pitched_copy({{to, to_pitch}, {from, from_pitch}, width, height}, kind, synchronous));
}

HIPSIM_API Error hipMemcpy2DAsync(Address to, size_t to_pitch, Address from, size_t from_pitch,
                                  size_t width, size_t height, CopyKind kind, Handle stream) {
    return serve(pitched_copy({{to, to_pitch}, {from, from_pitch}, width, height}, kind, stream));
}

HIPSIM_API Error hipMemset(Address start, int value, size_t bytes) {
    return serve(fill_with(static_cast<std::uint8_t>(value), start, bytes, synchronous));
}

HIPSIM_API Error hipMemsetAsync(Address start, int value, size_t bytes, Handle stream) {
    return serve(fill_with(static_cast<std::uint8_t>(value), start, bytes, stream));
}

HIPSIM_API Error hipMemsetD8(Address start, std::uint8_t value, size_t count) {
    return serve(fill_with(value, start, count, synchronous));
}

HIPSIM_API Error hipMemsetD8Async(Address start, std::uint8_t value, size_t count, Handle stream) {
    return serve(fill_with(value, start, count, stream));
}

HIPSIM_API Error hipMemsetD16(Address start, std::uint16_t value, size_t count) {
    return serve(fill_with(value, start, count, synchronous));
}

HIPSIM_API Error hipMemsetD16Async(Address start, std::uint16_t value, size_t count,
                                   Handle stream) {
    return serve(fill_with(value, start, count, stream));
}

HIPSIM_API Error hipMemsetD32(Address start, std::uint32_t value, size_t count) {
    return serve(fill_with(value, start, count, synchronous));
}

HIPSIM_API Error hipMemsetD32Async(Address start, std::uint32_t value, size_t count,
                                   Handle stream) {
    return serve(fill_with(value, start, count, stream));
}

}  // namespace hipsim
