#include "local_job.hpp"

#include <algorithm>
#include <numeric>

#include "bridge/guard.hpp"
#include "context/job_bootstrap.hpp"
#include "harness.hpp"

namespace gpu_tuned::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int first_tag = -1000;
constexpr int first_request_tag = -1'000'000;
constexpr int job_tag = -100;
constexpr bool uses_threads = false;
constexpr Element untouched = 0xdeadbeef;

// The services' progress() has no argument to tell it by.
LocalJob* current_job = nullptr;

// Its upper half is odd, so that a composition of many still depends on each.
Element input_of(unsigned seed, int rank, std::size_t index) {
    return static_cast<Element>((seed * 7919 + rank * 104729 + index + 1) * 2654435761U) | 0x10000;
}

// What MPI says of one element of a rank's receive buffer.
Element result_of(const RankCall& call, std::size_t index) {
    const unsigned seed = call.seed;
    const std::size_t count = call.spec.count;
    const std::size_t own_block = call.rank * count;
    const auto block = static_cast<int>(index / count);
    const auto reduced = [&](int ranks, std::size_t at) {
        Element result = input_of(seed, 0, at);
        for (int rank = 1; rank < ranks; ++rank) {
            result = apply(call.spec.op, result, input_of(seed, rank, at));
        }
        return result;
    };
    const bool is_root = call.rank == call.spec.root;
    switch (call.spec.collective) {
        case GPU_TUNED_ALLREDUCE:
            return reduced(call.ranks, index);
        case GPU_TUNED_REDUCE:
            return is_root ? reduced(call.ranks, index) : untouched;
        case GPU_TUNED_SCAN:
            return reduced(call.rank + 1, index);
        case GPU_TUNED_REDUCE_SCATTER_BLOCK:
            return reduced(call.ranks, own_block + index);
        case GPU_TUNED_BCAST:
            return input_of(seed, call.spec.root, index);
        case GPU_TUNED_SCATTER:
            return input_of(seed, call.spec.root, own_block + index);
        case GPU_TUNED_GATHER:
            return is_root ? input_of(seed, block, index % count) : untouched;
        case GPU_TUNED_ALLGATHER:
            return input_of(seed, block, index % count);
        case GPU_TUNED_ALLTOALL:
            return input_of(seed, block, own_block + index % count);
        default:
            return untouched;
    }
}

}  // namespace

RankCall::RankCall(const CallSpec& call, int own_rank, int all_ranks)
    : spec(call), rank(own_rank), ranks(all_ranks) {
    const auto elements_if = [&](gpu_tuned_collective one, gpu_tuned_collective other) {
        const bool has_blocks = spec.collective == GPU_TUNED_ALLTOALL || spec.collective == one ||
                                spec.collective == other;
        return static_cast<std::size_t>(spec.count) * (has_blocks ? ranks : 1);
    };
    input.resize(elements_if(GPU_TUNED_SCATTER, GPU_TUNED_REDUCE_SCATTER_BLOCK));
    output.resize(elements_if(GPU_TUNED_GATHER, GPU_TUNED_ALLGATHER));
    expected.resize(output.size());
}

void RankCall::prepare() {
    ++seed;
    for (std::size_t index = 0; index < input.size(); ++index) {
        input[index] = input_of(seed, rank, index);
    }
    const bool sends_output = spec.collective == GPU_TUNED_BCAST && rank == spec.root;
    for (std::size_t index = 0; index < output.size(); ++index) {
        output[index] = sends_output ? input[index] : untouched;
        expected[index] = result_of(*this, index);
    }
    status.reset();
}

