#include "common/json_builder.hpp"
#include "profile/job_report.hpp"

namespace gpu_tuned::profile {
namespace {

constexpr int format_version = 1;
constexpr auto one_line = JsonBuilder::Nest::one_line_object;

void put_sizes(JsonBuilder& json, const RowKey& key) {
    if (ranks_know_all_counts(key.collective)) {
        json.number("min_bytes", key.size.bounds().min);
        json.number("max_bytes", key.size.bounds().max);
    } else {
        json.null("min_bytes");
        json.null("max_bytes");
    }
}

void put_row(JsonBuilder& json, const RowKey& key, const JobRow& row) {
    json.text("collective", name_of(key.collective));
    json.text("form", name_of(key.form));
    json.text("memory", name_of_memory(key.is_on_device));
    put_sizes(json, key);
    json.text("algorithm", key.algorithm);
    json.text("protocol", name_of(key.protocol));
    json.text("source", key.source);
    json.number("ranks", row.ranks);
    json.number("calls", row.calls);
    json.number("bytes", row.mean_bytes());
    const auto put_paths = [&] {
        for (std::size_t path = 0; path < path_names.size(); ++path) {
            if (row.calls_by_path[path] > 0) {
                json.number(path_names[path], row.calls_by_path[path]);
            }
        }
    };
    json.object("paths", put_paths, one_line);
    json.real("least_seconds", seconds_of(row.least));
    json.real("mean_seconds", seconds_of(row.mean()));
    json.real("greatest_seconds", seconds_of(row.greatest));
    json.real("waiting_seconds", seconds_of(row.mean_waiting()));
    json.real("transfer_seconds", seconds_of(row.mean() - row.mean_waiting()));
    if (const auto late = row.late_rank()) {
        json.number("late_rank", *late);
    } else {
        json.null("late_rank");
    }
}

void put_communicator(JsonBuilder& json, const CommKey& key, const JobComm& comm) {
    json.texts("names", std::vector(comm.names.begin(), comm.names.end()));
    json.number("size", key.size);
    json.number("nodes", std::min<std::size_t>(comm.hosts.size(), key.size));
    json.numbers("ranks", comm.ranks);
    json.objects("rows", comm.rows, [&](const auto& row) { put_row(json, row.first, row.second); });
}

}  // namespace

std::string as_json(const JobReport& report) {
    JsonBuilder json;
    json.text("format", "gpu_tuned report");
    json.number("version", format_version);
    json.text("program", report.program);
    json.number("ranks", report.ranks);
    json.real("seconds", seconds_of(report.run_time));
    report.timeout ? json.text("timeout", *report.timeout) : json.null("timeout");
    json.numbers("missing_ranks", report.missing_ranks());
    json.number("unlisted_calls", report.unlisted_calls);
    json.objects("hosts", report.hosts, [&](const auto& host) {
        json.text("name", host.first);
        json.numbers("ranks", host.second);
    });
    const auto put_late_rank = [&](const auto& late) {
        json.number("rank", late.first);
        json.real("seconds", seconds_of(late.second));
    };
    json.objects("late_ranks", report.late_ranks(), put_late_rank, one_line);
    json.objects("communicators", report.communicators,
                 [&](const auto& comm) { put_communicator(json, comm.first, comm.second); });
    return json.finish();
}

}  // namespace gpu_tuned::profile
