// Why a rank cannot run a call in a kernel, and how the user hears of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bridge/comm_info.hpp"
#include "call/call.hpp"

namespace gpu_tuned {

enum class RefusalReason : std::uint8_t {
    none,
    buffers,
    other_gpu,
    reduction,
    no_progress_thread,
    unknown_gpu,
    too_many_gpus,
    shared_gpu,
    schedule,
    no_kernel,
    no_memory,
    no_scratch,
    no_mapping,
    probe,
    stopped,
    switched_off,
    too_many_streams,
};

struct Refusal {
    RefusalReason reason = RefusalReason::none;
    int rank = 0;
    std::string detail{};  // known only to that rank
};

// Follows "rank N".
[[nodiscard]] std::string_view describe(RefusalReason reason);

// "rank 1 cannot map a peer's GPU memory", with the detail.
[[nodiscard]] std::string describe(const Refusal& refusal);

// "allreduce of 8 bytes on 4 ranks"
[[nodiscard]] std::string describe(const Call& call);

// `is_asked_for` if coll_gpu_tuned_device_flags wanted the kernel. If not, only a fault of the
// machine or the set-up gets a notice.
void report(const Refusal& refusal, const CommInfo& comm, const Call& call, bool is_asked_for);

}  // namespace gpu_tuned
