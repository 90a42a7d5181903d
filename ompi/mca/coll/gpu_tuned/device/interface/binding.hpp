// What the bindings to the vendors' libraries have in common.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace gpu_tuned::device {

template <class Signature>
struct Function {
    const char* name;
    Signature* call = nullptr;
};

// The exports of a library, from a handle of dlopen().
class Symbols {
public:
    explicit Symbols(void* library) : library_(library) {}

    template <class Signature>
    void find(Function<Signature>& function) {
        function.call = reinterpret_cast<Signature*>(address_of(function.name));
    }
    // One that old releases lack. It is never the missing one.
    template <class Signature>
    void find_optional(Function<Signature>& function) const {
        Symbols(library_).find(function);
    }
    // The name of a function that was not found, or null.
    [[nodiscard]] const char* missing() const { return missing_; }

private:
    void* address_of(const char* name);

    void* library_;
    const char* missing_ = nullptr;
};

// The members of a struct with a Function for each X(name, signature) in `LIST`.
#define GPU_TUNED_FUNCTION_TABLE(LIST) \
    LIST(GPU_TUNED_DECLARE_FUNCTION)   \
    void find_in(Symbols& symbols) { LIST(GPU_TUNED_FIND_FUNCTION) }
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type and a declarator
#define GPU_TUNED_DECLARE_FUNCTION(name, signature) Function<signature> name{#name};
#define GPU_TUNED_FIND_FUNCTION(name, signature) symbols.find(name);

// While it exists, the thread is in relaxed capture mode. In any other, allocating or even querying
// an event would fail, and ruin a graph that some thread is capturing.
class RelaxedCapture {
public:
    static constexpr int mode = 2;  // the same for both vendors

    explicit RelaxedCapture(const Function<int(int*)>& exchange_mode)
        : exchange_(exchange_mode.call) {
        exchange_(&other_mode_);
    }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() {
        if (other_mode_ != mode) {
            exchange_(&other_mode_);
        }
    }

private:
    int (*exchange_)(int*);
    int other_mode_ = mode;
};

// Warns once that `library`, such as "HIP runtime", will not be used.
void warn_unusable(std::string_view library, const std::string& reason);

std::string describe_failure(const char* function, const char* error_name, int status);

}  // namespace gpu_tuned::device
