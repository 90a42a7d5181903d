#include <cstdlib>
#include <iostream>
#include <numeric>

#include "call_options.hpp"
#include "decision/formats/values.hpp"
#include "output.hpp"
#include "topo/report.hpp"
#include "topology/machine/hwloc_reader.hpp"

namespace gpu_tuned::tools {
namespace {

// Every rank's schedule is built, and a ring's is as long as the ring.
constexpr int most_ranks = 16'384;

std::string description_file(const Arguments& arguments) {
    const char* of_job = std::getenv("OMPI_MCA_coll_gpu_tuned_topology_file");
    return value_of(arguments, "--xml", of_job == nullptr ? "" : of_job);
}

std::vector<int> gpus_of(const Arguments& arguments, const Machine& machine) try {
    if (!arguments.contains("--gpus")) {
        std::vector<int> all(arguments.contains("--no-gpu") ? 0 : machine.gpus.size());
        std::iota(all.begin(), all.end(), 0);
        return all;
    }
    std::vector<int> gpus;
    std::string_view list = arguments.at("--gpus");
    do {
        gpus.push_back(parse_count("--gpus", take_until(list, ',')));
        if (gpus.back() >= std::ssize(machine.gpus)) {
            throw UsageError(concat("--gpus: there is no GPU ", gpus.back(), "; the machine has ",
                                    counted(machine.gpus.size(), "GPU")));
        }
    } while (!list.empty());
    return gpus;
} catch (const BadValue& bad) {
    throw UsageError(bad.cause);
}

Placement placement_of(const Arguments& arguments, const Machine& machine) {
    const std::string map_by = value_of(arguments, "--map-by", "slot");
    if (map_by != "slot" && map_by != "node") {
        throw UsageError("--map-by must be slot or node, not " + in_quotes(map_by));
    }
    Placement placement{.nodes = count_of(arguments, "--nodes", 1, 1, most_ranks),
                        .by_node = map_by == "node",
                        .gpus = gpus_of(arguments, machine)};
    const std::size_t on_a_node =
        placement.gpus.empty() ? machine.processors.size() : placement.gpus.size();
    const int ranks = placement.nodes * static_cast<int>(on_a_node);
    if (ranks > most_ranks && !arguments.contains("--ranks")) {
        throw UsageError(concat("--nodes ", placement.nodes, " makes ", ranks,
                                " ranks, and at most ", most_ranks,
                                " can be shown; give fewer nodes, or --ranks"));
    }
    placement.ranks = count_of(arguments, "--ranks", ranks, placement.nodes, most_ranks);
    return placement;
}

void check_combination(const Arguments& arguments) {
    for (const auto& [one, other] : {std::pair("--dot", "--json"), {"--gpus", "--no-gpu"}}) {
        if (arguments.contains(one) && arguments.contains(other)) {
            throw UsageError(concat(one, " and ", other, " exclude each other"));
        }
    }
    for (const char* name : {"--bytes", "--root", "--element-bytes", "--non-commutative",
                             "--persistent", "--rules", "--arch"}) {
        if (arguments.contains(name) && !arguments.contains("--coll")) {
            throw UsageError(concat(name, " needs --coll"));
        }
    }
}

TopoReport::Call call_on(const Topology& topology, const Arguments& arguments,
                         const JobSettings& settings) {
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 50;
    const Query query = query_of(arguments, topology.ranks(), topology.nodes());
    if (has_size(query.collective) && !arguments.contains("--bytes")) {
        throw UsageError(concat("--coll ", name_of(query.collective), " needs --bytes"));
    }
    if (query.bytes > most_bytes) {
        throw UsageError(concat("--bytes must be at most ", most_bytes));
    }
    const Policy policy(settings.loaded.rules, settings.forced);
    const Decision decision = policy.decide(query);
    for (const std::string& warning : policy.warnings(query)) {
        std::cerr << "note: " << warning << '\n';
    }
    return {policy.describe(query, decision), flows_of(query, decision.choice, topology)};
}

ExitCode topo(const Arguments& arguments) {
    check_combination(arguments);
    const std::string file = description_file(arguments);
    Machine machine = file.empty() ? discover_machine(Extent::everything) : read_machine(file);
    const Placement placement = placement_of(arguments, machine);
    TopoReport report{file.empty() ? "this machine" : file, {std::move(machine), placement}, {}};

    JobSettings settings;
    if (arguments.contains("--coll")) {
        settings = settings_of(arguments, !placement.gpus.empty());
        report.call = call_on(report.cluster.topology(), arguments, settings);
    }
    if (arguments.contains("--json")) {
        print_as_json(report, settings.loaded.diagnostics);
    } else {
        print_diagnostics(std::cerr, settings.loaded.diagnostics);
        arguments.contains("--dot") ? print_as_dot(report) : print_as_text(report);
    }
    return settings.loaded.has_errors() ? exit_failure : exit_success;
}

}  // namespace

Command topo_command() {
    std::vector<Option> options{
        {"--xml", "FILE", "The machine, as lstopo writes it (default: this one)"},
        {"--nodes", "N", "How many such nodes the job has (default: 1)"},
        {"--ranks", "N", "Ranks in the job (default: one for each GPU, or else each CPU)"},
        {"--map-by", "slot|node", "Give ranks to nodes in blocks, or in turn (default: slot)"},
        {"--gpus", "LIST", "The GPUs that a node's ranks take in turn, such as 4,5,2,3"},
        {"--dot", "", "Print a picture for Graphviz"},
        {"--coll", "NAME", "Show who sends to whom in a call of this collective"},
        {"--bytes", "SIZE", "The call's size, such as 1M"}};
    add_call_options(options);
    return {"topo", "Show the machine, and the rings or trees that a call would use", options,
            "OMPI_MCA_coll_gpu_tuned_* variables count as they do in a job.\n"
            "Exit status: 0, or 1 if the machine cannot be read or the rules or parameters have "
            "errors,\n2 for a wrong command line.",
            topo};
}

}  // namespace gpu_tuned::tools
