#include "dispatch/witness.hpp"

#include <algorithm>
#include <utility>

#include "common/notice.hpp"
#include "common/text.hpp"
#include "dispatch/guard.hpp"

namespace gpu_tuned {

void Witness::join(const NodeSegment& segment, std::vector<int> ranks) {
    segment_ = &segment;
    ranks_ = std::move(ranks);
    own_ = &segment.log(std::ranges::find(ranks_, member_.rank) - ranks_.begin());
}

// Of two neighbours, the one that leaves last sees all that the other has done.
void Witness::leave() noexcept {
    if (own_ == nullptr) {
        return;
    }
    own_->leave();
    std::atomic_thread_fence(std::memory_order_seq_cst);
    guarded("comparing calls", [&] {
        const std::size_t own = own_ - &segment_->log(0);
        for (const std::size_t index : {own - 1, own + 1}) {
            if (index < ranks_.size() && !segment_->has_failure()) {
                if (const auto difference = difference_from(index)) {
                    say_once(*difference + "; its results were wrong");
                }
            }
        }
    });
    own_ = nullptr;
    segment_ = nullptr;
    ranks_.clear();
}

void Witness::record(const Call& call) {
    is_announced_ = false;
    if (std::exchange(edition_, call.edition) != 0 && call.arguments == arguments_) {
        return;
    }
    arguments_ = call.arguments;
    digest_ = arguments_.digest();
    if (own_ != nullptr) {
        own_->record(call_, arguments_);
    }
}

void Witness::skip() {
    ++call_;
    edition_ = 0;
    if (own_ != nullptr) {
        own_->record(call_, Arguments::refused());
        own_->end(call_);
    }
}

void Witness::compare(const Statement& of_rank_0, int rank, const Statement& other) const {
    if (of_rank_0.call != other.call) {
        const int skipper = of_rank_0.call > other.call ? 0 : rank;
        const std::uint64_t call = std::min(of_rank_0.call, other.call);
        throw Mismatch(name_difference(
            member_, name_call(member_, form_, call), {skipper, Arguments::refused()},
            {rank - skipper, skipper == 0 ? other.arguments : of_rank_0.arguments}));
    }
    if (of_rank_0.arguments != other.arguments) {
        throw Mismatch(name_difference(member_, name_of_call(), {0, of_rank_0.arguments},
                                       {rank, other.arguments}));
    }
}

void Witness::fail() noexcept {
    if (own_ != nullptr) {
        own_->fail();
        segment_->has_failure() = true;
    }
}

void Witness::check_peers() const {
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
        if (const auto difference = difference_from(index)) {
            throw Mismatch(*difference);
        }
    }
    for (std::size_t index = 0; index < ranks_.size(); ++index) {
        const CallLog& log = segment_->log(index);
        if (log.has_failed() && log.latest() <= call_) {
            throw std::runtime_error(concat(name_rank(member_, ranks_[index]), " has failed in ",
                                            name_call(member_, form_, log.latest())));
        }
    }
}

void Witness::accuse(int peer, std::string_view observation) const {
    check_peers();
    const CallLog* log = log_of(peer);
    const bool is_absent = log != nullptr && log->has_left() && log->latest() < call_;
    throw Mismatch(
        concat("ranks disagree in ", name_of_call(), ": ", name_rank(member_, member_.rank),
               " called ", arguments_.describe(), ", and ", name_rank(member_, peer), " ",
               is_absent ? "has freed the communicator or request instead" : observation));
}

bool Witness::is_done_with_call(int peer) const {
    const CallLog* log = log_of(peer);
    return log != nullptr && (log->has_ended(call_) || log->has_left());
}

bool Witness::has_yet_to_call(int peer) const {
    const CallLog* log = log_of(peer);
    return log != nullptr && log->latest() < call_;
}

std::string Witness::name_of_call() const { return name_call(member_, form_, number_of_call()); }

const CallLog* Witness::log_of(int peer) const {
    const auto found = std::ranges::lower_bound(ranks_, peer);
    return found == ranks_.end() || *found != peer ? nullptr
                                                   : &segment_->log(found - ranks_.begin());
}

std::optional<std::string> Witness::difference_from(std::size_t index) const {
    const CallLog::Snapshot mine(*own_);
    const CallLog::Snapshot theirs(segment_->log(index));
    const auto call = mine.first_difference(theirs);
    if (!call) {
        return std::nullopt;
    }
    return name_difference(member_, name_call(member_, form_, *call),
                           {member_.rank, *mine.arguments_of(*call)},
                           {ranks_[index], *theirs.arguments_of(*call)});
}

}  // namespace gpu_tuned
