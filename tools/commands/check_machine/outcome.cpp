#include "commands/check_machine/outcome.hpp"

#include <array>
#include <span>
#include <stdexcept>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "mpi_job/deadline.hpp"
#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned::check_machine {
namespace {

using Value = JsonValue;
using tools::size_name;

const Value& member(const Value& object, std::string_view key, Value::Kind kind) {
    const auto found = std::ranges::find(object.children, key, &Value::key);
    if (found == object.children.end() || found->kind != kind) {
        throw std::runtime_error(fmt::format("its report lacks \"{}\"", key));
    }
    return *found;
}

bool has(const Value& object, std::string_view key) {
    const auto found = std::ranges::find(object.children, key, &Value::key);
    return found != object.children.end() && found->kind != Value::Kind::null;
}

std::string text_at(const Value& object, std::string_view key) {
    return member(object, key, Value::Kind::string).text;
}

double real_at(const Value& object, std::string_view key) {
    return std::stod(member(object, key, Value::Kind::number).text);
}

std::uint64_t count_at(const Value& object, std::string_view key) {
    return std::stoull(member(object, key, Value::Kind::number).text);
}

std::string figure_at(const Value& object, std::string_view key) {
    return has(object, key) ? fmt::format("{:.2f}", real_at(object, key)) : "-";
}

std::span<const Value> list_at(const Value& object, std::string_view key) {
    return member(object, key, Value::Kind::array).children;
}

// A runtime, or NCCL, may print lines of its own around it.
std::optional<Value> report_in(const std::string& output) try {
    const std::size_t begin = ("\n" + output).find("\n{\n");
    const std::size_t end = output.find("\n}\n", begin);
    if (end == std::string::npos) {
        return std::nullopt;
    }
    return parse_json(output.substr(begin, end + 2 - begin));
} catch (const BrokenFile&) {
    return std::nullopt;
}

std::vector<std::string> lines_with(std::string_view log,
                                    std::initializer_list<std::string_view> beginnings) {
    constexpr std::size_t most = 12;
    std::vector<std::string> lines;
    while (!log.empty() && lines.size() < most) {
        const std::string_view line = take_until(log, '\n');
        if (std::ranges::any_of(beginnings,
                                [&](auto beginning) { return line.starts_with(beginning); }) &&
            std::ranges::find(lines, line) == lines.end()) {
            lines.emplace_back(line);
        }
    }
    return lines;
}

Outcome evaluate_gpu_list(const Value& report) {
    if (has(report, "obstacle")) {
        return {Result::not_run, "no GPU runtime works: " + text_at(report, "obstacle")};
    }
    return {Result::passed, gpus_in(report).models};
}

Outcome evaluate_doctor(const Value& report) {
    // Jobs work without these, but not in the way that this command is to check.
    constexpr std::array<std::string_view, 3> needed{"shared memory", "kernels", "GPU IPC"};
    Outcome outcome{Result::passed, "gpu_tuned serves the collectives"};
    for (const Value& finding : list_at(report, "findings")) {
        const std::string level = text_at(finding, "level");
        const std::string topic = text_at(finding, "topic");
        if (level == "ok") {
            continue;
        }
        std::string text = fmt::format("{}: {}", topic, text_at(finding, "text"));
        std::ranges::replace(text, '\n', ' ');
        outcome.details.push_back(fmt::format("{}: {}", level, text));
        outcome.details.push_back("  remedy: " + text_at(finding, "remedy"));
        if (outcome.result == Result::passed &&
            (level == "error" || std::ranges::count(needed, topic) > 0)) {
            outcome.result = Result::failed;
            outcome.reason = text;
        }
    }
    return outcome;
}

Outcome evaluate_selftest(const Value& report) {
    const std::uint64_t passed = count_at(report, "passed");
    const std::uint64_t failed = count_at(report, "failed");
    Outcome outcome{
        failed > 0   ? Result::failed
        : passed > 0 ? Result::passed
                     : Result::not_run,
        fmt::format("{} passed, {} failed, {} skipped", counted(passed, "case"), failed,
                    count_at(report, "skipped")),
        {fmt::format("ranks: {}, with {}", text_at(report, "ranks"), text_at(report, "gpus"))}};
    for (const Value& part : list_at(report, "parts")) {
        const std::string name = text_at(part, "part");
        for (const Value& failure : list_at(part, "first_failures")) {
            outcome.details.push_back(fmt::format("{}: FAILED {}", name, text_at(failure, "case")));
        }
        for (const Value& skip : list_at(part, "skips")) {
            const bool lacked_time = text_at(skip, "reason") == job::lack_of_time;
            outcome.is_cut_short |= lacked_time;
            if (lacked_time && count_at(part, "passed") == 0 && outcome.result == Result::passed) {
                outcome.result = Result::not_run;
                outcome.reason += fmt::format("; there was no time for any case of {}", name);
            }
            outcome.details.push_back(fmt::format("{}: {} passed, and {} skipped: {}", name,
                                                  count_at(part, "passed"), count_at(skip, "cases"),
                                                  text_at(skip, "reason")));
        }
    }
    return outcome;
}

std::vector<std::string> table_of(const Value& report, const std::string& baseline) {
    constexpr std::string_view columns = " {:>12} {:>12} {:>12} {:>12} {:>12} {:>12}";
    std::vector<std::string> lines{fmt::format(columns, "size", "time (us)", "busbw (GB/s)",
                                               baseline + " (us)", "vs " + baseline, "path")};
    for (const Value& row : list_at(report, "rows")) {
        const auto real = [&](const std::string& key) { return figure_at(row, key); };
        lines.push_back(fmt::format(columns, size_name(count_at(row, "bytes")), real("time_us"),
                                    real("busbw_gbps"), real(baseline + "_us"),
                                    real("vs_" + baseline),
                                    has(row, "path") ? text_at(row, "path") : "-"));
    }
    return lines;
}

void note_sizes_left_out(const Value& report, Outcome& outcome) {
    for (const Value& sizes : list_at(report, "left_out")) {
        outcome.is_cut_short = true;
        outcome.details.push_back(fmt::format("the time limit left out {} from {}",
                                              text_at(sizes, "collective"),
                                              size_name(count_at(sizes, "from_bytes"))));
    }
}

// bench itself has seen, by gpu_tuned's counters, that it served its calls and none of stock's.
Outcome evaluate_bench(const Value& report, const std::string& baseline) {
    const std::span<const Value> rows = list_at(report, "rows");
    Outcome outcome{Result::failed, "no call was timed beside " + baseline};
    for (const Value& comparison : list_at(report, "comparisons")) {
        if (text_at(comparison, "against") == baseline) {
            outcome = {
                Result::passed,
                fmt::format("{:.2f}x as fast as {} on {} ranks",
                            real_at(comparison, "geometric_mean"), baseline,
                            count_at(rows.front(), "ranks")),
                {fmt::format("geometric mean of {}; the worst is {:.2f}x, at {} of {}",
                             counted(count_at(comparison, "rows"), "row"),
                             real_at(comparison, "worst"), text_at(comparison, "worst_collective"),
                             size_name(count_at(comparison, "worst_bytes")))}};
        }
    }
    note_sizes_left_out(report, outcome);
    return outcome;
}

Outcome evaluate_device_bench(const Value& report, const std::string& baseline) {
    // Small messages go through the host by design. No rank's share of this size is small.
    constexpr std::uint64_t surely_ipc = 1 << 20;
    Outcome outcome = evaluate_bench(report, baseline);
    if (has(report, "nccl")) {
        outcome.details.push_back("nccl is " + text_at(report, "nccl"));
    }
    std::ranges::copy(table_of(report, baseline), std::back_inserter(outcome.details));
    if (outcome.result != Result::passed) {
        return outcome;
    }
    std::string ipc_from;
    std::string size;
    bool has_paths = true;
    for (const Value& row : list_at(report, "rows")) {
        const std::uint64_t bytes = count_at(row, "bytes");
        has_paths = has(row, "path");
        const bool used_ipc = has_paths && text_at(row, "path") == "ipc";
        size = size_name(bytes);
        ipc_from = !used_ipc ? "" : ipc_from.empty() ? size : ipc_from;
        if (!used_ipc && bytes >= surely_ipc) {
            break;
        }
    }
    if (ipc_from.empty()) {
        outcome.result = Result::failed;
        outcome.reason = fmt::format("a device sum of {} did not take the IPC path{}", size,
                                     has_paths ? "" : ", or it could not be traced");
    } else {
        outcome.reason += fmt::format("; IPC path from {} to {}", ipc_from, size);
    }
    return outcome;
}

// bench itself has seen that gpu_tuned, or else a GPU-aware PML, served the device buffers.
Outcome evaluate_p2p_bench(const Value& report) {
    constexpr std::string_view columns = " {:14} {:>12} {:>12} {:>12} {:>12} {:>12}";
    Outcome outcome{
        Result::failed,
        "it did not time both latency and bandwidth",
        {fmt::format(columns, "", "size", "time (us)", "GB/s", "stock (us)", "vs stock")}};
    const Value* shortest = nullptr;
    const Value* fastest = nullptr;
    for (const Value& row : list_at(report, "rows")) {
        const std::string pattern = text_at(row, "collective");
        outcome.details.push_back(fmt::format(
            columns, pattern, size_name(count_at(row, "bytes")), figure_at(row, "time_us"),
            figure_at(row, "algbw_gbps"), figure_at(row, "stock_us"), figure_at(row, "vs_stock")));
        if (pattern == "p2p_latency") {
            shortest = shortest != nullptr ? shortest : &row;
        } else if (fastest == nullptr ||
                   real_at(row, "algbw_gbps") > real_at(*fastest, "algbw_gbps")) {
            fastest = &row;
        }
    }
    if (shortest != nullptr && fastest != nullptr) {
        outcome.result = Result::passed;
        outcome.reason =
            fmt::format("{} us at {}, and {} GB/s at {}", figure_at(*shortest, "time_us"),
                        size_name(count_at(*shortest, "bytes")), figure_at(*fastest, "algbw_gbps"),
                        size_name(count_at(*fastest, "bytes")));
        if (text_at(*fastest, "memory") == "device") {
            outcome.reason +=
                text_at(*fastest, "carrier") == "pml" ? ", by a GPU-aware PML" : ", by gpu_tuned";
        }
    }
    note_sizes_left_out(report, outcome);
    return outcome;
}

Outcome evaluate_report(Kind kind, const Value& report) try {
    switch (kind) {
        case Kind::gpu_list:
            return evaluate_gpu_list(report);
        case Kind::doctor:
            return evaluate_doctor(report);
        case Kind::selftest:
            return evaluate_selftest(report);
        case Kind::host_bench:
            return evaluate_bench(report, "stock");
        case Kind::p2p_bench:
            return evaluate_p2p_bench(report);
        default:
            return evaluate_device_bench(report, kind == Kind::nccl_bench ? "nccl" : "stock");
    }
} catch (const std::runtime_error& error) {
    return {Result::failed, error.what()};
}

// Why the command failed, whatever is in its report; or "".
std::string fault_of(const PartRun& run) {
    const ExitStatus& status = run.status;
    const auto causes =
        lines_with(run.log, {"HUNG ", "CRASHED ", "FAILED ", "gpu-tuned: WRONG",
                             "gpu-tuned: bench cannot", "gpu-tuned: selftest cannot"});
    const std::string cause = causes.empty() ? "" : ": " + causes.front();
    if (status.survivors > 0) {
        return fmt::format("SIGKILL did not end {} of its processes{}", status.survivors, cause);
    }
    if (status.timed_out) {
        return fmt::format("did not end in {} s{}", run.time_limit, cause);
    }
    return status.code == 0 ? "" : fmt::format("exit status {}{}", status.code, cause);
}

}  // namespace

