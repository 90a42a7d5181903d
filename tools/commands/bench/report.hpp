// The rows of a benchmark as a table, as CSV or as JSON.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "commands/bench/pattern.hpp"
#include "verify/call.hpp"

namespace gpu_tuned::bench {

enum class Layout : std::uint8_t { table, csv, json };

struct Baseline {
    double seconds = 0;
    double speedup = 0;  // of gpu_tuned over it
};

// What is timed.
using Subject = std::variant<Collective, Pattern>;
std::string subject_name(Subject subject);

struct Row {
    Subject subject;
    job::Form form = job::Form::blocking;
    std::size_t bytes = 0;
    std::size_t count = 0;
    std::string algorithm{};
    std::string path{};  // "ipc" or "host"; empty if it was not traced
    double seconds = 0;
    int slowest_rank = 0;
    std::optional<Baseline> stock{};
    std::optional<Baseline> nccl{};
    std::optional<Baseline> blocking{};  // gpu_tuned's own, in a row of another form
    // Of a pattern only.
    std::size_t messages = 0;  // that the first rank sends in a run
    std::string carrier{};     // "gpu_tuned" or "pml"
};

struct Setting {
    int ranks = 0;
    int nodes = 0;
    std::string type;
    std::string op{};
    job::Memory memory = job::Memory::host;
    bool in_place = false;
    bool compares_forms = false;
    std::string nccl{};   // the library's path, or empty
    std::string runtime;  // the GPU's, or empty
    bool traces_path = false;
    std::optional<int> peer{};  // rank 0's, in point-to-point
};

// Prints a table and CSV row by row, so that a job that is cut short leaves what it has measured.
// JSON comes at the end, and so the table then goes to stderr.
class Report {
public:
    Report(Layout layout, Setting setting);

    void add(const Row& row);
    // That size and all larger ones, for lack of time.
    void leave_out(Subject subject, std::size_t bytes);
    void finish() const;

private:
    void comment(const std::string& text) const;
    void print_json() const;

    Layout layout_;
    std::ostream& stream_;  // of the table or CSV
    Setting setting_;
    std::vector<Row> rows_;
    std::vector<std::pair<Subject, std::size_t>> left_out_;
};

}  // namespace gpu_tuned::bench
