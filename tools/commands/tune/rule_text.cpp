#include "commands/tune/rule_text.hpp"

#include <set>
#include <stdexcept>

#include "rules/formats/encoding.hpp"
#include "rules/rule_file.hpp"
#include "rules/writer.hpp"

namespace gpu_tuned::tune {
namespace {

constexpr std::string_view title = "# gpu-tuned tune adds its rules below the header.";

constexpr CsvColumns columns{.segment = true, .memory = true};

struct Line {
    Rule rule;
    std::string note{};
};

std::string line_of(const Rule& rule) { return csv_line(rule, name_of(rule.collective), columns); }

bool overlap(Bounds a, Bounds b) { return a.min <= b.max && b.min <= a.max; }

bool is_blank(std::string_view text) {
    return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

std::vector<Rule> rules_in(std::string_view text, const std::string& path) {
    if (is_blank(text)) {
        return {};
    }
    const LoadedRules loaded = parse_rules(text, path);
    if (loaded.has_errors()) {
        throw std::runtime_error(messages_for_job(loaded).front());
    }
    if (loaded.rules->format() != Format::csv) {
        throw std::runtime_error(
            fmt::format("{} is {}, and tune writes CSV; see `gpu-tuned convert`", path,
                        name_of(loaded.rules->format())));
    }
    return {loaded.rules->rules().begin(), loaded.rules->rules().end()};
}

std::vector<std::string> lines_in(std::string_view text) {
    const std::string plain = is_blank(text) ? "" : plain_text(text);
    std::vector<std::string> lines;
    for (std::string_view rest = plain; !rest.empty();) {
        lines.emplace_back(take_until(rest, '\n'));
    }
    return lines;
}

// The sizes between sorted findings were not measured, and so have no winner either.
std::vector<Finding> with_holes(const std::vector<Finding>& findings) {
    std::vector<Finding> all = findings;
    for (std::size_t index = 1; index < findings.size(); ++index) {
        const Finding& below = findings[index - 1];
        const Finding& above = findings[index];
        if (below.collective == above.collective && below.bytes.max + 1 < above.bytes.min) {
            all.push_back({below.collective, {below.bytes.max + 1, above.bytes.min - 1}, {}});
        }
    }
    return merged(all);
}

// The new lines for one shape of communicator, and what they mean for the old rules.
class ShapeEdit {
public:
    ShapeEdit(const std::vector<Rule>& old_rules, const Results& results)
        : results_(results), findings_(merged(results.findings)), old_rules_(old_rules) {
        add_winners();
        fill_gaps();
        std::ranges::sort(lines_, {}, [](const Line& line) {
            return std::pair(line.rule.collective, line.rule.bytes);
        });
        judge_old_rules();
    }

    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }
    [[nodiscard]] const std::map<int, Change::Kind>& fate_by_line() const { return fate_by_line_; }

private:
    using enum Change::Kind;

    [[nodiscard]] bool is_like_ours(const Rule& rule) const {
        return rule.scope == results_.scope && rule.memory == results_.memory && !rule.persistent &&
               rule.grouped_calls == 1;
    }

    [[nodiscard]] bool is_for_this_job(const Rule& rule) const {
        return rule.grouped_calls == 1 && rule.is_for(results_.memory.value_or(MemoryKind::host)) &&
               rule.scope.contains(static_cast<int>(results_.scope.ranks.min),
                                   results_.scope.nodes);
    }

    // The first match wins, so a line that keeps some of its sizes need not be cut.
    void judge_old_rules() {
        std::map<Collective, Coverage> added;
        for (const Line& line : lines_) {
            added[line.rule.collective].add(line.rule.bytes);
        }
        std::map<Collective, Coverage> taken = added;  // by the lines above the one at hand
        std::set<int> in_use;  // "reducescatter" is two rules, and one of them may be
        for (const Rule& rule : old_rules_) {
            if (!is_like_ours(rule) || !taken[rule.collective].missing_from(rule.bytes).empty()) {
                in_use.insert(rule.line);
            }
            if (!is_for_this_job(rule)) {
                continue;
            }
            if (added[rule.collective].overlaps(rule.bytes)) {
                fate_by_line_.insert_or_assign(rule.line, overridden);
            } else if (!rule.defers() && was_measured(rule)) {
                fate_by_line_.try_emplace(rule.line, kept);
            }
            if (is_like_ours(rule) &&
                !rule.restriction({static_cast<int>(rule.scope.ranks.min), rule.scope.nodes})) {
                taken[rule.collective].add(rule.bytes);
            }
        }
        for (auto& [line, fate] : fate_by_line_) {
            if (fate == overridden && !in_use.contains(line)) {
                fate = replaced;
            }
        }
    }

    [[nodiscard]] bool was_measured(const Rule& rule) const {
        return std::ranges::any_of(findings_, [&](const Finding& finding) {
            return finding.collective == rule.collective && overlap(finding.bytes, rule.bytes);
        });
    }

    [[nodiscard]] Rule rule_for(const Finding& finding) const {
        Rule rule;
        rule.collective = finding.collective;
        rule.scope = results_.scope;
        rule.memory = results_.memory;
        rule.bytes = finding.bytes;
        return rule;
    }

    void add_winners() {
        for (const Finding& finding : findings_) {
            if (const std::optional<Winner>& winner = finding.winner) {
                const auto& [algorithm, protocol, channels, segment_bytes] = winner->candidate;
                Rule rule = rule_for(finding);
                rule.algorithm = algorithm;
                rule.params = {protocol, channels, segment_bytes};
                lines_.push_back(
                    {rule, fmt::format("{}: {}", results_.workload, describe_gain(*winner))});
            }
        }
    }

    // `check` warns of sizes between two rules that have none, so those say "default". Where an
    // older rule applies, there is no gap, and it is not to be hidden. An older "default" within
    // the gap is written anew, so that the lines stay in order.
    void fill_gaps() {
        std::vector<Rule> rules = old_rules_;
        for (const Line& line : lines_) {
            rules.push_back(line.rule);
        }
        for (const Finding& finding : with_holes(findings_)) {
            bool has_below = false;
            bool has_above = false;
            bool is_covered = false;
            for (const Rule& rule : rules) {
                if (rule.collective == finding.collective && is_for_this_job(rule)) {
                    has_below |= rule.scope == results_.scope && rule.bytes.max < finding.bytes.min;
                    has_above |= rule.scope == results_.scope && rule.bytes.min > finding.bytes.max;
                    const bool is_the_gap = rule.defers() && is_like_ours(rule) &&
                                            rule.bytes.within(finding.bytes) == rule.bytes;
                    is_covered |= !is_the_gap && overlap(rule.bytes, finding.bytes);
                }
            }
            if (has_below && has_above && !is_covered) {
                lines_.push_back({rule_for(finding)});
            }
        }
    }

    const Results& results_;
    std::vector<Finding> findings_;
    const std::vector<Rule>& old_rules_;
    std::vector<Line> lines_;
    std::map<int, Change::Kind> fate_by_line_;
};

class Editor {
public:
    Editor(std::string_view old_text, const std::string& path, std::span<const Results> all)
        : path_(path), old_rules_(rules_in(old_text, path)), old_lines_(lines_in(old_text)) {
        for (const Results& results : all) {
            const ShapeEdit edit(old_rules_, results);
            lines_.insert(lines_.end(), edit.lines().begin(), edit.lines().end());
            for (const auto& [line, fate] : edit.fate_by_line()) {
                // A line for several shapes is reported by the most that happens to it.
                Change::Kind& known = fate_by_line_.try_emplace(line, fate).first->second;
                known = std::min(known, fate);
            }
        }
    }

