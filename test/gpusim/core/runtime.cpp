#include "runtime.hpp"

#include <link.h>
#include <pthread.h>

#include <cstdlib>
#include <span>

namespace hipsim {
namespace {

bool is_in_executable(const void* code) {
    static const dl_phdr_info executable = [] {
        dl_phdr_info first{};
        dl_iterate_phdr(
            [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
                *static_cast<dl_phdr_info*>(result) = *object;
                return 1;
            },
            &first);
        return first;
    }();
    for (const auto& segment : std::span(executable.dlpi_phdr, executable.dlpi_phnum)) {
        if (segment.p_type == PT_LOAD &&
            address_of(code) - (executable.dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
            return true;
        }
    }
    return false;
}

void check_nothing_left_behind(const ThreadState& thread) {
    if (thread.device != thread.programs_device) {
        fault("a library changed the program's current device from %d to %d",
              thread.programs_device, thread.device);
    }
    if (thread.last_error != Error::success && thread.failed_in_library != nullptr) {
        fault("a library left error %d of %s behind for the program",
              static_cast<int>(thread.last_error), thread.failed_in_library);
    }
}

Error usual_error(std::string_view function) {
    if (function.find("alloc") != function.npos || function == "hipHostAlloc") {
        return Error::out_of_memory;
    }
    if (function == "hipModuleLoadData") {
        return Error::no_binary_for_gpu;
    }
    return function == "hipIpcOpenMemHandle" ? Error::invalid_device_pointer : Error::invalid_value;
}

}  // namespace

Runtime& Runtime::instance() {
    static Runtime* const runtime = [] {
        started = true;
        static auto* const made = new Runtime;
        // So that a child does not inherit the lock from a thread that it lacks.
        const auto unlock = [] { made->mutex.unlock(); };
        pthread_atfork([] { made->mutex.lock(); }, unlock, unlock);
        return made;
    }();
    return *runtime;
}

ThreadState& Runtime::thread() {
    static thread_local ThreadState state;
    return state;
}

void Runtime::require_device(int ordinal) const {
    require(device_count() > 0, Error::no_device);
    require(ordinal >= 0 && ordinal < device_count(), Error::invalid_device);
}

const Gpu& Runtime::gpu(int ordinal) const {
    require_device(ordinal);
    return settings.gpus[ordinal];
}

int Runtime::current_device() const {
    require_device(thread().device);
    return thread().device;
}

Stream& Runtime::uncaptured_stream(Handle handle) {
    Stream& found = stream(handle);
    captures.admit_stream(found);
    return found;
}

bool Runtime::submit(Stream& stream, Work work) {
    if (captures.of(stream) != nullptr) {
        captures.add_node(stream, std::move(work));
        return false;
    }
    work(stream);
    return true;
}

Owner Runtime::owner() const {
    return {.device = current_device(),
            .exempt = settings.strictness == Strictness::nobody ||
                      (settings.strictness == Strictness::libraries && thread().in_program),
            .context = thread().context};
}

Region& Runtime::wait_to_release(const Region& region, const char* deed, Error if_gone) {
    const Address address = region.address;
    const std::uint32_t id = region.id;
    streams.drain(region.owner.device, deed);
    Region* same = memory.find(address);
    require(same != nullptr && same->id == id, if_gone);
    return *same;
}

Call::Call(const char* function, const void* caller) : function_(function) {
    HostFunctions::forbid(function);
    ++runtime.counts.calls[function];
    ThreadState& thread = Runtime::thread();
    thread.in_program =
        is_in_executable(thread.caller_of_face != nullptr ? thread.caller_of_face : caller);
    if (thread.in_program && runtime.settings.strictness != Strictness::nobody) {
        check_nothing_left_behind(thread);
    }
}

void Call::inject_failure() {
    const auto failures = runtime.settings.failures.find(std::string_view(function_));
    if (failures == runtime.settings.failures.end() || failures->second == 0) {
        return;
    }
    if (failures->second > 0) {
        --failures->second;
    }
    throw usual_error(function_);
}

Error Call::finish(Error result) {
    ThreadState& thread = Runtime::thread();
    if (thread.in_program) {
        thread.programs_device = thread.device;
    }
    const bool failed = result != Error::success && result != Error::not_ready;
    if (failed || !runtime.personality().errors_stick) {
        // A library cannot put back an error of the program's that it has overwritten.
        const bool is_programs = thread.in_program || (thread.last_error != Error::success &&
                                                       thread.failed_in_library == nullptr);
        thread.failed_in_library = is_programs ? nullptr : function_;
        thread.last_error = result;
    }
    return result;
}

}  // namespace hipsim
