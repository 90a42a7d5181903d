#include <iostream>

#include "cli/output.hpp"
#include "commands/tune/atomic_file.hpp"
#include "commands/tune/job_measurer.hpp"
#include "commands/tune/progress_bar.hpp"
#include "commands/tune/rule_text.hpp"
#include "measure/bench_plan.hpp"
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
    int seconds = 120;
    BenchPlan plan{{},
                   {allreduce, bcast, reduce, allgather, reduce_scatter_block, alltoall, gather,
                    scatter, barrier}};
    bool json = false;

    Options declare() {
        return Options{Option("-o,--output FILE", path, "CSV rule file to write, or to add to")
                           .required()
                           .only_if([this] { return !path.empty() && !path.ends_with(".json"); },
                                    "must name a CSV file; `gpu-tuned convert` makes JSON of it"),
                       {"--seconds N", seconds, "Time budget", 1}} +
               plan.declare();
    }
};

// Roughly in proportion to the time that it needs: the bootstrap and small calls, then the bytes.
double weight_of(const SizeRange& range) {
    constexpr double bytes_like_the_rest = 512 << 10;
    std::size_t bytes = range.timed_bytes;
    for (const std::size_t other : range.other_bytes) {
        bytes += other / 8;
    }
    return 1 + static_cast<double>(bytes) / bytes_like_the_rest;
}

class Tuner {
public:
    explicit Tuner(const TuneOptions& options)
        : options_(options),
          plan_(options.plan),
          operation_(operation_of(plan_)),
          measurer_(operation_, plan_.memory, options.seconds) {
        const auto ranks = static_cast<std::uint64_t>(world().size());
        results_.scope = {{ranks, ranks}, world().nodes()};
        results_.workload = fmt::format("{} in {} memory", plan_.type, name_of(plan_.memory));
    }

    ExitCode run() {
        plan();
        check_file();
        stop_on_signals();
        notify(fmt::format("tuning {} for {}, in at most {} s",
                           counted(ranges_.size(), "size range"), describe(results_.scope),
                           options_.seconds));
        announce_changes();
        std::optional<Stop> stop;
        try {
            search_all();
        } catch (const Stop reason) {
            stop = reason;
        }
        for (const std::string& fault : measurer_.faults()) {
            notify("WRONG RESULT from " + fault);
        }
        if (stop) {
            const SizeRange& next = ranges_[results_.findings.size()];
            notify(fmt::format(
                "{} at {} of {} bytes; what was measured before is kept",
                stop == Stop::interrupted ? "interrupted" : "out of time (see --seconds)",
                name_of(next.collective), next.timed_bytes));
        }
        if (world().rank() == 0) {
            options_.json ? print_json() : print_text();
            std::cout.flush();  // mpirun ends the job as soon as one rank exits with a failure
        }
        if (stop == Stop::interrupted) {
            return exit_interrupted;
        }
        return measurer_.faults().empty() && !results_.findings.empty() ? exit_success
                                                                        : exit_failure;
    }

private:
    void plan() {
        if (!job::holds_on_all_ranks(!job::has_named_rule_file())) {
            throw CannotRun(
                "openmpi-mca-params-override.conf names a rule file, which would beat the "
                "candidates");
        }
        for (const Collective collective : plan_.collectives) {
            require_one_element(collective, plan_, operation_);
            require_gpu_tuned(collective, job::Form::blocking);
            const auto more = size_ranges_of(collective, plan_.sizes(),
                                             blocks_in(collective) * operation_.type->size);
            ranges_.insert(ranges_.end(), more.begin(), more.end());
        }
        // If time runs out, it is the largest sizes that go without, and no whole collective.
        std::ranges::sort(ranges_, {}, [](const SizeRange& range) {
            return std::pair(range.timed_bytes, range.collective);
        });
    }

