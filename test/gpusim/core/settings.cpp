#include "settings.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "../hipsim.h"
#include "fault.hpp"

namespace hipsim {
namespace {

std::optional<int> parse(std::string_view text) {
    int value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

int number(const char* variable, int fallback, int least, int most) {
    const char* text = std::getenv(variable);
    const std::optional<int> value = text == nullptr ? fallback : parse(text);
    if (!value || *value < least || *value > most) {
        fault("%s=%s: expected a number from %d to %d", variable, text, least, most);
    }
    return *value;
}

const char* text_of(const char* variable) {
    const char* text = std::getenv(variable);
    return text == nullptr ? "" : text;
}

std::vector<std::string> list(const char* variable) {
    std::vector<std::string> items;
    for (std::string_view rest = text_of(variable); !rest.empty();) {
        const std::size_t comma = std::min(rest.find(','), rest.size());
        items.emplace_back(rest.substr(0, comma));
        rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
    return items;
}

// As in ROCm, a mask ends at its first entry that names no GPU.
bool apply_mask(std::vector<Gpu>& gpus, const char* variable) {
    if (std::getenv(variable) == nullptr) {
        return false;
    }
    std::vector<Gpu> visible;
    for (const std::string& item : list(variable)) {
        const int index = parse(item).value_or(-1);
        if (index < 0 || index >= std::ssize(gpus)) {
            break;
        }
        visible.push_back(gpus[index]);
    }
    gpus = std::move(visible);
    return true;
}

std::vector<Gpu> visible_gpus() {
    std::vector<std::string> archs = list("HIPSIM_ARCH");
    if (archs.empty()) {
        archs.emplace_back("gfx942");
    }
    std::vector<Gpu> gpus(number("HIPSIM_DEVICES", 8, 0, max_gpus));
    for (int physical = 0; physical < std::ssize(gpus); ++physical) {
        gpus[physical] = {physical, archs[physical % archs.size()]};
    }
    apply_mask(gpus, "ROCR_VISIBLE_DEVICES");
    if (!apply_mask(gpus, "HIP_VISIBLE_DEVICES")) {
        apply_mask(gpus, "CUDA_VISIBLE_DEVICES");
    }
    return gpus;
}

decltype(Settings::links) direct_links() {
    if (std::getenv("HIPSIM_LINKS") == nullptr) {
        return std::nullopt;
    }
    std::set<std::pair<int, int>> links;
    for (const std::string& item : list("HIPSIM_LINKS")) {
        const std::size_t dash = item.find('-');
        const std::optional<int> one = parse(item.substr(0, dash));
        const std::optional<int> other =
            dash == item.npos ? std::nullopt : parse(item.substr(dash + 1));
        if (!one || !other) {
            fault("HIPSIM_LINKS: expected GPU-GPU, not %s", item.c_str());
        }
        links.insert(std::minmax(*one, *other));
    }
    return links;
}

decltype(Settings::failures) injected_failures() {
    const int rank = number("OMPI_COMM_WORLD_RANK", 0, 0, INT_MAX);
    decltype(Settings::failures) failures;
    for (const std::string& item : list("HIPSIM_FAIL")) {
        const std::size_t at = item.find('@');
        const std::string function = item.substr(0, at);
        check_function_name(function.c_str());
        const std::optional<int> victim = at == item.npos ? rank : parse(item.substr(at + 1));
        if (!victim) {
            fault("HIPSIM_FAIL: expected FUNCTION or FUNCTION@RANK, not %s", item.c_str());
        }
        if (*victim == rank) {
            failures[function] = HIPSIM_ALWAYS;
        }
    }
    return failures;
}

}  // namespace

Settings Settings::from_environment() {
    const int major = number("HIPSIM_VERSION", soname_major(), oldest_major, newest_major);
    return {
        .personality = personality_of(major),
        .gpus = visible_gpus(),
        .links = direct_links(),
        .capacity = static_cast<std::size_t>(number("HIPSIM_MEMORY_MIB", 65536, 0, INT_MAX)) << 20,
        .compute_units = number("HIPSIM_COMPUTE_UNITS", 104, 1, 1024),
        .seed = static_cast<unsigned>(number("HIPSIM_SEED", 1, 0, INT_MAX)),
        .reuse_addresses = number("HIPSIM_REUSE_ADDRESSES", 1, 0, 1) == 1,
        .coherent = number("HIPSIM_COHERENT", 1, 0, 1) == 1,
        .report = number("HIPSIM_REPORT", 0, 0, 1) == 1,
        .strictness = static_cast<Strictness>(number("HIPSIM_STRICT", 0, 0, 2)),
        .patience = std::chrono::milliseconds(number("HIPSIM_PATIENCE_MS", 60'000, 1, INT_MAX)),
        .background_delay =
            std::chrono::milliseconds(number("HIPSIM_BACKGROUND_MS", 2, 0, INT_MAX)),
        .gpu_lock_file = text_of("HIPSIM_GPU_LOCK"),
        .failures = injected_failures(),
    };
}

bool Settings::are_linked(const Gpu& one, const Gpu& other) const {
    return !links || links->contains(std::minmax(one.physical, other.physical));
}

void check_function_name(const char* name) {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&check_function_name), &self);
    void* library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    const std::string_view text = name;
    const bool is_api =
        text.starts_with("hip") || text.starts_with("hsa") || text.starts_with("cu");
    if (!is_api || dlsym(library, name) == nullptr) {
        fault("there is no function or count named \"%s\"", name);
    }
    dlclose(library);
}

}  // namespace hipsim
