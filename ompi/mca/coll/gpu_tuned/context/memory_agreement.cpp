#include "context/memory_agreement.hpp"

#include "bridge/clocks.hpp"
#include "common/log.hpp"

#include "decision/by_memory.hpp"
#include "device_engine/voters.hpp"

namespace gpu_tuned {
namespace {

bool starts_at_root(Collective collective) {
    return collective == Collective::bcast || collective == Collective::scatter ||
           collective == Collective::scatterv;
}

// Whether the rank needs nothing of some peer that needs something of it.
bool is_sender(const Query& query, int rank) {
    return !has_root(query.collective) ||
           (rank == query.attributes.root) == starts_at_root(query.collective);
}

}  // namespace

MemoryAgreement::MemoryAgreement(const CallTracker& tracker, Links& links, Executor& executor)
    : tracker_(tracker), links_(links), executor_(executor) {
    operands_.input.append({&is_on_gpu_}, 1);
    operands_.output.append({&all_are_on_gpus_}, 1);
    operands_.reducer = Reducer({kernels::Op::band, kernels::Type::u8});
}

void MemoryAgreement::start_vote(const Query& query, BallotBox& box,
                                 std::atomic<std::uint64_t>& tickets) {
    const CommInfo& comm = tracker_.comm();
    phase_ = Phase::voting;
    result_.reset();
    is_impatient_ = may_end_early(query) && is_sender(query, comm.rank);
    voted_at_ = coarse_time();
    const Vote::Question question{
        Vote::number_of(tracker_.call_record().call, Vote::on_memory),
        static_cast<std::uint32_t>(mix_into_digest(tracker_.match_bits(), 0))};
    vote_ = Vote(box, tickets, comm.ranks, question, false);
}

// A rank with spare room may be here though the root's size calls for no round, or the reverse. So
// none sends before it has heard from the root, and all can begin again with the root's size.
void MemoryAgreement::start_round(const Call& call) {
    if (!topology_) {
        topology_.emplace(tracker_.comm().rank, std::vector<int>(tracker_.comm().ranks));
        build(Collective::allreduce, "recursive_doubling", 0, reduction_);
    }
    result_.reset();
    is_on_gpu_ = static_cast<std::byte>(call.operands.gpu() != nullptr);
    if (!starts_at_root(call.shape.collective)) {
        return reduce();
    }
    if (std::exchange(root_, call.shape.root) != call.shape.root) {
        build(Collective::bcast, "binomial", call.shape.root, from_root_);
    }
    phase_ = Phase::awaiting_root;
    executor_.start(from_root_, Protocol::simple, operands_, links_);
}

void MemoryAgreement::build(Collective collective, std::string_view algorithm, int root,
                            Schedule& schedule) {
    Shape shape;
    shape.collective = collective;
    shape.ranks = tracker_.comm().ranks;
    shape.root = root;
    shape.bytes = 1;
    build_schedule(*find_algorithm(collective, algorithm),
                   // NOLINTNEXTLINE(bugprone-unchecked-optional-access): start_round() has made it
                   {*topology_, shape, tracker_.comm().rank, {}, true}, schedule);
}

void MemoryAgreement::reduce() {
    phase_ = Phase::reducing;
    executor_.start(reduction_, Protocol::simple, operands_, links_);
}

bool MemoryAgreement::advance() {
    if (phase_ == Phase::voting) {
        return advance_vote();
    }
    if (!executor_.finished()) {
        return executor_.advance();
    }
    if (phase_ == Phase::awaiting_root) {
        reduce();
    } else {
        result_ = all_are_on_gpus_ != std::byte{0} ? MemoryKind::device : MemoryKind::host;
    }
    return true;
}

bool MemoryAgreement::advance_vote() {
    tracker_.check_for_failure();
    const Vote::State state = vote_.outcome().state;
    if (state == Vote::State::open) {
        look_at_peers();
    } else if (state != Vote::State::counted) {
        result_ = state == Vote::State::won ? MemoryKind::device : MemoryKind::host;
    }
    return result_.has_value();
}

// Patience halves each time that it runs out, so a program that relies on a sender going ahead
// loses a second in all, and one whose ranks are late now and then keeps its rules.
void MemoryAgreement::look_at_peers() {
    const auto waited = coarse_time() - voted_at_;
    if (some_peer_abstains(tracker_, waited, links_)) {
        vote_.withdraw();
    } else if (is_impatient_ && waited >= patience_) {
        vote_.withdraw();
        patience_ /= 2;
        warn_once("late for a device rule",
                  "a short call has counted as one on host memory, since a rank that only sends "
                  "does not wait long to learn where a late rank's data is");
    }
}

}  // namespace gpu_tuned
