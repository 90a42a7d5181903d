#include "topology/machine/machine.hpp"

#include <algorithm>
#include <optional>

namespace gpu_tuned {

Distance distance_between(const Locality& one, const Locality& other) {
    const auto share = [&](std::int16_t Locality::* part) {
        return one.*part != Locality::nowhere && one.*part == other.*part;
    };
    if (share(&Locality::pci_switch)) {
        return Distance::pci_switch;
    }
    if (share(&Locality::numa_node)) {
        return Distance::numa_node;
    }
    return share(&Locality::package) ? Distance::package : Distance::machine;
}

Locality Machine::locality_of(std::span<const int> numbers) const {
    std::optional<Locality> common;
    for (const int number : numbers) {
        const auto processor = std::ranges::find(processors, number, &Processor::number);
        if (processor == processors.end()) {
            return {};
        }
        Locality shared = common.value_or(processor->locality);
        for (const auto part : {&Locality::package, &Locality::numa_node, &Locality::l3}) {
            if (shared.*part != processor->locality.*part) {
                shared.*part = Locality::nowhere;
            }
        }
        common = shared;
    }
    return common.value_or(Locality{});
}

const PciDevice* Machine::find_gpu(PciAddress id) const {
    const auto found = std::ranges::find(gpus, id, &PciDevice::id);
    return found == gpus.end() ? nullptr : &*found;
}

const GpuLink* Machine::link_between(PciAddress one, PciAddress other) const {
    const auto found = std::ranges::find_if(links, [&](const GpuLink& link) {
        return std::minmax(link.one, link.other) == std::minmax(one, other);
    });
    return found == links.end() ? nullptr : &*found;
}

void Machine::add_link(const GpuLink& link) {
    if (link.one != link.other && link_between(link.one, link.other) == nullptr) {
        links.push_back(link);
    }
}

}  // namespace gpu_tuned
