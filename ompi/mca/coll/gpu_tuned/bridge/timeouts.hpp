#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace gpu_tuned {

// From a time-out until the job's report of it has been written, at most.
inline constexpr std::chrono::seconds time_to_report_timeout{4};

// Hands the message of a time-out from the thread that has waited to the one that reports.
class Timeouts {
public:
    void post(std::string message) {
        const std::scoped_lock lock(mutex_);
        latest_ = std::move(message);
    }
    [[nodiscard]] std::optional<std::string> take() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(latest_, std::nullopt);
    }

    // Whether the ranks can be asked for their profiles.
    std::atomic<bool> can_be_reported = false;

private:
    std::mutex mutex_;
    std::optional<std::string> latest_;
};

}  // namespace gpu_tuned
