#include "commands/bench/sweep.hpp"

#include "mpi_job/session.hpp"

namespace gpu_tuned::bench {

std::optional<std::size_t> sweep(std::span<const Size> sizes, const job::Deadline& deadline,
                                 const MeasureSize& measure) {
    // To allocate, bootstrap and trace, to warm up, and for one sample.
    constexpr double least_iterations = 9;
    double latency = 0;  // the time of a small iteration, which does not grow with the size
    double seconds_per_work = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        const std::size_t bytes = sizes[index].bytes;
        const auto work = static_cast<double>(sizes[index].work);
        const bool may_be_left_out = deadline.is_set() && index > 0 && bytes > 1 << 20;
        const double needed = least_iterations * (latency + seconds_per_work * work);
        if (may_be_left_out && !job::holds_on_all_ranks(needed < deadline.seconds_left())) {
            return bytes;
        }
        // The largest sizes need more than an equal share.
        const double seconds = measure(index, deadline.share(2 * (sizes.size() - index) - 1));
        latency = bytes <= 16 << 10 ? seconds : std::min(latency, seconds);
        seconds_per_work = (seconds - latency) / work;
    }
    return std::nullopt;
}

}  // namespace gpu_tuned::bench
