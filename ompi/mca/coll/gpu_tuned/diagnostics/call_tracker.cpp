#include "diagnostics/call_tracker.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "bridge/clocks.hpp"
#include "bridge/errors.hpp"
#include "bridge/guard.hpp"
#include "common/log.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

// "ranks disagree in `call`: rank 0 called ..., rank 1 called ..."
std::string name_difference(const CommInfo& comm, const std::string& call, RankSignature one,
                            RankSignature other) {
    if (one.rank > other.rank) {
        std::swap(one, other);
    }
    return fmt::format("ranks disagree in {}: {} called {}, {} called {}", call,
                       name_rank(comm, one.rank), one.signature.describe(),
                       name_rank(comm, other.rank), other.signature.describe());
}

}  // namespace

CallTracker::CallTracker(const CommInfo& comm, StatusQueryServer& server, int first_tag,
                         CallForm form)
    : comm_(comm), form_(form), status_queries_(comm, server, first_tag, form) {}

void CallTracker::join(const NodeRegion* region, std::vector<int> ranks) {
    if (region != nullptr) {
        region_ = region;
        ranks_ = std::move(ranks);
        sees_all_logs_ = std::ssize(ranks_) == comm_.ranks;
        own_ = &log_at(own_index());
    } else if (own_ == nullptr && comm_.ranks > 1) {
        private_log_ = std::make_unique<CallLog>();
        own_ = private_log_.get();
    } else {
        return;
    }
    if (call_ > 0) {
        logged_ = identity_.signature;
        own_->record(call_, identity_.signature);
        own_->intend_to_vote(votes_on_);
        own_->enter(call_);
    }
    status_queries_.answer_from(own_);
    if (region != nullptr) {
        private_log_.reset();
    }
}

std::size_t CallTracker::own_index() const {
    return std::ranges::lower_bound(ranks_, comm_.rank) - ranks_.begin();
}

// Of two neighbours, the one that leaves last sees all that the other has done.
void CallTracker::leave() noexcept {
    status_queries_.answer_from(nullptr);
    if (region_ != nullptr) {
        own_->mark(CallLog::left);
        std::atomic_thread_fence(std::memory_order_seq_cst);
        guarded("comparing calls", [&] {
            const std::size_t own = own_index();
            for (const std::size_t index : {own - 1, own + 1}) {
                if (index < ranks_.size() && !region_->has_failure()) {
                    if (const auto difference = difference_from(index)) {
                        warn_once(*difference + "; its results were wrong");
                    }
                }
            }
        });
    }
    own_ = nullptr;
    region_ = nullptr;
    ranks_.clear();
    sees_all_logs_ = false;
}

void CallTracker::amend(const Call& call) {
    identity_ = identify(call);
    logged_ = identity_.signature;
    own_->amend(call_, identity_.signature);
}

[[gnu::noinline]] void CallTracker::enter_unnumbered() {
    if (is_optional(static_cast<Collective>(identity_.signature.collective))) {
        kind_ = Kind::optional;
        count_ = 0;
        return;
    }
    kind_ = Kind::rooted;
    ++unnumbered_calls_;
    if (ordinals_.empty()) [[unlikely]] {
        ordinals_.assign(comm_.ranks, 0);
    }
    MatchBits& ordinal = ordinals_.at(identity_.signature.root);
    const MatchBits none_yet = static_cast<MatchBits>(call_) << MatchBitsFields::digest_shift;
    count_ = std::min(ordinal - none_yet <= MatchBitsFields::count ? ordinal - none_yet + 1 : 1,
                      MatchBitsFields::count);
    ordinal = none_yet + count_;
    show_unnumbered(false);
}

void CallTracker::show_intent(std::uint64_t call) {
    votes_on_ = call;
    if (own_ != nullptr) {
        own_->intend_to_vote(call);
    }
}

CallTracker::Intent CallTracker::intent_of(int peer) const {
    const CallLog& log = *log_of(peer);
    if (log.latest() < call_) {
        return Intent::absent;
    }
    return log.votes_on() == call_ ? Intent::votes : Intent::abstains;
}

void CallTracker::show_stall(int peer) {
    if (own_ != nullptr && kind_ == Kind::rooted) {
        own_->show(CallLog::Stall{peer, ++stall_checks_});
    }
}

