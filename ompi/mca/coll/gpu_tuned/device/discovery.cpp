#include "device/discovery.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "common/log.hpp"
#include "device/cuda/runtime.hpp"
#include "device/devices.hpp"
#include "device/hip/abi.hpp"
#include "device/hip/hsa_library.hpp"
#include "device/hip/runtime.hpp"

namespace gpu_tuned::device {
namespace {

constinit std::mutex search_mutex;
constinit std::atomic<Runtime*> runtime = nullptr;  // final once set
constinit std::atomic<bool> found_hip = false;
constinit bool found_cuda = false;
constinit CudaDriver cuda_driver;
constinit std::atomic<bool> watching_cuda = false;  // it was found, and dormant when last asked
constinit void* rocr_library = nullptr;
constinit hsa::Library rocr;
constinit std::atomic<bool> watching_rocr = false;  // matters while there is no runtime
constinit std::atomic<unsigned long long> loads_searched = 0;
constinit std::atomic<link_map*> anchor = nullptr;  // see anchor_at()
// All that have been the anchor, since another thread may still be looking at an earlier one.
constinit std::array<void*, 64> anchor_libraries{};
constinit std::size_t anchor_count = 0;

// How many libraries the process has ever loaded. Stops at the first, so the cost is one lock.
unsigned long long loads_so_far() {
    unsigned long long loads = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
            *static_cast<unsigned long long*>(result) = library->dlpi_adds;
            return 1;
        },
        &loads);
    return loads;
}

// Oldest first.
std::vector<std::string> loaded_libraries() {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
            static_cast<std::vector<std::string>*>(result)->emplace_back(library->dlpi_name);
            return 0;
        },
        &paths);
    return paths;
}

bool is_named(std::string_view path, std::string_view prefix) {
    return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

// Waits for a thread that is still loading the library. Null if it has been unloaded.
void* hold(const std::string& path) { return dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD); }

bool is_never_unloaded(const link_map& library) {
    const ElfW(Dyn)* entry = library.l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != DT_FLAGS_1) {
        ++entry;
    }
    return entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NODELETE) != 0;
}

// The loader appends to its list, so nothing is new while the last library that we searched has no
// successor. Seeing that takes no lock, which is most of the cost of loads_so_far(), but the
// library must stay loaded. An application would notice that of its own, so we hold only MPI's
// components and what stays anyway.
void anchor_at(const std::string& last_searched) {
    void* library = anchor_count < anchor_libraries.size() ? hold(last_searched) : nullptr;
    if (library == nullptr) {
        return;
    }
    link_map* entry = nullptr;
    // The list must not have changed, or `entry` could be a namesake that was loaded since.
    if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) == 0 && entry != anchor &&
        (is_named(last_searched, "mca_") || is_never_unloaded(*entry)) &&
        loads_so_far() == loads_searched) {
        anchor_libraries[anchor_count++] = library;
        anchor = entry;
    } else {
        dlclose(library);
    }
}

// By file name, because Python wheels ship "libamdhip64-1a2b3c4d.so" and load it privately, and
// because other libraries export a runtime's names from stubs that would load it. Held for good.
void* hold_first(std::vector<std::string> paths, std::string_view prefix, const char* plural) {
    std::erase_if(paths, [&](const std::string& path) { return !is_named(path, prefix); });
    for (const std::string& path : paths) {
        if (void* library = hold(path)) {
            if (paths.size() > 1) {
                warn_once(fmt::format(
                    "several {} are loaded; only the buffers of {} are recognised", plural, path));
            }
            return library;
        }
    }
    return nullptr;
}

void select_runtime(Runtime* candidate, const std::string& other) {
    if (candidate != nullptr && runtime == nullptr) {
        runtime = candidate;
    } else if (candidate != nullptr) {
        warn_once("both HIP and CUDA have GPUs; only " + other + "'s buffers are recognised");
    }
}

void bind_cuda_if_initialised() {
    if (watching_cuda && !cuda_driver.is_dormant()) {
        select_runtime(cuda_driver.bind(), "HIP");
        watching_cuda = false;
    }
}

[[gnu::noinline]] void notice_cuda() {
    const std::scoped_lock lock(search_mutex);
    bind_cuda_if_initialised();
}

