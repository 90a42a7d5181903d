// Non-blocking and persistent calls, advanced from Open MPI's progress loop.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "context/context.hpp"
#include "context/progress_thread.hpp"
#include "oob/tag_space.hpp"

namespace gpu_tuned {

using Request = gpu_tuned_request;

// Items in the order they were added, linked through their member `next`.
template <class Item>
class IntrusiveQueue {
public:
    [[nodiscard]] bool empty() const { return first_ == nullptr; }
    [[nodiscard]] Item& front() const { return *first_; }
    void push(Item& item) {
        item.next = nullptr;
        (empty() ? first_ : last_->next) = &item;
        last_ = &item;
    }
    Item& pop() { return *std::exchange(first_, first_->next); }

private:
    Item* first_ = nullptr;
    Item* last_ = nullptr;
};

using RequestList = IntrusiveQueue<Request>;

// The started requests that take turns on one context. One thread at a time advances it, and holds
// no lock meanwhile, since that may run a function of the application's.
class RequestQueue {
public:
    RequestQueue(const CommInfo& comm, ContextResources& resources, int first_tag, CallForm form,
                 CommConfig config)
        : communicator_(comm.handle),
          profiler_(resources.profiler),
          context_(comm, resources, first_tag, form, std::move(config)) {}

    [[nodiscard]] void* communicator() const { return communicator_; }
    [[nodiscard]] bool has_failed() const { return failed_.load(std::memory_order_relaxed); }

    // As Context's.
    [[nodiscard]] bool detach() noexcept { return !has_failed() && context_.detach(); }
    void attach(const CommInfo& comm, int first_tag, const RegionPlace& place) {
        communicator_ = comm.handle;
        context_.attach(first_tag, place);
        needs_only_shared_memory_ = context_.needs_only_shared_memory();
    }

    // The context of a persistent call bootstraps before the first request has its turn.
    void prepare_for(Call& call) { preparing_ = &call; }
    [[nodiscard]] bool is_preparing() const { return preparing_ != nullptr; }
    [[nodiscard]] bool has_work() const { return is_preparing() || !waiting.empty(); }
    // Does what can be done without waiting, and moves requests from `waiting` to `ended`.
    // If it `avoids_open_mpi`, it stops at a call that needs Open MPI or the application's code.
    bool advance(bool avoids_open_mpi);
    // As Context's, after its last turn.
    [[nodiscard]] bool needs_only_shared_memory() const { return needs_only_shared_memory_; }

    // The program's current wait is for one of its requests.
    void await() {
        awaited_since_.store(profiler_.wait_began().value_or(profile::Clock::time_point{}),
                             std::memory_order_relaxed);
    }

    // These three are the advancing thread's.
    RequestList waiting;
    RequestList ended;
    int ended_in_background = 0;  // how many of those the progress thread is still at work for

    // These are under the lock of the ProgressQueue.
    RequestList started;       // and not yet among `waiting`
    bool is_active = false;    // it awaits its turn, or is having it
    Request* freed = nullptr;  // its owner, if the application has freed that during the bootstrap
    std::atomic<int>* bootstraps = nullptr;  // its communicator's count, while it is among them
    int in_background = 0;  // its unfinished requests that the progress thread advances
    RequestQueue* next = nullptr;

private:
    // Empty while the call goes on.
    std::optional<gpu_tuned_status> take_turns(Call& call, bool& changed);
    std::optional<gpu_tuned_status> take_profiled_turns(Call& call, bool& changed);
    std::optional<gpu_tuned_status> take_timed_turns(Call& call, bool& changed);
    void advance_context(Call& call, bool& changed);

