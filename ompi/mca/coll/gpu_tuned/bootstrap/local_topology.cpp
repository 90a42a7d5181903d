#include "bootstrap/local_topology.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <stdexcept>

#include "bootstrap/cpu_affinity.hpp"
#include "device/devices.hpp"
#include "topology/machine/hwloc_reader.hpp"
#include "topology/machine/node_layout.hpp"

namespace gpu_tuned {
namespace {

struct Exploration {
    Machine machine;  // empty after a failure
    std::string failure;
    bool asked_runtime = false;
};

struct MachineCache {
    std::optional<Exploration> of_file;
    std::map<Extent, Exploration> of_hardware;

    std::vector<RankLocality> last_localities;
    bool last_joins_nodes = false;
    std::vector<TopoRanks> last_topo_ranks;
};

// A plain pointer, because an exit handler may run a collective after static objects have ended.
constinit MachineCache* machine_cache = nullptr;
constinit std::mutex mutex;

MachineCache& known() {
    return machine_cache != nullptr ? *machine_cache : *(machine_cache = new MachineCache);
}

template <class Explore>
Exploration attempt(Explore explore) {
    try {
        return {explore(), {}};
    } catch (const std::runtime_error& error) {
        return {{}, error.what()};
    }
}

std::optional<PciAddress> id_of(int gpu) { return PciAddress::parse(device::bus_id_of(gpu)); }

bool runtime_is_cuda() { return device::architecture().starts_with("sm_"); }

unsigned long local_rank() {
    for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
        if (const char* value = std::getenv(name)) {
            return std::strtoul(value, nullptr, 10);
        }
    }
    return 0;
}

// None if the thread may run anywhere.
std::vector<int> bound_processors() {
    static const long online = sysconf(_SC_NPROCESSORS_ONLN);
    std::vector<int> numbers = allowed_processors();
    return std::ssize(numbers) < online ? numbers : std::vector<int>();
}

bool has_several_numa_nodes() {
    static const bool answer = [] {
        std::string list;  // such as "0", "0-3" or "0,8"
        std::ifstream("/sys/devices/system/node/online") >> list;
        return list.find_first_of(",-") != std::string::npos;
    }();
    return answer;
}

// Ranks that are all still on their first GPU, and share it, have usually yet to choose theirs, as
// a program does after MPI_Comm_split_type. A wrong guess costs only speed.
std::vector<std::optional<PciAddress>> assign_gpus(std::span<const GpuAffinity> affinities) {
    using enum GpuAffinity::Basis;
    const auto is_shared = [&](const GpuAffinity& affinity) {
        return affinity.basis != none &&
               std::ranges::count(affinities, affinity.gpu, &GpuAffinity::gpu) > 1;
    };
    const bool guesses = std::ranges::count(affinities, chosen, &GpuAffinity::basis) == 0 &&
                         std::ranges::any_of(affinities, is_shared);
    std::vector<std::optional<PciAddress>> gpus(affinities.size());
    for (std::size_t rank = 0; const GpuAffinity& affinity : affinities) {
        if (affinity.basis != none) {
            gpus[rank] = guesses ? affinity.by_local_rank : affinity.gpu;
        }
        ++rank;
    }
    return gpus;
}

std::vector<PciAddress> distinct(std::span<const std::optional<PciAddress>> gpus) {
    std::vector<PciAddress> all;
    for (const auto& gpu : gpus) {
        if (gpu && std::ranges::find(all, *gpu) == all.end()) {
            all.push_back(*gpu);
        }
    }
    std::ranges::sort(all);
    return all;
}

// Two ranks have only one ring and one tree, but may differ in their way to the network.
std::optional<Extent> extent_that_matters(const RankBinding& rank, std::size_t ranks_on_node,
                                          bool joins_nodes) {
    const bool order_matters = ranks_on_node > (joins_nodes ? 1 : 2);
    if (order_matters && rank.gpu) {
        return runtime_is_cuda() ? Extent::devices_and_nvlinks : Extent::devices;
    }
    if (rank.processors.empty() || ranks_on_node == 1) {
        return std::nullopt;
    }
    if (joins_nodes && has_several_numa_nodes()) {
        return Extent::devices;
    }
    return ranks_on_node > 2 || has_several_numa_nodes() ? std::optional(Extent::processors)
                                                         : std::nullopt;
}

void add_links_of_runtime(Machine& machine) {
    const auto kind = runtime_is_cuda() ? GpuLink::Kind::nvlink : GpuLink::Kind::xgmi;
    for (const auto& [gpu, peer] : device::linked_gpus()) {
        const auto one = id_of(gpu);
        const auto other = id_of(peer);
        if (one && other) {
            machine.add_link({*one, *other, kind});
        }
    }
}

// Every extent includes those before it, so a greater one that is known will do.
const Exploration& hardware(Extent extent, bool for_gpu) {
    auto& explored = known().of_hardware;
    auto found = explored.lower_bound(extent);
    if (found == explored.end()) {
        found = explored.emplace(extent, attempt([&] { return discover_machine(extent); })).first;
    }
    Exploration& exploration = found->second;
    if (for_gpu && exploration.machine.links.empty() &&
        !std::exchange(exploration.asked_runtime, true)) {
        add_links_of_runtime(exploration.machine);
    }
    return exploration;
}

LocalTopology topology_of(const Exploration& exploration, const RankBinding& rank,
                          std::span<const PciAddress> gpus) {
    const Machine& machine = exploration.machine;
    const auto is_elsewhere = [&](const Processor& processor) {
        return processor.locality.numa_node != machine.processors.front().locality.numa_node;
    };
    return {rank_locality_of(machine, rank, gpus),
            std::ranges::any_of(machine.processors, is_elsewhere)
                ? machine.locality_of(rank.processors).numa_node
                : -1,
            exploration.failure};
}

// What would tell the rank's place. Empty if the machine has it.
std::string lacking_in(const Machine& machine, const RankBinding& rank) {
    if (rank.gpu) {
        return machine.find_gpu(*rank.gpu) == nullptr ? "GPU " + rank.gpu->text() : "";
    }
    const auto unknown = std::ranges::find_if(rank.processors, [&](int number) {
        return std::ranges::count(machine.processors, number, &Processor::number) == 0;
    });
    return unknown == rank.processors.end() ? "" : "CPU " + std::to_string(*unknown);
}

LocalTopology topology_of_file(const std::string& path, const RankBinding& rank,
                               std::span<const PciAddress> gpus) {
    std::optional<Exploration>& file = known().of_file;
    if (!file) {
        file = attempt([&] { return read_machine(path); });
    }
    LocalTopology result = topology_of(*file, rank, gpus);
    if (const std::string lacking = lacking_in(file->machine, rank);
        result.fault.empty() && !lacking.empty()) {
        result.fault = path + " has no " + lacking;
    }
    return result;
}

}  // namespace

