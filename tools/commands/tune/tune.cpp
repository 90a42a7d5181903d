#include <iostream>

#include "cli/output.hpp"
#include "commands/tune/atomic_file.hpp"
#include "commands/tune/job_summary.hpp"
#include "commands/tune/progress_bar.hpp"
#include "commands/tune/rule_text.hpp"
#include "commands/tune/teams.hpp"
#include "job_report/reader.hpp"
#include "measure/bench_plan.hpp"
#include "measure/blocks.hpp"
#include "mpi_job/gpu_job.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"
#include "rules/stream_order.hpp"

namespace gpu_tuned::tools {
namespace {

using namespace measure;
using namespace tune;
using job::world;
using enum Collective;

struct TuneOptions {
    std::string path;
    std::string report;
    int seconds = 120;
    BenchPlan plan{{},
                   {allreduce, bcast, reduce, allgather, reduce_scatter_block, alltoall, gather,
                    scatter, barrier}};
    bool json = false;

    Options declare() {
        Options of_plan = plan.declare();
        for (Option& option : of_plan) {
            constexpr std::array replaced{"--coll", "--min-bytes", "--max-bytes", "--factor",
                                          "--memory"};
            if (std::ranges::count(replaced, option.name) > 0) {
                option.only_if(
                    [this] { return report.empty(); },
                    "cannot be used with --from, since the report says which calls to measure");
            }
        }
        const auto store_report = [this](const Option&, std::string_view text) {
            report = text;
            plan.may_use_gpus = true;
        };
        return Options{Option("-o,--output FILE", path, "CSV rule file to write, or to add to")
                           .required()
                           .only_if([this] { return !path.empty() && !path.ends_with(".json"); },
                                    "must name a CSV file; `gpu-tuned convert` makes JSON of it"),
                       Option("--from FILE",
                              "Measure just the calls in this report of a job, the costliest first",
                              store_report)
                           .only_if([this] { return !report.empty(); }, "must name a job's report"),
                       {"--seconds N", seconds, "Time budget", 1}} +
               of_plan;
    }
};

// Roughly in proportion to the time that it needs: the bootstrap and small calls, then the bytes.
double weight_of(const Target& target) {
    const SizeRange& range = target.range;
    constexpr double bytes_like_the_rest = 512 << 10;
    std::size_t bytes = range.timed_bytes;
    for (const std::size_t other : range.other_bytes) {
        bytes += other / 8;
    }
    return (1 + static_cast<double>(bytes) / bytes_like_the_rest) *
           static_cast<double>(target.uses.size());
}

// Only rank 0 has the report, since other nodes need not see the file.
struct Application {
    job_report::JobReport report;
    bool has_gpus = false;  // the tuning job
};

// Starts the job as the report needs it. Without a GPU, the calls on host memory are still tuned.
Application start_job_for(const TuneOptions& options) {
    Application application;
    std::string failure;
    try {
        if (world().rank() == 0) {
            application.report = job_report::load_report(options.report);
        }
    } catch (const std::runtime_error& error) {
        failure = error.what();
    }
    if (failure = job::first_of_any_rank(failure); !failure.empty()) {
        throw CannotRun(failure);
    }
    const auto is_on_host = [](const job_report::Communicator& comm) {
        return std::ranges::count(comm.rows, "device", &job_report::Row::memory) == 0;
    };
    if (!job::holds_on_all_ranks(
            std::ranges::all_of(application.report.communicators, is_on_host))) {
        failure = job::start_gpu_job(options.plan.runtime, options.plan.most_gpus);
        application.has_gpus = failure.empty();
    }
    if (!failure.empty() && !options.plan.runtime.empty()) {
        throw CannotRun(failure);
    }
    start_job(options.plan);
    if (!failure.empty()) {
        notify("calls on device memory are left out: " + failure);
    }
    return application;
}

class Tuner {
public:
    Tuner(const TuneOptions& options, std::optional<Application> application)
        : options_(options),
          plan_(options.plan),
          application_(std::move(application)),
          operation_(operation_of(plan_)),
          teams_(operation_, node_of_rank_, options.seconds) {}

