#pragma once

#include <memory>
#include <optional>

#include "host_engine/bound_schedule.hpp"
#include "plan/counters.hpp"
#include "plan/kernel_program.hpp"
#include "profile/context_profile.hpp"

namespace gpu_tuned {

// What runs a plan that the ranks have voted for.
enum class GpuPath : std::uint8_t { none, direct_kernel, interpreter, host_engine };

// All that calls of one shape have in common.
struct Plan {
    std::uint64_t version = 0;  // grows whenever its schedule changes
    Shape shape;  // that it was built for; once it is resized, only its empty blocks still count
    std::uint64_t bytes = 0;  // of the whole call, if the shape is that of a pass
    Bounds sizes;             // the values of Query::bytes for which `choice` holds
    bool commutative = true;
    bool may_round = false;
    bool is_resizable = false;
    bool is_bound = false;
    bool differs_on_device = false;  // it is for host memory, and the rules choose otherwise there
    bool awaits_links = false;       // it was bound, to links that have gone
    std::optional<bool> program_fits;  // empty until `program` is compiled from this schedule
    Choice choice;                     // has no algorithm until the plan is whole
    GpuOptions gpu_options;
    profile::Row* row = nullptr;  // if the job is profiled
    Schedule schedule;
    BoundSchedule bound;
    std::unique_ptr<KernelProgram> program;  // made when a kernel is first to run the schedule
    GpuPath path = GpuPath::none;
    // For the same calls in device memory, and for those of them that win a vote on their GPUs.
    // Each is made when one first comes, and holds while it has this plan's version. One for the
    // direct kernel has no schedule.
    std::unique_ptr<Plan> on_device;
    std::unique_ptr<Plan> on_gpus;
};

}  // namespace gpu_tuned
