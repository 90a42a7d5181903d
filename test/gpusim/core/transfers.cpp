#include "transfers.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace hipsim {
namespace {

// One side of a transfer, checked when it is queued and again when it runs.
class Operand {
public:
    Operand(Runtime& runtime, Rows rows, std::size_t width, std::size_t height)
        : rows_(rows), bytes_((height - 1) * rows.pitch + width), id_(runtime.memory.newest_id()) {
        require(rows.start != 0);
        const Region* region = runtime.memory.resolve(rows.start, 1, id_, "a copy or memset");
        if (region != nullptr) {
            require(runtime.memory.holds(*region, rows.start, bytes_));
            place_ = region->place;
            device_ = region->owner.device;
        }
    }

    [[nodiscard]] bool is_pageable() const { return device_ < 0; }
    [[nodiscard]] bool is_on_device() const { return place_ != on_host; }
    [[nodiscard]] int place() const { return place_; }
    [[nodiscard]] int device() const { return device_; }
    [[nodiscard]] std::size_t pitch() const { return rows_.pitch; }

    [[nodiscard]] std::byte* contents(Memory& memory) const {
        if (is_pageable()) {
            return std::bit_cast<std::byte*>(rows_.start);
        }
        const Region* region = memory.resolve(rows_.start, bytes_, id_, "a queued copy or memset");
        if (region == nullptr) {
            fault("a queued copy or memset uses %#zx, which was freed or unregistered",
                  rows_.start);
        }
        return region->translate(rows_.start);
    }

private:
    Rows rows_;
    std::size_t bytes_;
    std::uint32_t id_;
    int place_ = on_host;
    int device_ = -1;
};

// Pinned and managed memory pass for either side.
void check_side(const Operand& operand, bool said_to_be_device, const char* role) {
    if (said_to_be_device ? operand.is_pageable() : operand.is_on_device()) {
        fault("the %s of a copy is not %s memory, as its kind says", role,
              said_to_be_device ? "device" : "host");
    }
}

void check_kind(CopyKind kind, const Operand& to, const Operand& from) {
    using enum CopyKind;
    require(kind >= host_to_host && kind <= inferred, Error::invalid_direction);
    if (kind != inferred) {
        check_side(to, kind == host_to_device || kind == device_to_device, "destination");
        check_side(from, kind == device_to_host || kind == device_to_device, "source");
    }
}

// A synchronous call also waits for the null streams of the devices whose memory it uses. A capture
// records the transfer, and then there is nothing to wait for.
Point submit(Runtime& runtime, Async stream, std::initializer_list<Operand> operands,
             std::uint64_t Counts::* count, const std::function<void()>& run) {
    Stream& queue = runtime.stream(stream.value_or(0));
    std::vector<Point> after;
    for (const Operand& operand : operands) {
        if (!stream && operand.is_on_device()) {
            after.push_back(
                runtime.streams.completion(runtime.streams.null_stream(operand.device())));
        }
    }
    const bool is_queued = runtime.submit(queue, [=, &runtime](Stream& target) {
        runtime.streams.enqueue(target, run, after);
        ++(runtime.counts.*count);
    });
    return is_queued ? queue.end() : Point{};
}

void copy_row(std::byte* to, const std::byte* from, std::size_t bytes) {
    if (to == from) {
        return;
    }
    if (address_of(to) < address_of(from) + bytes && address_of(from) < address_of(to) + bytes) {
        fault("the source and the destination of a copy overlap");
    }
    std::memcpy(to, from, bytes);
}

}  // namespace

void copy(Runtime& runtime, const Copy& shape, CopyKind kind, Async stream) {
    const std::size_t width = shape.width;
    const std::size_t height = shape.height;
    if (width == 0 || height == 0) {
        return;
    }
    require(width <= shape.to.pitch && width <= shape.from.pitch, Error::invalid_pitch);
    const Operand to(runtime, shape.to, width, height);
    const Operand from(runtime, shape.from, width, height);
    check_kind(kind, to, from);

    const Point done = submit(runtime, stream, {to, from}, &Counts::copies, [=, &runtime] {
        std::byte* destination = to.contents(runtime.memory);
        const std::byte* source = from.contents(runtime.memory);
        for (std::size_t row = 0; row < height; ++row) {
            copy_row(destination + row * to.pitch(), source + row * from.pitch(), width);
        }
        runtime.counts.moved(from.place(), to.place(), width * height);
    });

    const auto is_local = [&](const Operand& operand) {
        return operand.is_on_device() && operand.device() == runtime.current_device();
    };
    const bool returns_early =
        stream ? !to.is_pageable() && !from.is_pageable() : is_local(to) && is_local(from);
    if (!returns_early) {
        runtime.streams.reach(done);
    }
}

void fill(Runtime& runtime, Address start, std::uint32_t value, std::size_t element_bytes,
          std::size_t count, Async stream) {
    const std::size_t bytes = element_bytes * count;
    if (bytes == 0) {
        return;
    }
    const Operand to(runtime, {start, bytes}, bytes, 1);
    require(!to.is_pageable() && start % element_bytes == 0);

    const Point done = submit(runtime, stream, {to}, &Counts::memsets, [=, &runtime] {
        static_assert(std::endian::native == std::endian::little);
        std::byte* contents = to.contents(runtime.memory);
        std::memcpy(contents, &value, element_bytes);
        for (std::size_t filled = element_bytes; filled < bytes; filled *= 2) {
            std::memcpy(contents + filled, contents, std::min(filled, bytes - filled));
        }
    });

    if (!stream && (!to.is_on_device() || to.device() != runtime.current_device())) {
        runtime.streams.reach(done);
    }
}

}  // namespace hipsim
