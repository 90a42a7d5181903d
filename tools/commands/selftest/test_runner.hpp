// Runs cases and keeps their outcomes.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "commands/selftest/results.hpp"
#include "commands/selftest/sampler.hpp"
#include "verify/test_case.hpp"

namespace gpu_tuned::selftest {

struct Settings {
    int seconds = 0;               // of each long run
    std::size_t max_bytes = 0;     // of a vector, or of one rank's block
    bool uses_rule_files = false;  // only if no case is forced
};

// A size that takes one of the component's three paths, under the job's thresholds.
struct SizeClass {
    std::size_t bytes = 0;    // of a vector, or of one rank's block
    std::string restriction;  // why no size takes that path; empty if `bytes` does

    [[nodiscard]] std::size_t count_of(const job::Operation& operation) const;
};

// How a case has to run, or else it does not show what it is meant to.
enum class Path : std::uint8_t { any, direct_kernel, full_fence_kernel, cheap_fence_kernel };

struct Speed {
    std::string setting;
    std::size_t bytes;
    std::string algorithm;
    double seconds;
    double bus_bytes_per_second;
};

class TestRunner {
public:
    explicit TestRunner(const Settings& chosen);

    // Leaves the outcomes of the part's cases in `results`, and its times in `speeds`.
    void run_part(void (*part)(TestRunner&), job::Deadline deadline);
    // Collective over the job. If it has not, the case counts as skipped.
    bool has_time_for_case();
    [[nodiscard]] double seconds_left() const { return sampler_.seconds_left(); }

    // One case for each size class: `call` on new buffers, and again on the same with new data.
    void check_in_each_size_class(const job::Communicator& comm, const job::Call& call,
                                  Path path = Path::any);
    void check(const job::Communicator& comm, job::Call call, const SizeClass& size_class,
               Path path = Path::any);

    // One case of `rounds` calls, each with new data. False if it was skipped on this rank.
    bool check(const job::Communicator& comm, job::TestCase& test_case, Path path, int rounds);

    const Settings settings;
    const std::array<SizeClass, 3> size_classes;  // small, medium and large
    Results results;
    std::vector<Speed> speeds;

private:
    Sampler sampler_;
};

// Runs `call`, and returns why it did not take `path`, or "".
std::string run_on_path(Path path, const std::function<void()>& call);

// The one that served this rank's latest call.
std::string_view latest_algorithm(Collective collective);

}  // namespace gpu_tuned::selftest
