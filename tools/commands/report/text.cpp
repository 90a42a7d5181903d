// The answer for a terminal.
#include "common/text.hpp"
#include "commands/report/outputs.hpp"
#include "commands/report/wording.hpp"

namespace gpu_tuned::tools::report {
namespace {

constexpr std::size_t columns = 100;
constexpr std::size_t most_rows = 10;
constexpr std::size_t most_late_ranks = 5;

// Later lines are indented as far as `lead` is long.
std::string wrapped(const std::string& lead, std::string_view text) {
    std::string lines = lead;
    std::size_t column = lead.size();
    while (!text.empty()) {
        const std::string_view word = take_until(text, ' ');
        if (column > lead.size()) {
            const bool fits = column + 1 + word.size() <= columns;
            lines += fits ? " " : "\n" + std::string(lead.size(), ' ');
            column = fits ? column + 1 : lead.size();
        }
        lines += word;
        column += word.size();
    }
    return lines + '\n';
}

std::string finding_text(const Finding& finding, std::size_t number) {
    const std::string lead = fmt::format("{}. ", number);
    const std::string indent(lead.size(), ' ');
    const std::string saving =
        finding.seconds ? fmt::format(" (may save {})", time_text(*finding.seconds)) : "";
    std::string text = wrapped(lead, finding.title + saving) + wrapped(indent, finding.evidence);
    for (const Advice& advice : finding.advice) {
        text += wrapped(indent + "- ", advice.text);
        text += advice.command.empty() ? "" : fmt::format("{}      {}\n", indent, advice.command);
    }
    return finding.manual.empty()
               ? text
               : fmt::format("{}{}In the manual: {}\n", text, indent, finding.manual);
}

std::string rest_text(std::size_t all, std::size_t shown, std::string_view noun) {
    return all <= shown ? ""
                        : fmt::format("and {}, which --json lists\n", counted(all - shown, noun));
}

std::string rows_text(const Profile& profile) {
    const std::span<const RowIndex> rows = profile.rows();
    std::string text =
        "\nThe costliest calls, by the mean time of the ranks that made them:\n"
        "    time  of run   waiting  transfer      calls  call\n";
    for (const RowIndex index : rows.first(std::min(most_rows, rows.size()))) {
        const Row& row = profile.row(index);
        text += fmt::format("{:>8}  {:>6}  {:>8}  {:>8}  {:>9}  {}\n", time_text(row.mean_seconds),
                            percent_text(row.mean_seconds, profile.job().seconds),
                            time_text(row.waiting_seconds), time_text(row.transfer_seconds),
                            row.calls, profile.row_text(index));
    }
    return text + rest_text(rows.size(), most_rows, "more row");
}

std::string late_ranks_text(const Profile& profile) {
    const std::span<const LateRank> ranks = profile.job().late_ranks;
    std::string text = "\nLate ranks, by the time that the others, added up, waited for them:\n";
    for (const LateRank& late : ranks.first(std::min(most_late_ranks, ranks.size()))) {
        text += fmt::format("{:>8}  {:>6}  {}\n", time_text(late.seconds),
                            percent_text(late.seconds, profile.late_seconds()),
                            profile.rank_text(late.rank));
    }
    return text + rest_text(ranks.size(), most_late_ranks, "more rank");
}

}  // namespace

std::string as_text(const Profile& profile, const Diagnosis& diagnosis) {
    std::string text = diagnosis.job + '\n';
    for (const std::string& line : diagnosis.summary) {
        text += wrapped("", line);
    }
    std::size_t number = 0;
    for (const Finding& finding : diagnosis.findings) {
        text += '\n' + finding_text(finding, ++number);
    }
    text += profile.rows().empty() ? "" : rows_text(profile);
    text += profile.job().late_ranks.empty() ? "" : late_ranks_text(profile);
    return text;
}

}  // namespace gpu_tuned::tools::report
