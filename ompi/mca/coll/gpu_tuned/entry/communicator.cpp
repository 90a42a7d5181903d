// A communicator's contexts, each made when a call first needs it.
#include <atomic>
#include <mutex>
#include <stdexcept>

#include "bridge/guard.hpp"
#include "bridge/pml_gpus.hpp"
#include "common/text.hpp"
#include "context/job_bootstrap.hpp"
#include "device/devices.hpp"
#include "entry/library.hpp"
#include "entry/self_copies.hpp"
#include "fallback/staging.hpp"
#include "node/region_ref.hpp"

namespace gpu_tuned {
namespace {

constinit std::atomic<int> user_communicators = 0;

// Calls that all ranks start in the same order.
struct NonBlocking {
    std::unique_ptr<RequestQueue>& queue;
    int first_tag;
    ContextKind kind;
    std::once_flag attaching{};
    std::atomic<bool> is_attached = false;  // std::call_once takes 70 instructions to tell
    unsigned refused = 0;                   // since the last one that was queued
};

// The contexts of any other communicator learn what they need by a bootstrap.
bool can_inherit_as_it_is(const gpu_tuned_new_communicator& facts) {
    return !facts.predefined && !facts.has_changed_settings && library.resources.job &&
           library.process.services.communicator_id(facts.handle) >= 0;
}

}  // namespace
}  // namespace gpu_tuned

using namespace gpu_tuned;

struct gpu_tuned_communicator {
public:
    explicit gpu_tuned_communicator(const gpu_tuned_new_communicator& facts)
        : is_reusable_(can_inherit_as_it_is(facts)),
          contexts_(is_reusable_ ? library.freed_contexts.take(library.process, facts)
                                 : std::make_unique<ContextSet>(library.process, facts)),
          tags_(comm_, [this] { library.requests.await_bootstraps(bootstraps_); }),
          inheritance_(comm_, library.resources.rules,
                       facts.starts_job ? start_job() : library.resources.job,
                       facts.has_changed_settings, contexts_->key_hold) {
        contexts_->key_hold = inheritance_.key_hold();
        is_reusable_ = is_reusable_ && inheritance_.inherits();
        if (is_world_of_several()) {
            library.resources.query_server.open(comm_.handle);
        }
        if (facts.starts_job) {
            library.collector.open(comm_.handle, library.resources.job->profile_level);
        }
        if (comm_.predefined) {
            expect_final_barrier(true);
        } else {
            ++user_communicators;
        }
    }

    ~gpu_tuned_communicator() {
        detach_stream();
        if (has_had_persistent_requests_) {
            library.resources.query_server.forget(comm_.services().communicator_id(comm_.handle));
        }
        if (is_world_of_several()) {
            library.resources.query_server.close();
        }
        if (comm_.predefined) {
            library.collector.close();
            // Open MPI 4.1 has no other hook between its last barrier and its communicators' end.
            library.resources.failed.release();
            library.p2p.stop();
            library.freed_contexts.close();
        } else if (--user_communicators == 0) {
            guarded("closing GPU mappings", device::drop_idle_mappings);
        }
        if (is_reusable_) {
            idle_local_.clear();  // they refer to its CommInfo
            library.freed_contexts.keep(std::move(contexts_));
        }
    }

    void run(const gpu_tuned_call& call) {
        if (call.collective == GPU_TUNED_REDUCE_LOCAL) {
            run_local(call);
            return;
        }
        if (blocking_ == nullptr) [[unlikely]] {
            attach_blocking();
        }
        blocking_->run(call);
    }

    [[nodiscard]] const SelfCopies* self_copies() const { return self_copies_.get(); }
    void allow_self_copies_like_latest_call() {
        if (const Plan* plan = blocking_->latest_plain_plan()) {
            if (!self_copies_) {
                self_copies_ = std::make_unique<SelfCopies>();
            }
            self_copies_->allow(*plan);
        }
    }

