#include "device_engine/refusal.hpp"

#include "common/log.hpp"
#include "common/text.hpp"

namespace gpu_tuned {

using enum RefusalReason;

std::string_view describe(RefusalReason reason) {
    switch (reason) {
        case none:
            break;
        case buffers:
            return "has a buffer that is not contiguous memory of its GPU";
        case other_gpu:
            return "has its buffers on another GPU than before";
        case reduction:
            return "has a reduction that the kernels do not cover";
        case no_progress_thread:
            return "has no progress thread for its request";
        case unknown_gpu:
            return "cannot tell its GPU's PCI bus id";
        case too_many_gpus:
            return "uses one GPU more than the node's kernels can number";
        case shared_gpu:
            return "shares its GPU with another rank";
        case schedule:
            return "has more links, steps or segments than a kernel can take";
        case no_kernel:
            return "has no kernel for its GPU";
        case no_memory:
            return "has no GPU memory for its peers to write to";
        case no_scratch:
            return "has no scratch memory on its GPU";
        case no_mapping:
            return "cannot map a peer's GPU memory";
        case probe:
            return "did not see its peers' writes in a probe";
        case stopped:
            return "is on a node where an earlier kernel had to give up";
        case switched_off:
            return "has a coll_gpu_tuned_one_kernel_max_bytes of 0";
        case too_many_streams:
            return "has more communicators with a stream than can run kernels at once";
    }
    return {};
}

std::string describe(const Refusal& refusal) {
    return fmt::format("rank {} {}{}", refusal.rank, describe(refusal.reason),
                       refusal.detail.empty() ? "" : " (" + refusal.detail + ")");
}

std::string describe(const Call& call) {
    return fmt::format("{} of {} bytes on {} ranks", name_of(call.shape.collective), call.bytes,
                       call.shape.ranks);
}

void report(const Refusal& refusal, const CommInfo& comm, const Call& call, bool is_asked_for) {
    const RefusalReason reason = refusal.reason;
    const std::string_view cause = describe(reason);
    const bool reports = refusal.rank == comm.rank;
    // Failures of GPU IPC and missing kernels have notices of their own.
    const bool is_news = is_asked_for ? reason != buffers : reason == no_memory || reason == probe;
    if (is_news && !is_topic_known(cause)) {
        warn_once_if(reports, cause,
                     fmt::format("{} where {}",
                                 is_asked_for ? "coll_gpu_tuned_device_flags has no effect"
                                              : "short calls take more than one kernel",
                                 describe(refusal)));
    }
    if (reports && comm.settings().verbose > 0) {
        warn_once(
            fmt::format("not in-kernel: {}: rank {} {}", describe(call), refusal.rank, cause));
    }
}

}  // namespace gpu_tuned
