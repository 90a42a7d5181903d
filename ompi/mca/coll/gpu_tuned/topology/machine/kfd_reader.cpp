#include "topology/machine/kfd_reader.hpp"

#include <filesystem>
#include <fstream>
#include <map>

namespace gpu_tuned {
namespace {

namespace fs = std::filesystem;
using Properties = std::map<std::string, std::uint64_t>;

// Those of DIRECTORY/0, DIRECTORY/1 and so on. Each is a file with a name and a number on a line.
std::vector<Properties> properties_in(const fs::path& directory) {
    std::vector<Properties> all;
    for (std::error_code error; fs::exists(directory / std::to_string(all.size()), error);) {
        std::ifstream file(directory / std::to_string(all.size()) / "properties");
        Properties& properties = all.emplace_back();
        std::string name;
        for (std::uint64_t value = 0; file >> name >> value;) {
            properties[name] = value;
        }
    }
    return all;
}

std::map<std::uint64_t, PciAddress> gpus_by_node(const fs::path& nodes) {
    std::map<std::uint64_t, PciAddress> gpus;
    for (std::uint64_t number = 0; Properties& node : properties_in(nodes)) {
        if (node["simd_count"] > 0) {
            const std::uint64_t location = node["location_id"];  // bus, device and function
            gpus[number] = {static_cast<std::uint32_t>(node["domain"]),
                            static_cast<std::uint16_t>(location >> 8 & 0xff),
                            static_cast<std::uint16_t>(location >> 3 & 0x1f)};
        }
        ++number;
    }
    return gpus;
}

}  // namespace

// The driver also lists routes through other GPUs, with a greater weight. Weights differ between
// drivers and partition modes, so a direct link is one with the least.
std::vector<GpuLink> read_kfd_links(const std::string& nodes) {
    constexpr std::uint64_t xgmi = 11;
    const auto gpus = gpus_by_node(nodes);
    std::map<std::uint64_t, std::vector<GpuLink>> by_weight;
    for (const auto& [number, gpu] : gpus) {
        for (Properties& link :
             properties_in(fs::path(nodes) / std::to_string(number) / "io_links")) {
            const auto peer = gpus.find(link["node_to"]);
            if (link["type"] == xgmi && peer != gpus.end() && peer->second != gpu) {
                by_weight[link["weight"]].push_back(
                    {gpu, peer->second, GpuLink::Kind::xgmi,
                     static_cast<int>(link["max_bandwidth"] / 1000)});
            }
        }
    }
    return by_weight.empty() ? std::vector<GpuLink>() : by_weight.begin()->second;
}

}  // namespace gpu_tuned