    void prepare(Request& request, const gpu_tuned_call& call, gpu_tuned_request_kind kind) {
        const bool persistent = kind == GPU_TUNED_PERSISTENT;
        NonBlocking& calls = kind == GPU_TUNED_ID_ROUND ? id_rounds_ : non_blocking_;
        try {
            request.call.assign(call, comm_.rank, comm_.ranks);
        } catch (...) {
            // The refused request still counts, to keep the ranks' numbering equal.
            if (persistent) {
                request.own_tags.emplace(tags_);
                (void)inheritance_.for_next_persistent_request();
            } else {
                ++calls.refused;
            }
            throw;
        }
        if (!request.call.needs_number(false)) {
            request.queue = nullptr;
        } else if (persistent) {
            prepare_persistent(request);
        } else {
            if (!calls.is_attached.load(std::memory_order_acquire)) [[unlikely]] {
                attach_once(calls);
            }
            // Refused at once, since Open MPI looks at no error in the requests of MPI_Comm_dup.
            if (calls.queue->has_failed()) {
                throw std::runtime_error(
                    "an earlier non-blocking call on this communicator failed");
            }
            request.queue = calls.queue.get();
            request.refused_before = std::exchange(calls.refused, 0);
        }
    }

    // Its context is matched like that of a persistent request.
    void attach_stream(void* stream) {
        has_had_persistent_requests_ = true;
        stream_ = std::make_unique<StreamComm>(comm_, library.resources, library.requests,
                                               library.streams.order, tags_,
                                               inheritance_.for_next_persistent_request(), stream);
        library.streams.add(stream_);
    }
    void detach_stream() { library.streams.destroy(stream_); }
    void enqueue(const gpu_tuned_call& call) {
        if (!stream_) {
            throw std::invalid_argument("the communicator has no stream");
        }
        stream_->enqueue(call);
    }

    void refuse_gpu_memory(const gpu_tuned_call& call, const char* component) const {
        if (device::may_have_gpu_memory() &&
            (call.op != nullptr || !pml_takes_gpu_memory(comm_.process)) &&
            Call::has_gpu_memory(comm_.process, call, comm_.rank, comm_.ranks)) {
            throw std::invalid_argument(
                fmt::format("a buffer is on a GPU, which coll/{0} cannot take, and its priority is "
                            "above gpu_tuned's; lower coll_{0}_priority",
                            component));
        }
    }

private:
    [[nodiscard]] bool is_world_of_several() const { return comm_.predefined && comm_.ranks > 1; }

    std::shared_ptr<const JobConfig> start_job() {
        JobBootstrap bootstrap(comm_, library.resources, tags_.for_job_bootstrap());
        bootstrap.wait();
        return library.resources.job = std::make_shared<JobConfig>(bootstrap.take_config());
    }

    [[nodiscard]] std::unique_ptr<Blocking> make_blocking() const {
        return std::make_unique<Blocking>(comm_, library.resources, tags_.for_blocking_calls(),
                                          inheritance_.for_blocking_calls());
    }

    [[gnu::noinline]] void attach_blocking() {
        if (contexts_->blocking) {
            contexts_->blocking->attach(tags_.for_blocking_calls(),
                                        inheritance_.place_of(ContextKind::blocking));
        } else {
            contexts_->blocking = make_blocking();
        }
        blocking_ = contexts_->blocking.get();
    }

    [[gnu::noinline]] void prepare_persistent(Request& request) {
        has_had_persistent_requests_ = true;
        request.own_queue = std::make_unique<RequestQueue>(
            comm_, library.resources, request.own_tags.emplace(tags_).first(), CallForm::persistent,
            inheritance_.for_next_persistent_request());
        request.queue = request.own_queue.get();
        library.requests.prepare_persistent(request, bootstraps_);
    }

    [[gnu::noinline]] void attach_once(NonBlocking& calls) {
        std::call_once(calls.attaching, [&] { attach(calls); });
        calls.is_attached.store(true, std::memory_order_release);
    }

    void attach(NonBlocking& calls) {
        if (calls.queue) {
            calls.queue->attach(comm_, calls.first_tag, inheritance_.place_of(calls.kind));
        } else {
            calls.queue = std::make_unique<RequestQueue>(
                comm_, library.resources, calls.first_tag, CallForm::non_blocking,
                calls.kind == ContextKind::id_rounds ? inheritance_.for_id_rounds()
                                                     : inheritance_.for_non_blocking_calls());
        }
    }

    // MPI_Reduce_local comes from any thread and from inside ops, so each call takes an idle
    // context.
    [[gnu::noinline]] void run_local(const gpu_tuned_call& call) {
        std::unique_ptr<Blocking> local;
        if (const std::scoped_lock lock(local_mutex_); !idle_local_.empty()) {
            local = std::move(idle_local_.back());
            idle_local_.pop_back();
        } else {
            local = make_blocking();
        }
        local->run(call);
        const std::scoped_lock lock(local_mutex_);
        idle_local_.push_back(std::move(local));
    }

