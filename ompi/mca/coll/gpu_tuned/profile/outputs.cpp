#include "profile/outputs.hpp"

#include <cerrno>
#include <filesystem>

#include "bridge/guard.hpp"
#include "common/log.hpp"

namespace gpu_tuned::profile {
namespace {

// A spawned job inherits its parent's parameters, and must not replace its files.
std::string absolute_path(const char* parameter, const char* given, const Process& process) {
    if (given == nullptr || *given == '\0') {
        return {};
    }
    std::error_code ignored;
    std::string path = std::filesystem::absolute(given, ignored);
    if (process.traits.spawned_job != 0) {
        path += fmt::format(".{}", process.traits.spawned_job);
    }
    try {
        if (process.traits.first_of_job && !std::filesystem::is_fifo(path)) {
            const OutputFile trial(path);
        }
    } catch (const std::system_error& error) {
        log_message(
            fmt::format("coll_gpu_tuned_{} may have no effect: {}", parameter, error.what()));
    }
    return path;
}

}  // namespace

Wishes::Wishes(const Process& process)
    : prints_table(process.settings->report),
      report_file(absolute_path("report_file", process.settings->report_file, process)),
      trace_file(absolute_path("trace_file", process.settings->trace_file, process)),
      ranks(process.traits.ranks_in_job) {}

template <class Action>
void Outputs::with_trace(Action action) {
    if (guarded("the trace", action) != GPU_TUNED_OK) {
        trace_.reset();
    }
}

Outputs::Outputs(const Wishes& wishes, std::optional<std::string> timeout) : wishes_(wishes) {
    report_.program = program_invocation_short_name;
    report_.ranks = wishes.ranks;
    report_.timeout = std::move(timeout);
    if (!wishes.trace_file.empty()) {
        const auto origin = std::chrono::system_clock::now() - (Clock::now() - wishes.began);
        with_trace([&] { trace_.emplace(wishes.trace_file, origin.time_since_epoch()); });
    }
}

void Outputs::add(const RankProfile& profile) {
    if (report_.reported.contains(profile.rank)) {
        return;
    }
    report_.add(profile);
    if (trace_) {
        with_trace([&] { trace_->add(profile); });
    }
}

void Outputs::finish() noexcept {
    report_.run_time = Clock::now() - wishes_.began;
    if (trace_) {
        with_trace([&] { trace_->finish(); });
    }
    guarded("the report", [&] {
        report_.finish();
        if (wishes_.prints_table) {
            std::ranges::for_each(as_lines(report_), log_message);
        }
        if (!wishes_.report_file.empty()) {
            OutputFile file(wishes_.report_file);
            file.write(as_json(report_));
            file.finish();
        }
    });
}

}  // namespace gpu_tuned::profile
