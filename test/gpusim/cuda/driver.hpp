// What CUDA's driver adds to the simulator's state, and the frame around each of its calls.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "core.hpp"

namespace hipsim::cuda {

// The other codes are HIP's too.
inline constexpr Error not_initialized{3};
inline constexpr Error deinitialized{4};
inline constexpr Error map_failed{205};
inline constexpr Error invalid_ptx{218};
inline constexpr Error jit_compilation_disabled{223};
inline constexpr Error context_is_destroyed{709};
inline constexpr Error operation_not_supported{801};

struct Context {
    int device = 0;
    Handle default_stream = 0;  // of its own, unless it is a primary one
    std::atomic<bool> is_active = false;
    int references = 0;
    int references_of_libraries = 0;
};

// Of pool and VMM memory.
struct Placement {
    bool on_host = false;
    std::set<int> devices{};  // that have access
};

// What the simulator's Region does not say.
struct Origin {
    Handle pool = 0;  // if not the default one
    std::optional<Placement> range{};
    bool syncs_memops = false;
    std::vector<Point> lagging{};  // synchronous copies and memsets that returned early
};

struct Opened {
    Address address;
    int references;
};

// Guarded by the runtime's lock.
struct Driver {
    enum class Phase { dormant, running, ended };
    static inline std::atomic<Phase> phase = Phase::dormant;

    // Never destroyed.
    static Driver& instance();

    Context& primary(const Runtime& runtime, int device);
    Context& context_of(const Runtime& runtime, const Owner& owner);
    [[nodiscard]] bool knows(const Context* context) const;

    std::array<Context, max_gpus> primaries;
    std::deque<Context> created;
    std::map<std::uint32_t, Origin> origins;  // by Region::id
    std::map<Handle, Placement> placements;   // of pools, and of what cuMemCreate made
    std::map<std::pair<int, decltype(IpcHandle::bytes)>, Opened> opened;  // by device and handle
};

struct Pushed {
    Context* context;
    bool by_program;
};
std::vector<Pushed>& context_stack();
// Throws unless the thread has one that is active.
Context& current_context();

// Destroys all that the device holds. Not to be called with the lock.
void reset_device(int device);

// While it exists, the HIP functions work for `caller` on the current context's device, and leave
// the thread's HIP state alone. Throws if the driver is not running.
class Visit {
public:
    explicit Visit(const void* caller);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { Runtime::thread() = before_; }

private:
    ThreadState before_ = Runtime::thread();
};

// Runs `body(runtime, driver)` with the lock, without counting a call.
template <class Body>
auto locked(Body body) {
    Runtime& runtime = Runtime::instance();
    const std::lock_guard lock(runtime.mutex);
    return body(runtime, Driver::instance());
}

Error translate(Error error);

// Runs `body()`, which calls HIP's functions, as the calling CUDA function. It may return an Error
// or throw one.
template <class Body>
Error drive(Body body, const void* caller = __builtin_return_address(0)) {
    try {
        const Visit visit(caller);
        return translate(body());
    } catch (const Error& error) {
        return translate(error);
    }
}

// The same for a function that needs a current context.
template <class Body>
Error in_context(Body body, const void* caller = __builtin_return_address(0)) {
    return drive(
        [&] {
            current_context();
            return body();
        },
        caller);
}

// Runs `body(runtime, driver)` with the lock, and counts it as a call of `function`.
template <class Body>
Error answer(Body body, const char* function = __builtin_FUNCTION(),
             const void* caller = __builtin_return_address(0)) {
    const auto with_driver = [&](Runtime& runtime) { body(runtime, Driver::instance()); };
    return drive([&] { return serve(with_driver, function, caller); }, caller);
}

// For a step after which the call goes on.
inline void succeed(Error result) { require(result == Error::success, result); }

// Throws unless the stream is of the current context.
void require_own_stream(Handle stream);

// As in_context(), for a function that uses a stream.
template <class Body>
Error on_stream(Handle stream, Body body, const void* caller = __builtin_return_address(0)) {
    return in_context(
        [&] {
            require_own_stream(stream);
            if (stream <= legacy_stream) {
                locked([](Runtime& runtime, Driver& /*driver*/) {
                    runtime.captures.admit_legacy_stream();
                });
            }
            return body();
        },
        caller);
}

}  // namespace hipsim::cuda
