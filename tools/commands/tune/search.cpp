#include "commands/tune/search.hpp"

#include <map>

#include "common/text.hpp"

namespace gpu_tuned::tune {
namespace {

using measure::median;
using measure::Samples;
using measure::speedup;
using Candidates = std::vector<Candidate>;

constexpr std::size_t KiB = 1024;
constexpr int search_rounds = 3;
constexpr int repeat_rounds = 5;
// Where its memory happens to lie makes one communicator faster than another for all its life, so
// more rounds on the same ones would confirm luck. Each repeat has new ones.
constexpr int repeats = 5;
constexpr int edge_repeats = 3;
constexpr double least_gain = 1.03;
constexpr double equal_enough = 0.98;

bool forces_anything(const ForcedParams& forced) {
    return forced.algorithm != 0 || forced.protocol || forced.channels != 0 ||
           forced.segment_bytes != 0 || forced.tree_fanout != 0 || forced.chain_fanout != 0 ||
           forced.max_requests != 0;
}

void add_new(Candidates& candidates, const Candidate& candidate) {
    if (std::ranges::count(candidates, candidate) == 0) {
        candidates.push_back(candidate);
    }
}

class Search {
public:
    Search(const SizeRange& range, const Conditions& conditions, Measurer& measurer)
        : range_(range), conditions_(conditions), measurer_(measurer) {}

    std::optional<Winner> run() {
        Candidates shortlist = best_candidates();
        const Candidate fixed = usual_details_of(0);
        std::erase(shortlist, fixed);
        const std::optional<Winner> winner = first_to_beat(Baseline::fixed, shortlist);
        if (!forces_anything(conditions_.forced)) {
            return winner;
        }
        // A rule outranks what is forced: it must not hide a better choice, and can hide a worse.
        if (winner) {
            return first_to_beat(Baseline::forced, {winner->candidate});
        }
        // As a rule, the fixed choice may be slower than it is: it gets the details that are
        // forced.
        const bool is_as_fast = keeps_up(fixed, Baseline::fixed, range_.timed_bytes);
        shortlist.insert(is_as_fast ? shortlist.begin() : shortlist.end(), fixed);
        return first_to_beat(Baseline::forced, shortlist);
    }

private:
    // An algorithm as the fixed table would run it; 0 for the table's own.
    [[nodiscard]] Candidate usual_details_of(int algorithm_number) const {
        ForcedTable table{};
        table[index_of(range_.collective)].algorithm = algorithm_number;
        const Query query{.collective = range_.collective,
                          .bytes = has_size(range_.collective) ? range_.timed_bytes : 0,
                          .attributes = conditions_.attributes};
        const auto [algorithm, protocol, params] =
            Policy(nullptr, table, conditions_.on_gpus).decide(query).choice;
        Candidate candidate{algorithm, protocol, params.stated_channels()};
        if (conditions_.forced.segment_bytes != 0) {
            // A rule that left it open would get the forced one.
            candidate.segment_bytes = params.segment_bytes != 0 ? params.segment_bytes : 512 * KiB;
        }
        return candidate;
    }

    [[nodiscard]] Candidates all_algorithms() const {
        Candidates candidates;
        for (const Algorithm& algorithm : algorithms_of(range_.collective)) {
            if (!unmet_restriction(algorithm, conditions_.attributes)) {
                candidates.push_back(usual_details_of(algorithm.number));
            }
        }
        return candidates;
    }

    void vary_protocol(Candidate candidate, Candidates& variants) const {
        if (conditions_.attributes.nodes == conditions_.attributes.ranks) {
            return;  // no link is shared memory
        }
        for (const Protocol protocol : {Protocol::ll, Protocol::ll128, Protocol::simple}) {
            candidate.protocol = protocol;
            add_new(variants, candidate);
        }
    }

    void vary_channels(Candidate candidate, Candidates& variants) const {
        const Algorithm& algorithm = *candidate.algorithm;
        if (!algorithm.uses_channels && !(algorithm.is_direct && conditions_.on_gpus)) {
            return;
        }
        for (const int channels : {1, 2, 4, 8, 16, 32}) {
            candidate.channels = channels;
            if (channels * KiB <= range_.timed_bytes) {
                add_new(variants, candidate);
            }
        }
    }

    void vary_segment(Candidate candidate, Candidates& variants) const {
        for (const std::size_t kibibytes : {4, 16, 64, 256, 1024, 4096}) {
            candidate.segment_bytes = kibibytes * KiB;
            if (candidate.segment_bytes < range_.timed_bytes) {
                add_new(variants, candidate);
            }
        }
    }

    // The `count` fastest of those that give right results, best first.
    Candidates fastest(const Candidates& candidates, std::size_t count) {
        const std::vector<Entry> entries(candidates.begin(), candidates.end());
        const std::vector<Samples> samples =
            measurer_.compare(range_.collective, range_.timed_bytes, entries, search_rounds);
        std::multimap<double, Candidate> by_time;
        for (std::size_t index = 0; index < samples.size(); ++index) {
            if (!samples[index].empty()) {
                by_time.emplace(median(samples[index]), candidates[index]);
            }
        }
        Candidates best;
        for (auto next = by_time.begin(); next != by_time.end() && best.size() < count; ++next) {
            best.push_back(next->second);
        }
        return best;
    }