Outcome evaluate(Kind kind, const PartRun& run, bool nccl_is_required) {
    constexpr std::string_view no_nccl = "gpu-tuned: bench cannot run: --nccl: ";
    if (const auto lines = lines_with(run.log, {no_nccl});
        !lines.empty() && !nccl_is_required && run.status.code == tools::exit_cannot_run) {
        return {Result::skipped, fmt::format("no NCCL or RCCL works ({}); name one with --nccl",
                                             lines.front().substr(no_nccl.size()))};
    }
    Outcome outcome{Result::passed, ""};
    const std::optional<Value> report = report_in(run.output);
    if (report) {
        outcome = evaluate_report(kind, *report);
        outcome.report = report;
    }
    // A report that has failed names the cause better than a status does.
    if (const std::string fault = fault_of(run);
        (!fault.empty() || !report) && outcome.result != Result::failed) {
        outcome.result = Result::failed;
        outcome.reason = fault.empty() ? "it printed no report" : fault;
    }
    outcome.notices = lines_with(run.log, {"gpu_tuned: "});
    return outcome;
}

Gpus gpus_in(const JsonValue& report) {
    std::vector<std::string> models;
    for (const Value& gpu : list_at(report, "gpus")) {
        models.push_back(text_at(gpu, "model"));
    }
    return {static_cast<int>(models.size()), tools::describe_gpus(models),
            text_at(report, "runtime")};
}

}  // namespace gpu_tuned::check_machine