    ExitCode run() {
        plan();
        check_file();
        stop_on_signals();
        notify(fmt::format(
            "tuning {} for {}, in at most {} s", counted(targets_.size(), "size range"),
            application_ ? "the calls in " + options_.report : describe(whole_job().scope()),
            options_.seconds));
        announce_changes();
        try {
            search_all();
        } catch (const Stop reason) {
            stop_ = reason;
        }
        faults_ = teams_.faults();
        for (const std::string& fault : faults_) {
            notify("WRONG RESULT from " + fault);
        }
        if (stop_) {
            const SizeRange& next = targets_[findings_.size()].range;
            notify(fmt::format("{} at {} of {} bytes; what was measured before is kept",
                               why_stopped(), name_of(next.collective), next.timed_bytes));
        }
        if (world().rank() == 0) {
            options_.json ? print_json() : print_text();
            std::cout.flush();  // mpirun ends the job as soon as one rank exits with a failure
        }
        if (stop_ == Stop::interrupted) {
            return exit_interrupted;
        }
        return faults_.empty() && !findings_.empty() ? exit_success : exit_failure;
    }

private:
    static CommShape whole_job() { return {world().size(), world().nodes()}; }

    [[nodiscard]] std::string_view why_stopped() const {
        return stop_ == Stop::interrupted ? "interrupted" : "out of time (see --seconds)";
    }

    void plan() {
        if (!job::holds_on_all_ranks(!job::has_named_rule_file())) {
            throw CannotRun(
                "openmpi-mca-params-override.conf names a rule file, which would beat the "
                "candidates");
        }
        application_ ? plan_for(*application_) : plan_sweep();
        std::set<std::pair<Collective, job::Form>> asked;
        for (const Target& target : targets_) {
            for (const Use& use : target.uses) {
                if (asked.emplace(target.range.collective, use.form).second) {
                    require_gpu_tuned(target.range.collective, use.form);
                }
            }
        }
    }

    void plan_sweep() {
        for (const Collective collective : plan_.collectives) {
            require_one_element(collective, plan_, operation_);
            const std::size_t granule =
                blocks_in(collective, world().size()) * operation_.type->size;
            for (const SizeRange& range : size_ranges_of(collective, plan_.sizes(), granule)) {
                targets_.push_back({whole_job(), range, {{.memory = plan_.memory}}});
            }
        }
        leave_out_futile_targets();
        // If time runs out, it is the largest sizes that go without, and no whole collective.
        std::ranges::sort(targets_, {}, [](const Target& target) {
            return std::pair(target.range.timed_bytes, target.range.collective);
        });
    }

    void leave_out_futile_targets() {
        std::set<std::string> notices;
        std::erase_if(targets_, [&](const Target& target) {
            const auto why = target.why_rule_is_futile();
            if (why) {
                notices.insert(fmt::format("some or all sizes of {} are left out: {}",
                                           name_of(target.range.collective), *why));
            }
            return why.has_value();
        });
        for (const std::string& notice : notices) {
            notify(notice);
        }
    }

    void plan_for(const Application& application) {
        job_calls_ = calls_of(
            application.report,
            {node_of_rank_, application.has_gpus, static_cast<std::size_t>(operation_.type->size)});
        for (const JobCalls& calls : job_calls_) {
            if (calls.target) {
                targets_.push_back(*calls.target);
            }
        }
        targets_ = teams_.shared(std::move(targets_));
    }

    // `findings` are those of the first targets.
    [[nodiscard]] std::vector<Results> by_shape(std::span<const Finding> findings) const {
        const std::string workload =
            application_ ? plan_.type + " in the calls of a job"
                         : fmt::format("{} in {} memory", plan_.type, name_of(plan_.memory));
        std::map<std::pair<CommShape, std::optional<MemoryKind>>, std::vector<Finding>> of_shapes;
        for (std::size_t index = 0; index < findings.size(); ++index) {
            of_shapes[{targets_[index].shape, targets_[index].memory()}].push_back(findings[index]);
        }
        std::vector<Results> all;
        all.reserve(of_shapes.size());
        for (const auto& [key, own] : of_shapes) {
            all.push_back({key.first.scope(), workload, own, key.second});
        }
        return all;
    }

