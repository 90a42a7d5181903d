#include "driver.hpp"

#include <algorithm>

namespace hipsim::cuda {
namespace {

void use_device(int device, Handle context = 0) {
    ThreadState& thread = Runtime::thread();
    thread.context = context;
    thread.device = thread.programs_device = device;
}

// What is left when the driver ends is no leak, since nobody can free it any more.
void drop_everything() {
    static std::once_flag once;
    std::call_once(once, [] {
        for (int device = 0; device < Runtime::instance().device_count(); ++device) {
            reset_device(device);
        }
    });
}

}  // namespace

Driver& Driver::instance() {
    static Driver* const driver = new Driver;
    return *driver;
}

Context& Driver::primary(const Runtime& runtime, int device) {
    runtime.require_device(device);
    primaries.at(device).device = device;
    return primaries.at(device);
}

Context& Driver::context_of(const Runtime& runtime, const Owner& owner) {
    return owner.context == 0
               ? primary(runtime, owner.device)
               : *std::ranges::find(created, owner.context, &Context::default_stream);
}

bool Driver::knows(const Context* context) const {
    const auto is_it = [&](const Context& known) { return &known == context; };
    return std::ranges::any_of(primaries, is_it) || std::ranges::any_of(created, is_it);
}

std::vector<Pushed>& context_stack() {
    // Never destroyed, since exit handlers run after the destructors of thread-local objects.
    static thread_local auto* const stack = new std::vector<Pushed>;
    return *stack;
}

Context& current_context() {
    require(!context_stack().empty(), Error::invalid_context);
    Context& context = *context_stack().back().context;
    require(context.is_active, context_is_destroyed);
    return context;
}

void reset_device(int device) {
    const ThreadState before = Runtime::thread();
    use_device(device);
    hipDeviceReset();
    Runtime::thread() = before;
    locked([&](Runtime& runtime, Driver& driver) {
        Context& context = driver.primary(runtime, device);
        context.is_active = false;
        context.references_of_libraries = 0;
        std::erase_if(driver.opened, [&](const auto& open) { return open.first.first == device; });
    });
}

Visit::Visit(const void* caller) {
    HostFunctions::forbid("the driver");
    require(Driver::phase != Driver::Phase::dormant, not_initialized);
    if (Driver::phase == Driver::Phase::ended) {
        drop_everything();
        throw Error{deinitialized};
    }
    ThreadState& thread = Runtime::thread();
    thread.caller_of_face = caller;
    thread.last_error = Error::success;
    if (context_stack().empty()) {
        use_device(0);
    } else {
        const Context& context = *context_stack().back().context;
        use_device(context.device, context.default_stream);
    }
}

Error translate(Error error) {
    switch (error) {
        case Error::invalid_configuration:
        case Error::invalid_pitch:
        case Error::invalid_direction:
            return Error::invalid_value;
        case Error::invalid_device_pointer:
            return map_failed;
        default:
            return error;
    }
}

void require_own_stream(Handle stream) {
    locked([&](Runtime& runtime, Driver& /*driver*/) {
        const Owner owner = runtime.stream(stream).owner;
        require(
            owner.device == runtime.current_device() && owner.context == Runtime::thread().context,
            Error::invalid_handle);
    });
}

}  // namespace hipsim::cuda
