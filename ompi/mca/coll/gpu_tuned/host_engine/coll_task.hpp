#pragma once

#include <array>

#include "common/protocol.hpp"
#include "host_engine/buffer_view.hpp"
#include "host_engine/launch_batch.hpp"
#include "host_engine/reducer.hpp"
#include "schedule/schedule.hpp"
#include "transport/links.hpp"

namespace gpu_tuned {

// A step that is alone in its group sends short pieces, so that its reader need not idle for long.
// Where ranks have other steps to get on with, longer pieces are cheaper.
inline constexpr std::size_t pipeline_piece_bytes = std::size_t{32} << 10;
inline constexpr std::size_t most_lone_packet_bytes = pipeline_piece_bytes;

inline bool sends_alone(const Schedule& schedule, const Step& step, Range group) {
    return group.count == 1 && std::ranges::any_of(schedule.destinations(step), &Endpoint::is_peer);
}

// The local side of a call: its memory and its op.
struct Operands {
    BufferView input;
    BufferView output;
    Reducer reducer;

    // The GPU of the output, else of the input; null if both start in host memory.
    [[nodiscard]] device::Gpu* gpu() const {
        device::Gpu* of_output = output.front().gpu;
        return of_output != nullptr ? of_output : input.front().gpu;
    }
};

// How a rank treats device buffers. Ranks need not agree on it.
struct GpuOptions {
    int channels = 0;  // as Gpu::reduce() takes them
    // Whether peers may map the operands. If not, they read copies in scratch that they know.
    bool exports_operands = true;
};

// All that the steps of one running call share.
struct CollTask {
    const Schedule* schedule = nullptr;
    Protocol protocol = Protocol::simple;
    const Operands* operands = nullptr;
    Links* links = nullptr;
    BufferView scratch;
    // Where bytes that only pass through this rank are best kept; null for host memory.
    device::Gpu* gpu = nullptr;
    bool exports_operands = true;
    LaunchBatch* batch = nullptr;
    mutable std::uint64_t pieces_moved = 0;  // tells a waiting step whether the others are busy
    mutable std::size_t slot_bytes = 0;  // of a step's first slot, if the next is worth prefetching

    bool is_on_host = false;
    // Every buffer is one piece of host memory, so that steps may be short ones.
    bool is_plain = false;
    bool may_wait = false;  // nothing else is to be done while a step waits for the network
    std::array<std::byte*, 3> plain_buffers{};

    void note_slot(const Slot& slot, const AdaptiveCopy& copy, std::size_t bytes) const {
        slot_bytes = !slot.is_borrowed && copy.suits_prefetch() ? bytes : 0;
    }
    [[nodiscard]] std::byte* plain_buffer(Endpoint::Kind kind) const {
        return plain_buffers[static_cast<std::size_t>(kind)];
    }
    [[nodiscard]] const BufferView& buffer(Endpoint::Kind kind) const {
        if (kind == Endpoint::Kind::scratch) {
            return scratch;
        }
        return kind == Endpoint::Kind::input ? operands->input : operands->output;
    }
};

}  // namespace gpu_tuned
