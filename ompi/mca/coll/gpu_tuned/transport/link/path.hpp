// The ways in which a call's bytes travel.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpu_tuned {

enum class Path : std::uint8_t {
    shared_memory,
    single_copy,
    network,
    one_kernel,
    gpu_ipc,
    staged,        // device bytes through shared memory, as intended
    ipc_fallback,  // the same, in a message that should have gone by GPU IPC
    staged_network
};

inline constexpr std::array<std::string_view, 8> path_names{
    "shared_memory", "single_copy", "network",      "one_kernel",
    "gpu_ipc",       "staged",      "ipc_fallback", "staged_network"};

using PathSet = unsigned;

constexpr PathSet set_of(Path path) { return 1U << static_cast<unsigned>(path); }

// "gpu_ipc+network"
inline std::string names_of(PathSet paths) {
    std::string text;
    for (std::size_t path = 0; path < path_names.size(); ++path) {
        if ((paths >> path & 1) != 0) {
            text.append(text.empty() ? "" : "+").append(path_names[path]);
        }
    }
    return text;
}

}  // namespace gpu_tuned
