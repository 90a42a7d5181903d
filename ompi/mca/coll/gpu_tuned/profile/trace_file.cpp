#include "profile/trace_file.hpp"

#include "algorithms/registry.hpp"
#include "common/json_builder.hpp"
#include "common/text.hpp"

namespace gpu_tuned::profile {
namespace {

double microseconds(Duration time) { return seconds_of(time) * 1e6; }

std::string arguments_of(const TraceEvent& event) {
    const auto algorithms = algorithms_of(event.collective);
    const auto algorithm = std::ranges::find(algorithms, event.algorithm, &Algorithm::number);
    std::string text =
        fmt::format(R"("args":{{"bytes":{},"ranks":{},"memory":"{}","algorithm":"{}","paths":"{}")",
                    event.bytes, event.comm_size, name_of_memory(event.is_on_device),
                    algorithm != algorithms.end() ? algorithm->name : "", names_of(event.paths));
    if (event.form != CallForm::blocking) {
        text += fmt::format(R"(,"held_us":{:.3f})", microseconds(event.time));
    }
    if (event.late_rank >= 0) {
        text += fmt::format(R"(,"waiting_us":{:.3f},"late_rank":{})", microseconds(event.waiting),
                            event.late_rank);
    }
    return text + '}';
}

// Requests overlap each other and blocking calls, so each is a pair of asynchronous events.
std::string records_of(const TraceEvent& event, int rank, std::size_t id, Duration origin) {
    const std::string common =
        fmt::format(R"("name":"{}","cat":"{}","pid":{},"tid":{})", name_of(event.collective),
                    name_of(event.form), rank, event.thread);
    const double begin = microseconds(event.begin - origin);
    if (event.form == CallForm::blocking) {
        return fmt::format(R"({{{},"ph":"X","ts":{:.3f},"dur":{:.3f},{}}})", common, begin,
                           microseconds(event.length), arguments_of(event));
    }
    return fmt::format(R"({{{0},"id2":{{"local":"{1}"}},"ph":"b","ts":{2:.3f},{4}}},)"
                       "\n"
                       R"({{{0},"id2":{{"local":"{1}"}},"ph":"e","ts":{3:.3f}}})",
                       common, id, begin, begin + microseconds(event.length), arguments_of(event));
}

std::string metadata_of(const RankProfile& profile) {
    const std::string name = fmt::format(
        "rank {} on {}{}", profile.rank, profile.host,
        profile.untraced_calls > 0
            ? fmt::format(" (after {})", counted(profile.untraced_calls, "earlier call"))
            : "");
    return fmt::format(
        R"({{"name":"process_name","ph":"M","pid":{0},"args":{{"name":{1}}}}},)"
        "\n"
        R"({{"name":"process_sort_index","ph":"M","pid":{0},"args":{{"sort_index":{0}}}}})",
        profile.rank, json_string(name));
}

}  // namespace

TraceFile::TraceFile(const std::string& path, Duration origin) : file_(path), origin_(origin) {
    file_.write(R"({"otherData":{"format":"gpu_tuned trace","version":1},"traceEvents":[)");
}

void TraceFile::add(const RankProfile& profile) {
    std::string text = (std::exchange(is_empty_, false) ? "\n" : ",\n") + metadata_of(profile);
    for (std::size_t id = 0; const TraceEvent& event : profile.trace) {
        text += ",\n" + records_of(event, profile.rank, id++, origin_);
    }
    file_.write(text);
}

void TraceFile::finish() {
    file_.write("\n]}\n");
    file_.finish();
}

}  // namespace gpu_tuned::profile
