#include "context/call_timer.hpp"

#include <unistd.h>

#include "bridge/pml_gpus.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

// The links do not know of the GPU that host bytes come from.
PathSet for_device_memory(PathSet paths, const Process& process) {
    const auto replace = [&](Path from, Path to) {
        if ((paths & set_of(from)) != 0) {
            paths = (paths & ~set_of(from)) | set_of(to);
        }
    };
    replace(Path::shared_memory, Path::staged);
    replace(Path::single_copy, Path::staged);
    if ((paths & set_of(Path::network)) != 0 && !pml_takes_gpu_memory(process)) {
        replace(Path::network, Path::staged_network);
    }
    return paths;
}

int thread_id() {
    static constinit thread_local int id = 0;
    return id != 0 ? id : id = gettid();
}

}  // namespace

CallTimer::CallTimer(profile::Profiler& profiler, const CallTracker& tracker)
    : profiler_(profiler), tracker_(tracker) {
    if (profiler.is_on()) {
        profile_.emplace(profiler, tracker.comm(), tracker.form());
    }
}

void CallTimer::note_links() {
    extra_ = Extra::name;
    const bool has_others = tracker_.comm().ranks > 1;
    within_node_ = tracker_.neighbours().size() > 1 ? set_of(Path::shared_memory) : 0;
    between_nodes_ = has_others && !tracker_.sees_all_logs() ? set_of(Path::network) : 0;
    if (profile_) {
        profile_->set_usual_paths(within_node_ | between_nodes_);
    }
}

[[gnu::noinline]] void CallTimer::open_range(const Call& call) {
    const CallForm form = tracker_.form();
    const bool blocks = form == CallForm::blocking;
    const std::string name = call.signature.describe();
    range_.emplace(*ranges_, blocks ? name : fmt::format("{} {}", name_of(form), name), blocks);
}

[[gnu::noinline]] void CallTimer::record_in_full(Clock::time_point now, profile::Duration time,
                                                 profile::Row& row, const Call& call,
                                                 PathSet paths) {
    paths = (paths != 0 ? paths : within_node_) | between_nodes_;
    const CommInfo& comm = tracker_.comm();
    const bool is_on_device = call.gpus_in_use && call.operands.gpu() != nullptr;
    profile::Row::Counters& counters = is_on_device ? row.on_device : row.on_host;
    paths = is_on_device ? for_device_memory(paths, comm.process) : paths;
    counters.add_call(call.bytes, time, paths);

    auto wait = late_ranks_.has_looked() ? late_ranks_.finish(tracker_) : LateRanks::Wait{};
    if (wait.rank >= 0) {
        wait.rank = comm.services().rank_in_world(comm.handle, wait.rank);
    }
    if (wait.rank >= 0) {
        profile()->add_wait(counters, wait.rank, wait.time);
    }
    if (extra_ == Extra::name) {
        profile()->note_name();
        extra_ = profiler_.traces() ? Extra::trace_event : Extra::none;
    }
    if (extra_ == Extra::trace_event) {
        const auto began = tracker_.form() == CallForm::blocking ? now - time : began_;
        profiler_.add({.begin = began.time_since_epoch(),
                       .length = now - began,
                       .time = time,
                       .waiting = wait.time,
                       .bytes = call.bytes,
                       .late_rank = wait.rank,
                       .thread = thread_id(),
                       .comm_size = comm.ranks,
                       .algorithm = row.algorithm->number,
                       .paths = paths,
                       .collective = call.shape.collective,
                       .form = tracker_.form(),
                       .is_on_device = is_on_device});
    }
}

}  // namespace gpu_tuned
