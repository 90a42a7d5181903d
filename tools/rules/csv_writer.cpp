#include "rules/formats/csv_fields.hpp"
#include "rules/writer.hpp"

namespace gpu_tuned {
namespace {

std::string number_or_wildcard(std::uint64_t value, bool is_open) {
    return is_open ? "-1" : std::to_string(value);
}

// Without a value there, a line's channels, ll and ll128 would count as tuned for NCCL.
bool needs_segment_column(const Rule& rule) {
    return rule.params.segment_bytes > 0 || (rule.has_kernel_params() && !rule.is_plain_csv);
}

bool needs_memory_column(const Rule& rule) { return rule.memory.has_value(); }

class CsvWriter {
public:
    explicit CsvWriter(RuleWriter& writer) : writer_(writer) {}

    std::string write() {
        if (writer_.source().format() == Format::csv) {
            lines_.assign(writer_.source().rules().begin(), writer_.source().rules().end());
        } else {
            for (std::size_t index = 0; index < collective_count; ++index) {
                add_blocks(static_cast<Collective>(index));
            }
        }
        columns_ = {.segment = needs_column(csv_segment_heading, needs_segment_column),
                    .memory = needs_column(csv_memory_heading, needs_memory_column)};
        std::string text =
            (columns_.segment || columns_.memory ? "" : "# ") + csv_header(columns_) + "\n";
        for (std::size_t i = 0; i < lines_.size(); ++i) {
            const bool is_pair = i + 1 < lines_.size() && are_one_line(lines_[i], lines_[i + 1]);
            text += line_of(lines_[i], is_pair ? "reducescatter" : name_in_csv(lines_[i]));
            i += is_pair ? 1 : 0;
        }
        return text;
    }

private:
    // NCCL does not know our columns, so only a file that needs one gets it.
    bool needs_column(std::string_view heading, bool (*is_needed_by)(const Rule&)) {
        const auto first = std::ranges::find_if(lines_, is_needed_by);
        if (first != lines_.end() && writer_.source().format() != Format::csv) {
            writer_.note(first->line,
                         fmt::format("NCCL and RCCL do not know the column {}", heading));
        }
        return first != lines_.end();
    }

    [[nodiscard]] bool are_one_line(const Rule& a, const Rule& b) const {
        return writer_.source().format() == Format::csv && a.line == b.line;
    }

    static std::string_view name_in_csv(const Rule& rule) {
        return rule.collective == Collective::bcast ? "broadcast" : name_of(rule.collective);
    }

    // CSV has one rank count or all. "From 16 on" becomes all, after each count below has been
    // given lines of its own. Returns the first count that needs none, or 0 if no block is like
    // that.
    static std::uint64_t first_wildcard_count(const std::vector<RuleBlock>& blocks) {
        std::uint64_t first = 0;
        bool is_needed = false;
        for (const RuleBlock& block : blocks) {
            const auto [min, max] = block.scope.ranks;
            first = std::max(first, max == unbounded ? min : max + 1);
            is_needed |= max == unbounded && min > 0;
        }
        return is_needed ? first : 0;
    }

    void add_blocks(Collective collective) {
        std::vector<RuleBlock> blocks = writer_.blocks_of(collective);
        while (!blocks.empty() && blocks.back().rules.empty()) {
            blocks.pop_back();
        }
        if (const std::uint64_t first = first_wildcard_count(blocks); first > 0) {
            Coverage listed;
            for (const RuleBlock& block : blocks) {
                const Bounds ranks{block.scope.ranks.min,
                                   std::min(block.scope.ranks.max, first - 1)};
                add_block(collective, block, ranks);
                if (block.scope.nodes == Scope::any_nodes && ranks.min <= ranks.max) {
                    listed.add(ranks);
                }
            }
            for (const Bounds ranks : listed.missing_from({1, first - 1})) {
                add_block(collective, {}, ranks);
            }
            std::erase_if(blocks,
                          [](const auto& block) { return block.scope.ranks.max < unbounded; });
        }
        for (const RuleBlock& block : blocks) {
            const Bounds ranks = block.scope.ranks;
            add_block(collective, block, ranks.max == unbounded ? Bounds{} : ranks);
        }
        while (!lines_.empty() && lines_.back().defers()) {
            lines_.pop_back();
        }
    }

