#include "decision/parameters.hpp"

#include <unistd.h>

#include <charconv>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <set>

#include "rules/formats/values.hpp"

namespace gpu_tuned {
namespace {

static_assert(std::extent_v<decltype(gpu_tuned_settings::forced)> == collective_count);

constexpr std::string_view variable_prefix = "OMPI_MCA_coll_gpu_tuned_";

// What a parameter has beyond its name, default and help.
struct Traits {
    bool settable = false;  // through MPI_T, for the communicators that are created afterwards
    int level = 1;
    int least = INT_MIN;
    std::vector<gpu_tuned_choice> choices{};
    std::function<BadValue(std::string_view)> unknown_choice{};

    void add_choice(int value, std::string_view literal) {
        const char* name = literal.data();  // so it ends in a null
        choices.push_back({value, name});
    }
};

void parse(char* text, const Traits& /*traits*/, char*& value) { value = text; }

void parse(const char* text, const Traits& /*traits*/, bool& value) {
    constexpr std::array<std::string_view, 6> no{"0", "false", "f", "no", "n", "disabled"};
    value = std::ranges::count(no, lower_case(text)) == 0;
}

void parse(const char* text, const Traits& /*traits*/, std::size_t& value) {
    value = parse_size("the value", text);
}

void parse(const char* text, const Traits& traits, int& value) {
    if (traits.choices.empty()) {
        const std::uint64_t magnitude = parse_size("the value", *text == '-' ? text + 1 : text);
        if (magnitude > INT_MAX) {
            throw BadValue{fmt::format("the most is {}", INT_MAX)};
        }
        value = static_cast<int>(*text == '-' ? -magnitude : magnitude);
        return;
    }
    char* end = nullptr;  // a choice is read as Open MPI reads it, or that would complain
    const long number = std::strtol(text, &end, 0);
    const auto found = std::ranges::find_if(traits.choices, [&](const gpu_tuned_choice& choice) {
        return *end == '\0' ? number == choice.value : lower_case(text) == choice.name;
    });
    value = found != traits.choices.end() ? found->value : throw traits.unknown_choice(text);
}

int parse_seconds(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, int>, 5> units{
        {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}}};
    text = trimmed(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const std::string name = lower_case(trimmed({end, text.end()}));
    const auto* unit = std::ranges::find(units, name, [](const auto& one) { return one.first; });
    if (error != std::errc() || unit == units.end() || std::isnan(number)) {
        throw BadValue{"it takes seconds, or a time such as 30s, 5m or 2h"};
    }
    if (number < 0) {
        throw BadValue{"the least is 0"};
    }
    const double seconds = std::ceil(number * unit->second);
    return seconds <= INT_MAX ? static_cast<int>(seconds)
                              : throw BadValue{fmt::format("the most is {} seconds", INT_MAX)};
}

// Called once for each parameter: sets its default, registers it and reads its variable.
struct Reader {
    gpu_tuned_register* register_parameter;
    std::set<std::string> names{};
    std::vector<ParameterFault> faults{};

    template <class Value>
    void operator()(const std::string& name, Value& value, std::type_identity_t<Value> usual,
                    const std::string& help, const Traits& traits = {}) {
        constexpr gpu_tuned_type type = std::is_same_v<Value, bool>    ? GPU_TUNED_BOOL
                                        : std::is_same_v<Value, int>   ? GPU_TUNED_INT
                                        : std::is_same_v<Value, char*> ? GPU_TUNED_STRING
                                                                       : GPU_TUNED_SIZE;
        const bool in_job = register_parameter != nullptr;
        names.insert(name);
        value = usual;
        const bool is_overridden =
            in_job &&
            register_parameter({name.c_str(), help.c_str(), type, &value, traits.settable,
                                traits.level, traits.choices.data(), traits.choices.size()});
        const auto reject = [&](const std::string& text, const std::string& cause) {
            faults.push_back({name, text, cause, traits.level > 1});
            value = usual;
        };
        // Open MPI reads "1.5M" as 1 and "four" as 0, so numbers are read again.
        char* text = std::getenv(fmt::format("{}{}", variable_prefix, name).c_str());
        try {
            if (text != nullptr && *text != '\0' && !is_overridden &&
                (!in_job || type == GPU_TUNED_INT || type == GPU_TUNED_SIZE)) {
                parse(text, traits, value);
            }
        } catch (const BadValue& bad) {
            reject(text, in_job && !traits.choices.empty()
                             ? "ompi_info lists the values that it takes"
                             : bad.cause);
        }
        if constexpr (type == GPU_TUNED_INT) {
            if (value < traits.least) {
                reject(std::to_string(value), fmt::format("the least is {}", traits.least));
            }
        }
    }