    // Before any time is spent.
    void check_file() {
        std::string failure;
        try {
            if (world().rank() == 0) {
                old_text_ = read_for_editing(options_.path);
                with_results(old_text_, options_.path, by_shape(findings_));
            }
        } catch (const std::runtime_error& error) {
            failure = error.what();
        }
        if (failure = job::first_of_any_rank(failure); !failure.empty()) {
            throw CannotRun(failure);
        }
    }

    // With no winner yet, the lines that are kept are all those that a winner could override.
    void announce_changes() const {
        std::vector<Finding> planned;
        planned.reserve(targets_.size());
        for (const Target& target : targets_) {
            planned.push_back({target.range.collective, target.range.bytes, {}});
        }
        for (const Change& change :
             with_results(old_text_, options_.path, by_shape(planned)).changes) {
            notify(fmt::format("new rules may override {}: {}",
                               place_of(options_.path, change.line), change.text));
        }
    }

    // The winner of an adjoining size range.
    [[nodiscard]] std::optional<Candidate> neighbour_of(const Target& target) const {
        const SizeRange& range = target.range;
        for (std::size_t index = 0; index < findings_.size(); ++index) {
            const auto& [collective, bytes, winner] = findings_[index];
            if (winner && targets_[index].shape == target.shape &&
                targets_[index].memory() == target.memory() && collective == range.collective &&
                (bytes.max + 1 == range.bytes.min || range.bytes.max + 1 == bytes.min)) {
                return winner->candidate;
            }
        }
        return std::nullopt;
    }

    void search_all() {
        double total = 0;
        double cost_left = 0;
        for (const Target& target : targets_) {
            total += weight_of(target);
            cost_left += target.seconds;
        }
        ProgressBar bar(world().rank() == 0);
        double done = 0;
        for (const Target& target : targets_) {
            constexpr double margin = 0.8;  // confirming a winner goes on when the share is spent
            // Many cheap calls must not cut short the search for a costly one.
            const double by_cost =
                target.seconds > 0 ? target.seconds / std::max(cost_left, target.seconds) : 0;
            const double share = margin * std::max(weight_of(target) / (total - done), by_cost);
            findings_.push_back(teams_.search(target, neighbour_of(target), share));
            save();
            done += weight_of(target);
            cost_left -= target.seconds;
            bar.advance_to(done / total);
        }
    }

    // After every size range, because mpirun follows its SIGTERM with SIGKILL within a second.
    void save() {
        if (world().rank() == 0) {
            edit_atomically(options_.path, [&](const std::string& old_text) {
                std::string text = with_results(old_text, options_.path, by_shape(findings_)).text;
                if (copy_.empty() && !old_text_.empty() && !old_text.empty() && text != old_text) {
                    copy_ = keep_copy(options_.path);
                }
                return text;
            });
        }
    }

    struct Written {
        Collective collective;
        Bounds bytes;
        Winner winner;
        Scope scope;
        std::optional<MemoryKind> memory;
    };

    [[nodiscard]] std::vector<Written> written() const {
        std::vector<Written> rules;
        for (const Results& results : by_shape(findings_)) {
            for (const Finding& finding : merged(results.findings)) {
                if (finding.winner) {
                    rules.push_back({finding.collective, finding.bytes, *finding.winner,
                                     results.scope, results.memory});
                }
            }
        }
        return rules;
    }

    [[nodiscard]] std::vector<Change> changes() const {
        return with_results(old_text_, options_.path, by_shape(findings_)).changes;
    }

    static std::string_view heading_of(Change::Kind kind) {
        return kind == Change::Kind::replaced     ? "replaced"
               : kind == Change::Kind::overridden ? "kept, but new rules take some of its calls"
                                                  : "kept, though nothing beat the default there";
    }

    [[nodiscard]] JobSummary summary_of(const Application& application) const {
        return {job_calls_, findings_, why_stopped(), application.report.seconds};
    }

