// The answer as one page, which needs no script and no other file.
#include "cli/output.hpp"
#include "commands/report/bar_chart.hpp"
#include "commands/report/markup.hpp"
#include "commands/report/outputs.hpp"
#include "commands/report/wording.hpp"

namespace gpu_tuned::tools::report {
namespace {

constexpr std::size_t most_bars = 12;
constexpr std::size_t most_unfolded_lines = 20;

// The two colours differ in lightness too, for print and for colour-blind readers.
constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 sans-serif; color: #1c1c1c; background: #fff; max-width: 1000px;
       margin: 24px auto; padding: 0 16px; overflow-wrap: break-word; }
h1 { font-size: 24px; } h2 { font-size: 19px; margin: 32px 0 4px; } h3 { font-size: 16px; margin: 0; }
p, ul { margin: 6px 0; } .note { color: #555; }
.finding { border-left: 4px solid #999; background: #f6f6f6; padding: 10px 14px; margin: 12px 0; }
.stuck { border-color: #b3261e; }
.saving { float: right; margin-left: 16px; font-weight: bold; }
pre { background: #e6e6e6; padding: 4px 8px; margin: 4px 0; white-space: pre-wrap; }
.wide { overflow-x: auto; } svg { min-width: 760px; max-width: 100%; height: auto; }
line { stroke: #ddd; } text { font-size: 13px; fill: #1c1c1c; }
.label, .detail { font: 12.5px monospace; text-anchor: end; }
.detail { font-size: 11.5px; fill: #555; } .tick { text-anchor: middle; fill: #555; }
.value { paint-order: stroke; stroke: #fff; stroke-width: 4px; }
.waiting { fill: #e69f00; background: #e69f00; } .transfer { fill: #0b5c99; background: #0b5c99; }
.key { display: inline-block; width: 12px; height: 12px; margin: 0 5px 0 12px;
       print-color-adjust: exact; }
summary { cursor: pointer; margin: 6px 0; }
table { border-collapse: collapse; font-size: 13px; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: 3px 6px; border-bottom: 1px solid #ddd; }
td { max-width: 140px; } .number { text-align: right; white-space: nowrap; }
</style>
)";

constexpr std::string_view legend = R"(<span class="key waiting"></span>waiting for late ranks)"
                                    R"(<span class="key transfer"></span>transfer)";

std::string finding_html(const Finding& finding, std::size_t number) {
    std::string html =
        fmt::format(R"(<section class="finding{}">)", finding.seconds ? "" : " stuck");
    if (finding.seconds) {
        html += element(R"(span class="saving")", "may save " + time_text(*finding.seconds));
    }
    html += element("h3", fmt::format("{}. {}", number, finding.title));
    html += element("p", finding.evidence) + "<ul>";
    for (const Advice& advice : finding.advice) {
        html += fmt::format("<li>{}{}</li>", escaped(advice.text),
                            advice.command.empty() ? "" : element("pre", advice.command));
    }
    html += "</ul>";
    if (!finding.manual.empty()) {
        html += element(R"(p class="note")", "In the manual: " + finding.manual);
    }
    return html + "</section>\n";
}

// The costliest of `bars`, which are in that order. `caption` is markup.
std::string plot(std::string_view title, std::string_view caption, std::span<const Bar> bars) {
    if (bars.empty()) {
        return "";
    }
    std::string html = fmt::format("{}<p class=\"note\">{}</p>\n{}", element("h2", title), caption,
                                   bar_chart(title, bars.first(std::min(most_bars, bars.size()))));
    if (bars.size() > most_bars) {
        html += element(R"(p class="note")", fmt::format("Not drawn: {} more, of at most {} each.",
                                                         bars.size() - most_bars,
                                                         time_text(bars[most_bars].times.total())));
    }
    return html;
}

Bar bar_of(std::string label, std::string detail, Times times, double whole) {
    return {std::move(label), std::move(detail), times,
            fmt::format("{} ({})", time_text(times.total()), percent_text(times.total(), whole))};
}

std::string time_plots(const Profile& profile) {
    const double run = profile.job().seconds;
    std::vector<Bar> rows;
    for (const RowIndex index : profile.rows()) {
        const Row& row = profile.row(index);
        rows.push_back(bar_of(
            call_text(row),
            fmt::format("{} on {}", counted(row.calls, "call"), profile.label(index.communicator)),
            {row.waiting_seconds, row.transfer_seconds}, run));
    }
    std::vector<Bar> collectives;
    for (const auto& [collective, times] : profile.collectives()) {
        collectives.push_back(bar_of(collective, "", times, run));
    }
    if (rows.size() <= most_bars) {
        collectives.clear();  // the rows show it all
    }
    return plot("Time by collective",
                fmt::format("The average rank's time, and its share of the run. {}", legend),
                collectives) +
           plot("The costliest calls",
                fmt::format("The mean time of the ranks that made them, and its share of the "
                            "run. {}",
                            legend),
                rows);
}

std::string lateness_plots(const Profile& profile) {
    const double all = profile.late_seconds();
    std::vector<Bar> ranks;
    for (const LateRank& late : profile.job().late_ranks) {
        ranks.push_back(bar_of(profile.rank_text(late.rank), "", {late.seconds, 0}, all));
    }
    std::vector<Bar> hosts;
    if (ranks.size() > most_bars && profile.job().hosts.size() > 1) {
        for (const LateHost& host : profile.late_hosts()) {
            hosts.push_back(bar_of(host.name, "", {host.seconds, 0}, all));
        }
    }
    return plot("Late ranks",
                "The time that the other ranks, added up, waited for each, and its share of all "
                "waiting.",
                ranks) +
           plot("Late hosts", "The same, added up over the ranks of each host.", hosts);
}

using Cells = std::vector<std::string>;

// The columns from `first_number` on hold numbers.
std::string table(std::string_view title, const Cells& headings, std::size_t first_number,
                  std::span<const Cells> lines) {
    if (lines.empty()) {
        return "";
    }
    const auto line_html = [&](const std::string& tag, const Cells& cells) {
        std::string html = "<tr>";
        for (std::size_t column = 0; column < cells.size(); ++column) {
            html +=
                element(column < first_number ? tag : tag + R"( class="number")", cells[column]);
        }
        return html + "</tr>\n";
    };
    std::string html =
        fmt::format("{}<details{}><summary>{}</summary><div class=\"wide\"><table>\n{}",
                    element("h2", title), lines.size() <= most_unfolded_lines ? R"( open="")" : "",
                    counted(lines.size(), "row"), line_html("th", headings));
    for (const Cells& cells : lines) {
        html += line_html("td", cells);
    }
    return html + "</table></div></details>\n";
}

std::string rows_table(const Profile& profile) {
    std::vector<Cells> lines;
    for (const RowIndex index : profile.rows()) {
        const Row& row = profile.row(index);
        lines.push_back({call_text(row), profile.label(index.communicator),
                         fmt::format("{}, {}, {}", row.algorithm, row.protocol, row.source),
                         paths_text(row), std::to_string(row.calls), time_text(row.least_seconds),
                         time_text(row.mean_seconds), time_text(row.greatest_seconds),
                         time_text(row.waiting_seconds),
                         row.late_rank ? std::to_string(*row.late_rank) : ""});
    }
    return table("All calls",
                 {"Call", "Communicator", "Decision", "Paths", "Calls", "Least", "Mean", "Greatest",
                  "Waiting", "Late rank"},
                 4, lines);
}

std::string communicators_table(const Profile& profile) {
    std::vector<Cells> lines;
    for (const Communicator& communicator : profile.job().communicators) {
        lines.push_back({profile.label(lines.size()), shortened(joined(communicator.names), 300),
                         ranks_text(communicator.ranks), std::to_string(communicator.size),
                         std::to_string(communicator.nodes)});
    }
    return table("Communicators", {"Communicator", "Names", "Reported by", "Size", "Nodes"}, 3,
                 lines);
}

}  // namespace

std::string as_html(const Profile& profile, const Diagnosis& diagnosis) {
    std::string html = fmt::format("{}{}</head>\n<body>{}\n", head, element("title", diagnosis.job),
                                   element("h1", diagnosis.job));
    for (const std::string& line : diagnosis.summary) {
        html += element("p", line);
    }
    html += diagnosis.findings.empty() ? "" : element("h2", "Findings");
    std::size_t number = 0;
    for (const Finding& finding : diagnosis.findings) {
        html += finding_html(finding, ++number);
    }
    return html + time_plots(profile) + lateness_plots(profile) + rows_table(profile) +
           communicators_table(profile) + "</body></html>\n";
}

}  // namespace gpu_tuned::tools::report