    // To Open MPI it is a text, since in a number it would take "5m" for 5 MiB.
    void seconds(const std::string& name, char*& text, int& value, const char* usual,
                 const std::string& help) {
        (*this)(name, text, const_cast<char*>(usual), help);
        value = parse_seconds(usual);
        try {
            value = text != nullptr && *text != '\0' ? parse_seconds(text) : value;
        } catch (const BadValue& bad) {
            faults.push_back({name, text, bad.cause});
        }
    }
};

void declare_general(Reader& declare, gpu_tuned_settings& s) {
    constexpr std::size_t mebibyte = 1 << 20;
    const Traits settable{.settable = true};
    // The priority is above that of the stock staging components.
    declare("priority", s.priority, 80, "Priority among the collective components");
    declare("verbose", s.verbose, 0,
            "At 1, rank 0 of a communicator prints each distinct decision once");
    declare("report", s.report, false,
            "Print a table of the job's calls at MPI_Finalize, and after a time-out");
    declare("report_file", s.report_file, nullptr, "File that gets the same as JSON");
    declare("trace_file", s.trace_file, nullptr,
            "File that then gets the latest calls of all ranks, as a Chrome trace");
    declare("dynamic_rules_filename", s.rules_filename, nullptr,
            "Rule files (tuner CSV, or coll/tuned's classic text or JSON), separated by colons; "
            "the first match wins");
    declare("use_dynamic_rules", s.use_dynamic_rules, true,
            "Let rule files and forced parameters take effect");
    declare("strict", s.strict, false,
            "Abort on a faulty rule file or parameter, and on ranks whose rules or forcing "
            "differ; fail calls that break the standard");
    declare("check_arguments", s.check_arguments, false,
            "Compare each call's arguments among all ranks, across nodes too, before it runs",
            settable);
    declare.seconds("timeout", s.timeout_text, s.timeout, "600",
                    "Time after which a waiting rank says what it waits for, as 90, 30s, 5m or 2h "
                    "(0 for never)");
    declare("abort_on_timeout", s.abort_on_timeout, false,
            "End the job after that, and do not keep waiting");
    declare("reproducible", s.reproducible, false,
            "Let the bits of a reduction depend on its inputs and rank count alone", settable);
    declare("topology_file", s.topology_file, nullptr,
            "hwloc XML file that describes each node, in place of exploring it");
    declare("shared_memory", s.shared_memory, true,
            "Use shared memory and GPU IPC within a node, and not point-to-point messages");
    declare("shared_memory_limit", s.shared_memory_limit, 4096 * mebibyte,
            "Bytes of shared memory that a node may take for each of its ranks");
    declare("expect_gpus", s.expect_gpus, false,
            "Look for GPUs later, even if MPI_Init finds neither their driver nor their library");
    declare("single_copy", s.single_copy, 1,
            "When long host messages within a node go straight from buffer to buffer (CMA)",
            {.choices = {{0, "never"}, {1, "auto"}, {2, "always"}},
             .unknown_choice = [](std::string_view /*text*/) {
                 return BadValue{"it takes never, auto or always"};
             }});
    declare("wait_for_default_stream", s.wait_for_default_stream, true,
            "Let a call on device buffers wait for earlier work on the GPU's default stream");
    declare("ipc_min_bytes", s.ipc_min_bytes, 4096,
            "Smallest device message that uses GPU IPC; smaller ones go through the host");
    declare("ipc_direct_min_bytes", s.ipc_direct_min_bytes, mebibyte,
            "Smallest call whose device buffers peers read in place, and not from scratch");
    declare("ipc_cache_limit", s.ipc_cache_limit, SIZE_MAX,
            "Bytes of other ranks' device memory that stay mapped between calls");
    declare("device_pool_limit", s.device_pool_limit, 256 * mebibyte,
            "Bytes of scratch and staging memory that one rank may take on a GPU");
    declare("pinned_pool_limit", s.pinned_pool_limit, 64 * mebibyte,
            "Bytes of pinned staging memory that one rank may take");
    declare(
        "gpu_aware_pml", s.gpu_aware_pml, GPU_TUNED_DETECT,
        "Whether the PML takes device memory, so that it need not be staged",
        {.choices = {{GPU_TUNED_DETECT, "auto"}, {0, "false"}, {1, "true"}, {0, "no"}, {1, "yes"}},
         .unknown_choice = [](std::string_view /*text*/) {
             return BadValue{"it takes auto, false or true"};
         }});
    declare("one_kernel_max_bytes", s.one_kernel_max_bytes, mebibyte,
            "Largest call within a node that a direct algorithm runs as one kernel (0 for none)",
            settable);
    declare("progress_thread", s.progress_thread, true,
            "Let a thread advance non-blocking calls on device buffers while the program computes");
    declare("device_flags", s.device_flags, false,
            "Run rings and trees within a node as one kernel that waits on flags", settable);
    declare("cheap_fence", s.cheap_fence, true,
            "With device_flags, let a simple ring on gfx942 skip the cache write-back", settable);
    declare("device_flags_spin_limit", s.device_flags_spin_limit, 1 << 28,
            "Turns that a call's kernels may wait for a peer before it fails", {.least = 1});
}

void declare_forced(Reader& declare, Collective collective, gpu_tuned_forced& forced) {
    const std::string coll(name_of(collective));
    const std::string name = coll + "_algorithm";
    Traits algorithms{
        true, 5, INT_MIN, {{0, "ignore"}}, std::bind_front(unknown_algorithm, collective)};
    for (const Algorithm& algorithm : algorithms_of(collective)) {
        algorithms.add_choice(algorithm.number, algorithm.name);
    }
    for (const Alias& alias : aliases_of(collective)) {
        algorithms.add_choice(alias.number, alias.name);
    }
    declare(name, forced.algorithm, 0,
            "Algorithm for " + coll + " where no rule applies, by name or number", algorithms);
    Traits protocols{true, 6, INT_MIN, {{0, "auto"}}, unknown_protocol};
    for (const std::string_view protocol : protocol_names) {
        protocols.add_choice(static_cast<int>(protocols.choices.size()), protocol);
    }
    declare(name + "_protocol", forced.protocol, 0, "Shared-memory protocol for " + coll,
            protocols);
    const auto number = [&](const char* suffix, int& value, const std::string& help) {
        declare(name + suffix, value, 0, help + " (0 for the default)", {true, 6});
    };
    number("_channels", forced.channels,
           "Concurrent rings or trees, or the width of GPU kernels, for " + coll);
    number("_segmentsize", forced.segment_bytes, "Bytes in a pipeline segment of " + coll);
    number("_tree_fanout", forced.tree_fanout, "Children or radix of the trees of " + coll);
    number("_chain_fanout", forced.chain_fanout, "Chains under the root in " + coll);
    number("_max_requests", forced.max_requests, "Peers that " + coll + " serves at once");
}

}  // namespace

std::vector<ParameterFault> read_parameters(gpu_tuned_settings& settings,
                                            gpu_tuned_register* register_parameter) {
    Reader reader{register_parameter};
    declare_general(reader, settings);
    for (std::size_t index = 0; index < collective_count; ++index) {
        declare_forced(reader, static_cast<Collective>(index), settings.forced[index]);
    }
    // Open MPI passes over a name that nobody has registered.
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (std::string_view text = *entry; text.starts_with(variable_prefix)) {
            const std::string name(take_until(text, '=').substr(variable_prefix.size()));
            if (!reader.names.contains(name)) {
                reader.faults.push_back({name, std::string(text), "there is no such parameter"});
            }
        }
    }
    return std::move(reader.faults);
}

