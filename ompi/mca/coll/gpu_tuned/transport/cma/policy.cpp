#include "transport/cma/policy.hpp"

#include <cstdlib>
#include <fstream>
#include <string>

namespace gpu_tuned {
namespace {

// prctl() would tell too, but a filter may kill its caller. Without /proc, assume the worst.
bool thread_has_seccomp_filter() {
    std::ifstream status("/proc/thread-self/status");
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with("Seccomp:")) {
            return !line.ends_with('0');
        }
    }
    return !status.is_open();
}

}  // namespace

CmaPolicy::Surroundings CmaPolicy::Surroundings::of_this_process(StockCma stock) {
    const char* preloaded = std::getenv("LD_PRELOAD");
    return {stock, thread_has_seccomp_filter(),
            preloaded != nullptr &&
                std::string_view(preloaded).find("vgpreload_memcheck") != std::string_view::npos};
}

CmaPolicy CmaPolicy::choose(SingleCopyMode mode, const Surroundings& surroundings) {
    if (mode != SingleCopyMode::automatic) {
        const bool always = mode == SingleCopyMode::always;
        return {.reads = always, .writes = always};
    }
    // A filter may kill where it could refuse, and there is no asking it. So make only the call
    // that Open MPI makes anyway, which is the read.
    const bool reads = surroundings.has_seccomp_filter
                           ? surroundings.stock == StockCma::used
                           : surroundings.stock != StockCma::switched_off;
    // Valgrind does not see a peer's writes, and would call the result uninitialised.
    const bool writes =
        reads && !surroundings.has_seccomp_filter && !surroundings.is_under_memcheck;
    return {.reads = reads, .writes = writes, .measures = true};
}

}  // namespace gpu_tuned
