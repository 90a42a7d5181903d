#include "commands/check_machine/parts.hpp"

#include <array>

#include "commands/check_machine/gpu_list.hpp"
#include "commands/check_machine/host.hpp"

namespace gpu_tuned::check_machine {
namespace {

CommandLine operator+(CommandLine first, const CommandLine& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

// One for each GPU, and two on a lone one.
int device_ranks(const Setup& setup) { return std::clamp(setup.gpus.count, 2, 64); }

CommandLine option(const char* name, std::integral auto value) {
    return {name, std::to_string(value)};
}

CommandLine runtime_option(const Setup& setup) {
    return setup.runtime.empty() ? CommandLine{} : CommandLine{"--runtime", setup.runtime};
}

CommandLine job_of(const Setup& setup, int ranks) {
    const char* const yields = ranks > setup.cores.count ? "1" : "0";
    return job::mpirun_command(setup.mpirun, ranks) +
           CommandLine{"--mca", "mpi_yield_when_idle", yields, job::this_program()};
}

// A call that hangs is to be named before the part is ended.
CommandLine limits(Budget budget) {
    return option("--time-limit", budget.work) +
           option("--timeout", std::max(budget.limit * 2 / 3, 1)) + CommandLine{"--json"};
}

// `wanted`, or less where the buffers, their pinned copies and stock's scratch would not fit.
std::size_t size_that_fits(std::size_t wanted, int ranks) {
    constexpr double buffers_of_a_rank = 6;
    const double most = available_memory_bytes() / buffers_of_a_rank / ranks;
    while (wanted > 1 << 20 && static_cast<double>(wanted) > most) {
        wanted /= 2;
    }
    return wanted;
}

CommandLine list_gpus(const Setup& setup, Budget /*unused*/) {
    return {job::this_program(), std::string(gpu_list_flag), setup.runtime};
}

CommandLine doctor(const Setup& setup, Budget budget) {
    return CommandLine{job::this_program(), "doctor", "--mpirun", setup.mpirun} +
           option("--ranks", device_ranks(setup)) +
           option("--timeout", std::max(budget.limit - 3, 1)) + CommandLine{"--json"} +
           (setup.gpus.count == 0 ? CommandLine{"--runtime", "none"} : runtime_option(setup));
}

// With each rank bound to a core, if there are enough and no quota limits them.
CommandLine bound_job_of(const Setup& setup, int ranks) {
    if (std::ssize(setup.cores.cpus) < ranks) {
        return job_of(setup, ranks);
    }
    std::string cpus;
    for (const int cpu : std::span(setup.cores.cpus).first(ranks)) {
        cpus += fmt::format("{}{}", cpus.empty() ? "" : ",", cpu);
    }
    return job_of(setup, ranks) + CommandLine{std::string(binding_flag), cpus};
}

CommandLine host(const Setup& setup, Budget budget) {
    const int ranks = std::max(setup.cores.count, 2);
    const char* const collectives =
        "barrier,allreduce,bcast,reduce,reduce_scatter_block,allgather,alltoall,gather,scatter";
    const std::size_t largest =
        size_that_fits(std::min<std::size_t>(setup.max_bytes, 16 << 20), ranks);
    return bound_job_of(setup, ranks) + CommandLine{"bench", "--coll", collectives} +
           option("--max-bytes", largest) + option("--factor", setup.quick ? 128 : 8) +
           limits(budget);
}

CommandLine device_bench(const Setup& setup, Budget budget, const std::string& nccl) {
    const int ranks = device_ranks(setup);
    return job_of(setup, ranks) + CommandLine{"bench", "--memory", "device", "--nccl", nccl} +
           option("--factor", setup.quick ? 32 : 2) +
           option("--max-bytes", size_that_fits(setup.max_bytes, ranks)) + runtime_option(setup) +
           limits(budget);
}

CommandLine device(const Setup& setup, Budget budget) {
    return device_bench(setup, budget, "none");
}

CommandLine nccl(const Setup& setup, Budget budget) {
    return device_bench(setup, budget, setup.nccl.empty() ? "installed" : setup.nccl);
}

CommandLine p2p_bench(const Setup& setup, Budget budget) {
    return CommandLine{"bench", "--p2p", "latency,bandwidth"} +
           option("--max-bytes", std::min<std::size_t>(setup.max_bytes, 16 << 20)) +
           option("--factor", setup.quick ? 128 : 8) + limits(budget);
}

CommandLine p2p_host(const Setup& setup, Budget budget) {
    return bound_job_of(setup, 2) + p2p_bench(setup, budget);
}

CommandLine p2p_device(const Setup& setup, Budget budget) {
    return job_of(setup, 2) + p2p_bench(setup, budget) + CommandLine{"--memory", "device"} +
           runtime_option(setup);
}

CommandLine selftest_of(const Setup& setup, Budget budget, int ranks, const char* parts) {
    return job_of(setup, ranks) + CommandLine{"selftest", "--only", parts} +
           option("--seconds", std::max(budget.work / 10, 1)) +
           option("--max-bytes", setup.max_bytes) + runtime_option(setup) + limits(budget);
}

// The longest come last, and get the time that the others leave.
constexpr const char* default_paths =
    "streams,p2p,visibility,protocols,enqueue,forms,types,algorithms,fallbacks";

CommandLine selftest(const Setup& setup, Budget budget) {
    // Ranks that share a GPU would skip every case of the one kernel.
    const bool has_own_gpus = device_ranks(setup) <= setup.gpus.count;
    const std::string parts =
        std::string(has_own_gpus ? "enqueue-speed,one-kernel-visibility,one-kernel," : "") +
        default_paths;
    return selftest_of(setup, budget, device_ranks(setup), parts.c_str());
}

CommandLine selftest_shared(const Setup& setup, Budget budget) {
    return selftest_of(setup, budget, setup.quick ? 3 : 4, default_paths) +
           CommandLine{"--gpus", "1"};
}

// Other GPUs would skip every case of the cheap fence.
CommandLine selftest_flags(const Setup& setup, Budget budget) {
    const bool has_cheap_fence = setup.gpus.models.find("gfx942") != std::string::npos;
    return selftest_of(setup, budget, device_ranks(setup),
                       has_cheap_fence
                           ? "cheap-fence-visibility,flags-visibility,cheap-fence,flags,flags-speed"
                           : "flags-visibility,flags,flags-speed");
}

// The selftests can use any time that is left. In-kernel collectives come last, since one that
// hangs may leave its GPU unusable.
constexpr auto parts = std::to_array<Part>({
    {"gpus", Kind::gpu_list, Needs::runtime, 3, list_gpus},
    {"doctor", Kind::doctor, Needs::nothing, 4, doctor},
    {"host", Kind::host_bench, Needs::nothing, 4, host},
    {"device", Kind::device_bench, Needs::gpu, 6, device},
    {"nccl", Kind::nccl_bench, Needs::gpu_for_each_rank, 5, nccl},
    {"p2p-host", Kind::p2p_bench, Needs::nothing, 2, p2p_host},
    {"p2p-device", Kind::p2p_bench, Needs::gpu, 3, p2p_device},
    {"selftest", Kind::selftest, Needs::gpu, 4, selftest},
    {"selftest-shared", Kind::selftest, Needs::gpu, 3, selftest_shared},
    {"selftest-flags", Kind::selftest, Needs::gpu_for_each_rank, 3, selftest_flags, false},
});

}  // namespace

std::span<const Part> all_parts() { return parts; }

std::optional<Outcome> why_not_to_start(const Part& part, const Setup& setup) {
    if (part.needs == Needs::nothing) {
        return std::nullopt;
    }
    if (setup.runtime == "none") {
        return Outcome{Result::skipped, "--runtime is none"};
    }
    if (part.kind == Kind::nccl_bench && setup.nccl == "none") {
        return Outcome{Result::skipped, "--nccl is none"};
    }
    if (setup.quick && !part.is_in_quick) {
        return Outcome{Result::skipped, "--quick leaves it out"};
    }
    if (part.needs != Needs::runtime && setup.gpus.count == 0) {
        return Outcome{Result::not_run, "no GPU was found"};
    }
    if (part.needs == Needs::gpu_for_each_rank && setup.gpus.count == 1) {
        return Outcome{Result::skipped, "it needs a GPU for each of two ranks, and there is one"};
    }
    return std::nullopt;
}

// A part plans for less than its share, and may take more: how long a job needs to start is
// unknown. What it does not use goes to the later parts.
Budget budget_for(std::span<const Part> pending, const Setup& setup, double seconds) {
    double weights = 0;
    for (const Part& part : pending) {
        const bool may_run =
            pending.front().kind == Kind::gpu_list || !why_not_to_start(part, setup);
        weights += may_run ? part.weight : 0;
    }
    const double usable = seconds - seconds_to_end;
    const double share = usable * pending.front().weight / weights;
    const double limit = std::min(2 * share, share + (usable - share) / 3);
    return {static_cast<int>(limit), std::max(static_cast<int>(0.65 * share), 1)};
}

}  // namespace gpu_tuned::check_machine
