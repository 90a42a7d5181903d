#include "profile/ranges.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace gpu_tuned::profile {
namespace {

// NVTX has no library. The profiler names one of its own, which writes its functions into tables
// that each user of NVTX offers: one for each module of the interface, by the functions' ids.
namespace nvtx {

using Function = void (*)();

constexpr int modules = 7;  // from 1
constexpr int core = 1;
constexpr unsigned ids = 32;  // from 1; no module has more
constexpr unsigned range_start_a = 5;
constexpr unsigned range_end = 7;
constexpr unsigned range_push_a = 9;
constexpr unsigned range_pop = 11;

constinit std::array<std::array<Function, ids>, modules> functions{};
constinit std::array<std::array<Function*, ids + 1>, modules> tables{};

int get_module_table(int module, Function*** table, unsigned* size) {
    if (module < core || module >= modules) {
        return 0;
    }
    for (unsigned id = 1; id < ids; ++id) {
        tables[module][id] = &functions[module][id];
    }
    if (table != nullptr) {
        *table = tables[module].data();
    }
    if (size != nullptr) {
        *size = ids;
    }
    return 1;
}

struct Callbacks {
    static constexpr std::uint32_t id = 1;
    std::size_t size = sizeof(Callbacks);
    int (*get)(int, Function***, unsigned*) = get_module_table;
};

struct VersionInfo {
    static constexpr std::uint32_t id = 3;
    std::size_t size = sizeof(VersionInfo);
    std::uint32_t version = 3;
    std::uint32_t reserved = 0;
    void (*set_injection_version)(std::uint32_t) = [](std::uint32_t /*version*/) {};
};

const void* get_export_table(std::uint32_t id) {
    static constexpr Callbacks callbacks;
    static constexpr VersionInfo version_info;
    if (id == Callbacks::id) {
        return &callbacks;
    }
    return id == VersionInfo::id ? &version_info : nullptr;
}

RangeFunctions inject(const char* path) {
    void* const library = dlopen(path, RTLD_LAZY);
    if (library == nullptr) {
        throw std::runtime_error(dlerror());
    }
    const auto initialize = reinterpret_cast<int (*)(decltype(&get_export_table))>(
        dlsym(library, "InitializeInjectionNvtx2"));
    if (initialize == nullptr) {
        throw std::runtime_error(std::string(path) + " has no InitializeInjectionNvtx2");
    }
    if (initialize(get_export_table) == 0) {
        throw std::runtime_error(std::string(path) + " has failed to initialise");
    }
    const auto& given = functions[core];
    return {reinterpret_cast<decltype(RangeFunctions::push)>(given[range_push_a]),
            reinterpret_cast<decltype(RangeFunctions::pop)>(given[range_pop]),
            reinterpret_cast<decltype(RangeFunctions::start)>(given[range_start_a]),
            reinterpret_cast<decltype(RangeFunctions::stop)>(given[range_end])};
}

}  // namespace nvtx

RangeFunctions find_roctx() {
    const auto symbol = [](const char* name) { return dlsym(RTLD_DEFAULT, name); };
    return {reinterpret_cast<decltype(RangeFunctions::push)>(symbol("roctxRangePushA")),
            reinterpret_cast<decltype(RangeFunctions::pop)>(symbol("roctxRangePop")),
            reinterpret_cast<decltype(RangeFunctions::start)>(symbol("roctxRangeStartA")),
            reinterpret_cast<decltype(RangeFunctions::stop)>(symbol("roctxRangeStop"))};
}

}  // namespace

// Programs link ROCTx whether or not they are profiled, but only a profiler preloads it.
std::optional<RangeFunctions> RangeFunctions::find() {
    RangeFunctions found;
    const char* const injection = std::getenv("NVTX_INJECTION64_PATH");
    const char* const preloaded = std::getenv("LD_PRELOAD");
    if (injection != nullptr && *injection != '\0') {
        found = nvtx::inject(injection);
    } else if (preloaded != nullptr && std::strstr(preloaded, "roctx") != nullptr) {
        found = find_roctx();
    }
    const bool is_whole = found.push != nullptr && found.pop != nullptr && found.start != nullptr &&
                          found.stop != nullptr;
    return is_whole ? std::optional(found) : std::nullopt;
}

}  // namespace gpu_tuned::profile
