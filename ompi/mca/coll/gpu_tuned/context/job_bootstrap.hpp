#pragma once

#include <memory>

#include "context/context.hpp"

namespace gpu_tuned {

// The Bootstrap of MPI_COMM_WORLD in MPI_Init, with the links that it needs. To the watchdog it is
// a barrier, so that a rank that never comes is reported like any other.
class JobBootstrap {
public:
    JobBootstrap(const CommInfo& world, ContextResources& resources, int first_tag);
    JobBootstrap(const JobBootstrap&) = delete;
    JobBootstrap& operator=(const JobBootstrap&) = delete;
    ~JobBootstrap() { tracker_.leave(); }

    // Never waits. True if anything changed.
    bool advance() { return !finished() && bootstrap_->advance(); }
    [[nodiscard]] bool finished() const { return bootstrap_->finished(); }
    void wait();

    [[nodiscard]] JobConfig take_config() { return bootstrap_->take_job_config(); }

private:
    CallTracker tracker_;
    CallMatching matching_{tracker_};
    PmlNetwork network_;
    Links links_;
    std::unique_ptr<Bootstrap> bootstrap_;
};

}  // namespace gpu_tuned