GpuAffinity find_gpu_affinity(const device::Gpu* of_buffer) {
    if (!device::runtime_in_use()) {
        return {};
    }
    const auto count = static_cast<unsigned long>(device::visible_gpu_count());
    const int ordinal =
        of_buffer != nullptr ? device::ordinal_of(*of_buffer) : device::current_gpu();
    const auto gpu = id_of(ordinal);
    const auto by_local_rank = id_of(static_cast<int>(local_rank() % count));
    if (!gpu || !by_local_rank) {
        return {};
    }
    const bool has_chosen = of_buffer != nullptr || ordinal != 0;
    return {has_chosen ? GpuAffinity::Basis::chosen : GpuAffinity::Basis::first_visible, *gpu,
            *by_local_rank};
}

LocalTopology discover_topology(std::span<const GpuAffinity> affinities, std::size_t own,
                                bool joins_nodes, const char* topology_file) {
    const auto gpu_of_each = assign_gpus(affinities);
    const std::vector<PciAddress> gpus = distinct(gpu_of_each);
    const RankBinding rank{bound_processors(), gpu_of_each[own]};

    const std::scoped_lock lock(mutex);
    if (topology_file != nullptr) {
        return topology_of_file(topology_file, rank, gpus);
    }
    const auto extent = extent_that_matters(rank, affinities.size(), joins_nodes);
    if (!extent) {
        return {};
    }
    return topology_of(hardware(*extent, rank.gpu && extent != Extent::processors), rank, gpus);
}

TopoRanks topo_ranks_among(std::vector<RankLocality> localities, std::size_t own,
                           bool joins_nodes) {
    const std::scoped_lock lock(mutex);
    MachineCache& all = known();
    if (localities != all.last_localities || joins_nodes != all.last_joins_nodes) {
        all.last_topo_ranks = lay_out_node(localities, joins_nodes);
        all.last_localities = std::move(localities);
        all.last_joins_nodes = joins_nodes;
    }
    return all.last_topo_ranks[own];
}

void forget_machine() {
    const std::scoped_lock lock(mutex);
    delete std::exchange(machine_cache, nullptr);
}

}  // namespace gpu_tuned
