#include "device/hip/library.hpp"

#include <algorithm>

#include "device/interface/runtime.hpp"

namespace gpu_tuned::device::hip {
namespace {

std::nullopt_t decline(const std::string& reason) {
    warn_unusable("HIP runtime", reason);
    return std::nullopt;
}

}  // namespace

std::optional<Library> Library::bind(void* handle) {
    Library library;
    Symbols symbols(handle);
    library.find_in(symbols);
    symbols.find_optional(library.hipLaunchHostFunc);
    int version = 0;
    if (library.hipRuntimeGetVersion.call != nullptr &&
        library.hipRuntimeGetVersion.call(&version) == success) {
        const int major = version / version_per_major;
        const auto* dialect = std::ranges::find(dialects, major, &Dialect::major);
        if (dialect == dialects.end()) {
            return decline(fmt::format("has major version {}, not one of {} to {}", major,
                                       dialects.front().major, dialects.back().major));
        }
        library.dialect_ = dialect;
    }
    if (symbols.missing() != nullptr) {
        return decline(std::string("lacks ") + symbols.missing());
    }
    if (library.dialect_ == nullptr) {  // It could not even start, as happens without a driver.
        library.hipGetLastError.call();
        return std::nullopt;
    }
    if (library.call(any_gpu, library.hipGetDeviceCount, &library.gpu_count_) != success ||
        library.gpu_count_ <= 0) {
        return std::nullopt;
    }
    if (library.gpu_count_ > Runtime::ordinal_limit) {
        return decline(fmt::format("has more than {} GPUs", Runtime::ordinal_limit));
    }
    return library;
}

std::string Library::describe(const char* function, Status status) const {
    return describe_failure(function, hipGetErrorName.call(status), status);
}

}  // namespace gpu_tuned::device::hip
