#include "commands/tune/job_summary.hpp"

#include "commands/report/wording.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tune {

using tools::report::percent_text;
using tools::report::shortened;
using tools::report::time_text;

JobSummary::JobSummary(std::span<const JobCalls> calls, std::span<const Finding> findings,
                       std::string_view why_stopped, double run_seconds)
    : run_seconds_(run_seconds) {
    for (const JobCalls& next : calls) {
        transfer_seconds_ += next.all.seconds;
        if (next.target && measured_.size() < findings.size()) {
            const std::optional<Winner>& winner = findings[measured_.size()].winner;
            measured_.push_back({next, winner, winner ? seconds_saved(next, *winner) : 0});
            saved_ += measured_.back().saved;
        } else {
            left_out_.push_back({next});
            if (next.target) {
                left_out_.back().calls.obstacle = why_stopped;
            }
        }
    }
}

std::string JobSummary::label_of(const JobCalls& calls) const {
    return fmt::format(
        "{:>6} {}{}{}, {}", percent_text(calls.all.seconds, transfer_seconds_),
        shortened(calls.collective, 40), calls.bytes ? ", " + describe_bytes(*calls.bytes) : "",
        calls.memory == name_of(MemoryKind::device) ? in_memory(MemoryKind::device) : "",
        describe(calls.shape.scope()));
}

std::string JobSummary::text() const {
    if (measured_.empty() && left_out_.empty()) {
        return "the report holds no collective call\n";
    }
    std::string text = measured_.empty() ? "" : "measured, by share of the job's transfer time:\n";
    for (const auto& [calls, winner, saved] : measured_) {
        text += fmt::format("{}: {}\n", label_of(calls),
                            !winner     ? "nothing beat the default"
                            : saved > 0 ? "should save " + time_text(saved)
                                        : "no estimate, as a rule or a parameter chose in the job");
    }
    text += left_out_.empty() ? "" : "not measured, by share of the job's transfer time:\n";
    for (const Line& line : left_out_) {
        text += fmt::format("{}: {}\n", label_of(line.calls), line.calls.obstacle);
    }
    if (saved_ > 0) {
        text += fmt::format(
            "estimate: the new rules should save the average rank {}: {} of its transfer "
            "time and {} of the run\n"
            "(that is calls times the measured gain; run the job with them to see)\n",
            time_text(saved_), percent_text(saved_, transfer_seconds_),
            percent_text(saved_, run_seconds_));
    }
    return text;
}

void JobSummary::add_to(JsonBuilder& json) const {
    const auto put_calls = [&](const JobCalls& calls) {
        json.text("collective", calls.collective);
        calls.bytes ? json.number("min_bytes", calls.bytes->min) : json.null("min_bytes");
        calls.bytes ? json.number("max_bytes", calls.bytes->max) : json.null("max_bytes");
        json.text("memory", calls.memory);
        json.number("ranks", calls.shape.ranks);
        calls.shape.nodes > 0 ? json.number("nodes", calls.shape.nodes) : json.null("nodes");
        json.real("calls", calls.all.calls);
        json.real("transfer_seconds", calls.all.seconds);
    };
    json.object("job", [&] {
        json.real("seconds", run_seconds_);
        json.real("transfer_seconds", transfer_seconds_);
        json.real("estimated_saving_seconds", saved_);
        json.objects("measured", measured_, [&](const Line& line) {
            put_calls(line.calls);
            json.boolean("has_rule", line.winner.has_value());
            json.real("estimated_saving_seconds", line.saved);
        });
        json.objects("not_measured", left_out_, [&](const Line& line) {
            put_calls(line.calls);
            json.text("reason", line.calls.obstacle);
        });
    });
}

}  // namespace gpu_tuned::tune
