#include "rules/formats/readers.hpp"
#include "rules/writer.hpp"

namespace gpu_tuned {
namespace {

// The classic format has lower bounds only, so a hole needs an entry too: it has no owner.
using Entries = std::map<std::uint64_t, std::optional<std::size_t>>;

Entries entries_of(const FirstCover& cover, std::uint64_t from) {
    Entries entries{{from, std::nullopt}};
    for (const auto& [max, piece] : cover.pieces()) {
        if (max >= from) {
            entries[std::max(piece.range.min, from)] = piece.owner;
            if (max != unbounded) {
                entries[max + 1] = std::nullopt;
            }
        }
    }
    return entries;
}

std::string commented(const auto& values, std::string_view comment) {
    return fmt::format("{:<23} # {}\n", values, comment);
}

class ClassicWriter {
public:
    explicit ClassicWriter(RuleWriter& writer) : writer_(writer) {}

    std::string write() {
        std::string body;
        int collectives = 0;
        for (std::size_t id = 0; id < collective_count; ++id) {
            const auto collective = static_cast<Collective>(id);
            const std::vector<RuleBlock> blocks = writer_.blocks_of(collective);
            if (blocks.empty()) {
                continue;
            }
            if (collective == Collective::reduce_local) {
                throw Inexpressible{blocks.front().line, "reduce_local, which has no id"};
            }
            ++collectives;
            body += "\n" + commented(id, name_of(collective)) + write_blocks(blocks);
        }
        // Open MPI 4.1.4 and others refuse the marker, so it is there only if it must be.
        const std::string marker =
            needs_version_2_ ? fmt::format("{}2\n", classic_version_marker) : "";
        return marker + commented(collectives, "collectives") + body;
    }

private:
    std::string write_blocks(const std::vector<RuleBlock>& blocks) {
        FirstCover cover;
        for (std::size_t i = 0; i < blocks.size(); ++i) {
            if (blocks[i].scope.nodes != Scope::any_nodes) {
                throw Inexpressible{blocks[i].line, fmt::format("a condition on nodes ({})",
                                                                describe(blocks[i].scope))};
            }
            cover.add(blocks[i].scope.ranks, i);
        }
        const Entries entries = entries_of(cover, 1);
        std::string text = commented(entries.size(), "communicator sizes");
        for (const auto& [ranks, owner] : entries) {
            text += commented(ranks, "ranks and more");
            text += owner ? write_rules(blocks[*owner].rules) : write_rules({});
        }
        return text;
    }

    std::string write_rules(const std::vector<const Rule*>& rules) {
        const Entries entries = entries_of(first_choices(rules), 0);
        std::string text =
            commented(entries.size(), "rules: bytes, algorithm, fanout, segment size");
        for (const auto& [bytes, owner] : entries) {
            text += write_rule(bytes, owner ? *rules[*owner] : Rule{});
        }
        return text;
    }

    FirstCover first_choices(const std::vector<const Rule*>& rules) {
        FirstCover cover;
        std::map<const Algorithm*, Coverage> may_be_passed_over;
        for (std::size_t i = 0; i < rules.size(); ++i) {
            const Rule& rule = *rules[i];
            if (rule.persistent) {
                throw Inexpressible{rule.line, "a condition on persistent calls"};
            }
            if (rule.memory) {
                throw Inexpressible{rule.line,
                                    fmt::format("a condition on memory ({} only); csv and json can",
                                                name_of(*rule.memory))};
            }
            for (const auto& [algorithm, sizes] : may_be_passed_over) {
                if (!rule.defers() && algorithm != rule.algorithm && sizes.overlaps(rule.bytes)) {
                    writer_.lose(rule, "a second choice for calls that pass an earlier rule over");
                }
            }
            if (rule.algorithm != nullptr && rule.algorithm->restriction != nullptr) {
                for (const Bounds part : cover.covered().missing_from(rule.bytes)) {
                    may_be_passed_over[rule.algorithm].add(part);
                }
            }
            cover.add(rule.bytes, i);
        }
        return cover;
    }

    std::string write_rule(std::uint64_t bytes, const Rule& rule) {
        writer_.count_rule(rule);
        note_if_unknown_to_tuned(writer_, rule);
        const OptionalParams details = RuleWriter::effective_details(rule);
        if (details.protocol) {
            writer_.lose(rule, "a protocol");
        }
        if (details.channels > 0) {
            writer_.lose(rule, "channels");
        }
        needs_version_2_ |= details.max_requests > 0;
        return commented(
            fmt::format("{} {} {} {}{}", bytes, rule.defers() ? 0 : rule.algorithm->number,
                        details.fanout, details.segment_bytes,
                        details.max_requests > 0 ? fmt::format(" {}", details.max_requests) : ""),
            rule.defers() ? "no choice" : rule.algorithm_name());
    }

    RuleWriter& writer_;
    bool needs_version_2_ = false;
};

}  // namespace

std::string write_classic(RuleWriter& writer) { return ClassicWriter(writer).write(); }

}  // namespace gpu_tuned
