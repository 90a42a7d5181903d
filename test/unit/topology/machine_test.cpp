// Reading machines: descriptions, this machine, and the files of AMD's kernel driver.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "described.hpp"
#include "harness.hpp"
#include "topology/machine/hwloc_reader.hpp"
#include "topology/machine/kfd_reader.hpp"

namespace gpu_tuned::test {
namespace {

namespace fs = std::filesystem;

int width(const Machine& machine, int one, int other) {
    const GpuLink* link = machine.link_between(gpu_id(one), gpu_id(other));
    return link == nullptr ? -1 : link->gigabytes_per_second;
}

class Directory {
public:
    Directory() : path_((fs::temp_directory_path() / "machine_test.XXXXXX").string()) {
        ck_assert_ptr_nonnull(mkdtemp(path_.data()));
    }
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;
    ~Directory() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    [[nodiscard]] const std::string& path() const { return path_; }
    void write(const std::string& name, const std::string& text) const {
        fs::create_directories((fs::path(path_) / name).parent_path());
        std::ofstream(fs::path(path_) / name) << text;
    }

private:
    std::string path_;
};

TEST(machine, a_bus_id_names_the_physical_device) {
    ck_assert(PciAddress::parse("0000:c1:00.0") == (PciAddress{0, 0xc1, 0}));
    ck_assert(PciAddress::parse("00010002:C1:1F.7") == (PciAddress{0x10002, 0xc1, 0x1f}));
    ck_assert((PciAddress{2, 5, 0x1f}).text() == "0002:05:1f.0");
    for (const char* text : {"", "c1:00.0", "0000:c1:00", "0000:xx:00.0", "0000:fffff:00.0"}) {
        ck_assert_msg(!PciAddress::parse(text), "%s", text);
    }
}

TEST(machine, mi250x_has_uneven_links_and_no_routes_among_them) {
    const Machine machine = described("mi250x");
    ck_assert_uint_eq(machine.links.size(), 12);
    ck_assert_int_eq(width(machine, 1, 0), 200);
    ck_assert_int_eq(width(machine, 0, 6), 100);
    ck_assert_int_eq(width(machine, 3, 7), 50);
    ck_assert_int_eq(width(machine, 1, 2), -1);

    constexpr std::array numa_node_of_gpu{3, 3, 1, 1, 0, 0, 2, 2};
    ck_assert_uint_eq(machine.gpus.size(), 8);
    ck_assert_uint_eq(machine.nics.size(), 4);  // and not the management port
    for (int gpu = 0; gpu < 8; ++gpu) {
        const PciDevice& device = machine.gpus[gpu];
        ck_assert(device.id == gpu_id(gpu));
        ck_assert_int_eq(device.locality.numa_node, numa_node_of_gpu[gpu]);
        for (int nic = 0; nic < 4; ++nic) {
            ck_assert(distance_between(device.locality, machine.nics[nic].locality) ==
                      (nic == gpu / 2 ? Distance::pci_switch : Distance::package));
        }
    }
}

TEST(machine, mi300x_links_every_pair) {
    const Machine machine = described("mi300x");
    ck_assert_uint_eq(machine.links.size(), 28);
    ck_assert_int_eq(width(machine, 2, 7), 64);
    ck_assert_uint_eq(machine.nics.size(), 8);
    ck_assert(machine.nics[3].name == "mlx5_3" && machine.gpus[3].name == "Instinct MI300X");
    ck_assert_float_eq(machine.gpus[3].gigabytes_per_second, 63);
}

TEST(machine, a_pcie_server_has_levels_and_no_links) {
    const Machine machine = described("pcie");
    ck_assert(machine.links.empty());
    const auto distance = [&](int one, int other) {
        return distance_between(machine.gpus[one].locality, machine.gpus[other].locality);
    };
    ck_assert(distance(0, 1) == Distance::pci_switch && distance(1, 2) == Distance::numa_node &&
              distance(3, 4) == Distance::machine);
    ck_assert(machine.locality_of(std::array{5, 7}) == (Locality{1, 1, 3}));
    ck_assert(machine.locality_of(std::array{1, 7}) == (Locality{1, 1}));
    ck_assert(machine.locality_of(std::array{0, 1, 2}) == Locality{});
    ck_assert(machine.locality_of(std::array{0, 99}) == Locality{});
}

TEST(machine, nvlinks_to_switches_add_up) {
    const Machine machine = described("nvswitch");
    ck_assert_uint_eq(machine.gpus.size(), 4);
    ck_assert_uint_eq(machine.links.size(), 6);
    ck_assert(machine.links.front().kind == GpuLink::Kind::nvlink);
    ck_assert_int_eq(width(machine, 0, 3), 300);
}

// As lstopo writes a machine with one package: the PCI bus hangs from the machine itself.
TEST(machine, devices_are_in_the_only_package) {
    const std::string sets =
        R"( os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1")";
    const Directory directory;
    directory.write("one.xml",
                    R"(<topology version="2.0"><object type="Machine")" + sets + ">" +
                        R"(<object type="Package")" + sets + ">" + R"(<object type="NUMANode")" +
                        sets + "/>" + R"(<object type="PU")" + sets + "/></object>" +
                        R"(<object type="PCIDev" pci_busid="0000:05:00.0" )"
                        R"(pci_type="0380 [1002:740f] [0000:0000] 00"/></object></topology>)");
    const Machine machine = read_machine(directory.path() + "/one.xml");
    ck_assert_uint_eq(machine.gpus.size(), 1);
    ck_assert(machine.gpus.front().locality == (Locality{0, 0}));
}

TEST(machine, discovery_leaves_the_environment_as_it_was) {
    ck_assert_int_eq(setenv("HWLOC_PLUGINS_BLACKLIST", "hwloc_mine", 1), 0);
    char** const before = environ;
    ck_assert(!discover_machine(Extent::devices).processors.empty());
    ck_assert_ptr_eq(static_cast<void*>(environ), static_cast<void*>(before));
    ck_assert_str_eq(std::getenv("HWLOC_PLUGINS_BLACKLIST"), "hwloc_mine");
}

TEST(machine, a_bad_description_is_named_with_its_fault) {
    const Directory directory;
    directory.write("empty.xml", "");
    directory.write("other.xml", "<system version=\"2\"></system>");
    for (const auto& [name, cause] : {std::pair("/missing.xml", "cannot be read: No such file"),
                                      {"", "cannot be read: Is a directory"},
                                      {"/empty.xml", "not a machine description"},
                                      {"/other.xml", "not a machine description"}}) {
        std::string message;
        try {
            read_machine(directory.path() + name);
        } catch (const std::runtime_error& error) {
            message = error.what();
        }
        ck_assert_msg(message.starts_with(directory.path() + name + ": " + cause), "%s",
                      message.c_str());
    }
}

TEST(machine, discovery_finds_the_processor_that_it_runs_on) {
    unsigned processor = 0;
    unsigned numa_node = 0;
    ck_assert_int_eq(getcpu(&processor, &numa_node), 0);
    const Machine machine = discover_machine(Extent::processors);
    ck_assert_int_eq(machine.locality_of(std::array{static_cast<int>(processor)}).numa_node,
                     numa_node);
    ck_assert(machine.gpus.empty() && machine.nics.empty());
}

TEST(machine, the_driver_gives_direct_links_with_their_widths) {
    const Directory nodes;
    const auto gpu = [&](const std::string& node, int location) {
        nodes.write(node + "/properties", "cpu_cores_count 0\nsimd_count 440\nlocation_id " +
                                              std::to_string(location) + "\ndomain 0\n");
    };
    const auto link = [&](const std::string& name, int type, int to, int weight, int bandwidth) {
        nodes.write(name + "/properties",
                    "type " + std::to_string(type) + "\nnode_to " + std::to_string(to) +
                        "\nweight " + std::to_string(weight) +
                        "\nmin_bandwidth 50000\nmax_bandwidth " + std::to_string(bandwidth) + "\n");
    };
    nodes.write("0/properties", "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\n");
    gpu("1", 0x0500);
    nodes.write("2/properties", "");  // as one that the job may not use
    gpu("3", 0x1500);
    gpu("4", 0x2500);
    gpu("5", 0x0501);                         // another partition of the first
    link("1/io_links/0", 11, 0, 13, 50'000);  // to the CPU
    link("1/io_links/1", 11, 2, 15, 100'000);
    link("1/io_links/2", 11, 3, 15, 200'000);
    link("1/io_links/3", 11, 4, 30, 0);  // through node 3
    link("1/io_links/4", 11, 5, 13, 0);
    link("3/io_links/0", 11, 4, 15, 0);
    link("4/io_links/0", 2, 1, 15, 32'000);  // PCIe

    Machine machine;
    machine.links = read_kfd_links(nodes.path());
    ck_assert_uint_eq(machine.links.size(), 2);
    ck_assert_int_eq(width(machine, 0, 1), 200);
    ck_assert_int_eq(width(machine, 1, 2), 0);
    ck_assert(read_kfd_links(nodes.path() + "/missing").empty());
}

}  // namespace
}  // namespace gpu_tuned::test
