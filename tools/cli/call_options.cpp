#include "cli/call_options.hpp"

#include "rules/formats/values.hpp"

namespace gpu_tuned::tools {

// It takes the names that a rule file does, NCCL's among them.
Option CallOptions::collective_option(std::string_view help) {
    const auto store = [this](const Option& option, std::string_view text) {
        collective = find_collective(text);
        if (!collective) {
            throw UsageError(
                fmt::format("{}: unknown collective {}", option.name, in_quotes(text)));
        }
    };
    return Option("--coll NAME", help, store).suggest(collective_names);
}

Options CallOptions::other_options(std::string_view help_on_bytes) {
    return {
        {"--bytes SIZE", help_on_bytes,
         [this](const Option& option, auto text) { bytes = parse_size(option.name, text); }},
        {"--root RANK", root, "Root of the call"},
        {"--element-bytes N", element_bytes, "Size of a reduction's datatype", 1},
        {"--non-commutative", non_commutative, "The op is not commutative"},
        {"--persistent", persistent, "The call is a persistent one"},
        {"--memory KIND", memory, "Where the data is; device if every rank has it on a GPU",
         memory_kind_names},
        {"--reproducible", reproducible,
         "The reduction may round, and coll_gpu_tuned_reproducible is set"},
        {"--rules FILE", rules,
         "Rule files, separated by colons (default: those that a job would use)"},
        {"--arch GFX", architecture, "GPU architecture for finding a rule file, such as gfx942"},
        {"--no-gpu", no_gpu, "The job has no GPU runtime, so it uses a named rule file only"}};
}

Query CallOptions::query(int ranks, int nodes) const {
    const Collective called = collective.value_or(Collective{});
    if (no_gpu && memory == MemoryKind::device) {
        throw UsageError("--memory device cannot be used with --no-gpu");
    }
    return {.collective = called,
            .bytes = has_size(called) ? bytes.value_or(0) : 0,
            .element_bytes = static_cast<std::uint64_t>(element_bytes),
            .attributes = {.ranks = ranks,
                           .nodes = nodes,
                           .root = in_range("--root", root, 0, ranks - 1),
                           .commutative = !non_commutative,
                           .reproducible = reproducible && has_op(called)},
            .persistent = persistent,
            .memory = has_data(called) ? memory : MemoryKind::host};
}

}  // namespace gpu_tuned::tools
