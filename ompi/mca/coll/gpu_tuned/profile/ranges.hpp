// Shows calls as ranges to a vendor's profiler, through NVTX or ROCTx.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpu_tuned::profile {

// The two interfaces differ only in their names.
struct RangeFunctions {
    // Empty unless the process runs under a profiler that asks for ranges. Throws
    // std::runtime_error if its library cannot be used.
    static std::optional<RangeFunctions> find();

    int (*push)(const char* name) = nullptr;
    int (*pop)() = nullptr;
    std::uint64_t (*start)(const char* name) = nullptr;
    void (*stop)(std::uint64_t id) = nullptr;
};

// Lasts as long as the object.
class Range {
public:
    // One that `nests` ends on the same thread, and profilers show its kernels within it.
    Range(const RangeFunctions& functions, const std::string& name, bool nests)
        : functions_(functions) {
        if (nests) {
            functions.push(name.c_str());
        } else {
            id_ = functions.start(name.c_str());
        }
    }
    Range(const Range&) = delete;
    Range& operator=(const Range&) = delete;
    ~Range() { id_ ? functions_.stop(*id_) : void(functions_.pop()); }

private:
    const RangeFunctions& functions_;
    std::optional<std::uint64_t> id_;
};

}  // namespace gpu_tuned::profile
