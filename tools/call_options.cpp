#include "call_options.hpp"

#include <limits>

#include "decision/formats/values.hpp"

namespace gpu_tuned::tools {

void add_call_options(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {{"--root", "RANK", "Root of the call (default: 0)"},
         {"--element-bytes", "N", "Size of a reduction's datatype (default: 4)"},
         {"--non-commutative", "", "The op is not commutative"},
         {"--persistent", "", "The call is a persistent one"},
         {"--reproducible", "", "The reduction may round, and coll_gpu_tuned_reproducible is set"},
         {"--rules", "FILE", "Rule file (default: the one that a job would name or find)"},
         {"--arch", "GFX", "GPU architecture for finding a rule file, such as gfx942"},
         {"--no-gpu", "", "The job has no GPU runtime, so it uses a named rule file only"}});
}

int count_of(const Arguments& arguments, std::string_view name, int otherwise, int min,
             int max) try {
    const auto given = arguments.find(name);
    const int value = given == arguments.end() ? otherwise : parse_count(name, given->second);
    if (value < min || value > max) {
        throw UsageError(concat(name, " must be from ", min, " to ", max, ", not ", value));
    }
    return value;
} catch (const BadValue& bad) {
    throw UsageError(bad.cause);
}

Query query_of(const Arguments& arguments, int ranks, int nodes) try {
    const auto collective = find_collective(arguments.at("--coll"));
    if (!collective) {
        throw UsageError("--coll: unknown collective " + in_quotes(arguments.at("--coll")));
    }
    const std::uint64_t bytes = parse_size("--bytes", value_of(arguments, "--bytes", "0"));
    const int element_bytes =
        count_of(arguments, "--element-bytes", 4, 1, std::numeric_limits<int>::max());
    return {.collective = *collective,
            .bytes = has_size(*collective) ? bytes : 0,
            .element_bytes = static_cast<std::uint64_t>(element_bytes),
            .circumstances = {.ranks = ranks,
                              .nodes = nodes,
                              .root = count_of(arguments, "--root", 0, 0, ranks - 1),
                              .commutative = !arguments.contains("--non-commutative"),
                              .reproducible =
                                  arguments.contains("--reproducible") && has_op(*collective)},
            .persistent = arguments.contains("--persistent")};
} catch (const BadValue& bad) {
    throw UsageError(bad.cause);
}

JobSettings settings_of(const Arguments& arguments, bool has_gpus) {
    return settings_from_environment(
        {value_of(arguments, "--rules", ""), value_of(arguments, "--arch", ""), has_gpus});
}

}  // namespace gpu_tuned::tools