bool CallTracker::show_long_wait(int peer) {
    if (region_ == nullptr || !is_numbered()) {
        return false;
    }
    own_->show(CallLog::LongWait{static_cast<std::uint32_t>(call_), peer});
    return true;
}

// Ranks time out in the same tick of the clock, and without the flag each would take only its own.
// The wait for it is bounded, since its holder may have been stopped.
std::optional<std::vector<CallTracker::LongWait>> CallTracker::take_long_waits() {
    constexpr std::chrono::milliseconds patience{200};
    std::vector<LongWait> waits;
    waits.reserve(ranks_.size());
    const auto deadline = coarse_time() + patience;
    while (region_->is_timing_out().test_and_set() && coarse_time() < deadline) {
        std::this_thread::yield();
    }
    const bool speaks = own_->take_long_wait(call_).has_value();
    for (std::size_t index = 0; speaks && index < ranks_.size(); ++index) {
        CallLog& log = log_at(index);
        if (const auto wait = log.take_long_wait(call_); wait && !log.state().has_ended(call_)) {
            waits.push_back({ranks_[index], wait->peer});
        }
    }
    region_->is_timing_out().clear();
    return speaks ? std::optional(std::move(waits)) : std::nullopt;
}

void CallTracker::skip() {
    ++call_;
    kind_ = Kind::numbered;
    unnumbered_calls_ = 0;
    identity_.signature = logged_ = CallSignature::refused();
    if (own_ != nullptr) {
        own_->record(call_, identity_.signature);
        own_->end(call_);
    }
}

void CallTracker::compare(const CallRecord& of_rank_0, int rank, const CallRecord& other,
                          bool exactly) const {
    const auto has_number = [&](const CallRecord& call_record) {
        return numbers(static_cast<Collective>(call_record.signature.collective));
    };
    if (of_rank_0.call != other.call && has_number(of_rank_0) == has_number(other)) {
        const int skipper = of_rank_0.call > other.call ? 0 : rank;
        const std::uint64_t call = std::min(of_rank_0.call, other.call);
        throw Mismatch(name_difference(
            comm_, name_call(comm_, form_, call), {skipper, CallSignature::refused()},
            {rank - skipper, skipper == 0 ? other.signature : of_rank_0.signature}));
    }
    if (exactly ? of_rank_0.signature != other.signature
                : of_rank_0.signature.conflicts_with(other.signature)) {
        throw Mismatch(name_difference(comm_, name_of_call(), {0, of_rank_0.signature},
                                       {rank, other.signature}));
    }
}

void CallTracker::check_room(const CallSignature& of_root, int rank,
                             const CallSignature& other) const {
    const bool gathers = of_root.collective == index_of(Collective::gather);
    if (gathers ? of_root.bytes < other.bytes : other.bytes < of_root.bytes) {
        throw Mismatch(
            name_difference(comm_, name_of_call(), {of_root.root, of_root}, {rank, other}));
    }
}

void CallTracker::fail() noexcept {
    if (own_ != nullptr) {
        own_->mark(CallLog::failed);
    }
    if (region_ != nullptr) {
        region_->has_failure() = true;
    }
}

void CallTracker::check_peers() const {
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
        if (const auto difference = difference_from(index)) {
            throw Mismatch(*difference);
        }
    }
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
        const CallLog::State state = log_at(index).state();
        if (state.has(CallLog::failed) &&
            (is_numbered() ? !state.has_ended(call_) : state.latest() <= call_)) {
            follow_failure(ranks_[index], state);
        }
    }
}

// Threads that must not call Open MPI get here too, but only for a rank of this node.
void CallTracker::follow_failure(int peer, const CallLog::State& state) const {
    const std::string host =
        log_of(peer) != nullptr ? comm_.process.traits.host : name_host(comm_, peer);
    throw std::runtime_error(fmt::format("{} on {} has failed {}{}", name_rank(comm_, peer), host,
                                         state.has_ended(state.latest()) ? "after " : "in ",
                                         name_call(comm_, form_, state.latest())));
}

void CallTracker::report_mismatch(int peer, std::string_view observation) const {
    check_peers();
    if (const auto state = state_of(peer)) {
        observation = absence(*state).value_or(observation);
    }
    throw Mismatch(fmt::format("ranks disagree in {}: {} called {}, and {} {}", name_of_call(),
                               name_rank(comm_, comm_.rank), identity_.signature.describe(),
                               name_rank(comm_, peer), observation));
}