gpu_tuned_call RankCall::arguments() {
    static Element datatype;
    static FakeOp sum = FakeOp::sum;
    static FakeOp composition = FakeOp::composition;
    const auto collective = static_cast<Collective>(spec.collective);
    gpu_tuned_call call{};
    call.collective = spec.collective;
    call.root = has_root(collective) ? spec.root : 0;
    if (has_op(collective)) {
        call.op = spec.op == FakeOp::sum ? &sum : &composition;
    }
    call.send.address = input.data();
    call.receive.address = output.data();
    call.send.datatype = call.receive.datatype = &datatype;
    call.send.count = call.receive.count = spec.count;
    return call;
}

struct LocalJob::Rank {
    Rank(LocalJob& job, int rank)
        : settings(settings_for(job.options_, rank)), comm{open(job.options_, rank),
                                                           job.mpi.communicator(rank),
                                                           rank,
                                                           job.ranks(),
                                                           true,
                                                           true,
                                                           {}} {
        library.resources.query_server.open(comm.handle);
    }

    void make_communicator(const JobOptions& options) {
        ContextResources& resources = library.resources;
        inheritance = std::make_unique<Inheritance>(comm, resources.rules, resources.job);
        if (options.form == CallForm::blocking && comm.rank == comm.ranks - 1) {
            waiting_context = std::make_unique<Context>(comm, resources, first_tag, options.form,
                                                        inheritance->for_blocking_calls());
        } else if (options.form != CallForm::persistent) {
            queue = std::make_unique<RequestQueue>(comm, resources, first_tag, options.form,
                                                   inheritance->for_blocking_calls());
        }
    }

    static gpu_tuned_settings settings_for(const JobOptions& options, int rank) {
        gpu_tuned_settings settings{};
        settings.shared_memory = true;
        settings.shared_memory_limit = SIZE_MAX;
        settings.check_arguments = rank == options.checking_rank;
        return settings;
    }

    Process& open(const JobOptions& options, int rank) {
        Process& process = library.process;
        process.services = FakeMpi::services();
        process.services.progress = [] { current_job->progress(); };
        process.services.complete_request = [](void* owner, gpu_tuned_status status) {
            RankCall& call = *static_cast<RankCall*>(owner);
            ck_assert_msg(!call.status, "a request was completed twice");
            call.status = status;
        };
        process.settings = &settings;
        process.traits.first_of_job = rank == 0;
        process.traits.host = "this node";
        process.traits.uses_threads = &uses_threads;
        process.traits.tolerates_faults = options.tolerates_faults;
        return process;
    }

    gpu_tuned_settings settings;
    Library library;
    CommInfo comm;
    std::unique_ptr<Inheritance> inheritance;
    Call waiting_call{library.process};
    std::unique_ptr<Context> waiting_context;
    std::unique_ptr<RequestQueue> queue;
    std::atomic<int> bootstraps = 0;
    int calls = 0;
};

LocalJob::LocalJob(const JobOptions& options)
    : mpi(options.ranks, options.ranks_per_node),
      random(options.seed),
      options_(options),
      deadline_(Clock::now() + std::chrono::seconds(100)) {
    current_job = this;
    for (int rank = 0; rank < ranks(); ++rank) {
        ranks_.push_back(std::make_unique<Rank>(*this, rank));
    }
    if (options.start != JobStart::session) {
        bootstrap_job();
    }
    for (const auto& rank : ranks_) {
        rank->make_communicator(options);
    }
}

void LocalJob::bootstrap_job() {
    std::deque<JobBootstrap> bootstraps;
    for (const auto& rank : ranks_) {
        bootstraps.emplace_back(rank->comm, rank->library.resources, job_tag);
    }
    for (int rank = 0; !std::ranges::all_of(bootstraps, &JobBootstrap::finished);
         rank = (rank + 1) % ranks()) {
        mpi.deliver_to(rank);
        bootstraps[rank].advance();
    }
    for (int rank = 0; rank < ranks(); ++rank) {
        JobConfig job = bootstraps[rank].take_config();
        job.may_use_gpus = options_.start == JobStart::init_beside_gpus;
        ranks_[rank]->library.resources.job = std::make_shared<JobConfig>(std::move(job));
    }
}

