#include "commands/bench/report.hpp"

#include <cmath>
#include <iostream>
#include <map>
#include <variant>

#include "cli/output.hpp"
#include "measure/workload.hpp"

namespace gpu_tuned::bench {
namespace {

using enum Collective;

struct Cell {
    const char* key;      // in CSV and JSON
    const char* heading;  // in the table; null for a column that it leaves out
    int width;            // negative: flush left
    std::variant<std::monostate, std::string, std::size_t, double> value;
};

// As nccl-tests have it: the share of the size that the busiest rank must at least send.
double bus_factor(Collective collective, double ranks) {
    switch (collective) {
        case allreduce:
            return 2 * (ranks - 1) / ranks;
        case bcast:
        case reduce:
        case scan:
        case exscan:
        case reduce_local:
            return 1;
        default:
            return (ranks - 1) / ranks;
    }
}

bool reduces(Subject subject) {
    const auto* const collective = std::get_if<Collective>(&subject);
    return collective != nullptr && has_op(*collective);
}

std::vector<Cell> cells_of(const Row& row, const Setting& setting) {
    using Value = decltype(Cell::value);
    const auto time = [](const auto& baseline) {
        return baseline ? baseline->seconds * 1e6 : Value{};
    };
    const auto ratio = [](const auto& baseline) { return baseline ? baseline->speedup : Value{}; };
    const auto whole = [](int number) { return static_cast<std::size_t>(number); };
    const auto words = [](const std::string& text) { return text.empty() ? Value{} : text; };
    const double bandwidth = static_cast<double>(row.bytes) / row.seconds / 1e9;
    const bool has_nccl = !setting.nccl.empty();
    const auto* const collective = std::get_if<Collective>(&row.subject);
    const auto of_calls = [&](const char* heading) {
        return collective != nullptr ? heading : nullptr;
    };
    const double bus_share = collective != nullptr ? bus_factor(*collective, setting.ranks) : 1;
    std::vector<Cell> cells{
        {"collective", nullptr, 0, subject_name(row.subject)},
        {"ranks", nullptr, 0, whole(setting.ranks)},
        {"nodes", nullptr, 0, whole(setting.nodes)},
        {"memory", nullptr, 0, std::string(name_of(setting.memory))},
        {"type", nullptr, 0, row.subject == Subject(barrier) ? Value{} : setting.type},
        {"op", nullptr, 0, reduces(row.subject) ? setting.op : Value{}},
        {"bytes", "size (B)", 11, row.bytes},
        {"count", of_calls("count"), 10, row.count},
        {"form", "form", -12, std::string(name_of(row.form))},
        {"algorithm", of_calls("algorithm"), -21, words(row.algorithm)},
        {"time_us", "time (us)", 11, row.seconds * 1e6},
        {"algbw_gbps", "algbw (GB/s)", 12, bandwidth},
        {"busbw_gbps", of_calls("busbw (GB/s)"), 12, bandwidth * bus_share},
        {"slowest_rank", of_calls("slowest"), 7, whole(row.slowest_rank)},
        {"stock_us", "stock (us)", 11, time(row.stock)},
        {"vs_stock", "vs stock", 8, ratio(row.stock)},
        {"nccl_us", has_nccl ? "nccl (us)" : nullptr, 11, time(row.nccl)},
        {"vs_nccl", has_nccl ? "vs nccl" : nullptr, 7, ratio(row.nccl)},
        {"vs_blocking", setting.compares_forms ? "vs blocking" : nullptr, 11, ratio(row.blocking)},
        {"path", setting.traces_path ? "path" : nullptr, 4, words(row.path)},
    };
    if (collective == nullptr) {
        cells.insert(cells.end(), {{"messages", "messages", 8, row.messages},
                                   {"carrier", "carrier", 9, row.carrier}});
    }
    return cells;
}

std::string text_of(const Cell& cell, Layout layout) {
    if (const auto* real = std::get_if<double>(&cell.value)) {
        return layout == Layout::csv ? fmt::format("{:.6g}", *real) : fmt::format("{:.2f}", *real);
    }
    if (const auto* whole = std::get_if<std::size_t>(&cell.value)) {
        return std::to_string(*whole);
    }
    const auto* words = std::get_if<std::string>(&cell.value);
    return words != nullptr ? *words : layout == Layout::csv ? "" : "-";
}

void print_line(std::ostream& stream, const std::vector<Cell>& cells, Layout layout,
                bool is_header) {
    std::vector<std::string> texts;
    for (const Cell& cell : cells) {
        if (layout == Layout::csv) {
            texts.push_back(is_header ? cell.key : text_of(cell, layout));
        } else if (cell.heading != nullptr) {
            const std::string text = is_header ? cell.heading : text_of(cell, layout);
            texts.push_back(cell.width < 0 ? fmt::format("{:<{}}", text, -cell.width)
                                           : fmt::format("{:>{}}", text, cell.width));
        }
    }
    stream << tools::joined(texts, layout == Layout::csv ? "," : "  ") + "\n" << std::flush;
}

// All rows of one form against one baseline.
struct Comparison {
    const char* baseline = nullptr;
    int rows = 0;
    double sum_of_logs = 0;
    double worst = HUGE_VAL;
    const Row* worst_row = nullptr;

