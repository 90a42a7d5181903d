// What travels in place of a message that the PML cannot carry as it is.
//
// A placeholder goes out with the application's tag, so the PML still does the matching and keeps
// the order. A request to send (RTS) on a tag of ours precedes it, and says what it stands for. The
// receiver then asks for each fragment with a clear to send (CTS), once it has the room.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "bridge/p2p.h"
#include "device/interface/gpu.hpp"

namespace gpu_tuned::p2p {

inline constexpr std::size_t placeholder_bytes = GPU_TUNED_PLACEHOLDER_BYTES;

// Counts a process's sends.
using SendId = std::uint64_t;

using Placeholder = std::array<std::byte, placeholder_bytes>;

// How bytes reach the receiver. One that cannot take either of the first two asks for the next.
enum class Way : std::uint8_t {
    in_place,  // it reads the sender's buffer
    scratch,   // it reads a copy in the sender's GPU memory
    staged,    // the PML carries them from host to host
    pushed,    // the same, from the sender's own host buffer and without a CTS
    in_rts,    // the message is as long as a placeholder, and so is its own
    plain,     // there is no placeholder, and the PML carries the message whole
};

// Bytes on the sender's GPU. Within a process there is no allocation, and `offset` is the address.
struct GpuRange {
    device::SharedAllocation allocation{};
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;  // 0 if the sender cannot offer them
};

struct Rts {
    [[nodiscard]] Placeholder placeholder() const {
        Placeholder result = data;
        if (way != Way::in_rts) {
            std::memcpy(result.data(), &id, sizeof id);
        }
        return result;
    }

    SendId id = 0;
    std::uint64_t bytes = 0;
    std::int32_t tag = 0;  // the application's
    Way way = Way::plain;
    std::uint8_t push_slot = 0;
    bool wants_release = false;  // in_rts: the send is synchronous
    GpuRange range;              // in_place: empty if the buffer is not ready yet
    Placeholder data{};          // in_rts: the message; otherwise it is not sent
};

// Each byte of a message is settled once: by a CTS for a staged fragment, or by a release. The
// sender listens for as long as bytes are unsettled.
struct Cts {
    SendId id = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    Way way = Way::staged;
    std::uint8_t slot = 0;
    bool is_release = false;  // the receiver has read these bytes, or does not want them

    [[nodiscard]] bool settles() const { return is_release || way == Way::staged; }
};

// A host message above this is pushed in fragments, since its receiver may have to stage it.
inline constexpr std::size_t longest_plain_host_message = std::size_t{16} << 20;

// Staged fragments are short, to fill the pipeline early. The others have to outweigh a launch or
// the PML's rendezvous.
constexpr std::size_t fragment_bytes_of(Way way) {
    switch (way) {
        case Way::staged:
            return std::size_t{512} << 10;
        case Way::scratch:
            return std::size_t{2} << 20;
        case Way::pushed:
            return std::size_t{4} << 20;
        default:
            return SIZE_MAX;
    }
}

// Tags, from Pml's first. Each slot has its own, so a PML may let fragments overtake each other.
inline constexpr int slots_per_peer = 8;
inline constexpr int push_slots = 64;
inline constexpr int rts_tag = 0;
inline constexpr int cts_tag = 1;
inline constexpr int first_slot_tag = 2;
inline constexpr int first_push_tag = first_slot_tag + slots_per_peer;
static_assert(first_push_tag + push_slots == GPU_TUNED_P2P_TAGS);

}  // namespace gpu_tuned::p2p
