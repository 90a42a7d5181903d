#include <iostream>
#include <ranges>

#include "commands/selftest/parts.hpp"
#include "commands/selftest/report.hpp"
#include "measure/bench_plan.hpp"
#include "mpi_job/failure.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::tools {
namespace {

using namespace selftest;

struct Part {
    std::string_view name;
    void (*run)(TestRunner&);
    bool forces = true;  // algorithms, protocols or channels
};

// What is off by default comes last, so that a hang there takes no other result with it.
constexpr auto all_parts = std::to_array<Part>({
    {"algorithms", check_algorithms},
    {"protocols", check_protocols},
    {"types", check_types, false},
    {"forms", check_forms, false},
    {"fallbacks", check_fallbacks, false},
    {"streams", check_streams, false},
    {"p2p", check_point_to_point, false},
    {"visibility", check_visibility},
    {"one-kernel", check_one_kernel},
    {"one-kernel-visibility", check_one_kernel_visibility},
    {"enqueue", check_enqueue, false},
    {"speed", check_speed, false},
    {"enqueue-speed", check_enqueue_speed, false},
    {"flags", check_in_kernel},
    {"flags-visibility", check_in_kernel_visibility},
    {"cheap-fence", check_cheap_fence},
    {"cheap-fence-visibility", check_cheap_fence_visibility},
    {"flags-speed", check_in_kernel_speed},
});

struct SelftestOptions {
    std::vector<std::size_t> only;  // indices in all_parts
    int seconds = 30;
    std::uint64_t max_bytes = 256 << 20;
    int time_limit = 0;
    measure::JobOptions gpu_job{.memory = job::Memory::device};
    bool json = false;

    Options declare() {
        return Options{
                   Option("--only PART,...", only, "Run just these",
                          std::views::transform(all_parts, &Part::name))
                       .repeatable(),
                   {"--seconds N", seconds, "Length of each of the four long runs"},
                   {"--max-bytes SIZE", max_bytes, "Leave out larger messages", 1 << 10, 256 << 20},
                   Option("--time-limit N", time_limit,
                          "Skip the cases that do not fit in N seconds")
                       .by_default("no limit")} +
               gpu_job.declare_job();
    }

    [[nodiscard]] std::vector<Part> parts() const {
        std::vector<Part> named;
        named.reserve(only.size());
        for (const std::size_t index : only) {
            named.push_back(all_parts[index]);
        }
        return only.empty() ? std::vector(all_parts.begin(), all_parts.end()) : named;
    }

    [[nodiscard]] bool uses_rule_files() const {
        return std::ranges::none_of(parts(), &Part::forces);
    }
};

ExitCode run_parts(const SelftestOptions& options) {
    if (!options.uses_rule_files() && !job::holds_on_all_ranks(!job::has_named_rule_file())) {
        throw measure::CannotRun(
            "openmpi-mca-params-override.conf names a rule file, which would beat the forced "
            "cases");
    }
    const bool prints = job::world_rank() == 0;
    TestRunner runner({options.seconds, options.max_bytes, options.uses_rule_files()});
    const std::vector<Part> parts = options.parts();
    const JobInfo info = gather_job_info(runner);
    // The JSON object comes at the end, so a job that dies leaves only the text.
    std::ostream& text_stream = options.json ? std::cerr : std::cout;
    if (prints) {
        print_job_info(text_stream, info);
    }
    std::vector<PartResult> results;
    std::vector<Speed> speeds;
    const auto deadline = job::Deadline::after(options.time_limit);
    for (const Part& part : parts) {
        job::now_in(std::string(part.name));
        runner.run_part(part.run, deadline.share(parts.size() - results.size()));
        results.push_back(runner.results.conclude(std::string(part.name)));
        speeds.insert(speeds.end(), runner.speeds.begin(), runner.speeds.end());
        if (prints) {
            print_result(text_stream, results.back(), runner.speeds);
        }
    }
    if (prints) {
        options.json ? print_json(info, results, speeds) : print_conclusion(text_stream, results);
        std::cout.flush();  // mpirun ends the job as soon as one rank exits with a failure
    }
    return has_failed(results) ? exit_failure : exit_success;
}

ExitCode run_selftest(const SelftestOptions& options) {
    if (!options.uses_rule_files()) {
        job::switch_rule_files_off();
    }
    return measure::run_job("selftest", options.gpu_job, [&] { return run_parts(options); });
}

}  // namespace

Command selftest_command() {
    return command_of(
        "selftest", "Under mpirun, check the component on this machine's GPUs and time allreduce",
        "Start one rank for each GPU: mpirun -n 8 gpu-tuned selftest\n"
        "Exit status: 0 if no case failed, 1 if one did, 2 for a wrong command line,\n"
        "3 if it cannot run. A crash or a hang names its case and ends the job with a signal.",
        run_selftest);
}

}  // namespace gpu_tuned::tools
