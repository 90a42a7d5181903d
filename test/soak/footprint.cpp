#include "footprint.hpp"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "support/gpu.hpp"
#include "support/job.hpp"

namespace gpu_tuned::test {
namespace {

// Shared pages are left out: those of a FIFO become resident one by one, up to its size.
std::size_t private_resident_bytes() {
    std::size_t size = 0;
    std::size_t resident = 0;
    std::size_t shared = 0;
    std::ifstream("/proc/self/statm") >> size >> resident >> shared;
    expect(resident > shared, "cannot read /proc/self/statm");
    return (resident - shared) * static_cast<std::size_t>(getpagesize());
}

std::size_t mappings() {
    std::ifstream maps("/proc/self/maps");
    return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

std::size_t on_gpus(const char* name) { return options().gpus ? gpu::count(name) : 0; }

struct Measure {
    const char* name;
    std::size_t (*read)();
    // Pools, Open MPI's too, grow to the most that was ever in use at once.
    std::size_t slack;
};

constexpr std::array measures{
    Measure{"bytes of heap", heap_bytes, 256 << 10},
    Measure{"resident bytes", private_resident_bytes, 8 << 20},
    Measure{"descriptors", open_descriptors, 0},
    Measure{"mappings", mappings, 16},
    Measure{"bytes of mapped shared memory", mapped_shared_bytes, 4 << 20},
    Measure{"GPU allocations", [] { return on_gpus("live_allocations"); }, 8},
    Measure{"GPU mappings", [] { return on_gpus("live_mappings"); }, 8},
    Measure{"pinned windows", [] { return on_gpus("live_registrations"); }, 8},
    Measure{"GPU events", [] { return on_gpus("live_events"); }, 16},
    Measure{"GPU streams", [] { return on_gpus("live_streams"); }, 0},
};

}  // namespace

std::size_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

std::size_t heap_bytes() {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

std::size_t mapped_shared_bytes() {
    std::size_t bytes = 0;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("/memfd:gpu_tuned-") != std::string::npos) {
            bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) -
                     std::stoull(line, nullptr, 16);
        }
    }
    return bytes;
}

int arena_descriptor() {
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
        std::error_code ignored;
        if (read_symlink(entry, ignored).string().starts_with("/memfd:gpu_tuned-arena")) {
            return std::stoi(entry.path().filename());
        }
    }
    return -1;
}

std::size_t node_arena_bytes() {
    struct stat status{};
    const int arena = arena_descriptor();
    expect(arena >= 0 && fstat(arena, &status) == 0, "this rank has no arena");
    return static_cast<std::size_t>(status.st_blocks) * S_BLKSIZE;
}

Footprint::Footprint() : amounts_(measures.size()) {
    std::ranges::transform(measures, amounts_.begin(), [](const Measure& of) { return of.read(); });
}

void Footprint::expect_no_growth() const {
    const Footprint now;
    for (std::size_t index = 0; index < measures.size(); ++index) {
        expect(now.amounts_[index] <= amounts_[index] + measures[index].slack,
               "{} grew from {} to {}", measures[index].name, amounts_[index], now.amounts_[index]);
    }
}

}  // namespace gpu_tuned::test
