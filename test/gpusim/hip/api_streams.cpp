// Streams and events.
#include <algorithm>
#include <ctime>

#include "../core/runtime.hpp"

namespace hipsim {
namespace {

constexpr unsigned stream_non_blocking = 0x1;

constexpr unsigned event_blocking_sync = 0x1;
constexpr unsigned event_disable_timing = 0x2;
constexpr unsigned event_disable_system_fence = 0x20000000;
constexpr unsigned event_release_to_device = 0x40000000;
constexpr unsigned event_release_to_system = 0x80000000;

constexpr int least_priority = 1;
constexpr int greatest_priority = -1;

void create_stream(Runtime& runtime, Handle* result, unsigned flags, int priority = 0) {
    require(flags <= stream_non_blocking);
    const Owner owner = runtime.owner();
    output(result) = runtime.new_handle();
    runtime.streams.create(*result, owner, flags == stream_non_blocking);
    if (!Runtime::thread().is_cuda()) {
        runtime.streams.assign_hardware_queue(
            runtime.stream(*result), std::clamp(priority, greatest_priority, least_priority));
    }
}

void create_event(Runtime& runtime, Handle* result, unsigned flags) {
    const unsigned scope = flags & ~(event_blocking_sync | event_disable_timing);
    require(scope == 0 || scope == event_disable_system_fence || scope == event_release_to_device ||
            scope == event_release_to_system);
    const Owner owner = runtime.owner();
    output(result) = runtime.new_handle();
    runtime.events.emplace(*result, Event{owner, flags});
}

const Event& uncaptured_event(Runtime& runtime, Handle handle) {
    const Event& event = look_up(runtime.events, handle);
    if (event.captured) {
        event.captured->refuse();
    }
    return event;
}

// What the host learns from an event. One with no system-scope release completes while the writes
// before it stay hidden, which here means that the work stays queued.
Point visible_point(Runtime& runtime, Handle handle) {
    const Event& event = uncaptured_event(runtime, handle);
    const bool hides = (event.flags & (event_disable_system_fence | event_release_to_device)) != 0;
    return hides ? Point{} : event.point;
}

Error poll(Runtime& runtime, const Point& point) {
    return runtime.streams.poll(point) ? Error::success : Error::not_ready;
}

double now_in_milliseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

double time_of(Runtime& runtime, Handle handle) {
    const Event event = uncaptured_event(runtime, handle);  // a copy, which outlasts the wait
    require(event.milliseconds && (event.flags & event_disable_timing) == 0, Error::invalid_handle);
    require(visible_point(runtime, handle).reached(), Error::not_ready);
    runtime.streams.reach(event.point);
    return *event.milliseconds;
}

}  // namespace

HIPSIM_API Error hipStreamCreate(Handle* result) {
    return serve([&](Runtime& runtime) { create_stream(runtime, result, 0); });
}

HIPSIM_API Error hipStreamCreateWithFlags(Handle* result, unsigned flags) {
    return serve([&](Runtime& runtime) { create_stream(runtime, result, flags); });
}

HIPSIM_API Error hipStreamCreateWithPriority(Handle* result, unsigned flags, int priority) {
    return serve([&](Runtime& runtime) { create_stream(runtime, result, flags, priority); });
}

HIPSIM_API Error hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
    return serve([&](Runtime& /*runtime*/) {
        output(least) = least_priority;
        output(greatest) = greatest_priority;
    });
}

HIPSIM_API Error hipStreamDestroy(Handle stream) {
    return serve([&](Runtime& runtime) {
        require(stream > last_builtin_stream, Error::invalid_handle);
        runtime.captures.forget(runtime.stream(stream));
        runtime.streams.destroy(stream);
    });
}

HIPSIM_API Error hipStreamSynchronize(Handle stream) {
    return serve([&](Runtime& runtime) {
        runtime.streams.reach(runtime.streams.completion(runtime.uncaptured_stream(stream)));
        ++runtime.counts.waits;
    });
}

HIPSIM_API Error hipStreamQuery(Handle stream) {
    return serve([&](Runtime& runtime) {
        return poll(runtime, runtime.streams.completion(runtime.uncaptured_stream(stream)));
    });
}

HIPSIM_API Error hipStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
    return serve([&](Runtime& runtime) {
        require(flags == 0);
        Stream& waiter = runtime.stream(stream);
        const Event& awaited = look_up(runtime.events, event);
        if (awaited.captured) {
            require(stream > last_builtin_stream, Error::capture_implicit);
            runtime.captures.add_wait(waiter, *awaited.captured);
        } else if (awaited.milliseconds) {
            runtime.captures.admit_stream(waiter, Error::capture_isolation);
            const bool is_local = awaited.owner.device == waiter.owner.device;
            runtime.streams.enqueue(waiter, {},
                                    {is_local ? awaited.point : visible_point(runtime, event)});
        }
    });
}

HIPSIM_API Error hipEventCreate(Handle* result) {
    return serve([&](Runtime& runtime) { create_event(runtime, result, 0); });
}

HIPSIM_API Error hipEventCreateWithFlags(Handle* result, unsigned flags) {
    return serve([&](Runtime& runtime) { create_event(runtime, result, flags); });
}

HIPSIM_API Error hipEventDestroy(Handle event) {
    return serve([&](Runtime& runtime) {
        require(runtime.events.erase(event) == 1, Error::invalid_handle);
    });
}

HIPSIM_API Error hipEventRecord(Handle handle, Handle stream) {
    return serve([&](Runtime& runtime) {
        Event& event = look_up(runtime.events, handle);
        Stream& queue = runtime.stream(stream);
        require(
            event.owner.device == queue.owner.device && event.owner.context == queue.owner.context,
            Error::invalid_handle);
        if (runtime.captures.of(queue) != nullptr) {
            event.captured = runtime.captures.add_mark(queue);
            return;
        }
        event.captured.reset();
        event.milliseconds = std::make_shared<double>();
        event.point = runtime.streams.enqueue(
            queue, [time = event.milliseconds] { *time = now_in_milliseconds(); });
        ++runtime.counts.waits;
    });
}

HIPSIM_API Error hipEventSynchronize(Handle event) {
    return serve([&](Runtime& runtime) { runtime.streams.reach(visible_point(runtime, event)); });
}

HIPSIM_API Error hipEventQuery(Handle event) {
    return serve([&](Runtime& runtime) { return poll(runtime, visible_point(runtime, event)); });
}

HIPSIM_API Error hipEventElapsedTime(float* milliseconds, Handle start, Handle stop) {
    return serve([&](Runtime& runtime) {
        output(milliseconds) = static_cast<float>(time_of(runtime, stop) - time_of(runtime, start));
    });
}

}  // namespace hipsim
