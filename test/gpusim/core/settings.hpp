// The simulated machine, as the environment describes it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "personality.hpp"

namespace hipsim {

inline constexpr int max_gpus = 64;
inline constexpr int threads_per_compute_unit = 2048;

// Whose mistakes in housekeeping fail the process.
enum class Strictness { nobody, libraries, everybody };

struct Gpu {
    [[nodiscard]] int pci_domain() const { return physical / 16; }
    [[nodiscard]] int pci_bus() const { return 0x05 + 0x10 * (physical % 16); }

    int physical;  // the same in every process, unlike its ordinal
    std::string arch;
};

struct Settings {
    // Faults on a value that makes no sense.
    static Settings from_environment();

    // Whether a direct link joins two different GPUs.
    [[nodiscard]] bool are_linked(const Gpu& one, const Gpu& other) const;

    [[nodiscard]] unsigned threads_of_a_gpu() const {
        return static_cast<unsigned>(compute_units * threads_per_compute_unit);
    }

    Personality personality;
    std::vector<Gpu> gpus;                               // the visible ones, by ordinal
    std::optional<std::set<std::pair<int, int>>> links;  // physical, lower first; else all pairs
    std::size_t capacity;
    int compute_units;
    unsigned seed;
    bool reuse_addresses;
    bool coherent;
    bool report;
    Strictness strictness;
    std::chrono::milliseconds patience;          // of a blocking call while nothing moves
    std::chrono::milliseconds background_delay;  // zero if work moves only in calls
    std::string gpu_lock_file;                   // empty unless a GPU runs one kernel at a time
    std::map<std::string, int, std::less<>> failures;  // how many are left, by function
};

// Faults unless the simulator has a HIP function of this name.
void check_function_name(const char* name);

}  // namespace hipsim
