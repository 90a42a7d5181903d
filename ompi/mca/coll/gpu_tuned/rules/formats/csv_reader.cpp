// Tells a CSV file's titles, headers and rules apart, and finds each rule's fields.
#include <numeric>
#include <utility>

#include "rules/formats/csv_fields.hpp"
#include "rules/formats/csv_text.hpp"
#include "rules/formats/readers.hpp"
#include "rules/formats/values.hpp"

namespace gpu_tuned {
namespace {

constexpr std::size_t field_count = csv_field_names.size();
constexpr std::size_t absent = std::string::npos;

// A column that holds no field.
struct OtherColumn {
    std::size_t cell;
    std::string name;
    bool is_condition_to_nccl;
    bool is_headed_memory;
    bool is_reported = false;
};

// A remark may follow in brackets.
bool is_memory_heading(std::string_view heading) {
    return squeezed(heading.substr(0, heading.find_first_of("(["))) == csv_memory_heading;
}

// Which cell holds each field.
class Columns {
public:
    Columns() { std::iota(cell_of_.begin(), cell_of_.end(), 0); }

    // Nothing if the row is no header.
    static std::optional<Columns> of_header(const CsvRow& row, int line) {
        if (row.cells.size() < 3 || resembles_rule(row)) {
            return std::nullopt;
        }
        Columns columns;
        columns.cell_of_.fill(absent);
        columns.header_cells_ = row.cells.size();
        for (std::size_t cell = 0; cell < row.cells.size(); ++cell) {
            if (const auto field = find_csv_field(row.cells[cell])) {
                columns.assign(static_cast<std::size_t>(*field), cell, line);
            }
        }
        if (std::count(columns.cell_of_.begin(), columns.cell_of_.end(), absent) > 7) {
            return std::nullopt;
        }
        columns.place_unnamed_fields(row, line);
        columns.read_headings(row, line);
        return columns;
    }

    [[nodiscard]] bool has_header() const { return header_cells_ > 0; }
    [[nodiscard]] std::size_t width() const { return has_header() ? header_cells_ : field_count; }
    [[nodiscard]] std::size_t cell_of(std::size_t field) const { return cell_of_[field]; }
    [[nodiscard]] std::size_t segment_cell() const { return segment_cell_; }
    [[nodiscard]] const CsvUnits& units() const { return units_; }
    [[nodiscard]] std::size_t memory_cell() const { return memory_cell_; }
    std::vector<OtherColumn>& others() { return others_; }

    // Users add columns of their own, and one of them may be headed "memory". It holds a condition
    // only if one of the `rows` under this header has a kind of memory there.
    void find_memory_column(std::string_view rows, int line) {
        const bool has_heading = std::ranges::any_of(others_, &OtherColumn::is_headed_memory);
        while (has_heading && !rows.empty() && memory_cell_ == absent) {
            const CsvRow row = split_csv_row(take_until(rows, '\n'));
            if (of_header(row, ++line)) {
                return;
            }
            const auto column = std::ranges::find_if(others_, [&](const OtherColumn& other) {
                return other.is_headed_memory && other.cell < row.cells.size() &&
                       find_memory(row.cells[other.cell]);
            });
            if (column != others_.end()) {
                memory_cell_ = column->cell;
                others_.erase(column);
            }
        }
    }

private:
    void read_headings(const CsvRow& row, int line) {
        const std::size_t first = first_filled(row);
        for (std::size_t cell = 0; cell < row.cells.size(); ++cell) {
            const std::string& heading = row.cells[cell];
            const auto field = static_cast<std::size_t>(
                std::find(cell_of_.begin(), cell_of_.end(), cell) - cell_of_.begin());
            const bool is_condition_to_nccl =
                cell >= first + required_csv_fields && cell < first + field_count;
            if (field == field_count && !is_condition_to_nccl && segment_cell_ == absent &&
                squeezed(heading) == squeezed(csv_segment_heading)) {
                segment_cell_ = cell;
            } else if (field == field_count) {
                others_.push_back({cell,
                                   heading.empty() ? std::to_string(cell + 1) : in_quotes(heading),
                                   is_condition_to_nccl, is_memory_heading(heading)});
            } else if (csv_field_names[field].ends_with("_bytes")) {
                units_[field] = unit_of_heading(heading, line);
            }
        }
    }