ForcedTable forced_table(const gpu_tuned_settings& settings, const OnIgnored& on_ignored) {
    ForcedTable table;
    for (std::size_t index = 0; index < collective_count; ++index) {
        const auto take = [&](int value, const char* suffix) {
            if (value == 0 || (value > 0 && settings.use_dynamic_rules)) {
                return value;
            }
            on_ignored(fmt::format("{}_algorithm{}", collective_names[index], suffix),
                       value < 0 ? "it is negative" : dynamic_rules_are_off);
            return 0;
        };
        const gpu_tuned_forced& given = settings.forced[index];
        ForcedParams& forced = table[index];
        forced.algorithm = take(given.algorithm, "");
        forced.segment_bytes = static_cast<std::size_t>(take(given.segment_bytes, "_segmentsize"));
        forced.tree_fanout = take(given.tree_fanout, "_tree_fanout");
        forced.chain_fanout = take(given.chain_fanout, "_chain_fanout");
        forced.max_requests = take(given.max_requests, "_max_requests");
        forced.channels = take(given.channels, "_channels");
        if (const int protocol = take(given.protocol, "_protocol"); protocol > 0) {
            forced.protocol = static_cast<Protocol>(protocol - 1);
        }
    }
    return table;
}

}  // namespace gpu_tuned
