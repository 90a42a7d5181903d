#include "context/job_bootstrap.hpp"

#include "bridge/interruption.hpp"

namespace gpu_tuned {

JobBootstrap::JobBootstrap(const CommInfo& world, ContextResources& resources, int first_tag)
    : tracker_(world, resources.query_server, first_tag, CallForm::blocking),
      network_(world, resources.failed, first_tag),
      links_(world.rank, world.ranks, network_, {}, &matching_) {
    gpu_tuned_call arguments{};
    arguments.collective = GPU_TUNED_BARRIER;
    Call barrier(world.process);
    barrier.assign(arguments, world.rank, world.ranks);
    tracker_.join(nullptr, {});
    tracker_.enter(barrier);
    matching_.begin_oob();
    bootstrap_ = std::make_unique<Bootstrap>(Bootstrap::Purpose::job, tracker_, links_,
                                             resources.rules, resources.arena, nullptr);
}

void JobBootstrap::wait() {
    const CommInfo& world = tracker_.comm();
    (void)world.services().oversubscribed();  // if so, progress yields from now on
    Watchdog watchdog(tracker_, matching_);
    while (!finished()) {
        if (advance()) {
            watchdog.note_progress();
        } else {
            progress_or_throw(world);
            watchdog.note_idle_turn(links_);
        }
    }
}

}  // namespace gpu_tuned
