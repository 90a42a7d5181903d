#include "job_report/reader.hpp"

#include <climits>
#include <set>

#include "common/input_file.hpp"
#include "common/stable_order.hpp"
#include "job_report/json_values.hpp"
#include "rules/formats/encoding.hpp"
#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned::job_report {
namespace {

constexpr int known_version = 1;
constexpr std::size_t max_report_bytes = std::size_t{64} << 20;

BrokenFile not_a_report(std::string_view reason) {
    return {0, fmt::format("{}, so it is not a report that a job wrote to "
                           "coll_gpu_tuned_report_file",
                           reason)};
}

// Where the shared readers' messages speak of rules and spreadsheets, they are replaced.
JsonValue tree_of(std::string_view content) try {
    const std::string text = plain_text(content);
    const std::size_t start = text.find_first_not_of(" \t\n");
    if (start == std::string::npos) {
        throw BrokenFile{0, "the file is empty (did the job end before it wrote its report?)"};
    }
    if (text[start] != '{' && text[start] != '/') {
        throw not_a_report("it does not begin as a JSON object");
    }
    return parse_json(text);
} catch (const BrokenFile& broken) {
    if (broken.cause.starts_with("a workbook") || broken.cause.starts_with("a zero byte")) {
        throw not_a_report("it is compressed or holds binary data");
    }
    if (broken.cause.starts_with("more values")) {
        throw BrokenFile{broken.line, "too large: it has more values than can be read"};
    }
    throw;
}

void check_format(const JsonValue& root) {
    if (std::ranges::none_of(root.children, [](const JsonValue& child) {
            return child.key == "format" && child.text == "gpu_tuned report";
        })) {
        throw not_a_report(R"(it lacks "format": "gpu_tuned report")");
    }
    const JsonValue& version = member(root, "version");
    if (const int number = int_of(version, 1, INT_MAX); number > known_version) {
        throw BrokenFile{version.line,
                         fmt::format("the report has version {}, but this gpu-tuned reads only "
                                     "version {}; use the gpu-tuned of the job's installation",
                                     number, known_version)};
    }
}

std::vector<int> ranks_in(const JsonValue& array, int job_size) {
    std::set<int> ranks;
    for (JsonValue element : elements_of(array)) {
        element.key = array.key;  // for the message
        ranks.insert(int_of(element, 0, job_size - 1));
    }
    return {ranks.begin(), ranks.end()};
}

std::optional<ByteRange> size_in(const JsonValue& row) {
    const JsonValue& min = member(row, "min_bytes");
    const JsonValue& max = member(row, "max_bytes");
    if (is_null(min) && is_null(max)) {
        return std::nullopt;
    }
    const ByteRange size{count_of(min), count_of(max)};
    if (size.min > size.max) {
        throw BrokenFile{min.line, "'min_bytes' is above 'max_bytes'"};
    }
    return size;
}

Row row_in(const JsonValue& value, int job_size) {
    Row row;
    row.collective = text_of(member(value, "collective"));
    row.form = text_of(member(value, "form"));
    row.memory = text_of(member(value, "memory"));
    row.size = size_in(value);
    row.algorithm = text_of(member(value, "algorithm"));
    row.protocol = text_of(member(value, "protocol"));
    row.source = text_of(member(value, "source"));
    row.ranks = int_of(member(value, "ranks"), 1, job_size);
    row.calls = count_of(member(value, "calls"));
    row.bytes = amount_of(member(value, "bytes"));
    for (const JsonValue& path : members_of(member(value, "paths"))) {
        const JsonValue name{JsonValue::Kind::string, path.line, "paths", path.key, {}};
        row.paths[text_of(name)] = count_of(path);
    }
    row.least_seconds = amount_of(member(value, "least_seconds"));
    row.mean_seconds = amount_of(member(value, "mean_seconds"));
    row.greatest_seconds = amount_of(member(value, "greatest_seconds"));
    row.waiting_seconds = amount_of(member(value, "waiting_seconds"));
    row.transfer_seconds = amount_of(member(value, "transfer_seconds"));
    if (const JsonValue& late = member(value, "late_rank"); !is_null(late)) {
        row.late_rank = int_of(late, 0, job_size - 1);
    }
    return row;
}

Communicator communicator_in(const JsonValue& value, int job_size) {
    Communicator communicator;
    for (const JsonValue& name : elements_of(member(value, "names"))) {
        communicator.names.push_back(text_of(name));
    }
    // One that joins spawned jobs can be larger than this job.
    communicator.size = int_of(member(value, "size"), 1, INT_MAX);
    communicator.nodes = int_of(member(value, "nodes"), 0, INT_MAX);
    communicator.ranks = ranks_in(member(value, "ranks"), job_size);
    for (const JsonValue& row : elements_of(member(value, "rows"))) {
        communicator.rows.push_back(row_in(row, job_size));
    }
    return communicator;
}

JobReport report_in(const JsonValue& root) {
    check_format(root);
    JobReport report;
    report.program = text_of(member(root, "program"));
    report.ranks = int_of(member(root, "ranks"), 1, INT_MAX);
    report.seconds = amount_of(member(root, "seconds"));
    if (const JsonValue& timeout = member(root, "timeout"); !is_null(timeout)) {
        report.timeout = text_of(timeout);
    }
    const JsonValue& missing = member(root, "missing_ranks");
    report.missing_ranks = ranks_in(missing, report.ranks);
    if (report.reporting_ranks() == 0) {
        throw BrokenFile{missing.line, "'missing_ranks' has every rank of the job"};
    }
    report.unlisted_calls = count_of(member(root, "unlisted_calls"));
    for (const JsonValue& host : elements_of(member(root, "hosts"))) {
        report.hosts.push_back(
            {text_of(member(host, "name")), ranks_in(member(host, "ranks"), report.ranks)});
    }
    for (const JsonValue& late : elements_of(member(root, "late_ranks"))) {
        report.late_ranks.push_back({int_of(member(late, "rank"), 0, report.ranks - 1),
                                     amount_of(member(late, "seconds"))});
    }
    order_by(report.late_ranks, [](const LateRank& late) { return -late.seconds; });
    for (const JsonValue& communicator : elements_of(member(root, "communicators"))) {
        report.communicators.push_back(communicator_in(communicator, report.ranks));
    }
    return report;
}

}  // namespace

JobReport load_report(const std::string& path) try {
    return report_in(tree_of(read_file(path, max_report_bytes, Pipes::read)));
} catch (const UnreadableFile& unreadable) {
    throw std::runtime_error(fmt::format("{}: {}", path, unreadable.what()));
} catch (const BrokenFile& broken) {
    throw std::runtime_error(fmt::format("{}: {}", place_of(path, broken.line), broken.cause));
}

}  // namespace gpu_tuned::job_report
