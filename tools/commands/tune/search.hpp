// Finds the choice for one range of sizes. It knows no MPI: a Measurer makes the measurements.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "decision/policy.hpp"
#include "measure/samples.hpp"
#include "rules/model/bounds.hpp"

namespace gpu_tuned::tune {

// What a rule can state.
struct Candidate {
    const Algorithm* algorithm = nullptr;
    Protocol protocol = Protocol::simple;
    int channels = 1;
    std::size_t segment_bytes = 0;  // 0 leaves it open

    bool operator==(const Candidate&) const = default;
};

// "ring protocol=simple channels=2 segment=65536"
std::string describe(const Candidate& candidate);

// What runs without a rule: the fixed table alone, or with the job's forced parameters.
enum class Baseline : std::uint8_t { fixed, forced };

constexpr std::string_view name_of(Baseline baseline) {
    return baseline == Baseline::fixed ? "fixed" : "forced";
}

using Entry = std::variant<Baseline, Candidate>;

// The calls that one rule would serve.
struct SizeRange {
    Collective collective = Collective::allreduce;
    Bounds bytes;
    std::size_t timed_bytes = 0;           // where a winner must be faster
    std::vector<std::size_t> other_bytes;  // where it must not be slower
};

// One size range up to each of the ascending `sizes`. A call's size is a multiple of `granule`.
std::vector<SizeRange> size_ranges_of(Collective collective, std::span<const std::size_t> sizes,
                                      std::size_t granule);

class Measurer {
public:
    virtual ~Measurer() = default;

    // Interleaved, and each entry on a new communicator.
    virtual std::vector<measure::Samples> compare(Collective collective, std::size_t bytes,
                                                  std::span<const Entry> entries, int rounds) = 0;
    // The size range has used up its share of the time.
    virtual bool is_late() = 0;
};

struct Winner {
    Candidate candidate;
    Baseline beaten = Baseline::fixed;
    double speedup = 1;
    double seconds_saved = 0;  // in each call of the timed size
};

struct Finding {
    Collective collective = Collective::allreduce;
    Bounds bytes;
    std::optional<Winner> winner;  // none: no rule is better
};

struct Conditions {
    CommAttributes attributes;
    ForcedParams forced;  // by the job, for the size range's collective
    bool on_gpus = false;
    // The winner of the size range below. It is preferred to its equals, so that their rules merge.
    std::optional<Candidate> neighbour;
};

Finding search(const SizeRange& range, const Conditions& conditions, Measurer& measurer);

// Joins adjacent findings that agree, with the least of their speed-ups. Sorts them too.
std::vector<Finding> merged(std::vector<Finding> findings);

}  // namespace gpu_tuned::tune
