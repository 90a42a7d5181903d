#include "topology/machine/hwloc_reader.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "common/stable_order.hpp"
#include "topology/machine/hwloc_start.hpp"
#include "topology/machine/kfd_reader.hpp"

namespace gpu_tuned {
namespace {

// The back ends for GPUs would start a vendor's runtime, and x86 moves the thread to every core.
std::vector<std::string> never_wanted() {
    return {"cuda", "gl", "levelzero", "opencl", "rsmi", "x86"};
}

// Ranks have different cpusets, and each must see the others' processors under the same numbers.
Hwloc prepare(bool with_devices, const std::vector<std::string>& left_out) {
    Hwloc started = start_hwloc(left_out);
    hwloc_topology_t topology = started.get();
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (with_devices) {
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    }
    return started;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t object = nullptr;
         (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;) {
        objects.push_back(object);
    }
    return objects;
}

// Of several NUMA nodes at one place, such as DRAM and HBM, the first is the ordinary one.
Locality locality_of(hwloc_obj_t object) {
    Locality locality;
    for (; object != nullptr; object = object->parent) {
        const auto number = static_cast<std::int16_t>(object->logical_index);
        if (object->type == HWLOC_OBJ_PACKAGE) {
            locality.package = number;
        } else if (object->type == HWLOC_OBJ_L3CACHE) {
            locality.l3 = number;
        }
        hwloc_obj_t memory = object->memory_first_child;
        while (memory != nullptr && memory->type != HWLOC_OBJ_NUMANODE) {
            memory = memory->memory_first_child;
        }
        if (memory != nullptr && locality.numa_node == Locality::nowhere) {
            locality.numa_node = static_cast<std::int16_t>(memory->os_index);
        }
    }
    return locality;
}

PciAddress bus_id_of(hwloc_obj_t device) {
    const auto& pci = device->attr->pcidev;
    return {pci.domain, pci.bus, pci.dev};
}

bool is_gpu(hwloc_obj_t device) {
    constexpr unsigned amd = 0x1002;
    constexpr unsigned nvidia = 0x10de;
    constexpr unsigned display = 0x03;
    constexpr unsigned accelerator = 0x12;
    const auto& pci = device->attr->pcidev;
    return (pci.vendor_id == amd || pci.vendor_id == nvidia) &&
           (pci.class_id >> 8 == display || pci.class_id >> 8 == accelerator);
}

bool is_nic(hwloc_obj_t device) {
    constexpr unsigned network = 0x02;
    constexpr unsigned infiniband = 0x0c06;
    const unsigned kind = device->attr->pcidev.class_id;
    return kind >> 8 == network || kind == infiniband;
}

// hwloc hangs a device from the outermost object that has its processors, which on a machine with
// one package lies above that.
PciDevice describe(hwloc_topology_t topology, hwloc_obj_t device) {
    hwloc_obj_t near = hwloc_get_obj_covering_cpuset(
        topology, hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
    PciDevice found{bus_id_of(device), "", locality_of(near != nullptr ? near : device),
                    device->attr->pcidev.linkspeed};
    found.locality.l3 = Locality::nowhere;
    for (hwloc_obj_t above = device->parent; above->type == HWLOC_OBJ_BRIDGE;
         above = above->parent) {
        if (above->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI) {
            found.locality.pci_switch = static_cast<std::int16_t>(above->logical_index);
        }
    }
    const char* model = hwloc_obj_get_info_by_name(device, "PCIDevice");
    const hwloc_obj* interface = device->io_first_child;
    if (is_nic(device) && interface != nullptr && interface->name != nullptr) {
        found.name = interface->name;
    } else if (model != nullptr) {
        found.name = model;
    }
    return found;
}

void sort_and_merge_functions(std::vector<PciDevice>& devices) {
    order_by(devices, &PciDevice::id);
    const auto repeats = std::ranges::unique(devices, {}, &PciDevice::id);
    devices.erase(repeats.begin(), repeats.end());
}

// A management port has a fraction of the PCI bandwidth that the cluster's network needs.
void drop_slow_nics(std::vector<PciDevice>& nics) {
    if (!nics.empty()) {
        const float fastest =
            std::ranges::max(nics, {}, &PciDevice::gigabytes_per_second).gigabytes_per_second;
        std::erase_if(nics,
                      [&](const PciDevice& nic) { return nic.gigabytes_per_second < fastest / 2; });
    }
}

// The entries of one of hwloc's matrices between GPUs, which may also have a row for each switch.
class GpuMatrix {
public:
    GpuMatrix(hwloc_topology_t topology, const char* name) {
        unsigned count = 1;
        hwloc_distances_s* matrix = nullptr;
        if (hwloc_distances_get_by_name(topology, name, &count, &matrix, 0) != 0 || count == 0) {
            return;
        }
        const auto release = [&](hwloc_distances_s* all) {
            hwloc_distances_release(topology, all);
        };
        const std::unique_ptr<hwloc_distances_s, decltype(release)> held(matrix, release);
        for (std::size_t row = 0; row < matrix->nbobjs; ++row) {
            for (std::size_t column = 0; column < matrix->nbobjs; ++column) {
                add(pci_device_of(matrix->objs[row]), pci_device_of(matrix->objs[column]),
                    matrix->values[row * matrix->nbobjs + column]);
            }
        }
    }

    [[nodiscard]] std::uint64_t between(PciAddress one, PciAddress other) const {
        return value_of(direct_, {one, other});
    }
    [[nodiscard]] std::uint64_t through_switches(PciAddress one, PciAddress other) const {
        return std::min(value_of(to_switches_, one), value_of(to_switches_, other));
    }

private:
    static hwloc_obj_t pci_device_of(hwloc_obj_t object) {
        while (object != nullptr && object->type == HWLOC_OBJ_OS_DEVICE) {
            object = object->parent;
        }
        return object != nullptr && object->type == HWLOC_OBJ_PCI_DEVICE ? object : nullptr;
    }

    template <class Key>
    static std::uint64_t value_of(const std::map<Key, std::uint64_t>& values, const Key& key) {
        const auto found = values.find(key);
        return found == values.end() ? 0 : found->second;
    }

    void add(hwloc_obj_t from, hwloc_obj_t to, std::uint64_t value) {
        if (from == nullptr || to == nullptr || !is_gpu(from)) {
            return;
        }
        if (is_gpu(to)) {
            direct_[{bus_id_of(from), bus_id_of(to)}] = value;
        } else {
            to_switches_[bus_id_of(from)] += value;
        }
    }

    std::map<std::pair<PciAddress, PciAddress>, std::uint64_t> direct_;
    std::map<PciAddress, std::uint64_t> to_switches_;
};

// Bandwidths are in MB/s. hwloc also gives one for an xGMI route through other GPUs.
void add_links(hwloc_topology_t topology, Machine& machine) {
    const GpuMatrix xgmi(topology, "XGMIBandwidth");
    const GpuMatrix xgmi_hops(topology, "XGMIHops");
    const GpuMatrix nvlink(topology, "NVLinkBandwidth");
    for (const PciDevice& one : machine.gpus) {
        for (const PciDevice& other : machine.gpus) {
            const auto add = [&](GpuLink::Kind kind, std::uint64_t bandwidth) {
                constexpr std::uint64_t most = 65'535;
                if (bandwidth > 0) {
                    machine.add_link({one.id, other.id, kind,
                                      static_cast<int>(std::min(bandwidth / 1000, most))});
                }
            };
            if (xgmi_hops.between(one.id, other.id) <= 1) {
                add(GpuLink::Kind::xgmi, xgmi.between(one.id, other.id));
            }
            add(GpuLink::Kind::nvlink, std::max(nvlink.between(one.id, other.id),
                                                nvlink.through_switches(one.id, other.id)));
        }
    }
}

// The driver knows xGMI better than hwloc, which is asked only if there are no `known_links`.
Machine machine_of(hwloc_topology_t topology, const std::vector<GpuLink>& known_links) {
    Machine machine;
    for (hwloc_obj_t unit : objects_of(topology, HWLOC_OBJ_PU)) {
        machine.processors.push_back({static_cast<int>(unit->os_index), locality_of(unit)});
    }
    for (hwloc_obj_t device : objects_of(topology, HWLOC_OBJ_PCI_DEVICE)) {
        if (is_gpu(device)) {
            machine.gpus.push_back(describe(topology, device));
        } else if (is_nic(device)) {
            machine.nics.push_back(describe(topology, device));
        }
    }
    sort_and_merge_functions(machine.gpus);
    sort_and_merge_functions(machine.nics);
    drop_slow_nics(machine.nics);
    for (const GpuLink& link : known_links) {
        machine.add_link(link);
    }
    if (known_links.empty()) {
        add_links(topology, machine);
    }
    return machine;
}

std::string text_of(const std::string& path, Pipes pipes) try {
    constexpr std::size_t most_bytes = std::size_t{64} << 20;
    return read_file(path, most_bytes, pipes);
} catch (const UnreadableFile& unreadable) {
    throw std::runtime_error(path + ": " + unreadable.what());
}

// hwloc 2.9 crashes on an object that has a set without its complete one.
void require_complete_sets(std::string_view text, const std::string& path) {
    for (std::size_t start = 0; (start = text.find("<object", start)) != std::string_view::npos;
         ++start) {
        const std::string_view tag =
            text.substr(start, text.find_first_of("<>", start + 1) - start);
        const auto has = [&](const std::string& name) {
            return tag.find(name + "=") != std::string_view::npos;
        };
        for (const char* set : {"cpuset", "nodeset"}) {
            if (const std::string complete = std::string("complete_") + set;
                has(set) && !has(complete)) {
                const auto line = std::ranges::count(text.substr(0, start), '\n') + 1;
                std::string cause = path + ": not a machine description: the object in line ";
                throw std::runtime_error(
                    cause.append(std::to_string(line)).append(" lacks ").append(complete));
            }
        }
    }
}

}  // namespace

// Linux tells all about PCI but the models, which the pci back end looks up in a large file.
Machine discover_machine(Extent extent) {
    std::vector<std::string> left_out = never_wanted();
    if (extent < Extent::devices_and_nvlinks) {
        left_out.emplace_back("nvml");
    }
    if (extent < Extent::everything) {
        left_out.insert(left_out.end(), {"pci", "xml_libxml"});
    }
    const Hwloc topology = prepare(extent != Extent::processors, left_out);
    if (hwloc_topology_load(topology.get()) != 0) {
        throw std::system_error(errno, std::generic_category(),
                                "hwloc cannot explore this machine");
    }
    return machine_of(topology.get(),
                      extent == Extent::processors ? std::vector<GpuLink>() : read_kfd_links());
}

// hwloc would take some names for URLs, or for standard input, so it gets the text.
Machine read_machine(const std::string& xml_path, Pipes pipes) {
    const std::string text = text_of(xml_path, pipes);
    require_complete_sets(text, xml_path);
    std::vector<std::string> left_out = never_wanted();
    left_out.insert(left_out.end(), {"nvml", "pci"});
    const Hwloc topology = prepare(true, left_out);
    if (hwloc_topology_set_xmlbuffer(topology.get(), text.c_str(),
                                     static_cast<int>(text.size() + 1)) != 0 ||
        hwloc_topology_load(topology.get()) != 0) {
        throw std::runtime_error(xml_path + ": not a machine description that hwloc " HWLOC_VERSION
                                            " can read; HWLOC_XML_VERBOSE=1 shows why");
    }
    return machine_of(topology.get(), {});
}

}  // namespace gpu_tuned
