#include <algorithm>

#include "commands/bench/nccl.hpp"
#include "commands/bench/payload_trace.hpp"
#include "commands/bench/report.hpp"
#include "measure/bench_plan.hpp"
#include "measure/bench_runner.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::tools {
namespace {

using namespace bench;
using namespace measure;
using job::Form;
using job::world;

struct BenchOptions {
    BenchPlan plan{{}, {Collective::allreduce}};
    std::vector<Form> forms{Form::blocking};
    bool in_place = false;
    int root = 0;
    int rounds = 9;
    int iterations = 0;  // if not given
    std::string nccl;
    int time_limit = 0;
    bool csv = false;
    bool json = false;

    Options declare() {
        const auto allows_streams = [this] {
            return plan.memory != job::Memory::host ||
                   std::ranges::none_of(forms, job::is_on_stream);
        };
        const auto allows_nccl = [this] {
            return plan.memory == job::Memory::device || nccl.empty() || nccl == "none";
        };
        return plan.declare() +
               Options{
                   Option("--form FORM,...", forms, "all means the first three", job::form_names)
                       .all_means(job::all_forms.size())
                       .only_if(allows_streams,
                                "needs a GPU for enqueued and graph: add --memory device"),
                   {"--in-place", in_place, "Use MPI_IN_PLACE where MPI allows it"},
                   {"--root RANK", root, "Root of the calls"},
                   {"--rounds N", rounds, "Samples of each implementation at each size", 1, 10000},
                   Option("--iterations N", iterations, "Calls in a sample", 1, 1000000)
                       .by_default("those of 5 ms, from 3 to 2000"),
                   Option("--nccl LIBRARY", nccl, "NCCL's or RCCL's library, installed, or none")
                       .by_default("the installed one, if it works")
                       .only_if(allows_nccl, "needs --memory device"),
                   Option("--time-limit N", time_limit,
                          "Drop rounds, and sizes above 1M, to fit in N seconds")
                       .by_default("no limit"),
                   Option("--csv", csv, "Print the result as CSV")
                       .only_if([this] { return !json; }, "and --json exclude each other")};
    }
};

// The implementations at one size, and their results.
class SizeResults {
public:
    using Index = std::optional<std::size_t>;

    Index add(std::string name, std::unique_ptr<Implementation> implementation) {
        if (!implementation) {
            return std::nullopt;
        }
        names_.push_back(std::move(name));
        implementations_.push_back(std::move(implementation));
        return implementations_.size() - 1;
    }

    // False if any gave a wrong result.
    bool compare(BenchRunner& runner, Workload& workload, const IterationLimits& limits) {
        std::vector<Implementation*> all(implementations_.size());
        std::ranges::transform(implementations_, all.begin(),
                               [](auto& owner) { return owner.get(); });
        results_ = runner.compare(all, workload, limits);
        bool is_right = true;
        for (std::size_t index = 0; index < results_.size(); ++index) {
            if (!results_[index].fault.empty()) {
                is_right = false;
                notify(fmt::format("WRONG RESULT from {} {} of {} bytes: {}", names_[index],
                                   name_of(workload.call().collective), bytes_of(workload.call()),
                                   results_[index].fault));
            }
        }
        return is_right;
    }

    // Of one call by each implementation, with the rewriting and checking of buffers.
    [[nodiscard]] double seconds_per_iteration() const {
        double seconds = 0;
        for (const Result& result : results_) {
            seconds += result.seconds_per_iteration;
        }
        return seconds;
    }

    [[nodiscard]] const Result* result_of(Index index) const {
        return index && !results_[*index].samples.empty() ? &results_[*index] : nullptr;
    }

    [[nodiscard]] std::optional<Baseline> baseline_of(const Result& ours, Index index) const {
        const Result* const theirs = result_of(index);
        if (theirs == nullptr || theirs == &ours) {
            return std::nullopt;
        }
        return Baseline{median(theirs->samples), speedup(ours.samples, theirs->samples)};
    }

private:
    std::vector<std::string> names_;
    std::vector<std::unique_ptr<Implementation>> implementations_;
    std::vector<Result> results_;
};

class Benchmark {
public:
    explicit Benchmark(BenchOptions options)
        : options_(std::move(options)), operation_(operation_of(plan_)) {
        std::ranges::sort(options_.forms);  // blocking comes first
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
                options_.csv    ? Layout::csv
                : options_.json ? Layout::json
                                : Layout::table,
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
        // To allocate, bootstrap and trace, to warm up, and for one sample.
        constexpr double least_iterations = 9;
        const std::vector<Series> all_series = series_of(collective);
        const std::vector<job::Call> calls = calls_of(collective);
        std::size_t left = calls.size();
        double latency = 0;  // the time of a small iteration, which does not grow with the size
        double seconds_per_element = 0;
        for (const job::Call& call : calls) {
            const auto elements = static_cast<double>(call.count);
            const bool may_be_left_out =
                deadline.is_set() && left < calls.size() && bytes_of(call) > 1 << 20;
            const double needed = least_iterations * (latency + seconds_per_element * elements);
            if (may_be_left_out && !job::holds_on_all_ranks(needed < deadline.seconds_left())) {
                if (report_) {
                    report_->leave_out(collective, bytes_of(call));
                }
                return;
            }
            // The largest sizes need more than an equal share.
            const double seconds = measure(call, all_series, deadline.share(2 * left-- - 1));
            latency = bytes_of(call) <= 16 << 10 ? seconds : std::min(latency, seconds);
            seconds_per_element = (seconds - latency) / elements;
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
        IterationLimits limits{
            .rounds = options_.rounds, .sample_seconds = 0.005, .least_calls = 3};
        limits.deadline = deadline;
        if (options_.iterations > 0) {
            limits.least_calls = limits.most_calls = options_.iterations;
        }
        all_right_ &= results.compare(runner_, workload, limits);

        const std::size_t bytes = bytes_of(call);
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
    return run_job("bench", options.plan, [&] { return Benchmark(options).run(); });
}

}  // namespace

Command bench_command() {
    return command_of(
        "bench", "Under mpirun, time collectives beside the stock components and NCCL or RCCL",
        "Example: mpirun -n 8 gpu-tuned bench --coll allreduce,alltoall --memory device\n"
        "Exit status: 0 if all results were right, 1 if one was not, 2 for a wrong command\n"
        "line, 3 if it cannot run.",
        run_bench);
}

}  // namespace gpu_tuned::tools
