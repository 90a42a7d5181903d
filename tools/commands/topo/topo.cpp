#include <iostream>
#include <numeric>

#include "cli/call_options.hpp"
#include "cli/output.hpp"
#include "commands/topo/report.hpp"
#include "decision/by_memory.hpp"
#include "mpi_job/system.hpp"
#include "rules/formats/values.hpp"
#include "topology/machine/hwloc_reader.hpp"

namespace gpu_tuned::tools {
namespace {

// Every rank's schedule is built, and a ring's is as long as the ring.
constexpr int most_ranks = 16'384;

enum class MapBy : std::uint8_t { slot, node };

struct TopoOptions {
    std::string file;
    int nodes = 1;
    int ranks = 0;  // if not given
    MapBy map_by = MapBy::slot;
    std::vector<int> gpus;
    bool dot = false;
    CallOptions call;
    bool json = false;

    Options declare() {
        file = job::env("OMPI_MCA_coll_gpu_tuned_topology_file");
        const auto store_gpus = [this](const Option& option, std::string_view list) {
            do {
                gpus.push_back(parse_count(option.name, take_until(list, ',')));
            } while (!list.empty());
        };
        Options of_call = call.other_options("The call's size, such as 1M");
        for (Option& option : of_call) {
            if (option.name != "--no-gpu" && option.name != "--reproducible") {
                option.only_if([this] { return call.collective.has_value(); }, "needs --coll");
            }
        }
        return Options{
                   Option("--xml FILE", file, "The machine, as lstopo writes it")
                       .by_default("this one"),
                   {"--nodes N", nodes, "How many such nodes the job has", 1, most_ranks},
                   Option("--ranks N", ranks, "Ranks in the job", 1, most_ranks)
                       .by_default("one for each GPU, or else each CPU"),
                   {"--map-by POLICY", map_by, "Give ranks to nodes in blocks, or in turn",
                    Words{"slot", "node"}},
                   Option("--gpus LIST",
                          "The GPUs that a node's ranks take in turn, such as 4,5,2,3", store_gpus)
                       .only_if([this] { return !call.no_gpu; }, "and --no-gpu exclude each other"),
                   Option("--dot", dot, "Print a picture for Graphviz")
                       .only_if([this] { return !json; }, "and --json exclude each other"),
                   call.collective_option("Show who sends to whom in a call of this collective")} +
               of_call;
    }
};

Placement placement_of(const TopoOptions& options, const Machine& machine) {
    Placement placement{
        .nodes = options.nodes, .by_node = options.map_by == MapBy::node, .gpus = options.gpus};
    for (const int gpu : options.gpus) {
        if (gpu >= std::ssize(machine.gpus)) {
            throw UsageError(fmt::format("--gpus: there is no GPU {}; the machine has {}", gpu,
                                         counted(machine.gpus.size(), "GPU")));
        }
    }
    if (options.gpus.empty() && !options.call.no_gpu) {
        placement.gpus.resize(machine.gpus.size());
        std::iota(placement.gpus.begin(), placement.gpus.end(), 0);
    }
    const std::size_t on_a_node =
        placement.gpus.empty() ? machine.processors.size() : placement.gpus.size();
    const int ranks = placement.nodes * static_cast<int>(on_a_node);
    if (ranks > most_ranks && options.ranks == 0) {
        throw UsageError(fmt::format(
            "--nodes {} makes {} ranks, and at most {} can be shown; give fewer nodes, or --ranks",
            placement.nodes, ranks, most_ranks));
    }
    placement.ranks =
        in_range("--ranks", options.ranks > 0 ? options.ranks : ranks, placement.nodes, most_ranks);
    return placement;
}

TopoReport::Call call_on(const Topology& topology, const CallOptions& call,
                         const JobSettings& settings, bool has_gpus) {
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 50;
    const Query query = as_agreed(call.query(topology.ranks(), topology.nodes()));
    if (has_size(query.collective) && !call.bytes) {
        throw UsageError(fmt::format("--coll {} needs --bytes", name_of(query.collective)));
    }
    if (query.bytes > most_bytes) {
        throw UsageError(fmt::format("--bytes must be at most {}", most_bytes));
    }
    const Policy policy(settings.loaded.rules, settings.forced, has_gpus);
    const Decision decision = policy.decide(query);
    for (const std::string& warning : policy.warnings(query)) {
        std::cerr << "note: " << warning << '\n';
    }
    return {policy.describe(query, decision), flows_of(query, decision.choice, topology)};
}

ExitCode topo(const TopoOptions& options) {
    const std::string& file = options.file;
    Machine machine =
        file.empty() ? discover_machine(Extent::everything) : read_machine(file, Pipes::read);
    const Placement placement = placement_of(options, machine);
    TopoReport report{file.empty() ? "this machine" : file, {std::move(machine), placement}, {}};

    JobSettings settings;
    if (options.call.collective) {
        settings = options.call.settings(!placement.gpus.empty());
        report.call =
            call_on(report.cluster.topology(), options.call, settings, !placement.gpus.empty());
    }
    if (options.json) {
        print_as_json(report, settings.loaded.diagnostics);
    } else {
        print_diagnostics(std::cerr, settings.loaded.diagnostics);
        options.dot ? print_as_dot(report) : print_as_text(report);
    }
    return settings.loaded.has_errors() ? exit_failure : exit_success;
}

}  // namespace

Command topo_command() {
    return command_of(
        "topo", "Show the machine, and the rings or trees that a call would use",
        "OMPI_MCA_* variables and Open MPI's parameter files count as they do in a job.\n"
        "Exit status: 0, or 1 if the machine cannot be read or the rules or parameters have "
        "errors,\n2 for a wrong command line.",
        topo);
}

}  // namespace gpu_tuned::tools
