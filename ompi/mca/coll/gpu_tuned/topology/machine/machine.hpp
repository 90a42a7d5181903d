// One node's hardware, as far as it bears on who should talk to whom.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "topology/machine/pci_address.hpp"

namespace gpu_tuned {

// Where something sits. A number is `nowhere` if it is unknown, or if the thing spans several.
struct Locality {
    static constexpr std::int16_t nowhere = -1;

    std::int16_t package = nowhere;
    std::int16_t numa_node = nowhere;   // as the operating system numbers them
    std::int16_t l3 = nowhere;          // of a processor
    std::int16_t pci_switch = nowhere;  // of a device: the root port that it hangs from

    bool operator==(const Locality&) const = default;
};

// The smallest thing that two localities are known to share.
enum class Distance : std::uint8_t { pci_switch, numa_node, package, machine };

Distance distance_between(const Locality& one, const Locality& other);

struct Processor {
    int number = 0;  // as the operating system numbers them
    Locality locality;
};

struct PciDevice {
    PciAddress id;
    std::string name;  // empty if unknown
    Locality locality;
    float gigabytes_per_second = 0;  // of its PCI link, one way; 0 if unknown
};

// Joins two GPUs without PCI, and without passing through a third.
struct GpuLink {
    enum class Kind : std::uint8_t { xgmi, nvlink };

    PciAddress one;
    PciAddress other;
    Kind kind = Kind::xgmi;
    int gigabytes_per_second = 0;  // one way; 0 if unknown
};

struct Machine {
    std::vector<Processor> processors;
    std::vector<PciDevice> gpus;  // by bus id
    std::vector<PciDevice> nics;  // by bus id; only those that MPI is likely to use
    std::vector<GpuLink> links;

    // What all of these processors have in common.
    [[nodiscard]] Locality locality_of(std::span<const int> numbers) const;
    // These return null if there is none.
    [[nodiscard]] const PciDevice* find_gpu(PciAddress id) const;
    [[nodiscard]] const GpuLink* link_between(PciAddress one, PciAddress other) const;

    // Does nothing if the two are one GPU, or have a link already.
    void add_link(const GpuLink& link);
};

}  // namespace gpu_tuned
