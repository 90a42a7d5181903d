// Counts what collectives move on a node with many cores: with the flat algorithms, with the
// built-in table's choice, and at least. traffic.hpp says how. Nothing is timed.
//
//     count epyc64|xeon128|epyc192 [by_core|by_package|unbound]
#include <algorithm>
#include <cstdio>

#include "common/text.hpp"
#include "domains/traffic.hpp"

namespace gpu_tuned::domains {
namespace {

void print_row(const Call& call, std::string_view algorithm, const Traffic& traffic) {
    std::string row = fmt::format("{:10}{:8}  {:19}{:11}", name_of(call.collective), call.bytes,
                                  algorithm, traffic.copied_bytes);
    for (const Crossing& crossing : traffic.crossings) {
        row += fmt::format("{:10}{:12}", crossing.lines, crossing.bytes);
    }
    std::puts(fmt::format("{}{:6}{:10}", row, traffic.hops, traffic.busiest_lines).c_str());
}

void print_table(Job job) {
    std::printf("%50s%22s%22s%22s%6s%10s\n", "copied", "across L3 caches", "across NUMA nodes",
                "across packages", "", "busiest");
    std::printf("%-10s%8s  %-19s%11s", "collective", "bytes", "algorithm", "bytes");
    for (std::size_t at = 0; at < boundaries.size(); ++at) {
        std::printf("%10s%12s", "lines", "bytes");
    }
    std::printf("%6s%10s\n", "hops", "lines");
    for (const Call& call : sample_calls()) {
        for (const Algorithm* algorithm : {find_algorithm(call.collective, call.flat_algorithm),
                                           &default_algorithm(job, call)}) {
            print_row(call, algorithm->name, traffic_of(job, call, *algorithm));
        }
        print_row(call, "(the least)", least_traffic(job, call));
    }
}

}  // namespace
}  // namespace gpu_tuned::domains

int main(int argc, char** argv) try {
    using namespace gpu_tuned::domains;
    const auto node = std::ranges::find(node_models, argc > 1 ? argv[1] : "", &NodeModel::name);
    const auto mapping = std::ranges::find(mapping_names, argc > 2 ? argv[2] : "by_core");
    if (argc > 3 || node == node_models.end() || mapping == mapping_names.end()) {
        std::fputs("usage: count epyc64|xeon128|epyc192 [by_core|by_package|unbound]\n", stderr);
        return 2;
    }
    print_table(job_on(*node, static_cast<Mapping>(mapping - mapping_names.begin())));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "count: %s\n", error.what());
    return 1;
}