    // One detail at a time: all their combinations would be thousands.
    Candidates best_candidates() {
        struct Stage {
            void (Search::*vary)(Candidate, Candidates&) const;
            std::size_t kept;
        };
        Candidates best = fastest(all_algorithms(), 3);
        for (const auto& [vary, kept] :
             {Stage{&Search::vary_protocol, 2}, Stage{&Search::vary_channels, 2},
              Stage{&Search::vary_segment, 1}}) {
            Candidates variants = best;
            for (const Candidate& candidate : best) {
                (this->*vary)(candidate, variants);
            }
            if (variants.size() > best.size() && !measurer_.is_late()) {
                best = fastest(variants, kept);
            }
        }
        best.resize(std::min<std::size_t>(best.size(), 1));
        const std::optional<Candidate>& neighbour = conditions_.neighbour;
        if (neighbour && !best.empty() && *neighbour != best.front() &&
            keeps_up(*neighbour, best.front(), range_.timed_bytes)) {
            best.insert(best.begin(), *neighbour);
        }
        return best;
    }

    bool keeps_up(const Candidate& candidate, const Entry& other, std::size_t bytes) {
        const std::array<Entry, 2> entries{other, candidate};
        std::vector<double> gains;
        for (int repeat = 0; repeat < edge_repeats; ++repeat) {
            const auto samples =
                measurer_.compare(range_.collective, bytes, entries, repeat_rounds);
            if (samples[0].empty() || samples[1].empty()) {
                return false;
            }
            gains.push_back(speedup(samples[1], samples[0]));
        }
        return median(gains) >= equal_enough;
    }

    // The baseline runs twice in each repeat, and the difference between those two is the noise.
    // Measured afresh, since the fastest of many in the search was also the luckiest.
    std::optional<Winner> gain_beyond_noise(const Candidate& candidate, Baseline baseline) {
        const std::array<Entry, 3> entries{baseline, candidate, baseline};
        std::vector<double> gains;
        std::vector<double> noises;
        std::vector<double> times;
        for (int repeat = 0; repeat < repeats; ++repeat) {
            const auto samples =
                measurer_.compare(range_.collective, range_.timed_bytes, entries, repeat_rounds);
            if (std::ranges::any_of(samples, &Samples::empty)) {
                return std::nullopt;
            }
            gains.push_back(
                std::min(speedup(samples[1], samples[0]), speedup(samples[1], samples[2])));
            if (gains.back() <= 1) {
                return std::nullopt;
            }
            const double ratio = speedup(samples[0], samples[2]);
            noises.push_back(std::max(ratio, 1 / ratio));
            times.push_back(median(samples[1]));
        }
        const double gain = median(gains);
        if (gain <= std::max(least_gain, median(noises))) {
            return std::nullopt;
        }
        return Winner{candidate, baseline, gain, median(times) * (gain - 1)};
    }

    std::optional<Winner> first_to_beat(Baseline baseline, const Candidates& candidates) {
        for (const Candidate& candidate : candidates) {
            const auto holds_at = [&](std::size_t bytes) {
                return keeps_up(candidate, baseline, bytes);
            };
            const std::optional<Winner> winner = gain_beyond_noise(candidate, baseline);
            if (winner && std::ranges::all_of(range_.other_bytes, holds_at)) {
                return winner;
            }
        }
        return std::nullopt;
    }

    const SizeRange& range_;
    const Conditions& conditions_;
    Measurer& measurer_;
};

bool agree(const std::optional<Winner>& a, const std::optional<Winner>& b) {
    return a && b ? a->candidate == b->candidate && a->beaten == b->beaten : !a && !b;
}

}  // namespace

std::string describe(const Candidate& candidate) {
    return fmt::format("{} protocol={} channels={}{}", candidate.algorithm->name,
                       name_of(candidate.protocol), candidate.channels,
                       describe_extras({.segment_bytes = candidate.segment_bytes}));
}

std::vector<SizeRange> size_ranges_of(Collective collective, std::span<const std::size_t> sizes,
                                      std::size_t granule) {
    if (collective == Collective::barrier) {
        return {{collective, {}, 0, {}}};
    }
    std::vector<SizeRange> ranges;
    for (const std::size_t size : sizes) {
        const std::size_t timed = size / granule * granule;
        if (timed == (ranges.empty() ? 0 : ranges.back().timed_bytes)) {
            continue;
        }
        // Nothing is known below the first size, unless that is next to nothing itself.
        const std::size_t first = !ranges.empty() ? ranges.back().bytes.max + 1
                                  : timed <= std::max<std::size_t>(8, granule) ? 0
                                                                               : timed;
        const std::size_t least = std::max((first + granule - 1) / granule * granule, granule);
        ranges.push_back({collective, {first, size}, timed, {}});
        if (least < timed) {
            ranges.back().other_bytes = {least};
        }
    }
    if (has_size(collective) || ranges.empty()) {
        return ranges;
    }
    // No rule can tell these calls' sizes apart.
    SizeRange all{collective, {}, ranges[ranges.size() / 2].timed_bytes, {}};
    for (const SizeRange& range : ranges) {
        if (range.timed_bytes != all.timed_bytes) {
            all.other_bytes.push_back(range.timed_bytes);
        }
    }
    return {all};
}

Finding search(const SizeRange& range, const Conditions& conditions, Measurer& measurer) {
    return {range.collective, range.bytes, Search(range, conditions, measurer).run()};
}

std::vector<Finding> merged(std::vector<Finding> findings) {
    std::ranges::sort(findings, {}, [](const Finding& finding) {
        return std::pair(finding.collective, finding.bytes);
    });
    std::vector<Finding> joined;
    for (const Finding& next : findings) {
        if (joined.empty() || joined.back().collective != next.collective ||
            joined.back().bytes.max + 1 != next.bytes.min ||
            !agree(joined.back().winner, next.winner)) {
            joined.push_back(next);
            continue;
        }
        Finding& last = joined.back();
        last.bytes.max = next.bytes.max;
        if (last.winner && next.winner) {
            last.winner->speedup = std::min(last.winner->speedup, next.winner->speedup);
        }
    }
    return joined;
}

}  // namespace gpu_tuned::tune
