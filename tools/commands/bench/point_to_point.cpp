#include "commands/bench/point_to_point.hpp"

#include "commands/bench/exchange.hpp"
#include "commands/bench/size_results.hpp"
#include "commands/bench/sweep.hpp"
#include "mpi_job/failure.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::bench {
namespace {

using namespace measure;
using job::Form;
using job::world;

// A run of round trips hides that the ranks start apart, which long messages do by themselves.
std::size_t messages_in_a_run(Pattern pattern, std::size_t bytes, std::size_t window) {
    return pattern == Pattern::latency ? std::clamp<std::size_t>((1 << 20) / bytes, 1, 16)
                                       : std::clamp<std::size_t>((64 << 20) / bytes, 1, window);
}

// Collective. Makes one run, and names who moved its data.
std::string carrier_of(Exchange& exchange, const Messages& messages) {
    const Traffic& traffic = messages.traffic();
    const job::DeviceMessages served = job::device_messages_during([&] { exchange.run(); });
    const bool served_all = (messages.outgoing() == nullptr || served.sends >= traffic.messages) &&
                            (messages.incoming() == nullptr || served.receives >= traffic.messages);
    if (!job::holds_on_all_ranks(served_all || traffic.memory != job::Memory::device ||
                                 job::uses_gpu_aware_pml())) {
        throw CannotRun("neither coll/gpu_tuned nor a GPU-aware PML served the device buffers");
    }
    return job::holds_on_all_ranks(served_all) ? "gpu_tuned" : "pml";
}

class PointToPoint {
public:
    explicit PointToPoint(const BenchOptions& options) : options_(options) {}

    tools::ExitCode run() {
        if (peer_ >= world().size()) {
            throw tools::UsageError(
                fmt::format("--peer must be below the job's {} ranks", world().size()));
        }
        if (world().rank() == 0) {
            report_.emplace(options_.layout(), setting());
        }
        const auto deadline = job::Deadline::after(options_.time_limit);
        std::size_t left = options_.patterns.size();
        for (const Pattern pattern : options_.patterns) {
            measure_sizes(pattern, deadline.share(left--));
        }
        if (report_) {
            report_->finish();
        }
        return all_right_ ? tools::exit_success : tools::exit_failure;
    }

private:
    // A call form, and its implementations.
    struct Series {
        Form form;
        std::string carrier;
        SizeResults::Index ours{};
        SizeResults::Index stock{};
    };

    [[nodiscard]] Setting setting() const {
        const std::vector<Form> forms = options_.forms_or(Form::blocking);
        return {.ranks = world().size(),
                .nodes = world().nodes(),
                .type = "byte",
                .memory = memory_,
                .compares_forms = forms.size() > 1 && forms.front() == Form::blocking,
                .runtime = memory_ == job::Memory::host ? "" : job::gpu_runtime().describe(),
                .peer = peer_};
    }

    void measure_sizes(Pattern pattern, const job::Deadline& deadline) {
        std::vector<Size> sizes;
        for (const std::size_t bytes : options_.plan.sizes()) {
            sizes.push_back({bytes, bytes * messages_in_a_run(pattern, bytes, options_.window)});
        }
        const auto left_out = sweep(sizes, deadline, [&](std::size_t index, job::Deadline share) {
            const auto [bytes, all_bytes] = sizes[index];
            return measure({pattern, memory_, bytes, all_bytes / bytes, peer_}, share);
        });
        if (left_out && report_) {
            report_->leave_out(pattern, *left_out);
        }
    }

    // Host buffers have no baseline, since gpu_tuned wraps the PML for all communicators at once.
    static Series add_series(Form form, const Messages& messages, SizeResults& results) {
        auto ours = std::make_unique<Exchange>(messages, form, View::direct);
        Series series{form, carrier_of(*ours, messages)};
        series.ours = results.add(fmt::format("the {}", name_of(form)), std::move(ours));
        if (lives_on_gpu(messages.traffic().memory)) {
            series.stock = results.add(fmt::format("the stock {}", name_of(form)),
                                       std::make_unique<Exchange>(messages, form, View::staged));
        }
        return series;
    }

    // Returns SizeResults::seconds_per_iteration().
    double measure(const Traffic& traffic, const job::Deadline& deadline) {
        Messages messages(traffic);
        job::now_testing(messages.describe());
        SizeResults results;
        std::vector<Series> all_series;
        for (const Form form : options_.forms_or(
                 traffic.pattern == Pattern::latency ? Form::blocking : Form::nonblocking)) {
            all_series.push_back(add_series(form, messages, results));
        }
        all_right_ &= results.compare(runner_, messages, options_.limits(deadline),
                                      subject_name(traffic.pattern), traffic.bytes);
        const Series& first = all_series.front();
        for (const Series& series : all_series) {
            if (const Result* ours = results.result_of(series.ours); ours != nullptr && report_) {
                report_->add({.subject = traffic.pattern,
                              .form = series.form,
                              .bytes = traffic.bytes,
                              .count = traffic.bytes,
                              .seconds = median(ours->samples),
                              .slowest_rank = ours->slowest_rank,
                              .stock = results.baseline_of(*ours, series.stock),
                              .blocking = first.form == Form::blocking
                                              ? results.baseline_of(*ours, first.ours)
                                              : std::nullopt,
                              .messages = traffic.messages,
                              .carrier = series.carrier});
            }
        }
        return results.seconds_per_iteration();
    }

    const BenchOptions& options_;
    job::Memory memory_ = options_.plan.memory;
    int peer_ = options_.peer > 0 ? options_.peer : world().size() - 1;
    BenchRunner runner_;
    std::optional<Report> report_;  // on rank 0
    bool all_right_ = true;
};

}  // namespace

tools::ExitCode time_point_to_point(const BenchOptions& options) {
    return PointToPoint(options).run();
}

}  // namespace gpu_tuned::bench
