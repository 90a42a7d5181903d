// How two ranks exchange the messages that are timed.
#pragma once

#include <array>
#include <cstdint>

namespace gpu_tuned::bench {

enum class Pattern : std::uint8_t {
    latency,    // each message is answered by one as long, as in osu_latency
    bandwidth,  // a window of messages is answered by an empty one, as in osu_bw
};

inline constexpr std::array pattern_names{"latency", "bandwidth"};

}  // namespace gpu_tuned::bench