    void add_block(Collective collective, const RuleBlock& block, Bounds ranks) {
        const bool is_spread = block.scope.nodes == Scope::node_per_rank;
        if (ranks.is_everything()) {
            if (is_spread) {
                throw Inexpressible{block.line, describe(block.scope)};
            }
            add_lines(collective, block, {ranks, block.scope.nodes});
            return;
        }
        for (std::uint64_t count = std::max<std::uint64_t>(ranks.min, 1); count <= ranks.max;
             ++count) {
            add_lines(collective, block,
                      {{count, count}, is_spread ? static_cast<int>(count) : block.scope.nodes});
        }
    }

    // The last line keeps the scan from going on to the next block.
    void add_lines(Collective collective, const RuleBlock& block, const Scope& scope) {
        Rule end;
        end.collective = collective;
        end.line = block.line;
        const auto add = [&](const Rule& rule) {
            writer_.count_rule(rule);
            lines_.emplace_back(rule).scope = scope;
        };
        for (const Rule* rule : block.rules) {
            add(*rule);
        }
        add(end);
    }

    void report_losses(const Rule& rule) {
        const OptionalParams details = RuleWriter::effective_details(rule);
        if (details.fanout > 0) {
            writer_.lose(rule, "a fanout");
        }
        if (details.max_requests > 0) {
            writer_.lose(rule, "max_requests");
        }
        if (!rule.params.protocol) {
            writer_.note(rule.line,
                         "NCCL and RCCL do not know 'default' as an algorithm or protocol");
        }
    }

    std::string line_of(const Rule& rule, std::string_view collective) {
        report_losses(rule);
        return csv_line(rule, collective, columns_) + "\n";
    }

    RuleWriter& writer_;
    std::vector<Rule> lines_;
    CsvColumns columns_;
};

}  // namespace

std::string csv_header(CsvColumns columns) {
    std::string text;
    for (const std::string_view name : csv_field_names) {
        text += fmt::format("{}{}", text.empty() ? "" : ",", name);
    }
    text += columns.segment ? fmt::format(",{}", csv_segment_heading) : "";
    return columns.memory ? fmt::format("{},{}", text, csv_memory_heading) : text;
}

std::string csv_line(const Rule& rule, std::string_view collective, CsvColumns columns) {
    const OptionalParams& details = rule.params;
    const auto positive = [](int value) { return value > 0 ? value : -1; };
    std::string own_cells;
    if (columns.segment) {
        own_cells += ",";
        if (!rule.is_tuned_for_nccl()) {
            own_cells += number_or_wildcard(details.segment_bytes, details.segment_bytes == 0);
        }
    }
    if (columns.memory) {
        own_cells += fmt::format(",{}", rule.memory ? name_of(*rule.memory) : "any");
    }
    return fmt::format("{},{},{},{},{},{},{},{},{},{}{}", collective, rule.bytes.min,
                       number_or_wildcard(rule.bytes.max, rule.bytes.max == unbounded),
                       rule.defers() ? "default" : rule.algorithm_name(),
                       details.protocol ? name_of(*details.protocol) : "default",
                       positive(details.channels), positive(rule.scope.nodes),
                       number_or_wildcard(rule.scope.ranks.min, rule.scope.ranks.is_everything()),
                       rule.grouped_calls == 1 ? -1 : rule.grouped_calls,
                       rule.persistent ? static_cast<int>(*rule.persistent) : -1,
                       own_cells == "," ? "" : own_cells);
}

std::string write_csv(RuleWriter& writer) { return CsvWriter(writer).write(); }

}  // namespace gpu_tuned
