// What the process has done since the last reset.
#pragma once

#include <map>
#include <string_view>

#include "memory.hpp"

namespace hipsim {

struct Counts {
    // Places are physical GPUs or on_host.
    void moved(int from, int to, std::uint64_t bytes) {
        if (bytes > 0) {
            traffic[{from, to}] += bytes;
        }
    }

    std::map<std::string_view, std::uint64_t> calls;
    std::map<std::pair<int, int>, std::uint64_t> traffic;
    std::uint64_t launches = 0;
    std::uint64_t threads_launched = 0;
    std::uint64_t copies = 0;
    std::uint64_t memsets = 0;
    std::uint64_t graph_launches = 0;
    std::uint64_t waits = 0;
    std::uint64_t allocations = 0;
    std::uint64_t handles_exported = 0;
    std::uint64_t handles_opened = 0;
    std::uint64_t frees_while_mapped = 0;
};

}  // namespace hipsim
