#include "caches.hpp"

#include <bit>
#include <cstring>

#include "fault.hpp"

namespace hipsim {

// Calls `visit(offset, bytes)` for each run of set bits.
template <class Visit>
void HiddenWrites::for_each_run(Mask mask, Visit visit) {
    while (mask != 0) {
        const std::size_t offset = std::countr_zero(mask);
        const std::size_t bytes = std::countr_one(mask >> offset);
        visit(offset, bytes);
        mask &= ~mask_of(offset, bytes);
    }
}

void HiddenWrites::store(Address address, std::span<const std::byte> bytes, std::uint32_t region_id,
                         unsigned thread) {
    Line* known = lines_.find(address);
    Line& line = known != nullptr ? *known : lines_.add(address);
    const Mask mask = mask_of(address, bytes.size());
    copy_bytes(&line.bytes[offset_of(address)], bytes.data(), bytes.size());
    line.dirty |= mask;
    for (Mask& owned : line.by_thread) {
        owned &= ~mask;
    }
    line.by_thread[thread] |= mask;
    line.recent = (line.barriers == barriers_ ? line.recent : 0) | mask;
    line.barriers = barriers_;
    line.region_id = region_id;
}

void HiddenWrites::Line::overlay(Address address, std::span<std::byte> part) const {
    for_each_run(dirty & mask_of(address, part.size()),
                 [&](std::size_t offset, std::size_t length) {
                     copy_bytes(&part[offset - offset_of(address)], &bytes[offset], length);
                 });
}

template <class Choose>
void HiddenWrites::write_back(Memory& memory, Choose choose) {
    const Region* region = nullptr;
    lines_.erase_if([&](Line& line) {
        const Mask chosen = line.dirty & choose(line);
        for_each_run(chosen, [&](std::size_t offset, std::size_t bytes) {
            const Address address = line.start + offset;
            if (region == nullptr || !region->holds(address, 1)) {
                region = memory.find(address);
            }
            if (region == nullptr || region->id != line.region_id) {
                fault("the memory at %#zx was taken from a kernel whose stores were under way",
                      address);
            }
            copy_bytes(region->translate(address), &line.bytes[offset], bytes);
        });
        line.dirty &= ~chosen;
        return line.dirty == 0;
    });
}

void HiddenWrites::write_back_all(Memory& memory) {
    write_back(memory, [](const Line& line) { return line.dirty; });
}

void HiddenWrites::write_back_own(Memory& memory, unsigned thread) {
    write_back(memory, [&](const Line& line) { return line.by_thread[thread]; });
}

void HiddenWrites::write_back_ordered(Memory& memory, unsigned thread) {
    write_back(memory, [&](const Line& line) {
        return line.barriers == barriers_ ? line.by_thread[thread] | ~line.recent : line.dirty;
    });
}

void StaleReads::load(Address address, const std::byte* contents, const HiddenWrites& own,
                      std::span<std::byte> bytes) {
    Line* line = lines_.find(address);
    if (line ==
        nullptr) {  // The rest of the line may be out of bounds, but it is on the same page.
        line = &lines_.add(address);
        std::memcpy(line->bytes.data(), contents - offset_of(address), line_bytes);
        own.overlay(line->start, line->bytes);
    }
    copy_bytes(bytes.data(), &line->bytes[offset_of(address)], bytes.size());
}

}  // namespace hipsim
