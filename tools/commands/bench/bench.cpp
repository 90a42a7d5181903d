#include <algorithm>

#include "commands/bench/nccl.hpp"
#include "commands/bench/options.hpp"
#include "commands/bench/payload_trace.hpp"
#include "commands/bench/point_to_point.hpp"
#include "commands/bench/size_results.hpp"
#include "commands/bench/sweep.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::tools {
namespace {

using namespace bench;
using namespace measure;
using job::Form;
using job::world;

class Benchmark {
public:
    explicit Benchmark(BenchOptions options)
        : options_(std::move(options)), operation_(operation_of(plan_)) {
        options_.forms = options_.forms_or(Form::blocking);
    }

    ExitCode run() {
        check_request();
        if (is_on_stream(options_.forms.back())) {
            on_stream_.emplace(world().with_stream(job::gpu_runtime().stream()));
        }
        load_nccl();
        start_trace();
        if (world().rank() == 0) {
            const bool compares_forms =
                options_.forms.size() > 1 && options_.forms.front() == Form::blocking;
            report_.emplace(
                options_.layout(),
                Setting{world().size(), world().nodes(), plan_.type, operation_.name, plan_.memory,
                        options_.in_place, compares_forms, nccl_ ? nccl_->path() : "",
                        plan_.memory == job::Memory::host ? "" : job::gpu_runtime().describe(),
                        trace_.has_value()});
        }
        const auto deadline = job::Deadline::after(options_.time_limit);
        std::size_t left = plan_.collectives.size();
        for (const Collective collective : plan_.collectives) {
            measure_sizes(collective, deadline.share(left--));
        }
        if (report_) {
            report_->finish();
        }
        return all_right_ ? exit_success : exit_failure;
    }

private:
    // A call form, and its implementations.
    struct Series {
        Form form;
        bool has_stock;
        std::string algorithm{};
        SizeResults::Index ours{};
        SizeResults::Index stock{};
    };

    [[nodiscard]] std::vector<Form> forms_for(Collective collective) const {
        return collective == Collective::reduce_local ? std::vector{Form::blocking}
                                                      : options_.forms;
    }

    [[nodiscard]] std::vector<job::Call> calls_of(Collective collective) const {
        std::vector<job::Call> calls;
        for (const std::size_t bytes : plan_.sizes()) {
            job::Call call = call_of(collective, bytes, operation_, plan_.memory);
            call.root = options_.root;
            call.in_place = options_.in_place;
            if (call.count > (calls.empty() ? 0 : calls.back().count)) {
                calls.push_back(call);
            }
        }
        return calls;
    }

    void check_request() const {
        if (options_.root >= world().size()) {
            throw UsageError(
                fmt::format("--root must be below the job's {} ranks", world().size()));
        }
        for (const Collective collective : plan_.collectives) {
            require_one_element(collective, plan_, operation_);
            for (const Form form : forms_for(collective)) {
                if (is_on_stream(form) &&
                    std::ranges::count(job::stream_collectives, collective) == 0) {
                    throw UsageError(fmt::format("{} cannot be enqueued", name_of(collective)));
                }
                require_gpu_tuned(collective, is_on_stream(form) ? Form::blocking : form);
            }
        }
        if (options_.forms.back() == Form::graph) {
            if (options_.in_place) {
                throw UsageError("--form graph repeats a call, and so cannot be --in-place");
            }
            if (world().nodes() > 1) {
                throw CannotRun("--form graph needs all ranks on one node");
            }
        }
    }

    void load_nccl() {
        if (options_.nccl == "none" || plan_.memory != job::Memory::device) {
            return;
        }
        nccl_ = std::make_unique<Nccl>(options_.nccl == "installed" ? "" : options_.nccl);
        if (const std::string failure = nccl_->failure(); !failure.empty()) {
            nccl_.reset();
            if (!options_.nccl.empty()) {
                throw CannotRun("--nccl: " + failure);
            }
            notify("NCCL or RCCL is not timed: " + failure);
        }
    }

    void start_trace() {
        if (plan_.memory != job::Memory::device || plan_.type != "float" ||
            operation_.name != "sum" || options_.forms.front() != Form::blocking ||
            std::ranges::count(plan_.collectives, Collective::allreduce) == 0 ||
            world().nodes() > 1) {
            return;
        }
        if (PayloadTrace trace; trace.finds_host_payload()) {
            trace_ = trace;
        } else {
            notify(
                "the path is not shown: not even a host sum passes through gpu_tuned's shared "
                "memory");
        }
    }

    [[nodiscard]] std::vector<Series> series_of(Collective collective) const {
        std::vector<Series> all_series;
        for (const Form form : forms_for(collective)) {
            if (is_on_stream(form)) {
                all_series.push_back({form, false});
                continue;
            }
            // MPI_Reduce_local has no communicator, and coll/han makes some of its own.
            const bool has_stock =
                ranks_served_by_gpu_tuned(stock_.handle(), collective, form) == 0;
            if (!has_stock) {
                notify(fmt::format(
                    "there is no stock time for {} {}: gpu_tuned would have a part in it",
                    name_of(form), name_of(collective)));
            }
            all_series.push_back({form, has_stock});
        }
        return all_series;
    }

