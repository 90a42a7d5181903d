// The implementations at one size, and their results.
#pragma once

#include <algorithm>
#include <memory>

#include "commands/bench/report.hpp"
#include "measure/bench_plan.hpp"
#include "measure/bench_runner.hpp"

namespace gpu_tuned::bench {

class SizeResults {
public:
    using Index = std::optional<std::size_t>;

    Index add(std::string name, std::unique_ptr<measure::Implementation> implementation) {
        if (!implementation) {
            return std::nullopt;
        }
        names_.push_back(std::move(name));
        implementations_.push_back(std::move(implementation));
        return implementations_.size() - 1;
    }

    // False if any gave a wrong result. `subject` and `bytes` name the row.
    bool compare(measure::BenchRunner& runner, measure::TimedBuffers& buffers,
                 const measure::IterationLimits& limits, std::string_view subject,
                 std::size_t bytes) {
        std::vector<measure::Implementation*> all(implementations_.size());
        std::ranges::transform(implementations_, all.begin(),
                               [](auto& owner) { return owner.get(); });
        results_ = runner.compare(all, buffers, limits);
        bool is_right = true;
        for (std::size_t index = 0; index < results_.size(); ++index) {
            if (!results_[index].fault.empty()) {
                is_right = false;
                measure::notify(fmt::format("WRONG RESULT from {} {} of {} bytes: {}",
                                            names_[index], subject, bytes, results_[index].fault));
            }
        }
        return is_right;
    }

    // Of one call by each implementation, with the rewriting and checking of buffers.
    [[nodiscard]] double seconds_per_iteration() const {
        double seconds = 0;
        for (const measure::Result& result : results_) {
            seconds += result.seconds_per_iteration;
        }
        return seconds;
    }

    [[nodiscard]] const measure::Result* result_of(Index index) const {
        return index && !results_[*index].samples.empty() ? &results_[*index] : nullptr;
    }

    [[nodiscard]] std::optional<Baseline> baseline_of(const measure::Result& ours,
                                                      Index index) const {
        const measure::Result* const theirs = result_of(index);
        if (theirs == nullptr || theirs == &ours) {
            return std::nullopt;
        }
        return Baseline{measure::median(theirs->samples),
                        measure::speedup(ours.samples, theirs->samples)};
    }

private:
    std::vector<std::string> names_;
    std::vector<std::unique_ptr<measure::Implementation>> implementations_;
    std::vector<measure::Result> results_;
};

}  // namespace gpu_tuned::bench
