// The state of the process, and the frame around every HIP call. One lock guards all of it.
#pragma once

#include <mutex>
#include <set>
#include <type_traits>

#include "background.hpp"
#include "captures.hpp"
#include "counts.hpp"
#include "fault.hpp"
#include "host_functions.hpp"
#include "kernels.hpp"
#include "memory.hpp"
#include "settings.hpp"
#include "streams.hpp"
#include "virtual_memory.hpp"

#define HIPSIM_API extern "C" [[gnu::visibility("default")]]

namespace hipsim {

struct Event {
    Owner owner;
    unsigned flags;
    Point point{};
    std::shared_ptr<double> milliseconds{};   // null until recorded
    std::optional<CapturedPoint> captured{};  // if it was last recorded in a capture
};

// As a capture gives it, or made executable.
struct GraphObject {
    Owner owner;
    std::shared_ptr<const Graph> graph;
    Point last_launch{};
};

struct Module {
    Owner owner;
    std::set<std::string> kernels;
    std::map<Handle, const Kernel*> functions{};
};

struct ThreadState {
    [[nodiscard]] bool is_cuda() const { return caller_of_face != nullptr; }

    int device = 0;
    Handle context = 0;  // the default stream of a CUDA context that is not a primary one
    Error last_error = Error::success;
    bool in_program = false;  // the call in progress comes from the executable's own code
    const void* caller_of_face = nullptr;  // set while libcuda forwards a call
    // What a library could leave behind for the program to trip over.
    int programs_device = 0;
    const char* failed_in_library = nullptr;
};

struct Runtime {
    static inline bool started = false;

    // Never destroyed, since programs call HIP from their own destructors.
    static Runtime& instance();
    static ThreadState& thread();

    [[nodiscard]] const Personality& personality() const { return settings.personality; }
    [[nodiscard]] int device_count() const { return static_cast<int>(settings.gpus.size()); }
    void require_device(int ordinal) const;
    [[nodiscard]] const Gpu& gpu(int ordinal) const;
    [[nodiscard]] int current_device() const;
    [[nodiscard]] Stream& stream(Handle handle) {
        return streams.get(handle == 0 ? thread().context : handle, current_device());
    }
    // For a call that a capture cannot record.
    [[nodiscard]] Stream& uncaptured_stream(Handle handle);
    // Queues the work, or records it if the stream is being captured. True if it is queued.
    bool submit(Stream& stream, Work work);
    // For an object that the call in progress creates.
    [[nodiscard]] Owner owner() const;
    // Waits for the work of the region's device. Returns the region, or throws `if_gone` if that
    // work or another thread has released it meanwhile.
    Region& wait_to_release(const Region& region, const char* deed,
                            Error if_gone = Error::invalid_value);
    [[nodiscard]] Handle new_handle() { return last_handle += 16; }

    std::mutex mutex;
    Settings settings = Settings::from_environment();
    std::map<int, unsigned> resident_threads;  // of waiting kernels, by ordinal
    Memory memory{settings};
    VirtualMemory virtual_memory{memory};
    Streams streams{settings, mutex};
    Background background{settings, streams, mutex};
    HostFunctions host_functions{streams, background, mutex};
    Captures captures;
    std::map<Handle, Event> events;
    std::map<Handle, Module> modules;
    std::map<Handle, GraphObject> graphs;
    std::map<Handle, GraphObject> executables;
    std::set<std::pair<int, int>> peer_access;  // the first ordinal may use the second's memory
    Counts counts;
    Handle last_handle = 0x1000;
};

template <class Object>
Object& look_up(std::map<Handle, Object>& objects, Handle handle) {
    const auto found = objects.find(handle);
    require(found != objects.end(), Error::invalid_handle);
    return found->second;
}

// A HIP call in progress: holds the lock, counts the call and keeps the last error.
class Call {
public:
    Call(const char* function, const void* caller);

    // Throws the error, if this call is one that a test wants to fail.
    void inject_failure();
    Error finish(Error result);

    Runtime& runtime = Runtime::instance();

private:
    std::lock_guard<std::mutex> lock_{runtime.mutex};
    const char* function_;
};

// Runs `body(runtime)` as the calling HIP function. It may return an Error or throw one.
template <class Body>
Error serve(Body body, const char* function = __builtin_FUNCTION(),
            const void* caller = __builtin_return_address(0)) {
    Call call(function, caller);
    try {
        call.inject_failure();
        call.runtime.captures.admit(function, call.runtime.personality(),
                                    Runtime::thread().is_cuda());
        if constexpr (std::is_void_v<decltype(body(call.runtime))>) {
            body(call.runtime);
            return call.finish(Error::success);
        } else {
            return call.finish(body(call.runtime));
        }
    } catch (const Error& error) {
        return call.finish(error);
    }
}

}  // namespace hipsim
