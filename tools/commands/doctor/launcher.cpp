#include "commands/doctor/launcher.hpp"

#include <span>

#include "commands/doctor/installation.hpp"
#include "commands/doctor/probe.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/system.hpp"

namespace gpu_tuned::doctor {
namespace {

constexpr const char* open_mpi = "Open MPI";

// The release that follows `mark`, or "".
std::string release_after(std::string_view mark, const std::string& text) {
    const std::size_t at = text.find(mark);
    if (at == std::string::npos) {
        return {};
    }
    const std::size_t start = at + mark.size();
    return text.substr(start, text.find_first_not_of("0123456789.", start) - start);
}

std::string library_release() { return release_after("Open MPI v", job::mpi_library_version()); }

// Open MPI 4 calls itself OpenRTE unless it is named mpirun.
std::string release_of_mpirun(const std::string& answer) {
    return release_after("(Open MPI) ", answer) + release_after("(OpenRTE) ", answer);
}

// srun reads slurm.conf even for --version, and may have only errors to say.
bool is_from_srun(const std::string& answer) {
    return answer.starts_with("slurm") || answer.starts_with("srun: ");
}

// For a job on one node. It may share its CPUs with the step of the shell that doctor runs in.
job::CommandLine srun_command(const std::string& srun, int ranks) {
    return {srun,
            "--nodes=1",
            fmt::format("--ntasks={}", ranks),
            "--mpi=" + job::env("SLURM_MPI_TYPE", "pmix"),
            "--cpu-bind=none",
            "--overcommit",
            "--overlap",
            "--kill-on-bad-exit"};
}

constexpr const char* choose_pmix =
    "see that `srun --mpi=list` names pmix, and that Open MPI was built with PMIx; "
    "SLURM_MPI_TYPE chooses another plug-in";

std::string first_lines(std::span<const std::string> lines) {
    constexpr std::size_t most = 12;
    return lines.empty() ? "" : ":\n" + joined(lines.first(std::min(most, lines.size())), "\n");
}

// "" unless Slurm is the likely cause.
std::string remedy_for_srun(const ChildResult& result, const std::string& stage) {
    if (stage.empty() && result.output.find("MPI") == std::string::npos) {
        return "run doctor inside an allocation, from a directory that the nodes have too";
    }
    const bool failed_to_wire_up =
        stage.empty() || (stage == "MPI_Init" && result.output.find("PMI") != std::string::npos);
    return failed_to_wire_up ? choose_pmix : "";
}

std::string remedy_for_failure(const Launcher& launcher, const ChildResult& result,
                               const CheckInput& input) {
    const std::string stage = input.job.last(ProbeKey::stage);
    if (launcher.kind == Launcher::Kind::srun) {
        if (std::string remedy = remedy_for_srun(result, stage); !remedy.empty()) {
            return remedy;
        }
    }
    if (stage.find("GPU") != std::string::npos) {
        return "check the GPUs with the vendor's tools, then run `mpirun -n 2 gpu-tuned selftest`; "
               "--runtime none leaves them out here";
    }
    if (result.timed_out) {
        return "on a busy machine, raise --timeout; else see whether Open MPI hangs by itself, "
               "with OMPI_MCA_coll=^gpu_tuned";
    }
    if (!input.job.has(ProbeKey::ranks)) {
        const auto path = input.settings.find("mca_base_component_path");
        if (path != input.settings.end() &&
            path->second.value.find("SYSTEM_DEFAULT") == std::string::npos &&
            path->second.value.find(installation.open_mpi_component_directory) ==
                std::string::npos) {
            return fmt::format("{} replaces Open MPI's own directory; add :SYSTEM_DEFAULT",
                               describe(input.settings, path->first));
        }
        if (input.settings.contains("coll")) {
            return fmt::format(
                "see that {} allows basic and libnbc, and names only installed components",
                describe(input.settings, "coll"));
        }
    }
    return "see whether Open MPI fails by itself, with OMPI_MCA_coll=^gpu_tuned; if it does not, "
           "run `mpirun -n 2 gpu-tuned selftest`";
}

}  // namespace

Launcher find_launcher(const Request& request) {
    using enum Launcher::Kind;
    const auto path = job::find_program(request.mpirun);
    if (!path) {
        return {missing, request.mpirun, ""};
    }
    const std::string answer = run_child({*path, "--version"}, {}, request.seconds).output;
    if (!release_of_mpirun(answer).empty()) {
        return {mpirun, *path, answer};
    }
    return {is_from_srun(answer) ? srun : unknown, *path, answer};
}

Findings check_open_mpi(const Launcher& launcher) {
    using enum Launcher::Kind;
    const std::string use_ours = fmt::format("use {}, or build gpu_tuned with --with-ompi=PREFIX",
                                             installation.open_mpi_launcher);
    if (launcher.kind == missing) {
        return {{Level::error, open_mpi, launcher.path + " was not found", use_ours}};
    }
    if (launcher.kind == unknown) {
        return {
            {Level::error, open_mpi,
             fmt::format("{} does not answer --version as Open MPI does, or as srun{}",
                         launcher.path, first_lines(ProbeReport(launcher.answer).other_lines())),
             use_ours}};
    }
    // srun belongs to no Open MPI, so only the library has a release.
    const std::string release = library_release();
    if (launcher.kind == mpirun && release_of_mpirun(launcher.answer) != release) {
        return {{Level::error, open_mpi,
                 fmt::format("{} is Open MPI {}, but gpu-tuned runs on the library of {}",
                             launcher.path, release_of_mpirun(launcher.answer), release),
                 use_ours}};
    }
    if (release != installation.open_mpi_version) {
        return {{Level::warning, open_mpi,
                 fmt::format("{}, {}, but gpu_tuned was built for {}", release, launcher.path,
                             installation.open_mpi_version),
                 "build and install gpu_tuned again"}};
    }
    return {{Level::ok, open_mpi, fmt::format("{}, {}", release, launcher.path)}};
}

// Nothing here may change which components the job finds or selects.
ChildResult run_job(const Launcher& launcher, const Request& request) {
    job::CommandLine command = launcher.kind == Launcher::Kind::srun
                                   ? srun_command(launcher.path, request.ranks)
                                   : job::mpirun_command(launcher.path, request.ranks);
    command.insert(command.end(), {job::this_program(), std::string(probe_flag),
                                   std::to_string(request.seconds + 5)});
    if (!request.runtime.empty()) {
        command.push_back(request.runtime);
    }
    return run_child(command,
                     {{"OMPI_MCA_coll_gpu_tuned_verbose", "1"},
                      {"OMPI_MCA_coll_gpu_tuned_report", "0"},
                      {"OMPI_MCA_mpi_yield_when_idle", "1"}},
                     request.seconds);
}

Findings check_progress(const Launcher& launcher, const ChildResult& result, CheckInput& input) {
    ProbeReport& job = input.job;
    if (const auto strict = job.take_notices("aborting, because"); !strict.empty()) {
        return {{Level::error, "job", strict.front(),
                 "correct the faults below, or remove " +
                     describe(input.settings, "coll_gpu_tuned_strict")}};
    }
    if (!result.succeeded() || job.last(ProbeKey::stage) != "MPI_Finalize") {
        const std::string end = result.timed_out
                                    ? fmt::format("did not end in {} s", input.request.seconds)
                                    : fmt::format("ended with status {}", result.status);
        const std::string place =
            job.has(ProbeKey::stage) ? "in " + job.last(ProbeKey::stage) : "before any rank ran";
        return {{Level::error, "job",
                 fmt::format("{}, {}{}", end, place, first_lines(job.other_lines())),
                 remedy_for_failure(launcher, result, input)}};
    }
    if (job.last(ProbeKey::ranks) != std::to_string(input.request.ranks)) {
        return {
            {Level::error, "job",
             fmt::format("the ranks did not find each other, with {}", job.last(ProbeKey::library)),
             launcher.kind == Launcher::Kind::srun
                 ? choose_pmix
                 : fmt::format("use {}", installation.open_mpi_launcher)}};
    }
    if (job.has(ProbeKey::wrong_sums)) {
        return {{Level::error, "job",
                 fmt::format("wrong sums in {} memory", job.last(ProbeKey::wrong_sums)),
                 "keep jobs off the component with coll=^gpu_tuned, and run "
                 "`mpirun -n 2 gpu-tuned selftest`"}};
    }
    return {{Level::ok, "job",
             fmt::format("{} ranks got right sums, with {}", job.last(ProbeKey::ranks),
                         job.last(ProbeKey::library))}};
}

}  // namespace gpu_tuned::doctor