    [[nodiscard]] double geometric_mean() const { return std::exp(sum_of_logs / rows); }
};

std::vector<Comparison> comparisons_of(const std::vector<Row>& rows) {
    std::vector<Comparison> all;
    for (const auto& [name, baseline] :
         {std::pair{"stock", &Row::stock}, std::pair{"nccl", &Row::nccl},
          std::pair{"blocking", &Row::blocking}}) {
        std::map<job::Form, Comparison> by_form;
        for (const Row& row : rows) {
            if (const auto& against = row.*baseline) {
                Comparison& comparison = by_form[row.form];
                comparison.baseline = name;
                ++comparison.rows;
                comparison.sum_of_logs += std::log(against->speedup);
                if (against->speedup < comparison.worst) {
                    comparison.worst = against->speedup;
                    comparison.worst_row = &row;
                }
            }
        }
        for (const auto& [form, comparison] : by_form) {
            all.push_back(comparison);
        }
    }
    return all;
}

}  // namespace

std::string subject_name(Subject subject) {
    const auto* const pattern = std::get_if<Pattern>(&subject);
    return pattern != nullptr
               ? fmt::format("p2p_{}", pattern_names[static_cast<std::size_t>(*pattern)])
               : std::string(name_of(std::get<Collective>(subject)));
}

Report::Report(Layout layout, Setting setting)
    : layout_(layout),
      stream_(layout == Layout::json ? std::cerr : std::cout),
      setting_(std::move(setting)) {
    comment(fmt::format("{} on {}, {} in {} memory{}", counted(setting_.ranks, "rank"),
                        counted(setting_.nodes, "node"), setting_.type, name_of(setting_.memory),
                        setting_.in_place ? ", in place" : ""));
    comment("A time is the median of the slowest rank's. A ratio above 1 is in favour of the row.");
    if (setting_.peer) {
        comment(fmt::format("Messages go between ranks 0 and {}. A time is that of one, one way.",
                            *setting_.peer));
    }
    if (measure::lives_on_gpu(setting_.memory)) {
        comment("The stock times include copies to and from pinned host memory.");
    }
    if (!setting_.runtime.empty()) {
        comment("The runtime is " + setting_.runtime);
    }
    if (!setting_.nccl.empty()) {
        comment("nccl is " + setting_.nccl);
    }
}

void Report::comment(const std::string& text) const {
    if (layout_ != Layout::csv) {
        stream_ << fmt::format("{}{}\n", text.empty() ? "" : "# ", text);
    }
}

void Report::add(const Row& row) {
    const bool is_first = rows_.empty();
    const bool begins_subject = is_first || rows_.back().subject != row.subject;
    rows_.push_back(row);
    if (begins_subject) {
        comment("");
        comment(fmt::format("{}{}", subject_name(row.subject),
                            reduces(row.subject) ? " by " + setting_.op : ""));
    }
    const std::vector<Cell> cells = cells_of(row, setting_);
    if (layout_ == Layout::csv ? is_first : begins_subject) {
        print_line(stream_, cells, layout_, true);
    }
    print_line(stream_, cells, layout_, false);
}

void Report::leave_out(Subject subject, std::size_t bytes) {
    left_out_.emplace_back(subject, bytes);
    std::cerr << fmt::format("gpu-tuned: the time limit leaves out {} from {} bytes\n",
                             subject_name(subject), bytes);
}

void Report::print_json() const {
    JsonOutput json;
    json.boolean("in_place", setting_.in_place);
    if (setting_.peer) {
        json.number("peer", *setting_.peer);
    }
    setting_.nccl.empty() ? json.null("nccl") : json.text("nccl", setting_.nccl);
    setting_.runtime.empty() ? json.null("runtime") : json.text("runtime", setting_.runtime);
    json.objects("comparisons", comparisons_of(rows_), [&](const Comparison& comparison) {
        json.text("form", name_of(comparison.worst_row->form));
        json.text("against", comparison.baseline);
        json.number("rows", comparison.rows);
        json.real("geometric_mean", comparison.geometric_mean());
        json.real("worst", comparison.worst);
        json.text("worst_collective", subject_name(comparison.worst_row->subject));
        json.number("worst_bytes", comparison.worst_row->bytes);
    });
    json.objects("left_out", left_out_, [&](const auto& sizes) {
        json.text("collective", subject_name(sizes.first));
        json.number("from_bytes", sizes.second);
    });
    json.objects("rows", rows_, [&](const Row& row) {
        for (const Cell& cell : cells_of(row, setting_)) {
            if (const auto* real = std::get_if<double>(&cell.value)) {
                json.real(cell.key, *real);
            } else if (const auto* whole = std::get_if<std::size_t>(&cell.value)) {
                json.number(cell.key, *whole);
            } else if (const auto* words = std::get_if<std::string>(&cell.value)) {
                json.text(cell.key, *words);
            } else {
                json.null(cell.key);
            }
        }
    });
    json.print();
}

void Report::finish() const {
    comment("");
    for (const Comparison& each : comparisons_of(rows_)) {
        comment(fmt::format("{} vs {}: geometric mean {:.2f}x over {}, worst {:.2f}x at {} of {} B",
                            name_of(each.worst_row->form), each.baseline, each.geometric_mean(),
                            counted(each.rows, "row"), each.worst,
                            subject_name(each.worst_row->subject), each.worst_row->bytes));
    }
    if (layout_ == Layout::json) {
        print_json();
    }
    std::cout.flush();  // mpirun ends the job as soon as one rank exits with a failure
}

}  // namespace gpu_tuned::bench
