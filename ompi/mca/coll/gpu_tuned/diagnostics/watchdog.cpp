#include "diagnostics/watchdog.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "bridge/clocks.hpp"
#include "bridge/descriptions.hpp"
#include "common/log.hpp"
#include "common/text.hpp"
#include "diagnostics/blocks_by_rank.hpp"

namespace gpu_tuned {
namespace {

using namespace std::chrono_literals;

constexpr auto between_inspections = 50ms;
// So that the other ranks can report too.
constexpr auto from_report_to_abort = 1s;

constexpr auto before_first_query = 200ms;
// An answer may overtake messages that the peer sent before it. So a mismatch that only answers
// show is reported once this many have shown it, for this long.
constexpr auto time_to_confirm = 10s;
constexpr int answers_to_confirm = 8;

constexpr std::string_view left_a_message =
    "has ended the call with a message between them left: their counts or datatypes differ";

bool awaits(const Links& links, int wanted) {
    bool found = false;
    links.for_each_awaited([&](int peer) { found |= peer == wanted; });
    return found;
}

// " on node2, node5", for the first few of those that are not known to be on this node. A thread
// that avoids Open MPI sees all logs, and so looks up none.
std::string name_other_hosts(const CallTracker& tracker, std::span<const int> ranks) {
    constexpr std::size_t most_looked_up = 8;
    std::vector<std::string> hosts;
    std::size_t others = 0;
    for (const int rank : ranks) {
        if (!tracker.state_of(rank) && ++others <= most_looked_up) {
            hosts.push_back(name_host(tracker.comm(), rank));
        }
    }
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    std::string text;
    for (const std::string& host : hosts) {
        text +=
            (text.empty() ? (others < ranks.size() ? " on its node and " : " on ") : ", ") + host;
    }
    return others > most_looked_up ? text + ", ..." : text;
}

std::vector<int> late_neighbours(const CallTracker& tracker) {
    std::vector<int> late;
    for (const int rank : tracker.neighbours()) {
        if (const auto state = tracker.state_of(rank);
            state && state->latest() < tracker.call_record().call) {
            late.push_back(rank);
        }
    }
    return late;
}

// One on another node tells most, since the logs show the state of the others.
int one_awaited(const CallTracker& tracker, const Links& links) {
    int chosen = no_rank;
    links.for_each_awaited([&](int peer) {
        if (chosen == no_rank || !tracker.state_of(peer)) {
            chosen = peer;
        }
    });
    return chosen;
}

// `others` are the waits of the node's ranks that this one speaks for.
std::string describe_wait(const CallTracker& tracker, const Links& links,
                          std::span<const CallTracker::LongWait> others) {
    const CommInfo& comm = tracker.comm();
    std::set<int> peers;
    std::vector<int> companions;
    links.for_each_awaited([&](int peer) { peers.insert(peer); });
    for (const auto& [rank, peer] : others) {
        companions.push_back(rank);
        peers.insert(peer);
    }
    peers.erase(no_rank);
    // Waits for each other tell nothing, unless there are no others.
    std::vector<int> awaited;
    std::ranges::copy_if(peers, std::back_inserter(awaited), [&](int peer) {
        return peer != comm.rank && !std::ranges::binary_search(companions, peer);
    });
    if (awaited.empty()) {
        awaited.assign(peers.begin(), peers.end());
    }
    std::string text = awaited.empty()
                           ? "its GPU"
                           : name_ranks(comm, awaited) + name_other_hosts(tracker, awaited);
    if (!companions.empty()) {
        text += ", together with " + name_ranks(comm, companions);
    }
    const std::vector<int> late = late_neighbours(tracker);
    if (!late.empty()) {
        text += fmt::format("; on its node, {} {} not made the call", name_ranks(comm, late),
                            late.size() == 1 ? "has" : "have");
    }
    return text;
}

}  // namespace

void Watchdog::note_idle_turn(Links& links, bool avoids_open_mpi) {
    const Time now = coarse_time();
    if (!is_stuck_) {
        is_stuck_ = true;
        stuck_since_ = inspected_at_ = now;
        waits_are_current_ = false;
        if (report_ == Report::shared) {
            tracker_.withdraw_long_wait();
        }
        report_ = report_ == Report::done ? Report::done : Report::none;
        done_peer_ = asked_ = no_rank;
        unconfirmed_ = {};
        next_query_ = before_first_query;
        if (!avoids_open_mpi) {
            tracker_.status_queries().drop_query();
        }
    }
    if (now - inspected_at_ < between_inspections) {
        return;
    }
    inspected_at_ = now;
    if (std::exchange(waits_are_current_, true)) {
        inspect(links);
        if (!avoids_open_mpi) {
            query_status(links, now - stuck_since_);
        }
        time_out(links, now - stuck_since_);
    }
    links.forget_waits();
}

// A rank that is done with the call has sent and consumed all that it ever will. So the proof is a
// wait that is still there after that has been seen.
void Watchdog::inspect(const Links& links) {
    tracker_.check_peers();
    for (const int peer : tracker_.neighbours()) {
        if (const auto theirs = tracker_.signature().size_may_differ() ? tracker_.signature_of(peer)
                                                                       : std::nullopt) {
            matching_.check_log(peer, *theirs);
        }
    }
    const int earlier = std::exchange(done_peer_, no_rank);
    int lowest = tracker_.comm().ranks;
    links.for_each_awaited([&](int peer) {
        if (peer == earlier) {
            tracker_.report_mismatch(peer, left_a_message);
        }
        if (const auto state = tracker_.state_of(peer);
            state && tracker_.is_done_with_call(*state)) {
            done_peer_ = peer;
        }
        lowest = std::min(lowest, peer);
    });
    if (!tracker_.is_numbered()) {
        tracker_.show_stall(lowest);
    }
}

void Watchdog::query_status(Links& links, Time waited) {
    StatusQueries& status_queries = tracker_.status_queries();
    if (const auto answer = status_queries.take_answer()) {
        const bool is_awaited = awaits(links, asked_);
        const auto observation = is_awaited ? check(*answer) : std::nullopt;
        if (is_awaited && answer->has_signature == 0) {
            look_for_true_size(links);
        }
        if (!observation) {
            unconfirmed_.answers = 0;
        } else if (unconfirmed_.answers++ == 0) {
            unconfirmed_.since = waited;
        } else if (unconfirmed_.answers >= answers_to_confirm &&
                   waited - unconfirmed_.since >= time_to_confirm) {
            tracker_.report_mismatch(asked_, *observation);
        }
    }
    if (status_queries.is_asking() || waited < next_query_) {
        return;
    }
    next_query_ = waited + std::min<Time>(waited / 8, 1s);
    if (const Shape* shape = uneven_exchange()) {
        status_queries.show_blocks(tracker_.call_record().call, BlocksByRank(*shape).sent);
    }
    if (unconfirmed_.answers == 0) {
        asked_ = next_to_ask(links);
    }
    if (asked_ != no_rank) {
        status_queries.ask(asked_, tracker_.call_record().call);
    }
}

// Spare room may have led this rank to wait for a peer that no longer has the call on record. That
// peer cannot be told from a late one, since it may be making a communicator with the same id.
void Watchdog::look_for_true_size(Links& links) const {
    if (matching_.call() != nullptr && matching_.may_resize()) {
        links.check_waiting_messages(max_channels * conns_per_channel);
    }
}

// In such a call, ranks may all wait for blocks that none of them sends.
const Shape* Watchdog::uneven_exchange() const {
    const Call* call = matching_.call();
    return call != nullptr && tracker_.is_numbered() && !has_root(call->shape.collective) &&
                   !ranks_know_all_counts(call->shape.collective)
               ? &call->shape
               : nullptr;
}

// The awaited ranks in turn. On the node too, where the logs do not show all.
int Watchdog::next_to_ask(const Links& links) const {
    const int ranks = tracker_.comm().ranks;
    const auto distance = [&](int peer) { return (peer - asked_ - 1 + ranks) % ranks; };
    int next = no_rank;
    links.for_each_awaited([&](int peer) {
        const auto state = tracker_.state_of(peer);  // one with no call may never open its log
        if ((!state || state->latest() == 0 || !tracker_.is_numbered() ||
             uneven_exchange() != nullptr) &&
            (next == no_rank || distance(peer) < distance(next))) {
            next = peer;
        }
    });
    return next;
}

std::optional<std::string_view> Watchdog::check(const StatusQueries::Answer& answer) {
    using Presence = StatusQueries::Answer::Presence;
    if (answer.presence != Presence::present) {
        const bool may_be_left_pending =
            tracker_.form() == CallForm::non_blocking && answer.state.has(CallLog::finalizing);
        if (answer.presence == Presence::none || may_be_left_pending) {
            return std::nullopt;
        }
        return answer.state.has(CallLog::finalizing) ? "has called MPI_Finalize instead"
                                                     : "has freed the communicator or request";
    }
    const CallSignature& mine = tracker_.signature();
    const bool has_made_call = answer.has_signature != 0 && tracker_.is_numbered();
    if (has_made_call && mine.conflicts_with(answer.signature)) {
        tracker_.report_mismatch(asked_, answer.signature);
    }
    if (has_made_call) {
        matching_.check_log(asked_, answer.signature);
    }
    const Shape* shape = answer.sends_nothing != 0 ? uneven_exchange() : nullptr;
    if (const std::size_t expected = shape ? BlocksByRank(*shape).received.bytes(asked_) : 0) {
        tracker_.report_mismatch(
            asked_, fmt::format("sends nothing where {} bytes are expected: their counts differ",
                                expected));
    }
    if (answer.state.has(CallLog::failed)) {
        tracker_.follow_failure(asked_, answer.state);
    }
    if (const auto absence = tracker_.absence(answer.state)) {
        tracker_.report_mismatch(asked_, *absence);
    }
    if (tracker_.is_done_with_call(answer.state)) {
        const auto collective = static_cast<Collective>(mine.collective);
        const bool is_on_its_way = has_made_call && ranks_know_all_counts(collective) &&
                                   mine.bytes == answer.signature.bytes;
        return is_on_its_way ? std::nullopt : std::optional(left_a_message);
    }
    const bool is_still_stalled =
        std::exchange(unconfirmed_.stall_checks, answer.state.stall.checks) !=
        answer.state.stall.checks;
    if (is_still_stalled && tracker_.waits_in_another_call(answer.state)) {
        return "waits for it in a call with another root or direction";
    }
    return std::nullopt;
}

void Watchdog::time_out(const Links& links, Time waited) {
    const CommInfo& comm = tracker_.comm();
    const std::chrono::seconds timeout(comm.settings().timeout);
    if (timeout <= 0s || 2 * waited < timeout) {
        return;
    }
    if (report_ == Report::none) {
        // A rank that waits only for its GPU may be the cause, so it is not put among the others.
        const int peer = one_awaited(tracker_, links);
        const bool waits_for_rank = peer != no_rank || !late_neighbours(tracker_).empty();
        report_ = waits_for_rank && tracker_.show_long_wait(peer) ? Report::shared : Report::alone;
    }
    if (waited < timeout) {
        return;
    }
    if (const Report report = std::exchange(report_, Report::done); report != Report::done) {
        if (const auto others = report == Report::shared ? tracker_.take_long_waits()
                                                         : std::vector<CallTracker::LongWait>()) {
            report_timeout(
                comm,
                fmt::format("{}, {}", tracker_.signature().describe(), tracker_.name_of_call()),
                describe_wait(tracker_, links, *others));
        }
    }
    if (is_time_to_abort(comm, waited)) {
        comm.services().abort_job(comm.handle);
    }
}

void report_timeout(const CommInfo& comm, std::string_view call, std::string_view awaited) {
    std::string message =
        fmt::format("{} has waited {} s in {}, for {}", name_rank(comm, comm.rank),
                    comm.settings().timeout, call, awaited);
    log_message(message +
                (comm.settings().abort_on_timeout
                     ? "; aborting, as coll_gpu_tuned_abort_on_timeout is set"
                     : "; it keeps waiting") +
                rank_suffix());
    Process& process = comm.process;
    if (process.timeouts.can_be_reported) {
        process.timeouts.post(std::move(message));
    } else if (profile_level_of(comm.settings()) != ProfileLevel::off) {
        warn_once(fmt::format("no report or trace is written after a time-out, since {}",
                              process.traits.tolerates_faults
                                  ? "under --with-ft a rank that is asked for its calls may be dead"
                                  : "there is no MPI_COMM_WORLD to collect it over"));
    }
}

bool is_time_to_abort(const CommInfo& comm, std::chrono::milliseconds waited) {
    const bool is_reported =
        comm.process.profile_level != ProfileLevel::off && comm.process.timeouts.can_be_reported;
    const auto for_profile = is_reported ? time_to_report_timeout : 0s;
    return comm.settings().abort_on_timeout &&
           waited >=
               std::chrono::seconds(comm.settings().timeout) + from_report_to_abort + for_profile;
}

}  // namespace gpu_tuned