void CallTracker::report_mismatch(int peer, const CallSignature& of_this_call) const {
    throw Mismatch(name_difference(comm_, name_of_call(), {comm_.rank, identity_.signature},
                                   {peer, of_this_call}));
}

std::optional<CallLog::State> CallTracker::state_of(int peer) const {
    const CallLog* log = log_of(peer);
    return log == nullptr ? std::nullopt : std::optional(log->state());
}

std::optional<CallSignature> CallTracker::signature_of(int peer) const {
    if (const CallLog* log = log_of(peer)) {
        const CallLog::Snapshot seen(*log);
        if (const CallSignature* found = seen.signature_of(call_)) {
            return *found;
        }
    }
    return std::nullopt;
}

bool CallTracker::has_entered(int peer) const {
    const CallLog* log = log_of(peer);
    if (log == nullptr || kind_ == Kind::optional) {
        return true;
    }
    if (is_numbered()) {
        return log->latest() >= call_;
    }
    const CallLog::State state = log->state();
    const CallLog::Unnumbered mine = as_unnumbered(false);
    const CallLog::Unnumbered& theirs = state.unnumbered;
    return state.latest() > call_ || (theirs.after_call == mine.after_call &&
                                      theirs.root == mine.root && theirs.ordinal >= mine.ordinal);
}

bool CallTracker::is_done_with_call(const CallLog::State& state) const {
    // Open MPI makes calls of its own as it finalizes, and a program may leave a request pending.
    if (state.has(CallLog::left) ||
        (state.has(CallLog::finalizing) && !comm_.process.is_finalizing &&
         form_ != CallForm::non_blocking)) {
        return true;
    }
    if (is_numbered()) {
        return state.has_ended(call_);
    }
    // Only the root knows that it has counted every such call.
    const CallLog::Unnumbered mine = as_unnumbered(false);
    const CallLog::Unnumbered& theirs = state.unnumbered;
    return state.latest() > call_ ||
           (kind_ == Kind::rooted && comm_.rank == identity_.signature.root &&
            mine.ordinal < MatchBitsFields::count && theirs.after_call == mine.after_call &&
            theirs.root == mine.root && theirs.ordinal + theirs.has_ended > mine.ordinal);
}

bool CallTracker::waits_in_another_call(const CallLog::State& state) const {
    const CallLog::Unnumbered mine = as_unnumbered(false);
    const CallLog::Unnumbered& theirs = state.unnumbered;
    return kind_ == Kind::rooted && theirs.has_ended == 0 && state.stall.peer == comm_.rank &&
           (theirs.root != mine.root || theirs.gathers != mine.gathers);
}

std::optional<std::string_view> CallTracker::absence(const CallLog::State& state) const {
    if (state.latest() >= call_ || !is_done_with_call(state)) {
        return std::nullopt;
    }
    return state.has(CallLog::finalizing) ? "has called MPI_Finalize instead"
                                          : "has freed the communicator or request instead";
}

std::string CallTracker::name_of_call() const {
    if (is_numbered()) {
        return name_call(comm_, form_, call_);
    }
    return call_ == 0 ? "a first call on " + name_communicator(comm_)
                      : "a call after " + name_call(comm_, form_, call_);
}

CallLog& CallTracker::log_at(std::size_t index) const {
    static_assert(alignof(CallLog) <= NodeRegion::log_alignment &&
                  sizeof(CallLog) == NodeRegion::log_bytes);
    return *reinterpret_cast<CallLog*>(region_->log(index));
}

const CallLog* CallTracker::log_of(int peer) const {
    const auto found = std::ranges::lower_bound(ranks_, peer);
    return found == ranks_.end() || *found != peer ? nullptr : &log_at(found - ranks_.begin());
}

std::optional<std::string> CallTracker::difference_from(std::size_t index) const {
    const CallLog::Snapshot mine(*own_);
    const CallLog::Snapshot theirs(log_at(index));
    const auto call = mine.first_difference(theirs);
    if (!call) {
        return std::nullopt;
    }
    return name_difference(comm_, name_call(comm_, form_, *call),
                           {comm_.rank, *mine.signature_of(*call)},
                           {ranks_[index], *theirs.signature_of(*call)});
}

}  // namespace gpu_tuned
