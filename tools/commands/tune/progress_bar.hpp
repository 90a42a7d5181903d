// Shows how much of tune's work is done.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string>

namespace gpu_tuned::tune {

// On stderr, as a whole line for each tenth. mpirun forwards each stream of each rank by itself, so
// other output could land within a line that is left open. Nor can a rank tell a terminal from a
// log.
class ProgressBar {
public:
    explicit ProgressBar(bool is_shown) : is_shown_(is_shown) {}

    void advance_to(double share) {
        constexpr double rounding = 1e-9;
        const auto tenths = static_cast<int>(share * 10 + rounding);
        if (is_shown_ && tenths > tenths_) {
            tenths_ = tenths;
            const std::string done(static_cast<std::size_t>(tenths) * 4, '#');
            std::fputs(fmt::format("[{:.<40}] {:3}%\n", done, tenths * 10).c_str(), stderr);
        }
    }

private:
    bool is_shown_;
    int tenths_ = 0;
};

}  // namespace gpu_tuned::tune
