#include "profile/outputs.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "bridge/guard.hpp"
#include "common/log.hpp"

namespace gpu_tuned::profile {
namespace {

std::string absolute_path(const char* parameter, const char* given, bool warns) {
    if (given == nullptr || *given == '\0') {
        return {};
    }
    std::error_code ignored;
    const std::filesystem::path path = std::filesystem::absolute(given, ignored);
    const bool is_writable = access(path.c_str(), W_OK) == 0 ||
                             (errno == ENOENT && access(path.parent_path().c_str(), W_OK) == 0);
    const int error = is_writable ? EISDIR : errno;
    if (warns && (!is_writable || std::filesystem::is_directory(path, ignored))) {
        log_message(fmt::format("coll_gpu_tuned_{} cannot be written as things are: {}: {}",
                                parameter, given, std::generic_category().message(error)));
    }
    return path;
}

}  // namespace

Wishes::Wishes(const Process& process)
    : prints_table(process.settings->report),
      report_file(
          absolute_path("report_file", process.settings->report_file, process.traits.first_of_job)),
      trace_file(
          absolute_path("trace_file", process.settings->trace_file, process.traits.first_of_job)),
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

void Outputs::finish() {
    report_.run_time = Clock::now() - wishes_.began;
    report_.finish();
    if (trace_) {
        with_trace([&] { trace_->finish(); });
        trace_.reset();  // the report may have the same file, whose lock this holds
    }
    if (!wishes_.report_file.empty()) {
        guarded("the report", [&] { OutputFile(wishes_.report_file).write(as_json(report_)); });
    }
    if (wishes_.prints_table) {
        std::ranges::for_each(as_lines(report_), log_message);
    }
}

}  // namespace gpu_tuned::profile