    Blocking* blocking_ = nullptr;  // once it is attached
    std::unique_ptr<SelfCopies> self_copies_;
    bool is_reusable_;
    std::unique_ptr<ContextSet> contexts_;
    const CommInfo& comm_ = contexts_->comm;
    std::atomic<int> bootstraps_ = 0;  // of persistent requests, that are under way
    bool has_had_persistent_requests_ = false;
    TagSpace tags_;
    Inheritance inheritance_;
    NonBlocking non_blocking_{contexts_->non_blocking, tags_.for_non_blocking_calls(),
                              ContextKind::non_blocking};
    NonBlocking id_rounds_{contexts_->id_rounds, tags_.for_id_rounds(), ContextKind::id_rounds};
    StreamComms::Owner stream_;
    std::mutex local_mutex_;
    std::vector<std::unique_ptr<Blocking>> idle_local_;
};

gpu_tuned_communicator* gpu_tuned_communicator_create(const gpu_tuned_new_communicator* facts) {
    library.process.note_thread_level();
    gpu_tuned_communicator* communicator = nullptr;
    guarded("joining a communicator", [&] { communicator = new gpu_tuned_communicator(*facts); });
    return communicator;
}

void gpu_tuned_communicator_destroy(gpu_tuned_communicator* communicator) { delete communicator; }

gpu_tuned_status gpu_tuned_refuse_gpu_memory(const gpu_tuned_communicator* communicator,
                                             const gpu_tuned_call* call, const char* component) {
    return guarded(call, [&] { communicator->refuse_gpu_memory(*call, component); });
}

[[gnu::flatten, gnu::noinline]] gpu_tuned_status gpu_tuned_run(gpu_tuned_communicator* communicator,
                                                               const gpu_tuned_call* call) {
    return guarded(call, [&] { communicator->run(*call); });
}

bool gpu_tuned_admit_self_copy(const gpu_tuned_communicator* communicator,
                               gpu_tuned_collective collective, size_t bytes) {
    const SelfCopies* copies = communicator->self_copies();
    return copies != nullptr && copies->admit(static_cast<Collective>(collective), bytes,
                                              library.process.uses_threads());
}

gpu_tuned_status gpu_tuned_run_self_copy(gpu_tuned_communicator* communicator,
                                         const gpu_tuned_call* call) {
    const gpu_tuned_status status = gpu_tuned_run(communicator, call);
    return status != GPU_TUNED_OK
               ? status
               : guarded(call, [&] { communicator->allow_self_copies_like_latest_call(); });
}

[[gnu::flatten]] gpu_tuned_status gpu_tuned_request_create(gpu_tuned_communicator* communicator,
                                                           const gpu_tuned_call* call,
                                                           gpu_tuned_request_kind kind, void* owner,
                                                           gpu_tuned_request** request) {
    return guarded(call, [&] {
        const auto release = [](Request* unused) { library.requests.release(*unused); };
        std::unique_ptr<Request, decltype(release)> fresh(
            kind == GPU_TUNED_ID_ROUND ? &library.requests.acquire_for_id_round(*call)
                                       : &library.requests.acquire());
        fresh->owner = owner;
        communicator->prepare(*fresh, *call, kind);
        *request = fresh.release();
    });
}

void gpu_tuned_request_start(gpu_tuned_request* request) { library.requests.start(*request); }

void gpu_tuned_request_await(gpu_tuned_request* request) { request->queue->await(); }

void gpu_tuned_request_destroy(gpu_tuned_request* request) { library.requests.release(*request); }

gpu_tuned_status gpu_tuned_attach_stream(gpu_tuned_communicator* communicator, void* stream) {
    return guarded("attaching a stream", [&] { communicator->attach_stream(stream); });
}

void gpu_tuned_detach_stream(gpu_tuned_communicator* communicator) {
    communicator->detach_stream();
}

gpu_tuned_status gpu_tuned_enqueue(gpu_tuned_communicator* communicator,
                                   const gpu_tuned_call* call) {
    return guarded(call, [&] { communicator->enqueue(*call); });
}

gpu_tuned_status gpu_tuned_staging_create(gpu_tuned_call* call, const gpu_tuned_peers* peers,
                                          gpu_tuned_staging** staging) {
    return create_staging(library.process, *call, *peers, staging);
}