    void* communicator_;
    profile::Profiler& profiler_;
    std::atomic<profile::Clock::time_point> awaited_since_{};
    Context context_;
    Call* preparing_ = nullptr;
    bool has_started_call_ = false;
    bool avoids_open_mpi_ = false;  // in this turn
    std::atomic<bool> failed_ = false;
    std::atomic<bool> needs_only_shared_memory_ = context_.needs_only_shared_memory();
};

// The requests of one process. Its active RequestQueues take turns.
//
// From the first request with device buffers on, the progress thread gives them turns too. Unless
// Open MPI is thread-safe, it serves only queues that need none of it, and leaves the watchdog and
// the completion of requests to the application's next call.
class ProgressQueue {
public:
    explicit ProgressQueue(Process& process) : process_(process) {}

    // Requests are pooled, so that a warm call allocates nothing.
    Request& acquire();
    // The rounds of an id agreement differ, so each kind has a request that keeps its translation.
    Request& acquire_for_id_round(const gpu_tuned_call& round);
    // Never waits: one that is still bootstrapping goes on with that for its peers' sake.
    void release(Request& request);
    // Frees the pool, and forgets any request that the application left running.
    void clear();
    // Before Open MPI or the GPUs are shut down.
    void stop_thread();

    // Begins the bootstrap of a persistent request, and counts it in `bootstraps` until that has
    // ended. If it has device buffers, waits until then; a program with host buffers goes on at
    // once, as it does on stock Open MPI.
    void prepare_persistent(Request& request, std::atomic<int>& bootstraps);
    void await_bootstraps(const std::atomic<int>& bootstraps) const;
    // Those of all communicators.
    void await_bootstraps() const { await_bootstraps(bootstraps_); }

    // From now on the calling thread advances no request, even in Open MPI's progress loop.
    void exclude_this_thread();

    void start(Request& request);
    // True if that achieved anything.
    bool progress() { return awaiting_count_.load(std::memory_order_relaxed) > 0 && give_turns(); }

private:
    enum class Caller : std::uint8_t { start, open_mpi, progress_thread };

    inline std::unique_lock<std::mutex> lock_if_threaded();
    // Open MPI may run its progress loop inside a call that we make to it, and a callback there may
    // start another request.
    inline bool& is_advancing();
    inline void await_turn(RequestQueue& queue);
    inline RequestQueue* next_in_turn(Caller caller);
    void recycle(Request& request);
    void end_bootstrap(std::atomic<int>& of_communicator);
    bool give_turn(RequestQueue& queue, Caller caller);
    bool give_turns();
    [[nodiscard]] bool prepares_thread_for(const Request& request);
    ProgressThread::Turn give_turns_in_background();
    inline void activate(RequestQueue& queue, Request* request);

    Process& process_;
    bool is_advancing_ = false;  // without threads
    std::mutex mutex_;
    IntrusiveQueue<RequestQueue> awaiting_turn_;
    std::atomic<std::size_t> awaiting_count_ = 0;
    std::atomic<int> bootstraps_ = 0;
    int freed_in_bootstrap_ = 0;
    RequestList idle_;
    std::size_t idle_count_ = 0;
    const void* first_id_op_ = nullptr;
    std::array<Request*, 3> idle_id_rounds_{};
    ProgressTimer timer_;
    std::atomic<int> in_background_ = 0;  // of all queues
    std::atomic<ProgressThread*> thread_ = nullptr;
};

}  // namespace gpu_tuned

struct gpu_tuned_request {
    explicit gpu_tuned_request(const gpu_tuned::Process& process) : call(process) {}

    gpu_tuned::Call call;
    void* owner = nullptr;
    gpu_tuned::RequestQueue* queue = nullptr;  // null if the call moves nothing
    std::optional<gpu_tuned::TagSpace::Reservation> own_tags;
    std::unique_ptr<gpu_tuned::RequestQueue> own_queue;
    unsigned refused_before = 0;  // calls, since the queue's last request
    gpu_tuned_status status = GPU_TUNED_OK;
    gpu_tuned_request** home = nullptr;  // where it waits when idle, if not in the pool
    gpu_tuned_request* next = nullptr;
};
