#include "device_engine/device_executor.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "bridge/clocks.hpp"
#include "common/log.hpp"
#include "common/text.hpp"
#include "decision/in_kernel.hpp"
#include "device_engine/voters.hpp"

unsigned long long gpu_tuned_in_kernel_calls;
unsigned long long gpu_tuned_cheap_fence_calls;

namespace gpu_tuned {
namespace {

namespace in_kernel = kernels::in_kernel;
using enum RefusalReason;
using namespace std::chrono_literals;

kernels::Address address_of(const std::byte* pointer) {
    return reinterpret_cast<kernels::Address>(pointer);
}

// False if the kernels cannot run the plan.
bool compile(Plan& plan) {
    if (!plan.program_fits) {
        if (!plan.program) {
            plan.program = std::make_unique<KernelProgram>();
        }
        const unsigned piece =
            in_kernel::piece_bytes(plan.choice.protocol, plan.schedule.segment_bytes);
        plan.program_fits = plan.program->compile(plan.schedule, piece) &&
                            plan.program->code().size() <= device::DevComm::most_program_bytes;
    }
    return *plan.program_fits;
}

void count(unsigned long long& calls) {
    std::atomic_ref(calls).fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

DeviceExecutor::DeviceExecutor(DeviceEngine& engine, CallTracker& tracker, Links& links,
                               NodeArena& arena, const NodeRegion& region)
    : engine_(engine),
      tracker_(tracker),
      comm_(tracker.comm()),
      links_(links),
      arena_(arena),
      box_(region.ballot_box()) {}

void DeviceExecutor::start(const Call& call, Plan& plan, bool only_prepares) {
    call_ = &call;
    plan_ = &plan;
    only_prepares_ = only_prepares;
    copies_out_ = false;
    votes_ = 0;
    verdict_ = Verdict::pending;
    if (is_refused_ || (fifos_are_refused_ && is_interpreted())) {
        return conclude(Verdict::lost);
    }
    if (const RefusalReason reason = prepare(); reason != none) {
        report({reason, comm_.rank}, comm_, call, is_interpreted());
        return conclude(Verdict::lost);
    }
    cast_vote();
}

RefusalReason DeviceExecutor::prepare() {
    device::Gpu* gpu = call_->operands.gpu();
    if (!is_set_up() && gpu != claim_.gpu) {
        claim_ = engine_.claim(*gpu, arena_);
        dev_comm_ = &gpu->dev_comm(0);
    }
    if (gpu != claim_.gpu || claim_.refusal != none) {
        return gpu != claim_.gpu ? other_gpu : claim_.refusal;
    }
    if (arena_.gpus().is_shared(claim_.number)) {
        return shared_gpu;
    }
    if (plan_->path == GpuPath::host_engine) {
        return none;
    }
    if (arena_.gpus().has_failed() || dev_comm_->is_aborted()) {
        return stopped;
    }
    if (tracker_.form() != CallForm::blocking && !only_prepares_ && !call_->runs_in_background) {
        return no_progress_thread;
    }
    return is_interpreted() ? prepare_interpreter() : prepare_direct();
}

RefusalReason DeviceExecutor::prepare_direct() {
    const Operands& operands = call_->operands;
    const Shape& shape = call_->shape;
    if (!has_direct_kernel(operands.reducer)) {
        return reduction;
    }
    const BufferView& copied_to = call_->bounce.after.output;
    copies_out_ = call_->copies_out() && replaces_first_block(shape, operands.input, copied_to);
    const auto direct =
        direct_arguments(shape, comm_.rank, plan_->choice, operands.reducer.reduction(),
                         operands.input, copies_out_ ? copied_to : operands.output, claim_.gpu);
    direct_ = direct.value_or(in_kernel::DirectArguments{});
    return direct ? none : buffers;
}

RefusalReason DeviceExecutor::prepare_interpreter() {
    const Operands& operands = call_->operands;
    if (!compile(*plan_)) {
        return schedule;
    }
    const KernelProgram& program = *plan_->program;
    const auto& reduced = operands.reducer.reduction();
    if (program.reduces() && !(reduced && in_kernel::can_reduce(*reduced))) {
        return reduction;
    }
    if (!lies_on(claim_.gpu, operands.input, program.reach(Endpoint::Kind::input)) ||
        !lies_on(claim_.gpu, operands.output, program.reach(Endpoint::Kind::output))) {
        return buffers;
    }
    if (!dev_comm_->load(in_kernel::variant_of(plan_->choice.protocol))) {
        return no_kernel;
    }
    // A larger set will do, if the peers have it.
    fifo_set_ = 0;
    while (in_kernel::fifos_in_set(fifo_set_) < program.fifos() ||
           peers_.fifo_sets >> (fifo_set_ + 1) != 0) {
        ++fifo_set_;
    }
    if (plan_->schedule.scratch_bytes > 0) {
        scratch_ = claim_.gpu->acquire_device(plan_->schedule.scratch_bytes);
    }
    return plan_->schedule.scratch_bytes > 0 && !scratch_ ? no_scratch : none;
}

void DeviceExecutor::cast_vote() {
    const bool launches = plan_->path != GpuPath::host_engine && (!only_prepares_ || is_probing());
    const bool needs_setup =
        plan_->path != GpuPath::host_engine && !is_probing() &&
        (!is_set_up() || (is_interpreted() && (peers_.fifo_sets >> fifo_set_ & 1) == 0));
    const Vote::Question question{
        Vote::number_of(tracker_.call_record().call, Vote::first_on_kernel + votes_++),
        static_cast<std::uint32_t>(
            mix_into_digest(tracker_.match_bits(), static_cast<unsigned>(plan_->path)))};
    const auto cast = [&] {
        return Vote(box_, arena_.gpus().tickets(), comm_.ranks, question, needs_setup);
    };
    phase_ = Phase::voting;
    waiting_since_.reset();
    has_ended_.store(false, std::memory_order_relaxed);
    if (launches) {
        engine_.launches.add(*this, cast);
    } else {
        vote = cast();
    }
}

bool DeviceExecutor::advance() {
    tracker_.check_for_failure();
    if (phase_ == Phase::voting) {
        return advance_vote();
    }
    return phase_ == Phase::setting_up ? advance_setup() : advance_kernel();
}

bool DeviceExecutor::advance_vote() {
    const Vote::Outcome outcome = vote.outcome();
    if (outcome.state == Vote::State::open || outcome.state == Vote::State::counted) {
        look_at_peers();
        return false;
    }
    if (outcome.state == Vote::State::lost) {
        engine_.launches.remove(*this);
        conclude(Verdict::lost);
    } else if (outcome.needs_setup) {
        engine_.launches.remove(*this);
        const auto fifo_set = is_interpreted() ? std::optional(fifo_set_) : std::nullopt;
        setup_ = std::make_unique<DevCommSetup>(
            comm_, links_, *claim_.gpu, *dev_comm_,
            DevCommSetup::Wanted{claim_.number, arena_.gpus().capacity(), fifo_set});
        phase_ = Phase::setting_up;
    } else if (plan_->path == GpuPath::host_engine || (only_prepares_ && !is_probing())) {
        conclude(Verdict::won);
    } else {
        phase_ = Phase::running;
        advance_kernel();
    }
    return true;
}

// Since the first time that it was asked in this vote.
std::chrono::milliseconds DeviceExecutor::time_waited() {
    const auto now = coarse_time();
    return now - waiting_since_.emplace(waiting_since_.value_or(now));
}

// The root of a short bcast would not wait on the host's path, nor on stock Open MPI, and some
// programs rely on that. So it waits only so long, and only once.
void DeviceExecutor::look_at_peers() {
    const auto waited = time_waited();
    bool is_hopeless = some_peer_abstains(tracker_, waited, links_);
    const Shape& shape = call_->shape;
    if (votes_ == 1 && shape.collective == Collective::bcast && shape.root == comm_.rank &&
        call_->bytes <= comm_.settings().ipc_min_bytes) {
        waits_as_root_ &= waited < 500ms;
        is_hopeless |= !waits_as_root_;
    }
    if (is_hopeless) {
        vote.withdraw();
    }
}

bool DeviceExecutor::advance_setup() {
    const bool changed = setup_->advance();
    if (!setup_->is_idle()) {
        return changed;
    }
    if (const auto& refusal = setup_->refusal()) {
        report(*refusal, comm_, *call_, is_interpreted());
        (is_interpreted() ? fifos_are_refused_ : is_refused_) = true;
        if (refusal->reason == probe) {
            arena_.gpus().mark_failed();
        }
        conclude(Verdict::lost);
        return true;
    }
    if (!is_probing()) {
        peers_ = setup_->peers();
        setup_.reset();
        if (only_prepares_) {
            conclude(Verdict::won);
            return true;
        }
    }
    cast_vote();
    return true;
}

bool DeviceExecutor::advance_kernel() {
    if (!has_ended_.load(std::memory_order_acquire)) {
        engine_.launches.advance();
    }
    if (!has_ended_.load(std::memory_order_acquire)) {
        return false;
    }
    if (kernel_failure_) {
        std::rethrow_exception(std::exchange(kernel_failure_, nullptr));
    }
    if (is_probing()) {
        setup_->conclude_probe();
        phase_ = Phase::setting_up;
        return true;
    }
    count(gpu_tuned_in_kernel_calls);
    if (uses_cheap_fence()) {
        count(gpu_tuned_cheap_fence_calls);
    }
    if (comm_.rank == 0 && comm_.settings().verbose > 0) {
        log_launch();
    }
    conclude(Verdict::ran);
    return true;
}

void DeviceExecutor::conclude(Verdict verdict) {
    verdict_ = verdict;
    phase_ = Phase::idle;
    setup_.reset();
    scratch_ = {};
}

// Peers launch if the vote was won, and their kernels then leave the epochs out of step.
void DeviceExecutor::abandon() noexcept {
    if (phase_ == Phase::idle) {
        return;
    }
    vote.withdraw();
    const Vote::Outcome outcome = vote.outcome();
    if (phase_ != Phase::setting_up && plan_->path != GpuPath::host_engine &&
        outcome.state != Vote::State::lost && !outcome.needs_setup) {
        arena_.gpus().mark_failed();
        engine_.launches.cancel(*this, [] { device::abort_kernels(); });
    } else {
        engine_.launches.remove(*this);
    }
    done_ = {};
    conclude(Verdict::lost);
}

bool DeviceExecutor::uses_cheap_fence() const {
    return is_interpreted() && peers_.cheap_fence && suits_cheap_fence(plan_->choice);
}

void DeviceExecutor::attempt(FunctionRef<void()> work) noexcept {
    try {
        work();
    } catch (...) {
        kernel_failure_ = std::current_exception();
        dev_comm_->abort();  // or the next kernel would take this one's place on the peers
    }
}

void DeviceExecutor::launch() noexcept {
    spins_left_ = 0;
    attempt([&] {
        if (is_probing()) {
            probe_deadline_ = coarse_time() + DevCommSetup::longest_probe;
            launch_probe(false);
        } else if (is_interpreted()) {
            launch_interpreter();
        } else {
            direct_.comm = peers_.arguments;
            spins_left_ = direct_.comm.spin_limit;
            launch_direct();
        }
        done_ = claim_.gpu->event();
    });
}

bool DeviceExecutor::poll() noexcept {
    bool has_ended = false;
    if (!kernel_failure_) {
        attempt([&] {
            if (done_.reached()) {
                has_ended = is_probing() ? !resume_probe() : !resume_call();
                done_ = has_ended ? device::Event() : claim_.gpu->event();
            } else if (is_probing() && coarse_time() > probe_deadline_) {
                dev_comm_->stop_probes();
            }
        });
    }
    if (!has_ended && !kernel_failure_) {
        return false;
    }
    has_ended_.store(true, std::memory_order_release);
    return true;
}

// The first share of the spin limit is long, so that a busy GPU seldom costs a second launch. But a
// program whose kernels have once been in each other's way is likely to have that in every step.
void DeviceExecutor::launch_direct() {
    const unsigned share = peers_.arguments.spin_limit / (dev_comm_->has_resumed() ? 65536 : 256);
    direct_.comm.spin_limit = std::min(std::max(share, 1U), spins_left_);
    spins_left_ -= direct_.comm.spin_limit;
    dev_comm_->launch(direct_, dev_comm_->own_stream());
}

void DeviceExecutor::launch_probe(bool resumes) {
    in_kernel::CommArguments arguments = setup_->peers().arguments;
    arguments.spin_limit = resumes ? in_kernel::host_keeps_time : 1 << 20;
    has_resumed_probe_ = resumes;
    dev_comm_->launch_probe(arguments, dev_comm_->own_stream(), resumes);
}

// Only once: the end of a kernel brings out even the words that the probe is there to miss.
bool DeviceExecutor::resume_probe() {
    const bool resumes =
        !has_resumed_probe_ && dev_comm_->probe_has_failed() && coarse_time() < probe_deadline_;
    if (resumes) {
        launch_probe(true);
    }
    return resumes;
}

bool DeviceExecutor::resume_call() {
    const kernels::Size stop_word = dev_comm_->stop_word();
    if (stop_word == 0) {
        return false;
    }
    if (dev_comm_->is_aborted()) {
        throw std::runtime_error("its kernel was aborted, because another call has failed");
    }
    if (spins_left_ == 0) {
        throw std::runtime_error(
            fmt::format("block {} of rank {}'s kernel waited for a peer until "
                        "coll_gpu_tuned_device_flags_spin_limit ran out",
                        stop_word - in_kernel::spin_exhausted, comm_.rank));
    }
    if (comm_.settings().verbose > 0) {
        warn_once(fmt::format(
            "in-kernel: rank {} has waited long for a peer's kernel, and makes way for other work",
            comm_.rank));
    }
    dev_comm_->prepare_to_resume();
    direct_.resumes = true;
    launch_direct();
    return true;
}

void DeviceExecutor::launch_interpreter() {
    const KernelProgram& program = *plan_->program;
    const Operands& operands = call_->operands;
    const auto& reduced = operands.reducer.reduction();
    in_kernel::Arguments arguments{
        .comm = peers_.arguments,
        .program = 0,
        .buffers = {address_of(operands.input.front().data),
                    address_of(operands.output.front().data), address_of(scratch_.data())},
        .first_fifo = in_kernel::first_fifo_of_set(fifo_set_),
        .piece_bytes = program.piece_bytes(),
        .reduction = reduced ? index_of(representative(*reduced)) : 0};
    dev_comm_->launch(
        arguments,
        uses_cheap_fence() ? Variant::simple_cheap : in_kernel::variant_of(plan_->choice.protocol),
        program.code(), program.channels());
}

void DeviceExecutor::log_launch() const {
    const bool interprets = is_interpreted();
    const Protocol protocol = interprets ? plan_->choice.protocol : Protocol::ll;
    warn_once(fmt::format("in-kernel: {}: algorithm={} protocol={} blocks={} fence={} memory={}",
                          describe(*call_), plan_->choice.algorithm->name, name_of(protocol),
                          interprets ? plan_->program->channels() : direct_.blocks,
                          uses_cheap_fence()         ? "cheap"
                          : protocol == Protocol::ll ? "none"
                                                     : "system",
                          peers_.uncached ? "uncached" : "fine-grained"));
}

}  // namespace gpu_tuned
