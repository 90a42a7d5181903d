#include <cstdlib>
#include <iostream>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "commands/doctor/findings.hpp"
#include "commands/doctor/launcher.hpp"
#include "commands/doctor/probe.hpp"

namespace gpu_tuned::tools {
namespace {

using namespace doctor;

std::string_view name_of(Level level) {
    return level == Level::ok ? "ok" : level == Level::warning ? "warning" : "error";
}

std::size_t count_at(Level level, const Findings& findings) {
    return std::ranges::count(findings, level, &Finding::level);
}

Findings run_checks(const Request& request) {
    const Launcher launcher = find_launcher(request);
    Findings findings = check_open_mpi(launcher);
    if (count_at(Level::error, findings) > 0) {
        return findings;
    }
    const ChildResult result = run_job(launcher, request);
    CheckInput input{request, read_settings(), ProbeReport(result.output)};
    append(findings, check_progress(launcher, result, input));
    append(findings, check_activity(input));
    append(findings, check_shared_memory(input));
    append(findings, check_gpus(input));
    if (!input.job.parameter("coll_gpu_tuned_use_dynamic_rules").empty()) {
        append(findings, check_rules(input));
    }
    append(findings, check_settings(input));  // last: it takes the notices that are left
    return findings;
}

void print_row(std::string_view level, std::string_view topic, std::string_view text) {
    for (; !text.empty(); level = topic = "") {
        std::cout << fmt::format("{:9}{:15}{}\n", level, topic, take_until(text, '\n'));
    }
}

void print_text(const Findings& findings) {
    for (const Finding& finding : findings) {
        print_row(name_of(finding.level), finding.topic, finding.text);
        print_row("", "  remedy:", finding.remedy);
    }
    const std::size_t warnings = count_at(Level::warning, findings);
    std::cout << fmt::format("\ngpu_tuned is {}{}.\n",
                             count_at(Level::error, findings) == 0 ? "active" : "NOT working",
                             warnings == 0 ? "" : ", with " + counted(warnings, "warning"));
}

void print_json(const Findings& findings) {
    JsonOutput json;
    json.boolean("active", count_at(Level::error, findings) == 0);
    json.objects("findings", findings, [&](const Finding& finding) {
        json.text("level", name_of(finding.level));
        json.text("topic", finding.topic);
        json.text("text", finding.text);
        finding.remedy.empty() ? json.null("remedy") : json.text("remedy", finding.remedy);
    });
    json.print();
}

struct DoctorOptions : Request {
    bool strict = false;
    bool json = false;

    Options declare() {
        return {{"--ranks N", ranks, "Ranks in the job, which take the GPUs in turn", 2, 64},
                runtime_option(runtime, true),
                {"--mpirun PATH", mpirun, "The launcher that jobs use: an mpirun, or Slurm's srun"},
                {"--timeout N", seconds, "Seconds after which the job has hung", 1, 86400},
                {"--strict", strict, "Fail on a warning too"}};
    }
};

bool run_as_child(std::span<const std::string> words) {
    if (words[0] != probe_flag || words.size() < 2) {
        return false;
    }
    run_probe(std::stoul(words[1]), words.size() > 2 ? words[2] : "");
    return true;
}

ExitCode run_doctor(const DoctorOptions& options) {
    if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) {
        throw UsageError("doctor starts a job of its own; run it without mpirun");
    }
    const Findings findings = run_checks(options);
    options.json ? print_json(findings) : print_text(findings);
    const bool fails = count_at(Level::error, findings) > 0 ||
                       (options.strict && count_at(Level::warning, findings) > 0);
    return fails ? exit_failure : exit_success;
}

}  // namespace

Command doctor_command() {
    return command_of(
        "doctor", "Say whether jobs use the component, what slows it, and what to do about it",
        "It starts a small job on one node, with this shell's settings.\n"
        "Exit status: 0 if the component is active, 1 if it is not or the job fails,\n"
        "2 for a wrong command line.",
        run_doctor, run_as_child);
}

}  // namespace gpu_tuned::tools