LocalJob::~LocalJob() {
    for (const RankCall& call : calls_) {
        if (call.request != nullptr) {
            ranks_[call.rank]->library.requests.release(*call.request);
        }
    }
    for (const auto& rank : ranks_) {
        rank->library.requests.clear();
    }
    current_job = nullptr;
}

RankCall& LocalJob::call(int rank, const CallSpec& spec) {
    Rank& self = *ranks_[rank];
    ProgressQueue& requests = self.library.requests;
    // As a program frees its requests, so that later calls get them from the pool.
    for (RankCall& earlier : calls_) {
        if (earlier.rank == rank && earlier.status && earlier.request != nullptr && self.queue) {
            requests.release(*std::exchange(earlier.request, nullptr));
        }
    }
    RankCall& call = calls_.emplace_back(spec, rank, ranks());
    call.seed = 100 * ++self.calls;
    if (!self.waiting_context) {
        Request& request = *(call.request = &requests.acquire());
        request.owner = &call;
        request.queue = self.queue.get();
        request.call.assign(call.arguments(), rank, ranks());
    }
    if (options_.form != CallForm::persistent) {
        start(call);
        return call;
    }
    call.request->own_queue = std::make_unique<RequestQueue>(
        self.comm, self.library.resources, first_request_tag + self.calls * PmlNetwork::tag_count,
        CallForm::persistent, self.inheritance->for_next_persistent_request());
    call.request->queue = call.request->own_queue.get();
    requests.prepare_persistent(*call.request, self.bootstraps);
    return call;
}

void LocalJob::start(RankCall& call) {
    Rank& self = *ranks_[call.rank];
    call.prepare();
    if (!self.waiting_context) {
        return self.library.requests.start(*call.request);
    }
    call.status = guarded("the waiting rank's call", [&] {
        self.waiting_call.assign(call.arguments(), call.rank, ranks());
        self.waiting_context->run(self.waiting_call);
    });
}

std::vector<RankCall*> LocalJob::call_all(const CallSpec& spec, int odd_rank,
                                          const CallSpec& odd_spec) {
    std::vector<int> order(ranks());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end() - (ranks_.back()->waiting_context ? 1 : 0), random);
    std::vector<RankCall*> calls(ranks());
    for (const int rank : order) {
        calls[rank] = &call(rank, rank == odd_rank ? odd_spec : spec);
        for (auto turns = random() % 4; turns > 0; --turns) {
            progress();
        }
    }
    return calls;
}

void LocalJob::wait(const std::vector<RankCall*>& calls) {
    for (const RankCall* call : calls) {
        while (!call->status) {
            progress();
        }
    }
}

void LocalJob::expect_success(const std::vector<RankCall*>& calls) {
    wait(calls);
    const auto wrong = std::ranges::find_if_not(calls, &RankCall::has_succeeded);
    if (wrong != calls.end()) {
        const RankCall& call = **wrong;
        ck_abort_msg("%s of %d elements is wrong on rank %d of %d, with %d on a node and seed %u",
                     std::string(name_of(static_cast<Collective>(call.spec.collective))).c_str(),
                     call.spec.count, call.rank, ranks(), options_.ranks_per_node, options_.seed);
    }
}

void LocalJob::progress() {
    if (Clock::now() > deadline_) {
        ck_abort_msg("the job hangs: %d ranks, %d on a node, seed %u", ranks(),
                     options_.ranks_per_node, options_.seed);
    }
    const auto rank = static_cast<int>(random() % ranks_.size());
    mpi.deliver_to(rank);
    ranks_[rank]->library.requests.progress();
    ranks_[rank]->library.resources.query_server.progress();
}

void LocalJob::progress_for(std::chrono::milliseconds time) {
    for (const auto end = Clock::now() + time; Clock::now() < end;) {
        progress();
    }
}

}  // namespace gpu_tuned::test
