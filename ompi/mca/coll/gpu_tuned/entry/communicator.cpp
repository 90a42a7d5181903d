// A communicator's contexts, each made when a call first needs it.
#include <atomic>
#include <mutex>
#include <stdexcept>

#include "bridge/guard.hpp"
#include "call/recent_calls.hpp"
#include "common/text.hpp"
#include "context/job_bootstrap.hpp"
#include "device/devices.hpp"
#include "entry/library.hpp"
#include "fallback/staging.hpp"
#include "node/region_ref.hpp"

namespace gpu_tuned {
namespace {

constinit std::atomic<int> user_communicators = 0;

// A context for blocking calls, and the calls that it has worked on.
class Blocking {
public:
    Blocking(const CommInfo& comm, int first_tag, CommConfig config)
        : comm_(comm),
          context_(comm, library.resources, first_tag, CallForm::blocking, std::move(config)),
          calls_(comm.process) {}

    void run(const gpu_tuned_call& arguments) {
        Call& call = translated(arguments);
        count_call(call.shape.collective, call.bytes, library.process.uses_threads());
        if (context_.repeat_alone(call)) {
            return;
        }
        call.begin(true);
        if (call.needs_number(true)) {
            context_.run(call);
        }
        if (call.error) [[unlikely]] {
            std::rethrow_exception(call.error);
        }
    }

private:
    Call& translated(const gpu_tuned_call& arguments) {
        try {
            return calls_.assign(arguments, comm_.rank, comm_.ranks);
        } catch (...) {
            context_.refuse(static_cast<Collective>(arguments.collective));
            throw;
        }
    }

    const CommInfo& comm_;
    Context context_;
    RecentCalls calls_;
};

// Calls that all ranks start in the same order.
struct NonBlocking {
    int first_tag;
    std::once_flag made{};
    std::unique_ptr<RequestQueue> queue{};
    unsigned refused = 0;  // since the last one that was queued
};

}  // namespace
}  // namespace gpu_tuned

using namespace gpu_tuned;

struct gpu_tuned_communicator {
public:
    explicit gpu_tuned_communicator(const gpu_tuned_new_communicator& facts)
        : comm_{library.process,
                facts.handle,
                facts.rank,
                facts.ranks,
                facts.predefined,
                facts.spans_the_job,
                forced_parameters(library.process)},
          tags_(comm_, [this] { library.requests.await_bootstraps(bootstraps_); }),
          inheritance_(comm_, library.resources.rules,
                       facts.starts_job ? start_job() : library.resources.job,
                       facts.has_changed_settings) {
        if (is_world_of_several()) {
            library.resources.query_server.open(comm_.handle);
        }
        if (comm_.predefined) {
            expect_final_barrier(true);
        } else {
            ++user_communicators;
        }
    }

    ~gpu_tuned_communicator() {
        if (is_world_of_several()) {
            library.resources.query_server.close();
        }
        if (comm_.predefined) {
            // Open MPI 4.1 has no other hook between its last barrier and its communicators' end.
            library.resources.failed.release();
        } else if (--user_communicators == 0) {
            guarded("closing GPU mappings", device::drop_idle_mappings);
        }
    }

