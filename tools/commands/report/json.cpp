// The answer for scripts.
#include "cli/output.hpp"
#include "commands/report/outputs.hpp"

namespace gpu_tuned::tools::report {
namespace {

constexpr auto one_line = JsonOutput::Nest::one_line_object;

void text_or_null(JsonOutput& json, std::string_view key, std::string_view text) {
    text.empty() ? json.null(key) : json.text(key, text);
}

void write_rank(JsonOutput& json, const Profile& profile, int rank) {
    json.number("rank", rank);
    text_or_null(json, "host", profile.host_of(rank));
}

void write_finding(JsonOutput& json, const Profile& profile, const Finding& finding) {
    json.text("cause", finding.cause);
    finding.seconds ? json.real("seconds", *finding.seconds) : json.null("seconds");
    json.text("title", finding.title);
    json.text("evidence", finding.evidence);
    json.objects(
        "ranks", finding.ranks, [&](int rank) { write_rank(json, profile, rank); }, one_line);
    json.objects("advice", finding.advice, [&](const Advice& advice) {
        json.text("text", advice.text);
        text_or_null(json, "command", advice.command);
    });
    text_or_null(json, "manual", finding.manual);
}

void write_row(JsonOutput& json, const Profile& profile, RowIndex index) {
    const Row& row = profile.row(index);
    json.text("communicator", profile.label(index.communicator));
    json.text("collective", row.collective);
    json.text("form", row.form);
    json.text("memory", row.memory);
    row.size ? json.number("min_bytes", row.size->min) : json.null("min_bytes");
    row.size ? json.number("max_bytes", row.size->max) : json.null("max_bytes");
    json.text("algorithm", row.algorithm);
    json.text("protocol", row.protocol);
    json.text("source", row.source);
    json.number("calls", row.calls);
    json.real("mean_seconds", row.mean_seconds);
    json.real("waiting_seconds", row.waiting_seconds);
    json.real("transfer_seconds", row.transfer_seconds);
    row.late_rank ? json.number("late_rank", *row.late_rank) : json.null("late_rank");
}

}  // namespace

std::string as_json(const Profile& profile, const Diagnosis& diagnosis) {
    const JobReport& job = profile.job();
    const Times times = profile.average_rank();
    JsonOutput json;
    json.text("program", job.program);
    json.number("ranks", job.ranks);
    json.number("reporting_ranks", job.reporting_ranks());
    json.real("seconds", job.seconds);
    json.real("waiting_seconds", times.waiting);
    json.real("transfer_seconds", times.transfer);
    json.boolean("collectives_matter", diagnosis.collectives_matter);
    json.texts("summary", diagnosis.summary);
    json.objects("findings", diagnosis.findings,
                 [&](const Finding& finding) { write_finding(json, profile, finding); });
    const auto write_late_rank = [&](const LateRank& late) {
        write_rank(json, profile, late.rank);
        json.real("seconds", late.seconds);
    };
    json.objects("late_ranks", job.late_ranks, write_late_rank, one_line);
    json.objects(
        "rows", profile.rows(), [&](RowIndex index) { write_row(json, profile, index); }, one_line);
    return json.finish();
}

}  // namespace gpu_tuned::tools::report
