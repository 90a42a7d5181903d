#include "context/request.hpp"

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "bridge/guard.hpp"
#include "common/log.hpp"
#include "context/in_order.hpp"

namespace gpu_tuned {
namespace {

gpu_tuned_status status_at_end(const Call& call) {
    if (!call.error) [[likely]] {
        return GPU_TUNED_OK;
    }
    return guarded(name_of(call.shape.collective), [&] { std::rethrow_exception(call.error); });
}

}  // namespace

std::unique_lock<std::mutex> ProgressQueue::lock_if_threaded() {
    return process_.uses_threads() ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
}

// Finding a thread's own variable in a plugin takes a call.
bool& ProgressQueue::is_advancing() {
    static constinit thread_local bool in_this_thread = false;
    return process_.uses_threads() ? in_this_thread : is_advancing_;
}

// These two are under the lock, and so need no atomic addition.
void ProgressQueue::await_turn(RequestQueue& queue) {
    awaiting_turn_.push(queue);
    awaiting_count_.store(awaiting_count_.load(std::memory_order_relaxed) + 1,
                          std::memory_order_relaxed);
}

// For the progress thread, null also if the next is none of its business.
RequestQueue* ProgressQueue::next_in_turn(Caller caller) {
    const auto lock = lock_if_threaded();
    if (awaiting_turn_.empty()) {
        return nullptr;
    }
    RequestQueue& queue = awaiting_turn_.pop();
    if (caller == Caller::progress_thread && queue.in_background == 0) {
        awaiting_turn_.push(queue);
        return nullptr;
    }
    awaiting_count_.store(awaiting_count_.load(std::memory_order_relaxed) - 1,
                          std::memory_order_relaxed);
    return &queue;
}

[[gnu::flatten]] void ProgressQueue::recycle(Request& request) {
    constexpr std::size_t most_idle = 1024;
    request.own_queue.reset();
    request.own_tags.reset();
    request.call.layouts.clear();
    request.call.bounce.release();
    const auto lock = lock_if_threaded();
    if (Request** home = std::exchange(request.home, nullptr);
        home != nullptr && *home == nullptr) {
        *home = &request;
        return;
    }
    if (idle_count_ == most_idle) {
        delete &request;
        return;
    }
    ++idle_count_;
    idle_.push(request);
}

void ProgressQueue::end_bootstrap(std::atomic<int>& of_communicator) {
    --of_communicator;
    --bootstraps_;
}

// For an active queue that no other thread can reach. At a start, what ends may be left for the
// next turn to complete, which makes the application's wait drive Open MPI's progress.
[[gnu::flatten, gnu::noinline]] bool ProgressQueue::give_turn(RequestQueue& queue, Caller caller) {
    const bool avoids_open_mpi = caller == Caller::progress_thread;
    bool& advances = is_advancing();
    advances = true;
    const bool changed = queue.advance(avoids_open_mpi);
    advances = false;

    const bool defers = !queue.ended.empty() &&
                        (avoids_open_mpi || (caller == Caller::start && timer_.has_expired()));
    RequestList ended = defers ? RequestList() : std::exchange(queue.ended, {});
    Request* freed = nullptr;
    {
        const auto lock = lock_if_threaded();
        while (!queue.started.empty()) {
            queue.waiting.push(queue.started.pop());
        }
        if (const int count = queue.ended_in_background; count > 0) [[unlikely]] {
            queue.ended_in_background = 0;
            queue.in_background -= count;
            in_background_ -= count;
        }
        if (!queue.is_preparing() && queue.freed != nullptr) {
            freed = queue.freed;
            --freed_in_bootstrap_;
        } else if (!queue.is_preparing() && queue.bootstraps != nullptr) {
            end_bootstrap(*std::exchange(queue.bootstraps, nullptr));
        }
        queue.is_active = queue.has_work() || defers;
        if (queue.is_active) {
            await_turn(queue);
        }
    }
    // From here on another thread may free the queue, and after each of these steps more.
    if (freed != nullptr) {
        void* const communicator = queue.communicator();
        std::atomic<int>& bootstraps = *queue.bootstraps;
        recycle(*freed);
        end_bootstrap(bootstraps);
        process_.services.release(communicator);
    }
    const bool completes = !ended.empty();
    while (!ended.empty()) {
        const Request& request = ended.pop();
        process_.services.complete_request(request.owner, request.status);
    }
    return changed || completes;
}

// `request` is null for a queue that has only its bootstrap to do.
void ProgressQueue::activate(RequestQueue& queue, Request* request) {
    {
        const auto lock = lock_if_threaded();
        if (request != nullptr) {
            (queue.is_active ? queue.started : queue.waiting).push(*request);
            if (request->call.runs_in_background) [[unlikely]] {
                ++queue.in_background;
                ++in_background_;
            }
        }
        if (std::exchange(queue.is_active, true)) {
            return;
        }
        if (is_advancing()) {
            return await_turn(queue);
        }
    }
    give_turn(queue, Caller::start);
}

bool RequestQueue::advance(bool avoids_open_mpi) {
    avoids_open_mpi_ = avoids_open_mpi;
    bool changed = false;
    if (is_preparing()) {
        if (!take_turns(*preparing_, changed)) {
            return changed;
        }
        preparing_ = nullptr;
    }
    while (!waiting.empty()) {
        Request& request = waiting.front();
        if (avoids_open_mpi && request.call.operands.reducer.has_function()) [[unlikely]] {
            break;
        }
        if (request.refused_before > 0) [[unlikely]] {
            context_.skip(std::exchange(request.refused_before, 0));
        }
        const auto status = context_.timer() == nullptr
                                ? take_turns(request.call, changed)
                                : take_profiled_turns(request.call, changed);
        if (!status) {
            break;
        }
        request.status = *status == GPU_TUNED_OK ? status_at_end(request.call) : *status;
        ended_in_background += request.call.runs_in_background ? 1 : 0;
        ended.push(waiting.pop());
    }
    needs_only_shared_memory_.store(context_.needs_only_shared_memory(), std::memory_order_relaxed);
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
                context_.abort_call();
            }
        }
    });
    // Such a call is not refused but ends in this error, and so does each later one.
    if (context_.is_interrupted()) {
        const auto error = context_.drain();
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

[[gnu::noinline]] std::optional<gpu_tuned_status> RequestQueue::take_profiled_turns(Call& call,
                                                                                    bool& changed) {
    CallTimer& timer = *context_.timer();
    if (!has_started_call_ && timer.shows_ranges()) {
        guarded("naming a range", [&] { timer.open_range(call); });
    }
    const auto status =
        timer.profile() != nullptr ? take_timed_turns(call, changed) : take_turns(call, changed);
    if (status) {
        timer.close_range();
    }
    return status;
}

// A request holds the program during its turns on the program's threads. While the program waits
// for it, so it does between them, unless another request has been charged for that time.
std::optional<gpu_tuned_status> RequestQueue::take_timed_turns(Call& call, bool& changed) {
    constexpr auto relaxed = std::memory_order_relaxed;
    CallTimer& timer = *context_.timer();
    const auto began = profile::Clock::now();
    if (!has_started_call_) {
        timer.begin(began);
    }
    const auto awaited_since = awaited_since_.load(relaxed);
    const bool is_awaited = profiler_.wait_began() == awaited_since;
    const bool holds_program =
        is_awaited || (!ProgressThread::is_current() && !profiler_.is_in_blocking_call());
    if (holds_program) {
        timer.resume(is_awaited ? std::min(began, std::max(awaited_since,
                                                           profiler_.charged_until.load(relaxed)))
                                : began);
    }
    const auto status = take_turns(call, changed);
    const auto ended = profile::Clock::now();
    if (holds_program) {
        timer.pause(ended);
        profiler_.charged_until.store(ended, relaxed);
    }
    if (status == GPU_TUNED_OK) {
        guarded("the report", [&] { context_.record(call, ended); });
    }
    if (status && waiting.front().next == nullptr) {  // another thread's wait may go on
        awaited_since_.store({}, relaxed);
    }
    return status;
}

void RequestQueue::advance_context(Call& call, bool& changed) {
    // Bounded, so that a long call neither holds up its caller nor starves the other queues.
    constexpr int most_turns = 16;
    if (!std::exchange(has_started_call_, true)) {
        context_.prefetch_for(call);
        context_.start(call);
    }
    for (int turn = 0; turn < most_turns && !context_.finished(); ++turn) {
        if (!context_.advance()) {
            return avoids_open_mpi_ ? void() : context_.run_watchdog();
        }
        changed = true;
    }
}

void ProgressQueue::prepare_persistent(Request& request, std::atomic<int>& bootstraps) {
    // Bounds the memory of a program that makes and frees requests without ever waiting in MPI.
    constexpr int most_freed_in_bootstrap = 256;
    if (auto lock = lock_if_threaded(); freed_in_bootstrap_ >= most_freed_in_bootstrap) {
        lock = {};
        await_bootstraps(bootstraps);
    }
    RequestQueue& queue = *request.own_queue;
    ++bootstraps;
    ++bootstraps_;
    queue.bootstraps = &bootstraps;
    queue.prepare_for(request.call);
    const bool has_device_buffers = request.call.operands.gpu() != nullptr;
    activate(queue, nullptr);
    if (!has_device_buffers) {
        return;
    }
    const auto is_bootstrapped = [&] {
        const auto lock = lock_if_threaded();
        return queue.bootstraps == nullptr;
    };
    while (!is_bootstrapped()) {
        process_.services.progress();
    }
    if (queue.has_failed()) {
        throw std::runtime_error("the persistent request could not be set up");
    }
}

void ProgressQueue::await_bootstraps(const std::atomic<int>& bootstraps) const {
    while (bootstraps > 0) {
        process_.services.progress();
    }
}

Request& ProgressQueue::acquire() {
    const auto lock = lock_if_threaded();
    if (idle_.empty()) {
        return *new Request(process_);
    }
    --idle_count_;
    return idle_.pop();
}

// An agreement has rounds with two ops, and a last one in place.
Request& ProgressQueue::acquire_for_id_round(const gpu_tuned_call& round) {
    auto lock = lock_if_threaded();
    first_id_op_ = first_id_op_ != nullptr ? first_id_op_ : round.op;
    Request*& home = idle_id_rounds_[round.in_place ? 2 : round.op == first_id_op_ ? 0 : 1];
    Request* idle = std::exchange(home, nullptr);
    lock = {};
    Request& request = idle != nullptr ? *idle : acquire();
    request.home = &home;
    return request;
}

void ProgressQueue::release(Request& request) {
    if (RequestQueue* queue = request.own_queue.get()) {
        const auto lock = lock_if_threaded();
        if (queue->bootstraps != nullptr) {
            process_.services.retain(queue->communicator());
            queue->freed = &request;
            ++freed_in_bootstrap_;
            return;
        }
    }
    recycle(request);
}

void ProgressQueue::clear() {
    stop_thread();
    in_background_ = 0;
    awaiting_turn_ = {};
    awaiting_count_ = 0;
    for (; idle_count_ > 0; --idle_count_) {
        delete &idle_.pop();
    }
    for (Request*& request : idle_id_rounds_) {
        delete std::exchange(request, nullptr);
    }
}

void ProgressQueue::start(Request& request) {
    count_call(request.call.shape.collective, request.call.bytes, process_.uses_threads());
    request.call.begin(false);
    if (request.queue == nullptr) {
        process_.services.complete_request(request.owner, status_at_end(request.call));
        return;
    }
    const bool runs_in_background = request.call.gpus_in_use && prepares_thread_for(request);
    request.call.runs_in_background = runs_in_background;
    activate(*request.queue, &request);
    if (runs_in_background) [[unlikely]] {
        thread_.load()->wake();
    }
}

// One queue at a time, so that a function that blocks holds up no other.
bool ProgressQueue::give_turns() {
    std::size_t turns = awaiting_count_.load(std::memory_order_relaxed);
    if (is_advancing()) {
        return false;
    }
    bool changed = false;
    for (RequestQueue* queue = nullptr;
         turns > 0 && (queue = next_in_turn(Caller::open_mpi)) != nullptr; --turns) {
        changed |= give_turn(*queue, Caller::open_mpi);
    }
    return changed;
}

// True if the progress thread is there for the request. Locks come into use with that thread, which
// must not happen in the middle of a turn.
[[gnu::noinline]] bool ProgressQueue::prepares_thread_for(const Request& request) {
    const Operands& operands = request.call.operands;
    const bool can_advance =
        process_.is_thread_multiple() ||
        (request.queue->needs_only_shared_memory() && !operands.reducer.has_function());
    if (!can_advance || operands.gpu() == nullptr || !process_.settings->progress_thread ||
        (!process_.uses_threads() && is_advancing())) {
        return false;
    }
    if (thread_ != nullptr) {
        return true;
    }
    process_.use_threads();
    const std::scoped_lock lock(mutex_);
    try {
        if (thread_ == nullptr) {
            thread_ = new ProgressThread([this] { return give_turns_in_background(); });
            // The GPU runtime has been initialised by now, so this handler runs before its own. A
            // forked child inherits the handler, but not the thread.
            static const pid_t owner = getpid();
            [[maybe_unused]] static const int registered = on_exit(
                [](int, void* self) {
                    if (getpid() == owner) {
                        static_cast<ProgressQueue*>(self)->stop_thread();
                    }
                },
                this);
        }
    } catch (const std::exception& error) {
        warn_once(
            "progress thread",
            fmt::format("cannot start a progress thread ({}); non-blocking calls advance only "
                        "inside MPI calls",
                        error.what()));
    }
    return thread_ != nullptr;
}

ProgressThread::Turn ProgressQueue::give_turns_in_background() {
    using enum ProgressThread::Turn;
    if (in_background_ == 0) {
        return no_work;
    }
    bool changed = false;
    if (process_.is_thread_multiple()) {
        changed = give_turns();
        process_.services.progress();
        return changed ? moved : idle;
    }
    for (std::size_t turns = awaiting_count_; turns > 0; --turns) {
        if (RequestQueue* queue = next_in_turn(Caller::progress_thread)) {
            changed |= give_turn(*queue, Caller::progress_thread);
        }
    }
    return changed ? moved : idle;
}

void ProgressQueue::exclude_this_thread() { is_advancing() = true; }

// An op that calls exit() may be running on that very thread.
void ProgressQueue::stop_thread() {
    if (!ProgressThread::is_current()) {
        delete thread_.exchange(nullptr);
    }
}

}  // namespace gpu_tuned
