// What one rank has recorded of its calls, as it travels to the rank that writes the report.
#pragma once

#include <bit>
#include <chrono>
#include <ctime>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "bridge/comm_info.hpp"
#include "transport/link/path.hpp"

namespace gpu_tuned::profile {

using Duration = std::chrono::nanoseconds;

// The steady clock, less the call into the C++ library that each reading would take.
struct Clock {
    using time_point = std::chrono::steady_clock::time_point;

    static time_point now() noexcept {
        timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time_point(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
    }
};

inline double seconds_of(Duration time) { return std::chrono::duration<double>(time).count(); }

// Communicators with the same ranks in the same order have one key, so that a program that makes
// ever new ones needs no more memory.
struct CommKey {
    int size = 0;
    bool is_world = false;
    std::uint64_t ranks = 0;  // a fingerprint

    auto operator<=>(const CommKey&) const = default;
};

// Sizes within a factor of two.
struct SizeClass {
    static SizeClass of(std::uint64_t bytes) { return {bytes == 0 ? 0 : std::bit_ceil(bytes)}; }
    [[nodiscard]] Bounds bounds() const { return {most == 0 ? 0 : most / 2 + 1, most}; }

    std::uint64_t most = 0;  // also 0 where ranks do not know each other's counts

    auto operator<=>(const SizeClass&) const = default;
};

struct RowKey {
    CommKey comm;
    Collective collective{};
    SizeClass size;
    CallForm form{};
    bool is_on_device = false;
    std::string algorithm;
    Protocol protocol{};
    std::string source;

    auto operator<=>(const RowKey&) const = default;
};

// By the late rank's number in the job.
using Waits = std::map<int, Duration>;

struct Totals {
    void add(const Totals& more);

    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    Duration time{};  // for which the program was held, waits included
    std::array<std::uint64_t, path_names.size()> calls_by_path{};
    Waits waits;
};

struct TraceEvent {
    Duration begin{};  // since the epoch of the clock; in a RankProfile, of the system's clock
    Duration length{};
    Duration time{};  // as in Totals
    Duration waiting{};
    std::uint64_t bytes = 0;
    int late_rank = -1;
    int thread = 0;
    int comm_size = 0;
    int algorithm = 0;
    PathSet paths = 0;
    Collective collective{};
    CallForm form{};
    bool is_on_device = false;
    std::uint8_t unused = 0;  // so that no padding is sent
};

struct RankProfile {
    int rank = 0;
    std::string host;
    std::map<RowKey, Totals> rows;
    std::map<CommKey, std::set<std::string>> names;
    std::uint64_t unlisted_calls = 0;
    std::vector<TraceEvent> trace;  // the latest calls
    std::uint64_t untraced_calls = 0;
};

std::string pack(RankProfile profile);
// Throws if it is cut short.
RankProfile unpack(std::string_view bytes);

constexpr std::string_view name_of_memory(bool is_on_device) {
    return is_on_device ? "device" : "host";
}

// Adds to a communicator's names, up to a few.
void add_name(std::set<std::string>& names, const std::string& name);

}  // namespace gpu_tuned::profile