    void run(const gpu_tuned_call& call) {
        if (call.collective == GPU_TUNED_REDUCE_LOCAL) {
            run_local(call);
            return;
        }
        if (!blocking_) [[unlikely]] {
            make_blocking();
        }
        blocking_->run(call);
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
            request.own_queue = std::make_unique<RequestQueue>(
                comm_, library.resources, request.own_tags.emplace(tags_).first(),
                CallForm::persistent, inheritance_.for_next_persistent_request());
            request.queue = request.own_queue.get();
            library.requests.prepare_persistent(request, bootstraps_);
        } else {
            std::call_once(calls.made, [&] {
                calls.queue = std::make_unique<RequestQueue>(
                    comm_, library.resources, calls.first_tag, CallForm::non_blocking,
                    kind == GPU_TUNED_ID_ROUND ? inheritance_.for_id_rounds()
                                               : inheritance_.for_non_blocking_calls());
            });
            // Refused at once, since Open MPI looks at no error in the requests of MPI_Comm_dup.
            if (calls.queue->has_failed()) {
                throw std::runtime_error(
                    "an earlier non-blocking call on this communicator failed");
            }
            request.queue = calls.queue.get();
            request.refused_before = std::exchange(calls.refused, 0);
        }
    }

    void refuse_gpu_memory(const gpu_tuned_call& call, const char* component) const {
        const bool pml_takes_it = comm_.settings().gpu_aware_pml && call.op == nullptr;
        if (!pml_takes_it && device::may_have_gpu_memory() &&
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

    [[gnu::noinline]] void make_blocking() {
        blocking_ = std::make_unique<Blocking>(comm_, tags_.for_blocking_calls(),
                                               inheritance_.for_blocking_calls());
    }

    // MPI_Reduce_local comes from any thread and from inside ops, so each call takes an idle
    // context.
    [[gnu::noinline]] void run_local(const gpu_tuned_call& call) {
        std::unique_ptr<Blocking> local;
        if (const std::scoped_lock lock(local_mutex_); !idle_local_.empty()) {
            local = std::move(idle_local_.back());
            idle_local_.pop_back();
        } else {
            local = std::make_unique<Blocking>(comm_, tags_.for_blocking_calls(),
                                               inheritance_.for_blocking_calls());
        }
        local->run(call);
        const std::scoped_lock lock(local_mutex_);
        idle_local_.push_back(std::move(local));
    }

    CommInfo comm_;
    std::atomic<int> bootstraps_ = 0;  // of persistent requests, that are under way
    TagSpace tags_;
    Inheritance inheritance_;
    std::unique_ptr<Blocking> blocking_;
    NonBlocking non_blocking_{tags_.for_non_blocking_calls()};
    NonBlocking id_rounds_{tags_.for_id_rounds()};
    std::mutex local_mutex_;
    std::vector<std::unique_ptr<Blocking>> idle_local_;
};

gpu_tuned_communicator* gpu_tuned_communicator_create(const gpu_tuned_new_communicator* facts) {
    gpu_tuned_communicator* communicator = nullptr;
    guarded("joining a communicator", [&] { communicator = new gpu_tuned_communicator(*facts); });
    return communicator;
}

void gpu_tuned_communicator_destroy(gpu_tuned_communicator* communicator) { delete communicator; }

gpu_tuned_status gpu_tuned_refuse_gpu_memory(const gpu_tuned_communicator* communicator,
                                             const gpu_tuned_call* call, const char* component) {
    return guarded(collective_names[call->collective],
                   [&] { communicator->refuse_gpu_memory(*call, component); });
}

[[gnu::flatten]] gpu_tuned_status gpu_tuned_run(gpu_tuned_communicator* communicator,
                                                const gpu_tuned_call* call) {
    return guarded(collective_names[call->collective], [&] { communicator->run(*call); });
}

gpu_tuned_status gpu_tuned_request_create(gpu_tuned_communicator* communicator,
                                          const gpu_tuned_call* call, gpu_tuned_request_kind kind,
                                          void* owner, gpu_tuned_request** request) {
    return guarded(collective_names[call->collective], [&] {
        const auto release = [](Request* unused) { library.requests.release(*unused); };
        std::unique_ptr<Request, decltype(release)> fresh(&library.requests.acquire());
        fresh->owner = owner;
        communicator->prepare(*fresh, *call, kind);
        *request = fresh.release();
    });
}

void gpu_tuned_request_start(gpu_tuned_request* request) { library.requests.start(*request); }

void gpu_tuned_request_destroy(gpu_tuned_request* request) { library.requests.release(*request); }

gpu_tuned_status gpu_tuned_staging_create(gpu_tuned_call* call, const gpu_tuned_peers* peers,
                                          gpu_tuned_staging** staging) {
    return create_staging(library.process, *call, *peers, staging);
}