    void assign(std::size_t field, std::size_t cell, int line) {
        if (cell_of_[field] != absent) {
            throw BrokenFile{line,
                             fmt::format("the header names {} twice", csv_field_names[field])};
        }
        cell_of_[field] = cell;
    }

    // Headings that we do not know mean the usual fields if the known ones are in the usual order.
    // An optional field is only looked for past the header's end: a heading there is a note's.
    void place_unnamed_fields(const CsvRow& row, int line) {
        const std::size_t first = first_filled(row);
        bool is_usual_order = true;
        for (std::size_t field = 0; field < field_count; ++field) {
            is_usual_order &= cell_of_[field] == absent || cell_of_[field] == first + field;
        }
        for (std::size_t field = 0; field < field_count; ++field) {
            const bool is_required = field < required_csv_fields;
            if (cell_of_[field] != absent) {
                continue;
            }
            if (is_usual_order && (is_required || first + field >= row.cells.size())) {
                cell_of_[field] = first + field;
                header_cells_ = std::max(header_cells_, first + field + 1);
            } else if (is_required) {
                throw BrokenFile{
                    line, fmt::format("the header has no column {}", csv_field_names[field])};
            }
        }
    }

    std::array<std::size_t, field_count> cell_of_{};
    std::size_t segment_cell_ = absent;
    std::size_t memory_cell_ = absent;
    std::size_t header_cells_ = 0;
    CsvUnits units_;
    std::vector<OtherColumn> others_;
};

class CsvReader {
public:
    explicit CsvReader(RuleBuilder& builder) : builder_(builder) {}

    void read(std::string_view text) {
        const bool ends_in_mid_line = !text.ends_with('\n');
        for (int line = 1; !text.empty(); ++line) {
            CsvRow row = split_csv_row(take_until(text, '\n'));
            if (const auto header = Columns::of_header(row, line)) {
                columns_ = *header;
                columns_.find_memory_column(text, line);
            } else if (!row.cells.empty()) {
                read_row(row, line, text.empty() && ends_in_mid_line);
            }
        }
        if (rule_rows_ == 0 && first_title_ != 0 && !columns_.has_header()) {
            throw BrokenFile{first_title_,
                             "neither tuner CSV nor coll/tuned's classic or JSON rules"};
        }
        if (rule_rows_ == 0) {
            builder_.warn(0, "the file has no rules");
        }
    }

private:
    void read_row(CsvRow& row, int line, bool may_be_cut) {
        if (rule_rows_ == 0 && !columns_.has_header() && !resembles_rule(row)) {
            first_title_ = first_title_ == 0 ? line : first_title_;
            return;
        }
        builder_.count_rule(line);
        drop_empty_columns_on_the_left(row);
        try {
            reject_wrong_width(row, line, may_be_cut);
            if (check_other_columns(row, line)) {
                append_csv_rule(record_of(row, line), builder_.rules);
            }
            narrowest_ = std::min(narrowest_, row.cells.size());
        } catch (const BadValue& bad) {
            builder_.skip_rule(line, bad);
        }
        ++rule_rows_;
    }

    // False if the row may have a condition there: without it the rule would match too much.
    bool check_other_columns(const CsvRow& row, int line) {
        bool is_usable = true;
        for (OtherColumn& column : columns_.others()) {
            if (column.cell >= row.cells.size() || is_memory_note(column, row, line) ||
                !holds_number(row.cells[column.cell])) {
                continue;
            }
            is_usable &= !column.is_condition_to_nccl || is_wildcard(row.cells[column.cell]);
            if (std::exchange(column.is_reported, true)) {
                continue;
            }
            const std::string cause =
                fmt::format("the unknown column {} holds numbers", column.name);
            if (column.is_condition_to_nccl) {
                builder_.error(line, cause +
                                         " where NCCL reads numPipeOps or regBuff; rules with a "
                                         "number other than -1 there are not used");
            } else {
                builder_.warn(line, cause + ", which are not used");
            }
        }
        return is_usable;
    }