// Network libraries use ROCr too, in jobs that have no GPU buffer and should not pay for queries.
void watch_rocr_for_offload(const std::vector<std::string>& paths) {
    const auto offloads = [](const std::string& path) {
        return is_named(path, "libomptarget") || is_named(path, "libgomp-plugin-gcn");
    };
    if (rocr_library != nullptr || std::ranges::none_of(paths, offloads)) {
        return;
    }
    rocr_library = hold_first(paths, "libhsa-runtime64", "ROCr runtimes");
    if (const auto bound = rocr_library ? hsa::Library::bind(rocr_library) : std::nullopt) {
        rocr = *bound;
        watching_rocr = true;
    }
}

// Only the HIP of the same installation is sure to fit ROCr.
void load_hip_beside_rocr() {
    link_map* entry = nullptr;
    dlinfo(rocr_library, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
    const std::string path = entry->l_name;
    const std::string stem = path.substr(0, path.rfind('/') + 1) + "libamdhip64.so.";
    for (auto dialect = hip::dialects.rbegin(); !found_hip && dialect != hip::dialects.rend();
         ++dialect) {
        if (dlopen((stem + std::to_string(dialect->major)).c_str(), RTLD_LAZY) != nullptr) {
            break;
        }
        dlerror();  // The message is not for the application.
    }
    if (loaded_runtime() == nullptr) {
        throw std::runtime_error(
            "a buffer is GPU memory from ROCr, and " +
            (found_hip ? "HIP has no GPU for us; is HIP_VISIBLE_DEVICES hiding them?"
                       : "no HIP runtime lies beside " + path + "; link with -lamdhip64"));
    }
}

// CUDA goes first: it is initialised only if the application uses it, but HIP may merely be loaded.
[[gnu::noinline]] Runtime* search(unsigned long long loads) {
    const std::scoped_lock lock(search_mutex);
    if (runtime != nullptr) {
        return runtime;
    }
    const std::vector<std::string> paths = loaded_libraries();
    if (void* library = found_cuda ? nullptr : hold_first(paths, "libcuda.so", "CUDA drivers")) {
        found_cuda = true;
        cuda_driver = CudaDriver(library);
        watching_cuda = true;
    }
    bind_cuda_if_initialised();
    if (void* library = found_hip ? nullptr : hold_first(paths, "libamdhip64", "HIP runtimes")) {
        found_hip = true;
        select_runtime(bind_hip(library), "CUDA");
    }
    if (runtime == nullptr) {
        watch_rocr_for_offload(paths);
    }
    loads_searched = loads;
    if (runtime == nullptr) {
        anchor_at(paths.back());
    }
    const bool has_no_sign = runtime == nullptr && !watching_cuda && !watching_rocr;
    next_unsearched = has_no_sign && anchor != nullptr ? &anchor.load()->l_next : nullptr;
    return runtime;
}

bool is_last(link_map* library) {
    return library != nullptr &&
           std::atomic_ref(library->l_next).load(std::memory_order_relaxed) == nullptr;
}

}  // namespace

constinit std::atomic<link_map**> next_unsearched = nullptr;

Runtime* loaded_runtime() {
    if (watching_cuda && !cuda_driver.is_dormant()) {
        notice_cuda();
    }
    if (Runtime* found = runtime) {
        return found;
    }
    if (is_last(anchor)) {
        return nullptr;
    }
    const unsigned long long loads = loads_so_far();
    return loads == loads_searched ? runtime.load() : search(loads);
}

Runtime* runtime_for(const void* address) {
    if (Runtime* found = loaded_runtime(); found != nullptr || !watching_rocr) {
        return found;
    }
    if (const auto owner = rocr.owner_of(address); owner && rocr.is_gpu(*owner)) {
        load_hip_beside_rocr();
    }
    return runtime;
}

void end_search() {
    next_unsearched = nullptr;
    anchor = nullptr;
    while (anchor_count > 0) {
        dlclose(anchor_libraries[--anchor_count]);
    }
    loads_searched = 0;
}

bool runtime_in_use() { return loaded_runtime() != nullptr; }

bool has_runtime_or_offload() { return loaded_runtime() != nullptr || watching_rocr; }

}  // namespace gpu_tuned::device
