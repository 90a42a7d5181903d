#include "dispatch/request.hpp"

#include <atomic>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "dispatch/guard.hpp"

namespace gpu_tuned {
namespace {

struct Requests {
    std::mutex mutex;
    IntrusiveQueue<RequestQueue> awaiting_turn;
    std::atomic<std::size_t> awaiting_count = 0;
    std::atomic<int> set_ups = 0;
    int freed_in_set_up = 0;
    RequestList idle;
    std::size_t idle_count = 0;
    ProgressTimer timer;
};

constinit Requests requests;

// Open MPI may run its progress loop inside a call that we make to it, and a callback there may
// start another request.
constinit thread_local bool is_advancing = false;

std::unique_lock<std::mutex> lock_if_threaded() {
    return *process.traits.uses_threads ? std::unique_lock(requests.mutex)
                                        : std::unique_lock<std::mutex>();
}

// These two are under the lock, and so need no atomic addition.
void await_turn(RequestQueue& queue) {
    requests.awaiting_turn.push(queue);
    requests.awaiting_count.store(requests.awaiting_count.load(std::memory_order_relaxed) + 1,
                                  std::memory_order_relaxed);
}

RequestQueue* next_in_turn() {
    const auto lock = lock_if_threaded();
    if (requests.awaiting_turn.empty()) {
        return nullptr;
    }
    requests.awaiting_count.store(requests.awaiting_count.load(std::memory_order_relaxed) - 1,
                                  std::memory_order_relaxed);
    return &requests.awaiting_turn.pop();
}

void recycle(Request& request) {
    constexpr std::size_t most_idle = 1024;
    request.own_queue.reset();
    request.own_tags.reset();
    request.call.layouts.clear();
    if (request.call.bounce.is_used()) {
        request.call.bounce.release();
    }
    const auto lock = lock_if_threaded();
    if (requests.idle_count == most_idle) {
        delete &request;
        return;
    }
    ++requests.idle_count;
    requests.idle.push(request);
}

gpu_tuned_status status_at_end(const Call& call) {
    if (!call.error) [[likely]] {
        return GPU_TUNED_OK;
    }
    return guarded(name_of(call.shape.collective), [&] { std::rethrow_exception(call.error); });
}

void end_set_up(std::atomic<int>& of_communicator) {
    --of_communicator;
    --requests.set_ups;
}

// For an active queue that no other thread can reach. If `may_defer`, what ends may be left for
// the next turn to complete, which makes the application's wait drive Open MPI's progress.
bool give_turn(RequestQueue& queue, bool may_defer) {
    is_advancing = true;
    const bool changed = queue.advance();
    is_advancing = false;

    const bool defers = may_defer && !queue.ended.empty() && requests.timer.has_expired();
    RequestList ended = defers ? RequestList() : std::exchange(queue.ended, {});
    Request* freed = nullptr;
    {
        const auto lock = lock_if_threaded();
        while (!queue.started.empty()) {
            queue.waiting.push(queue.started.pop());
        }
        if (!queue.is_preparing() && queue.freed != nullptr) {
            freed = queue.freed;
            --requests.freed_in_set_up;
        } else if (!queue.is_preparing() && queue.set_ups != nullptr) {
            end_set_up(*std::exchange(queue.set_ups, nullptr));
        }
        queue.is_active = queue.has_work() || defers;
        if (queue.is_active) {
            await_turn(queue);
        }
    }
    // From here on another thread may free the queue, and after each of these steps more.
    if (freed != nullptr) {
        void* const communicator = queue.communicator();
        std::atomic<int>& set_ups = *queue.set_ups;
        recycle(*freed);
        end_set_up(set_ups);
        process.services.release(communicator);
    }
    const bool completes = !ended.empty();
    while (!ended.empty()) {
        const Request& request = ended.pop();
        process.services.complete_request(request.owner, request.status);
    }
    return changed || completes;
}

// `request` is null for a queue that has only its set-up to do.
void activate(RequestQueue& queue, Request* request) {
    {
        const auto lock = lock_if_threaded();
        if (request != nullptr) {
            (queue.is_active ? queue.started : queue.waiting).push(*request);
        }
        if (std::exchange(queue.is_active, true)) {
            return;
        }
        if (is_advancing) {
            return await_turn(queue);
        }
    }
    give_turn(queue, true);
}

}  // namespace

bool RequestQueue::advance() {
    bool changed = false;
    if (is_preparing()) {
        if (!take_turns(*preparing_, changed)) {
            return changed;
        }
        preparing_ = nullptr;
    }
    while (!waiting.empty()) {
        Request& request = waiting.front();
        context_.skip(std::exchange(request.refused_before, 0));
        const auto status = take_turns(request.call, changed);
        if (!status) {
            break;
        }
        request.status = *status == GPU_TUNED_OK ? status_at_end(request.call) : *status;
        ended.push(waiting.pop());
    }
    return changed;
}

std::optional<gpu_tuned_status> RequestQueue::take_turns(Call& call, bool& changed) {
    const gpu_tuned_status status = guarded(name_of(call.shape.collective), [&] {
        try {
            if (!context_.is_interrupted()) {
                advance_context(call, changed);
            }
        } catch (...) {
            if (!context_.is_interrupted()) {
                context_.give_up();
            }
        }
    });
    // Such a call is not refused but ends in this error, and so does each later one.
    if (context_.is_interrupted()) {
        const auto error = context_.wind_up();
        changed |= error.has_value();
        return error;
    }
    if (status == GPU_TUNED_OK && !context_.finished()) {
        return std::nullopt;
    }
    if (status != GPU_TUNED_OK) {
        failed_ = true;
    }
    has_started_call_ = false;
    changed = true;
    return status;
}

void RequestQueue::advance_context(Call& call, bool& changed) {
    // Bounded, so that a long call neither holds up its caller nor starves the other queues.
    constexpr int most_turns = 16;
    if (!std::exchange(has_started_call_, true)) {
        context_.start(call);
    }
    for (int turn = 0; turn < most_turns && !context_.finished(); ++turn) {
        if (!context_.advance()) {
            return context_.keep_watch();
        }
        changed = true;
    }
}

void prepare_persistent(Request& request, std::atomic<int>& set_ups) {
    // Bounds the memory of a program that makes and frees requests without ever waiting in MPI.
    constexpr int most_freed_in_set_up = 256;
    if (auto lock = lock_if_threaded(); requests.freed_in_set_up >= most_freed_in_set_up) {
        lock = {};
        await_set_ups(set_ups);
    }
    RequestQueue& queue = *request.own_queue;
    ++set_ups;
    ++requests.set_ups;
    queue.set_ups = &set_ups;
    queue.prepare_for(request.call);
    const bool has_device_buffers = request.call.operands.gpu() != nullptr;
    activate(queue, nullptr);
    if (!has_device_buffers) {
        return;
    }
    const auto is_set_up = [&] {
        const auto lock = lock_if_threaded();
        return queue.set_ups == nullptr;
    };
    while (!is_set_up()) {
        process.services.progress();
    }
    if (queue.has_failed()) {
        throw std::runtime_error("the persistent request could not be set up");
    }
}

void await_set_ups(const std::atomic<int>& set_ups) {
    while (set_ups > 0) {
        process.services.progress();
    }
}

void await_set_ups() { await_set_ups(requests.set_ups); }

Request& acquire_request() {
    const auto lock = lock_if_threaded();
    if (requests.idle.empty()) {
        return *new Request;
    }
    --requests.idle_count;
    return requests.idle.pop();
}

void release_request(Request& request) {
    if (RequestQueue* queue = request.own_queue.get()) {
        const auto lock = lock_if_threaded();
        if (queue->set_ups != nullptr) {
            process.services.retain(queue->communicator());
            queue->freed = &request;
            ++requests.freed_in_set_up;
            return;
        }
    }
    recycle(request);
}

void forget_requests() {
    requests.awaiting_turn = {};
    requests.awaiting_count = 0;
    for (; requests.idle_count > 0; --requests.idle_count) {
        delete &requests.idle.pop();
    }
}

}  // namespace gpu_tuned

using namespace gpu_tuned;

void gpu_tuned_request_start(gpu_tuned_request* request) {
    count_call(request->call.shape.collective, request->call.bytes);
    request->call.begin(false);
    if (request->queue == nullptr) {
        process.services.complete_request(request->owner, status_at_end(request->call));
    } else {
        activate(*request->queue, request);
    }
}

void gpu_tuned_request_destroy(gpu_tuned_request* request) { release_request(*request); }

// One queue at a time, so that a function that blocks holds up no other.
int gpu_tuned_progress(void) {
    std::size_t turns = requests.awaiting_count.load(std::memory_order_relaxed);
    if (turns == 0 || process.flag_kernel_waits || is_advancing) {
        return 0;
    }
    bool changed = false;
    for (RequestQueue* queue = nullptr; turns > 0 && (queue = next_in_turn()) != nullptr; --turns) {
        changed |= give_turn(*queue, false);
    }
    return changed ? 1 : 0;
}
