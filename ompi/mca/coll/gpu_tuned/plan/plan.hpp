#pragma once

#include <memory>
#include <optional>

#include "host_engine/bound_schedule.hpp"
#include "plan/kernel_program.hpp"
#include "plan/statistics.hpp"

namespace gpu_tuned {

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
    bool awaits_links = false;         // it was bound, to links that have gone
    std::optional<bool> program_fits;  // empty until `program` is compiled from this schedule
    Choice choice;                     // has no algorithm until the plan is whole
    GpuOptions gpu_options;
    ReportRow* report_row = nullptr;  // if this process reports
    Schedule schedule;
    BoundSchedule bound;
    std::unique_ptr<KernelProgram> program;  // made when a kernel is first to run the schedule
    // A separate plan, which has a choice if the rules choose differently for a kernel.
    std::unique_ptr<Plan> in_kernel;

    [[nodiscard]] Plan& for_kernel() {
        return in_kernel && in_kernel->choice.algorithm != nullptr ? *in_kernel : *this;
    }
};

}  // namespace gpu_tuned
