#include "dispatch/watchdog.hpp"

#include <algorithm>
#include <ctime>

#include "common/notice.hpp"
#include "common/text.hpp"
#include "dispatch/wording.hpp"

namespace gpu_tuned {
namespace {

using namespace std::chrono_literals;

constexpr auto between_inspections = 50ms;
// So that the other ranks have their say.
constexpr auto from_report_to_abort = 1s;

// Unlike the precise clock, it never takes a system call.
std::chrono::milliseconds coarse_time() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::milliseconds(now.tv_nsec / 1'000'000);
}

std::string describe_wait(const Witness& witness, const Links& links) {
    const Membership& member = witness.member();
    std::vector<int> awaited;
    std::vector<int> late;
    links.for_each_awaited([&](int peer) { awaited.push_back(peer); });
    for (int rank = 0; rank < member.ranks; ++rank) {
        if (witness.has_yet_to_call(rank)) {
            late.push_back(rank);
        }
    }
    std::ranges::sort(awaited);
    awaited.erase(std::unique(awaited.begin(), awaited.end()), awaited.end());
    return concat(awaited.empty() ? "its GPU" : name_ranks(member, awaited),
                  late.empty() ? ""
                               : concat("; on its node, ", name_ranks(member, late),
                                        late.size() == 1 ? " has" : " have", " not made the call"));
}

}  // namespace

void Watchdog::note_idle_turn(Links& links) {
    const Time now = coarse_time();
    if (!is_stuck_) {
        is_stuck_ = true;
        stuck_since_ = inspected_at_ = now;
        waits_are_current_ = false;
        suspect_ = no_rank;
    }
    if (now - inspected_at_ < between_inspections) {
        return;
    }
    inspected_at_ = now;
    if (std::exchange(waits_are_current_, true)) {
        inspect(links);
        time_out(links, now - stuck_since_);
    }
    links.forget_waits();
}

// A rank that is done with the call has sent and consumed all that it ever will. So the proof is a
// wait that is still there after that has been seen.
void Watchdog::inspect(const Links& links) {
    witness_.check_peers();
    const int earlier = std::exchange(suspect_, no_rank);
    links.for_each_awaited([&](int peer) {
        if (peer == earlier) {
            witness_.accuse(peer,
                            "has ended the call with a message between them left: their counts or "
                            "datatypes differ");
        }
        if (witness_.is_done_with_call(peer)) {
            suspect_ = peer;
        }
    });
}

void Watchdog::time_out(const Links& links, Time waited) {
    const std::chrono::seconds timeout(process.settings->timeout);
    if (timeout <= 0s || waited < timeout) {
        return;
    }
    const Membership& member = witness_.member();
    const bool aborts = process.settings->abort_on_timeout;
    if (!std::exchange(has_reported_, true)) {
        say(concat(name_rank(member, member.rank), " has waited ", timeout.count(), " s in ",
                   witness_.arguments().describe(), ", ", witness_.name_of_call(), ", for ",
                   describe_wait(witness_, links),
                   aborts ? "; aborting, as coll_gpu_tuned_abort_on_timeout is set"
                          : "; it keeps waiting"));
    }
    if (aborts && waited >= timeout + from_report_to_abort) {
        process.services.abort_job(member.communicator);
    }
}

}  // namespace gpu_tuned