    // Under "memory", where that holds no condition. It may be a misspelt one, so it is reported.
    bool is_memory_note(OtherColumn& column, const CsvRow& row, int line) {
        const std::string& cell = row.cells[column.cell];
        if (!column.is_headed_memory || cell.empty() || is_wildcard(cell)) {
            return column.is_headed_memory;
        }
        if (!holds_number(cell) && !std::exchange(has_reported_memory_note_, true)) {
            builder_.warn(line, fmt::format("the column {} has {}, and nowhere host or device, so "
                                            "it is taken as a note",
                                            column.name, in_quotes(cell)));
        }
        return !holds_number(cell);
    }

    void drop_empty_columns_on_the_left(CsvRow& row) const {
        const std::size_t first = first_filled(row);
        if (!columns_.has_header() && find_collective(row.cells[first])) {
            row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<long>(first));
        }
    }

    void reject_wrong_width(const CsvRow& row, int line, bool may_be_cut) {
        const std::size_t cells = row.cells.size();
        const std::string_view cut = may_be_cut ? " (is the file cut short?)" : "";
        if (row.has_open_quote) {
            throw BadValue{fmt::format("a quote is not closed{}", cut)};
        }
        if (cells < required_csv_fields && is_rule_with_blanks(row)) {
            throw BadValue{"the fields are separated by blanks (use commas, semicolons or tabs)"};
        }
        if (cells < required_csv_fields) {
            throw BadValue{
                fmt::format("{} where a rule has 8 to 10{}", counted(cells, "field"), cut)};
        }
        // Losing its last fields would make the rule match more calls, without any other sign.
        if (may_be_cut && rule_rows_ >= 2 && narrowest_ == field_count && cells < field_count) {
            throw BadValue{
                fmt::format("no newline, and {} fields where the others have 10{}", cells, cut)};
        }
        if (const std::size_t memory = columns_.memory_cell();
            may_be_cut && rule_rows_ >= 2 && narrowest_ > memory && cells <= memory) {
            throw BadValue{
                fmt::format("no newline, and no memory where the others have one{}", cut)};
        }
        if (cells > columns_.width()) {
            const auto extra = row.cells.begin() + static_cast<long>(columns_.width());
            if (std::any_of(extra, row.cells.end(), is_numeric)) {
                throw BadValue{
                    fmt::format("{} fields where a rule has at most {}", cells, columns_.width())};
            }
            builder_.warn(line, "the text after the last field is taken as a comment");
        }
    }

    [[nodiscard]] CsvRecord record_of(const CsvRow& row, int line) const {
        CsvRecord record{{}, columns_.units(), row.separator == ',', line};
        for (std::size_t field = 0; field < field_count; ++field) {
            if (columns_.cell_of(field) < row.cells.size()) {
                record.fields[field] = row.cells[columns_.cell_of(field)];
            }
        }
        if (columns_.segment_cell() < row.cells.size()) {
            record.segment_bytes = row.cells[columns_.segment_cell()];
        }
        if (columns_.memory_cell() < row.cells.size()) {
            record.memory = row.cells[columns_.memory_cell()];
        }
        return record;
    }

    RuleBuilder& builder_;
    Columns columns_;
    std::size_t rule_rows_ = 0;
    std::size_t narrowest_ = absent;  // of the valid rules, in cells
    int first_title_ = 0;
    bool has_reported_memory_note_ = false;
};

}  // namespace

void read_csv(std::string_view text, RuleBuilder& builder) { CsvReader(builder).read(text); }

}  // namespace gpu_tuned
