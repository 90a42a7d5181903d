#include "bench/report.hpp"

#include <cmath>
#include <cstdio>
#include <iostream>
#include <map>
#include <variant>

#include "common/text.hpp"
#include "output.hpp"
#include "race/workload.hpp"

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

std::vector<Cell> cells_of(const Row& row, const Setting& setting) {
    using Value = decltype(Cell::value);
    const auto time = [](const auto& rival) { return rival ? rival->seconds * 1e6 : Value{}; };
    const auto ratio = [](const auto& rival) { return rival ? rival->speedup : Value{}; };
    const auto whole = [](int number) { return static_cast<std::size_t>(number); };
    const double bandwidth = static_cast<double>(row.bytes) / row.seconds / 1e9;
    const bool has_nccl = !setting.nccl.empty();
    return {
        {"collective", nullptr, 0, concat(name_of(row.collective))},
        {"ranks", nullptr, 0, whole(setting.ranks)},
        {"nodes", nullptr, 0, whole(setting.nodes)},
        {"memory", nullptr, 0, concat(name_of(setting.memory))},
        {"type", nullptr, 0, row.collective == barrier ? Value{} : setting.type},
        {"op", nullptr, 0, has_op(row.collective) ? setting.op : Value{}},
        {"bytes", "size (B)", 11, row.bytes},
        {"count", "count", 10, row.count},
        {"form", "form", -12, concat(name_of(row.form))},
        {"algorithm", "algorithm", -21, row.algorithm},
        {"time_us", "time (us)", 11, row.seconds * 1e6},
        {"algbw_gbps", "algbw (GB/s)", 12, bandwidth},
        {"busbw_gbps", "busbw (GB/s)", 12, bandwidth * bus_factor(row.collective, setting.ranks)},
        {"slowest_rank", "slowest", 7, whole(row.slowest_rank)},
        {"stock_us", "stock (us)", 11, time(row.stock)},
        {"vs_stock", "vs stock", 8, ratio(row.stock)},
        {"nccl_us", has_nccl ? "nccl (us)" : nullptr, 11, time(row.nccl)},
        {"vs_nccl", has_nccl ? "vs nccl" : nullptr, 7, ratio(row.nccl)},
        {"vs_blocking", setting.compares_forms ? "vs blocking" : nullptr, 11, ratio(row.blocking)},
    };
}

std::string text_of(const Cell& cell, Layout layout) {
    if (const auto* real = std::get_if<double>(&cell.value)) {
        std::array<char, 64> digits{};
        std::snprintf(digits.data(), digits.size(), layout == Layout::csv ? "%.6g" : "%.2f", *real);
        return digits.data();
    }
    if (const auto* whole = std::get_if<std::size_t>(&cell.value)) {
        return concat(*whole);
    }
    const auto* words = std::get_if<std::string>(&cell.value);
    return words != nullptr ? *words : layout == Layout::csv ? "" : "-";
}

void print_line(const std::vector<Cell>& cells, Layout layout, bool is_header) {
    const char* separator = "";
    for (const Cell& cell : cells) {
        const char* const name = layout == Layout::csv ? cell.key : cell.heading;
        if (name != nullptr) {
            std::printf("%s%*s", separator, layout == Layout::csv ? 0 : cell.width,
                        is_header ? name : text_of(cell, layout).c_str());
            separator = layout == Layout::csv ? "," : "  ";
        }
    }
    std::printf("\n");
    std::fflush(stdout);
}

void print_mean_and_worst(const std::vector<Row>& rows, std::optional<Rival> Row::* rival,
                          const char* rival_name) {
    struct Tally {
        int rows = 0;
        double sum_of_logs = 0;
        double worst = HUGE_VAL;
        const Row* worst_row = nullptr;
    };
    std::map<job::Form, Tally> tallies;
    for (const Row& row : rows) {
        if (const auto& against = row.*rival) {
            Tally& tally = tallies[row.form];
            ++tally.rows;
            tally.sum_of_logs += std::log(against->speedup);
            if (against->speedup < tally.worst) {
                tally.worst = against->speedup;
                tally.worst_row = &row;
            }
        }
    }
    for (const auto& [form, tally] : tallies) {
        std::printf("# %s vs %s: geometric mean %.2fx over %s, worst %.2fx at %s of %zu B\n",
                    concat(name_of(form)).c_str(), rival_name,
                    std::exp(tally.sum_of_logs / tally.rows), counted(tally.rows, "row").c_str(),
                    tally.worst, concat(name_of(tally.worst_row->collective)).c_str(),
                    tally.worst_row->bytes);
    }
}

}  // namespace

Report::Report(Layout layout, Setting setting) : layout_(layout), setting_(std::move(setting)) {
    if (layout_ != Layout::table) {
        return;
    }
    std::cout << "# " << counted(setting_.ranks, "rank") << " on "
              << counted(setting_.nodes, "node") << ", " << setting_.type << " in "
              << name_of(setting_.memory) << " memory" << (setting_.in_place ? ", in place" : "")
              << "\n# A time is the median of the slowest rank's. A ratio above 1 is in favour of "
                 "the row.\n";
    if (race::lives_on_gpu(setting_.memory)) {
        std::cout << "# The stock times include copies to and from pinned host memory.\n";
    }
    if (!setting_.nccl.empty()) {
        std::cout << "# nccl is " << setting_.nccl << '\n';
    }
}

void Report::add(const Row& row) {
    const bool is_first = rows_.empty();
    const bool begins_collective = is_first || rows_.back().collective != row.collective;
    rows_.push_back(row);
    if (layout_ == Layout::json) {
        return;
    }
    if (layout_ == Layout::table && begins_collective) {
        std::cout << "\n# " << name_of(row.collective)
                  << (has_op(row.collective) ? " by " + setting_.op : "") << '\n';
    }
    const std::vector<Cell> cells = cells_of(row, setting_);
    if (layout_ == Layout::table ? begins_collective : is_first) {
        print_line(cells, layout_, true);
    }
    print_line(cells, layout_, false);
}

void Report::print_summary() const {
    std::cout << '\n';
    print_mean_and_worst(rows_, &Row::stock, "stock");
    print_mean_and_worst(rows_, &Row::nccl, "nccl");
    print_mean_and_worst(rows_, &Row::blocking, "blocking");
}

void Report::print_json() const {
    tools::JsonOutput json;
    json.boolean("in_place", setting_.in_place);
    setting_.nccl.empty() ? json.null("nccl") : json.text("nccl", setting_.nccl);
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
    if (layout_ == Layout::table) {
        print_summary();
    } else if (layout_ == Layout::json) {
        print_json();
    }
    std::cout.flush();  // mpirun ends the job as soon as one rank exits with a failure
}

}  // namespace gpu_tuned::bench