    [[nodiscard]] bool adds_rules() const { return !lines_.empty(); }

    [[nodiscard]] std::string text() const {
        // A column and not a comment, which a spreadsheet would leave in the cell before it.
        const std::string header = csv_header(columns) + ",note";
        std::string text = fmt::format("{}\n{}\n", title, header);
        for (const auto& [rule, note] : lines_) {
            text += fmt::format("{}{}{}\n", line_of(rule), note.empty() ? "" : ",", note);
        }
        int number = 0;
        for (const std::string& line : old_lines_) {
            ++number;
            if (!is_replaced(number) && (number > 2 || (line != title && line != header))) {
                text += line + "\n";
            }
        }
        require_same_meaning(text);
        return text;
    }

    [[nodiscard]] std::vector<Change> changes() const {
        std::vector<Change> all;
        all.reserve(fate_by_line_.size());
        for (const auto& [line, kind] : fate_by_line_) {
            all.push_back({kind, line, old_lines_.at(line - 1)});
        }
        return all;
    }

private:
    [[nodiscard]] bool is_replaced(int line) const {
        const auto fate = fate_by_line_.find(line);
        return fate != fate_by_line_.end() && fate->second == Change::Kind::replaced;
    }

    // Below a header, a title row or an empty first column no longer reads as it did.
    void require_same_meaning(const std::string& text) const {
        std::vector<Rule> staying = old_rules_;
        std::erase_if(staying, [&](const Rule& rule) { return is_replaced(rule.line); });
        const LoadedRules loaded = parse_rules(text, path_);
        if (loaded.has_errors() || loaded.rules->rules().size() != lines_.size() + staying.size() ||
            !std::ranges::equal(loaded.rules->rules().subspan(lines_.size()), staying, {}, line_of,
                                line_of)) {
            throw std::runtime_error(
                fmt::format("the lines of {} would read differently below new ones; first rewrite "
                            "it with `gpu-tuned convert --to csv`",
                            path_));
        }
    }

    const std::string& path_;
    std::vector<Rule> old_rules_;
    std::vector<std::string> old_lines_;
    std::vector<Line> lines_;  // the new ones
    std::map<int, Change::Kind> fate_by_line_;
};

}  // namespace

std::string describe_gain(const Winner& winner) {
    return fmt::format("{:.2f}x {}", winner.speedup, name_of(winner.beaten));
}

Edit with_results(std::string_view old_text, const std::string& path,
                  std::span<const Results> results) {
    const Editor editor(old_text, path, results);
    std::string text = editor.text();  // even if it is not used, so that a refusal comes early
    if (!editor.adds_rules() && !is_blank(old_text)) {
        text = old_text;
    }
    return {std::move(text), editor.changes()};
}

}  // namespace gpu_tuned::tune
