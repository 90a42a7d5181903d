// The calls of hipsim.h, and the report at exit.
#include <unistd.h>

#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../hipsim.h"
#include "runtime.hpp"

namespace hipsim {
namespace {

using Table = std::map<std::string, std::uint64_t>;

std::string link_name(int from, int to) {
    return "bytes_link_" + std::to_string(from) + "_" + std::to_string(to);
}

const char* traffic_name(int from, int to) {
    if (from == on_host) {
        return to == on_host ? "bytes_host_to_host" : "bytes_host_to_device";
    }
    if (to == on_host) {
        return "bytes_device_to_host";
    }
    return from == to ? "bytes_within_device" : "bytes_between_devices";
}

void add_history(Table& table, const Counts& counts) {
    table["launches"] = counts.launches;
    table["threads_launched"] = counts.threads_launched;
    table["copies"] = counts.copies;
    table["memsets"] = counts.memsets;
    table["operations"] = counts.launches + counts.copies + counts.memsets;
    table["graph_launches"] = counts.graph_launches;
    table["waits"] = counts.waits;
    table["allocations"] = counts.allocations;
    table["handles_exported"] = counts.handles_exported;
    table["handles_opened"] = counts.handles_opened;
    table["frees_while_mapped"] = counts.frees_while_mapped;
    for (const auto& [function, calls] : counts.calls) {
        table[std::string(function)] = calls;
        table["calls"] += calls;
    }
    for (const auto& [ends, bytes] : counts.traffic) {
        const auto [from, to] = ends;
        table[traffic_name(from, to)] += bytes;
        if (from != on_host && to != on_host && from != to) {
            table[link_name(from, to)] = bytes;
        }
    }
}

// The count to which a region adds one, and the one to which it adds its bytes.
std::pair<const char*, const char*> region_names(Kind kind) {
    switch (kind) {
        case Kind::device:
        case Kind::pool:
        case Kind::vmm:
        case Kind::rocr:
        case Kind::managed:
            return {"live_allocations", "live_device_bytes"};
        case Kind::pinned:
        case Kind::rocr_host:
            return {"live_allocations", "live_pinned_bytes"};
        case Kind::mapping:
            return {"live_mappings", "live_mapped_bytes"};
        default:
            return {"live_registrations", "live_pinned_bytes"};
    }
}

void add_objects(Table& table, const Runtime& runtime, bool with_exempt) {
    const auto add = [&](const char* name, Owner owner, std::uint64_t amount) {
        table[name] += with_exempt || !owner.exempt ? amount : 0;
    };
    for (const auto& [address, region] : runtime.memory.regions()) {
        if (region.kind != Kind::registered_alias) {
            add(region_names(region.kind).first, region.owner, 1);
            add(region_names(region.kind).second, region.owner, region.bytes);
        }
    }
    for (const auto& [handle, stream] : runtime.streams.created()) {
        add("live_streams", stream->owner, 1);
    }
    for (const auto& [handle, event] : runtime.events) {
        add("live_events", event.owner, 1);
    }
    for (const auto& [handle, module] : runtime.modules) {
        add("live_modules", module.owner, 1);
    }
    for (const auto* objects : {&runtime.graphs, &runtime.executables}) {
        for (const auto& [handle, object] : *objects) {
            add("live_graphs", object.owner, 1);
        }
    }
}

Table all_counts(Runtime& runtime) {
    Table table;
    for (const char* name :
         {"calls", "bytes_host_to_host", "bytes_host_to_device", "bytes_device_to_host",
          "bytes_within_device", "bytes_between_devices", "live_allocations", "live_mappings",
          "live_registrations", "live_streams", "live_events", "live_modules", "live_graphs",
          "live_device_bytes", "live_pinned_bytes", "live_mapped_bytes", "stale_bytes"}) {
        table[name] = 0;
    }
    add_history(table, runtime.counts);
    add_objects(table, runtime, true);
    for (const Extent& extent : runtime.memory.stale()) {
        table["stale_bytes"] += extent.bytes;
    }
    table["queued"] = runtime.streams.queued();
    return table;
}

bool is_link_name(const char* name) {
    const std::string_view text = name;
    int from = 0;
    int to = 0;
    std::from_chars(text.begin() + std::min(text.size(), std::strlen("bytes_link_")), text.end(),
                    from);
    std::from_chars(text.begin() + (text.rfind('_') + 1), text.end(), to);
    return from >= 0 && from < max_gpus && to >= 0 && to < max_gpus && name == link_name(from, to);
}

bool print_nonzero(const char* prefix, const Table& table) {
    bool printed = false;
    for (const auto& [name, count] : table) {
        if (count > 0) {
            say("%s%s=%" PRIu64, prefix, name.c_str(), count);
            printed = true;
        }
    }
    return printed;
}

// Runs after the program's own exit handlers, which may still free things.
[[gnu::destructor]] void report_at_exit() {
    if (!Runtime::started || Runtime::instance().memory.heap().locator().pid != getpid()) {
        return;
    }
    Runtime& runtime = Runtime::instance();
    const std::lock_guard lock(runtime.mutex);
    if (runtime.settings.report) {
        print_nonzero("", all_counts(runtime));
    }
    Table leaks;
    add_objects(leaks, runtime, false);
    if (print_nonzero("leak at exit: ", leaks)) {
        std::fflush(nullptr);
        _exit(EXIT_FAILURE);
    }
}

}  // namespace
}  // namespace hipsim

using hipsim::Runtime;

uint64_t hipsim_count(const char* name) {
    Runtime& runtime = Runtime::instance();
    const std::lock_guard lock(runtime.mutex);
    hipsim::Table table = hipsim::all_counts(runtime);
    if (!table.contains(name) && !hipsim::is_link_name(name)) {
        hipsim::check_function_name(name);
    }
    return table[name];
}

void hipsim_reset_counts() {
    Runtime& runtime = Runtime::instance();
    const std::lock_guard lock(runtime.mutex);
    runtime.counts = {};
}

void hipsim_fail(const char* function, int times) {
    hipsim::check_function_name(function);
    Runtime& runtime = Runtime::instance();
    const std::lock_guard lock(runtime.mutex);
    runtime.settings.failures[function] = times;
}