    void add_implementations(Series& series, SizeResults& results, const Workload& workload) const {
        const Collective collective = workload.call().collective;
        MPI_Comm comm =
            on_stream_ && is_on_stream(series.form) ? on_stream_->handle() : MPI_COMM_WORLD;
        auto ours = std::make_unique<MpiImplementation>(workload, comm, series.form, View::direct);
        job::expect(ours->is_served_by_gpu_tuned(), "gpu_tuned did not serve it");
        const auto number = static_cast<int>(job::read_counter(collective, "last_algorithm"));
        const Algorithm* const algorithm = find_algorithm(collective, number);
        series.algorithm =
            algorithm != nullptr ? std::string(algorithm->name) : std::to_string(number);
        series.ours =
            results.add(fmt::format("gpu_tuned's {}", name_of(series.form)), std::move(ours));
        if (series.has_stock) {
            series.stock = results.add(fmt::format("the stock {}", name_of(series.form)),
                                       std::make_unique<MpiImplementation>(
                                           workload, stock_.handle(), series.form, View::staged));
        }
    }

    void measure_sizes(Collective collective, const job::Deadline& deadline) {
        const std::vector<Series> all_series = series_of(collective);
        const std::vector<job::Call> calls = calls_of(collective);
        std::vector<Size> sizes(calls.size());
        std::ranges::transform(calls, sizes.begin(), [](const job::Call& call) {
            return Size{bytes_of(call), call.count};
        });
        const auto left_out = sweep(sizes, deadline, [&](std::size_t index, job::Deadline share) {
            return measure(calls[index], all_series, share);
        });
        if (left_out && report_) {
            report_->leave_out(collective, *left_out);
        }
    }

    // Returns SizeResults::seconds_per_iteration().
    double measure(const job::Call& call, std::vector<Series> all_series,
                   const job::Deadline& deadline) {
        job::now_testing(call.describe());
        Workload workload(call);
        SizeResults results;
        for (Series& series : all_series) {
            add_implementations(series, results, workload);
        }
        const auto add_nccl = [&](bool in_graph) {
            const bool is_needed = std::ranges::any_of(all_series, [&](const Series& series) {
                return (series.form == Form::graph) == in_graph;
            });
            return results.add(
                "nccl's", nccl_ && is_needed ? nccl_->implementation(workload, in_graph) : nullptr);
        };
        const SizeResults::Index nccl = add_nccl(false);
        const SizeResults::Index nccl_in_graph = add_nccl(true);
        const Series& first = all_series.front();
        const bool is_traced = trace_ && call.collective == Collective::allreduce;
        const std::string path = !is_traced                              ? ""
                                 : trace_->passes_through_host(workload) ? "host"
                                                                         : "ipc";
        const std::size_t bytes = bytes_of(call);
        all_right_ &= results.compare(runner_, workload, options_.limits(deadline),
                                      name_of(call.collective), bytes);
        for (const Series& series : all_series) {
            if (const Result* ours = results.result_of(series.ours); ours != nullptr && report_) {
                report_->add(
                    {call.collective, series.form, bytes, bytes == 0 ? 0 : call.count,
                     series.algorithm, series.form == Form::blocking ? path : "",
                     median(ours->samples), ours->slowest_rank,
                     results.baseline_of(*ours, series.stock),
                     results.baseline_of(*ours, series.form == Form::graph ? nccl_in_graph : nccl),
                     first.form == Form::blocking ? results.baseline_of(*ours, first.ours)
                                                  : std::nullopt});
            }
        }
        return results.seconds_per_iteration();
    }

    BenchOptions options_;
    const BenchPlan& plan_ = options_.plan;
    job::Operation operation_;
    BenchRunner runner_;
    job::Communicator stock_ = stock_communicator();
    std::optional<job::Communicator> on_stream_;
    std::unique_ptr<Nccl> nccl_;
    std::optional<PayloadTrace> trace_;
    std::optional<Report> report_;  // on rank 0
    bool all_right_ = true;
};

ExitCode run_bench(const BenchOptions& options) {
    return run_job("bench", options.plan, [&] {
        return options.patterns.empty() ? Benchmark(options).run() : time_point_to_point(options);
    });
}

}  // namespace

Command bench_command() {
    return command_of(
        "bench",
        "Under mpirun, time collectives or messages beside stock Open MPI and NCCL or RCCL",
        "Example: mpirun -n 8 gpu-tuned bench --coll allreduce,alltoall --memory device\n"
        "For messages: mpirun -n 2 gpu-tuned bench --p2p latency,bandwidth --memory device\n"
        "Exit status: 0 if all results were right, 1 if one was not, 2 for a wrong command\n"
        "line, 3 if it cannot run.",
        run_bench);
}

}  // namespace gpu_tuned::tools
