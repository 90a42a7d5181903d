#include "stream/stream_comm.hpp"

#include <future>
#include <stdexcept>
#include <utility>

#include "bridge/reference.hpp"
#include "common/helper_thread.hpp"
#include "common/log.hpp"
#include "context/in_order.hpp"
#include "decision/by_memory.hpp"
#include "plan/counters.hpp"

namespace gpu_tuned {
namespace {

using enum Collective;

bool lies_on(const device::Gpu& gpu, const BufferView& view) {
    return lies_on(&gpu, view, view.size());
}

}  // namespace

StreamComm::StreamComm(const CommInfo& comm, ContextResources& resources, ProgressQueue& requests,
                       HostFunctionOrder& order, TagSpace& tags, CommConfig config, void* stream)
    : comm_(comm),
      requests_(requests),
      tags_(tags),
      stream_(stream),
      context_(comm, resources, tags_.first(), CallForm::blocking, std::move(config)),
      call_(std::make_shared<Call>(comm.process)),
      host_functions_(comm, stream_, order) {
    // The context bootstraps in this, while it may still use Open MPI and the GPU runtime.
    gpu_tuned_call barrier{};
    barrier.collective = GPU_TUNED_BARRIER;
    call_->translate(barrier, comm.rank, comm.ranks);
    context_.run(*call_);
    needs_open_mpi_ = !context_.needs_only_shared_memory();
    choose_path(resources.device_engine);
}

void StreamComm::choose_path(DeviceEngine& engine) {
    if (comm_.ranks == 1 || std::cmp_greater(comm_.ranks, kernels::in_kernel::max_gpus) ||
        needs_open_mpi_ || context_.shared_arena() == nullptr) {
        return;
    }
    kernels_ = std::make_unique<StreamKernels>(comm_, engine, context_, stream_);
    if (const auto refusal = kernels_->refusal()) {
        kernels_.reset();
        const RefusalReason reason = refusal->reason;
        if (comm_.settings().verbose > 0 ||
            (reason != RefusalReason::shared_gpu && reason != RefusalReason::switched_off)) {
            warn_once_if(refusal->rank == comm_.rank, fmt::format("stream: {}", describe(reason)),
                         "calls on a stream go through host memory where " + describe(*refusal));
        }
    }
}

void StreamComm::enqueue(const gpu_tuned_call& given) {
    if (call_.use_count() > 1) {
        call_ = std::make_shared<Call>(comm_.process);
    }
    call_->translate_as_given(given, comm_.rank, comm_.ranks);
    count_call(call_->shape.collective, call_->bytes, comm_.process.uses_threads());
    if (call_->moves_nothing() || (comm_.ranks == 1 && enqueue_as_copy())) {
        return log("a copy");
    }
    if (suits_kernel()) {
        enqueue_kernel();
        return log("one kernel");
    }
    enqueue_on_host(given);
    log("through host memory");
}

// The kernel would need a staged pair with its padding.
bool StreamComm::suits_kernel() const {
    const Reducer& reducer = call_->operands.reducer;
    const auto& reduction = reducer.reduction();
    return kernels_ && has_direct_kernel(reducer) && !(reduction && is_padded(reduction->type));
}

bool StreamComm::buffers_overlap() {
    const Operands& operands = call_->operands;
    return overlapping_shifts(operands.input, operands.output).contains(0) &&
           overlap_test_.may_overlap(operands.input, operands.output);
}

bool StreamComm::enqueue_as_copy() {
    const BufferView& input = call_->operands.input;
    const BufferView& output = call_->operands.output;
    if (input.size() == 0 || input == output) {
        return true;
    }
    if (!lies_on(stream_.gpu(), input) || !lies_on(stream_.gpu(), output) || buffers_overlap()) {
        return false;
    }
    stream_.copy(output.front().data, input.front().data, input.size());
    return true;
}

void StreamComm::with_staging(bool stages_input, bool stages_output, bool for_host,
                              FunctionRef<void()> enqueue_work) {
    Operands& operands = call_->operands;
    const Shape& shape = call_->shape;
    const bool only_sends = shape.collective == bcast && shape.root == comm_.rank;
    if (stages_input) {
        input_.stand_in_for(operands.input, for_host);
        input_.fetch(call_);
    }
    if (stages_output) {
        output_.stand_in_for(operands.output, for_host);
        if (shape.collective == bcast ? only_sends : shape.in_place) {
            output_.fetch(call_);
        }
    }
    enqueue_work();
    if (stages_output && !only_sends) {
        output_.deliver(call_);
    }
}

void StreamComm::enqueue_kernel() {
    const Operands& operands = call_->operands;
    const Choice choice = context_.planner().direct_choice(*call_);
    note_algorithm(*choice.algorithm);
    const auto arguments = [&] {
        const auto direct =
            direct_arguments(call_->shape, comm_.rank, choice, operands.reducer.reduction(),
                             operands.input, operands.output, &stream_.gpu());
        return direct ? *direct : throw std::logic_error("the kernel cannot take the buffers");
    };
    const bool stages_input = !lies_on(stream_.gpu(), operands.input);
    bool stages_output = !lies_on(stream_.gpu(), operands.output);
    if (!stages_input && !stages_output) {
        // A thread may overwrite what it has read itself.
        const auto direct = arguments();
        if (direct.input == direct.output ||
            replaces_first_block(call_->shape, operands.input, operands.output) ||
            !buffers_overlap()) {
            return kernels_->launch(direct);
        }
        stages_output = true;
    }
    with_staging(stages_input, stages_output, false, [&] { kernels_->launch(arguments()); });
}

void StreamComm::enqueue_on_host(const gpu_tuned_call& given) {
    const bool waits = needs_open_mpi_ && !comm_.process.is_thread_multiple();
    constexpr std::string_view reason =
        "the ranks do not all share memory, and the thread level is not MPI_THREAD_MULTIPLE";
    if (waits) {
        host_functions_.refuse_capture(reason);  // before anything is in the graph
    }
    const Operands& operands = call_->operands;
    if (operands.gpu() != nullptr && context_.planner().depends_on_memory(*call_)) {
        warn_of_host_rules(call_->shape.collective,
                           "they are on a stream and pass through host memory");
    }
    const bool stages_input = operands.input.has_gpu_memory() || buffers_overlap();
    with_staging(stages_input, operands.output.has_gpu_memory(), true, [&] {
        if (waits) {
            host_functions_.wait_for_stream(reason);
            return context_.run(*call_);
        }
        comm_.process.use_threads();
        std::vector<std::shared_ptr<void>> handles;
        if (operands.reducer.has_function()) {
            handles = {retain(comm_.services(), given.op),
                       retain(comm_.services(), given.receive.datatype)};
        }
        // On a thread of its own, since Open MPI and the application's op may call the runtime.
        host_functions_.launch_in_order([this, call = call_, handles] {
            std::packaged_task<void()> task([&] { run_off_thread(*call); });
            start_helper_thread(std::ref(task)).join();
            task.get_future().get();
        });
    });
}

// It advances no request, since one could wait for the stream, which waits for this.
void StreamComm::run_off_thread(Call& call) {
    using namespace std::chrono_literals;
    requests_.exclude_this_thread();
    if (needs_open_mpi_) {
        return context_.run(call);
    }
    context_.start(call);
    for (unsigned idle_turns = 0; !context_.finished();) {
        if (context_.advance()) {
            idle_turns = 0;
        } else {
            context_.run_watchdog(true);
            ++idle_turns < 1000 ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
        }
    }
}

void StreamComm::log(std::string_view path) const {
    if (comm_.rank == 0 && comm_.settings().verbose > 0) {
        warn_once(fmt::format("on a stream: {}: {}", describe(*call_), path));
    }
}

void StreamComms::add(Owner& owner) {
    const std::scoped_lock lock(mutex_);
    owners_.insert(&owner);
}

void StreamComms::destroy(Owner& owner) {
    if (owner) {
        owner.reset();
        const std::scoped_lock lock(mutex_);
        owners_.erase(&owner);
        if (owners_.empty()) {
            order.latest.reset();
        }
    }
}

void StreamComms::destroy_all() {
    for (Owner* owner : std::exchange(owners_, {})) {
        owner->reset();
    }
    order.latest.reset();
}

}  // namespace gpu_tuned