    // Before any time is spent.
    void check_file() {
        std::string failure;
        try {
            if (world().rank() == 0) {
                old_text_ = read_for_editing(options_.path);
                with_results(old_text_, options_.path, results_);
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
        Results planned = results_;
        for (const SizeRange& range : ranges_) {
            planned.findings.push_back({range.collective, range.bytes, {}});
        }
        for (const Change& change : with_results(old_text_, options_.path, planned).changes) {
            notify(fmt::format("new rules may override {}: {}",
                               place_of(options_.path, change.line), change.text));
        }
    }

    void search_all() {
        double total = 0;
        for (const SizeRange& range : ranges_) {
            total += weight_of(range);
        }
        ProgressBar bar(world().rank() == 0);
        std::array<std::optional<Candidate>, collective_count> neighbours;
        double done = 0;
        for (const SizeRange& range : ranges_) {
            constexpr double margin = 0.8;  // confirming a winner goes on when the share is spent
            measurer_.allot(margin * weight_of(range) / (total - done));
            std::optional<Candidate>& neighbour = neighbours[index_of(range.collective)];
            const Finding finding = search(range,
                                           {{.ranks = world().size(), .nodes = world().nodes()},
                                            forced_parameters(range.collective),
                                            plan_.memory != job::Memory::host,
                                            neighbour},
                                           measurer_);
            neighbour = finding.winner ? std::optional(finding.winner->candidate) : std::nullopt;
            results_.findings.push_back(finding);
            save();
            done += weight_of(range);
            bar.advance_to(done / total);
        }
    }

    // After every size range, because mpirun follows its SIGTERM with SIGKILL within a second.
    void save() {
        if (world().rank() == 0) {
            edit_atomically(options_.path, [&](const std::string& old_text) {
                std::string text = with_results(old_text, options_.path, results_).text;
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
    };

    [[nodiscard]] std::vector<Written> written() const {
        std::vector<Written> rules;
        for (const Finding& finding : merged(results_.findings)) {
            if (finding.winner) {
                rules.push_back({finding.collective, finding.bytes, *finding.winner});
            }
        }
        return rules;
    }

    [[nodiscard]] std::vector<Change> changes() const {
        return with_results(old_text_, options_.path, results_).changes;
    }

    static std::string_view heading_of(Change::Kind kind) {
        return kind == Change::Kind::replaced     ? "replaced"
               : kind == Change::Kind::overridden ? "kept, but new rules take some of its calls"
                                                  : "kept, though nothing beat the default there";
    }

    void print_text() const {
        wait_until_stderr_is_read();
        for (const auto& [collective, bytes, winner] : written()) {
            std::cout << fmt::format("{}, {}: {}, {}\n", name_of(collective), describe_bytes(bytes),
                                     describe(winner.candidate), describe_gain(winner));
        }
        for (const Change& change : changes()) {
            std::cout << fmt::format("{}: {}\n", heading_of(change.kind), change.text);
        }
        if (!old_text_.empty()) {
            std::cout << (copy_.empty() ? "the file is unchanged\n"
                                        : "the old file is kept as " + copy_ + "\n");
        }
        std::cout << fmt::format("{}: {} from {} of {}\n", options_.path,
                                 counted(written().size(), "rule"), results_.findings.size(),
                                 counted(ranges_.size(), "size range"));
    }

    void print_json() const {
        JsonOutput json;
        json.text("file", options_.path);
        json.number("ranks", world().size());
        json.number("nodes", world().nodes());
        json.number("ranges", ranges_.size());
        json.number("measured", results_.findings.size());
        json.number("wrong", measurer_.faults().size());
        json.objects("rules", written(), [&](const Written& rule) {
            const auto& [candidate, beaten, speedup] = rule.winner;
            json.text("collective", name_of(rule.collective));
            json.number("min_bytes", rule.bytes.min);
            rule.bytes.max == unbounded ? json.null("max_bytes")
                                        : json.number("max_bytes", rule.bytes.max);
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
        json.print();
    }

    const TuneOptions& options_;
    const BenchPlan& plan_;
    job::Operation operation_;
    JobMeasurer measurer_;
    std::vector<SizeRange> ranges_;
    Results results_;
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
    return run_job("tune", options.plan, [&] { return Tuner(options).run(); });
}

}  // namespace

Command tune_command() {
    return command_of(
        "tune", "Under mpirun, search for faster choices on this allocation and write rules",
        "Example: mpirun -n 8 gpu-tuned tune -o site.csv --memory device\n"
        "Exit status: 0 on success, 1 for a wrong result or if nothing was measured in time,\n"
        "2 for a wrong command line, 3 if it cannot run, 130 if it was interrupted.",
        run_tune);
}

}  // namespace gpu_tuned::tools