    void print_text() const {
        wait_until_stderr_is_read();
        for (const auto& [collective, bytes, winner, scope, memory] : written()) {
            std::cout << fmt::format("{}, {}{}: {}, {}\n", name_of(collective),
                                     describe_bytes(bytes) + in_memory(memory),
                                     application_ ? ", " + describe(scope) : "",
                                     describe(winner.candidate), describe_gain(winner));
        }
        if (application_) {
            std::cout << summary_of(*application_).text();
        }
        for (const Change& change : changes()) {
            std::cout << fmt::format("{}: {}\n", heading_of(change.kind), change.text);
        }
        if (!old_text_.empty()) {
            std::cout << (copy_.empty() ? "the file is unchanged\n"
                                        : "the old file is kept as " + copy_ + "\n");
        }
        std::cout << fmt::format("{}: {} from {} of {}\n", options_.path,
                                 counted(written().size(), "rule"), findings_.size(),
                                 counted(targets_.size(), "size range"));
    }

    void print_json() const {
        JsonOutput json;
        json.text("file", options_.path);
        json.number("ranks", world().size());
        json.number("nodes", world().nodes());
        json.number("ranges", targets_.size());
        json.number("measured", findings_.size());
        json.number("wrong", faults_.size());
        json.objects("rules", written(), [&](const Written& rule) {
            const auto& [candidate, beaten, speedup, seconds_saved] = rule.winner;
            json.text("collective", name_of(rule.collective));
            json.number("min_bytes", rule.bytes.min);
            rule.bytes.max == unbounded ? json.null("max_bytes")
                                        : json.number("max_bytes", rule.bytes.max);
            json.number("ranks", rule.scope.ranks.min);
            json.number("nodes", rule.scope.nodes);
            json.text("memory", rule.memory ? name_of(*rule.memory) : "any");
            json.text("algorithm", candidate.algorithm->name);
            json.text("protocol", name_of(candidate.protocol));
            json.number("channels", candidate.channels);
            json.number("segment_bytes", candidate.segment_bytes);
            json.text("beats", name_of(beaten));
            json.real("speedup", speedup);
        });
        json.objects("old_rules", changes(), [&](const Change& change) {
            json.number("line", change.line);
            json.text("text", change.text);
            json.text("outcome", name_of(change.kind));
        });
        copy_.empty() ? json.null("copy") : json.text("copy", copy_);
        if (application_) {
            summary_of(*application_).add_to(json);
        }
        json.print();
    }

    const TuneOptions& options_;
    const BenchPlan& plan_;
    std::optional<Application> application_;
    std::vector<JobCalls> job_calls_;  // its calls; only rank 0 has them
    std::vector<std::string> node_of_rank_ = job::texts_of_all_ranks(job::node_name());
    job::Operation operation_;
    Teams teams_;
    std::vector<Target> targets_;
    std::vector<Finding> findings_;  // of the first of those
    std::optional<Stop> stop_;
    std::vector<std::string> faults_;
    std::string old_text_;  // of the file before this run; only rank 0 has it
    std::string copy_;      // its path, once the file has changed
};

ExitCode run_tune(const TuneOptions& given) {
    TuneOptions options = given;
    std::erase(options.plan.collectives, reduce_local);
    if (options.plan.collectives.empty()) {
        throw UsageError("--coll: reduce_local has nothing to choose from");
    }
    job::switch_rule_files_off();
    if (options.report.empty()) {
        return run_job("tune", options.plan, [&] { return Tuner(options, {}).run(); });
    }
    return run_session("tune", options.plan.timeout,
                       [&] { return Tuner(options, start_job_for(options)).run(); });
}

}  // namespace

Command tune_command() {
    return command_of(
        "tune", "Under mpirun, search for faster choices on this allocation and write rules",
        "Example: mpirun -n 8 gpu-tuned tune -o site.csv --memory device\n"
        "Exit status: 0 on success, 1 for a wrong result or if nothing was measured,\n"
        "2 for a wrong command line, 3 if it cannot run, 130 if it was interrupted.",
        run_tune);
}

}  // namespace gpu_tuned::tools
