#include "diagnostics/argument_check.hpp"

#include <algorithm>

#include "bridge/descriptions.hpp"
#include "bridge/errors.hpp"
#include "common/text.hpp"

namespace gpu_tuned {

void ArgumentCheck::start(const Call& call) {
    const CommInfo& comm = tracker_.comm();
    call_ = &call;
    blocks_.assign(call.shape);
    summaries_.resize(comm.ranks);
    Summary& mine = summaries_[comm.rank] = {tracker_.call_record()};
    for (int peer = 0; peer < comm.ranks && !call.size_is_common; ++peer) {
        mine.balance += digest_of_block(comm.rank, peer, bytes_to(peer)) -
                        digest_of_block(peer, comm.rank, bytes_from(peer));
    }
    round_ = Round::summaries;
    oob_.start(summaries_);
}

bool ArgumentCheck::advance() {
    if (!oob_.finished()) {
        return oob_.advance();
    }
    if (round_ == Round::summaries) {
        compare_summaries();
    } else if (round_ == Round::counts) {
        exchange_bad_counts();
    } else {
        report_bad_count();
    }
    return true;
}

void ArgumentCheck::compare_summaries() {
    const CommInfo& comm = tracker_.comm();
    tracker_.compare(summaries_, true);
    std::uint64_t balance = 0;
    for (const Summary& summary : summaries_) {
        balance += summary.balance;
    }
    if (balance == 0) {
        round_ = Round::done;
        return;
    }
    counts_.resize(comm.ranks);
    for (int peer = 0; peer < comm.ranks; ++peer) {
        counts_[peer] = bytes_to(peer);
    }
    round_ = Round::counts;
    oob_.start(counts_, Collective::alltoall);
}

void ArgumentCheck::exchange_bad_counts() {
    const CommInfo& comm = tracker_.comm();
    bad_counts_.resize(comm.ranks);
    for (int peer = 0; peer < comm.ranks; ++peer) {
        if (counts_[peer] != bytes_from(peer)) {
            bad_counts_[comm.rank] = {peer, counts_[peer], bytes_from(peer)};
        }
    }
    round_ = Round::bad_counts;
    oob_.start(bad_counts_);
}

void ArgumentCheck::report_bad_count() const {
    const CommInfo& comm = tracker_.comm();
    std::string text = fmt::format("ranks disagree in {}, {}", tracker_.name_of_call(),
                                   call_->signature.describe());
    const auto first = std::ranges::find_if(bad_counts_, [&](const BadCount& count) {
        return count.sender >= 0 && count.sender < comm.ranks;
    });
    if (first != bad_counts_.end()) {
        text += fmt::format(": {} sends {} bytes to {}, which expects {}",
                            name_rank(comm, static_cast<int>(first->sender)), first->sent,
                            name_rank(comm, static_cast<int>(first - bad_counts_.begin())),
                            first->expected);
    }
    throw Mismatch(text);
}

// 0 for a rank's own block, which was checked when the call was translated.
std::uint64_t ArgumentCheck::block_bytes(int peer, bool sends) const {
    const Shape& shape = call_->shape;
    if (peer == tracker_.comm().rank) {
        return 0;
    }
    if (shape.collective == (sends ? Collective::gatherv : Collective::scatterv)) {
        return peer == shape.root ? shape.bytes : 0;
    }
    return (sends ? blocks_.sent : blocks_.received).bytes(peer);
}

}  // namespace gpu_tuned
