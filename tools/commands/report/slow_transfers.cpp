// Findings on transfer: the words and the remedies for each of its causes.
#include <filesystem>
#include <utility>

#include "cli/shell_word.hpp"
#include "commands/report/diagnosis.hpp"
#include "commands/report/transfer_causes.hpp"
#include "commands/report/wording.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

// The costliest calls that a cause has.
struct Example {
    const Communicator& communicator;
    const Row& row;
    const JobReport& job;
    const std::string& path;  // of the report
};

Finding ipc_failure(const Example& /*example*/) {
    return {"ipc_failure",
            "Device data went through the host, and not by GPU IPC",
            "GPU IPC failed, or the ranks cannot see each other's GPUs.",
            {{"Leave all of a node's GPUs visible to all its ranks. ROCR_VISIBLE_DEVICES, "
              "CUDA_VISIBLE_DEVICES or the scheduler may hide them."},
             {"Look for 'cannot share GPU memory' in the job's stderr, and test GPU IPC on one of "
              "its nodes:",
              "gpu-tuned doctor"}},
            "gpus.md#give-each-rank-a-gpu"};
}

Finding mixed_memory(const Example& /*example*/) {
    return {"mixed_memory",
            "Device data went through the host, as some ranks passed host buffers",
            "A message between a device buffer and a host buffer cannot use GPU IPC.",
            {{"Pass device buffers on all ranks of these calls, or host buffers on all."}},
            "gpus.md#how-data-moves-within-a-node"};
}

Finding no_shared_memory(const Example& /*example*/) {
    return {"no_shared_memory",
            "Ranks on one node used point-to-point messages, and not shared memory",
            "Shared memory is turned off, has reached its limit, or could not be set up.",
            {{"Look for 'has no shared memory' in the job's stderr, which gives the cause."},
             {"Check coll_gpu_tuned_shared_memory and coll_gpu_tuned_shared_memory_limit, and "
              "test one of the job's nodes:",
              "gpu-tuned doctor"}},
            "troubleshooting.md#when-a-resource-runs-out-or-fails"};
}

Finding no_kernel(const Example& /*example*/) {
    return {"no_kernel",
            "Long reductions of device data were staged through the host",
            "The op or the type has no GPU kernel, or coll_gpu_tuned_ipc_min_bytes is set high.",
            {{"Use a predefined op, and a type other than long double or a 16-byte real. For "
              "fp16, bfloat16 and FP8, use the ops of mpi_gpu_tuned.h."},
             {"Check that the component has kernels for this GPU:", "gpu-tuned doctor"}},
            "gpus.md#how-data-moves-within-a-node"};
}

Finding staged_network(const Example& /*example*/) {
    return {"staged_network",
            "Device data was staged through the host on its way to the network",
            "Open MPI's PML does not take device memory, or coll_gpu_tuned_gpu_aware_pml is false.",
            {{"Use a PML that takes it, such as ucx with a UCX that was built for these GPUs. Do "
              "not just set the parameter to true, which crashes any other PML. This says what "
              "the PML takes:",
              "gpu-tuned doctor"}},
            "gpus.md#use-a-gpu-aware-network"};
}

Finding not_one_kernel(const Example& /*example*/) {
    return {"not_one_kernel",
            "Short device calls were driven by the host, and did not run as one kernel",
            "One kernel needs a GPU for each rank, working GPU IPC, contiguous device buffers on "
            "all ranks, a predefined op and a direct algorithm.",
            {{"If a rank's buffers, op or GPU are the reason, this says so:",
              "mpirun --mca coll_gpu_tuned_verbose 1 ..."},
             {"Check that coll_gpu_tuned_one_kernel_max_bytes is not lowered, and that no rule or "
              "parameter asks for a ring or a tree."}},
            "gpus.md#short-calls-are-one-kernel"};
}

Finding staged_short(const Example& /*example*/) {
    return {"staged_short",
            "Short device messages were staged through the host",
            "That is by design for messages below coll_gpu_tuned_ipc_min_bytes.",
            {{"Combine the calls into fewer and longer ones, or pass host buffers if the CPU "
              "needs the data anyway."},
             {"Compare a run in which shorter messages use GPU IPC:",
              "mpirun --mca coll_gpu_tuned_ipc_min_bytes 256 ..."}},
            "gpus.md#how-data-moves-within-a-node"};
}

Finding overridden(const Example& example) {
    const Row& row = example.row;
    const std::string who = row.source.starts_with("file:")
                                ? "the rule at " + shortened(row.source.substr(5), 200)
                                : "a forced parameter";
    return {"overridden",
            "A rule or a parameter chose how costly calls run",
            fmt::format("There, {} gave the algorithm {} with the protocol {}, which may or may "
                        "not suit this job.",
                        who, row.algorithm, row.protocol),
            {{"Compare a run with the built-in choices:",
              "mpirun --mca coll_gpu_tuned_use_dynamic_rules 0 ..."}},
            "rules.md#which-choice-wins"};
}

Finding short_calls(const Example& example) {
    const Row& row = example.row;
    return {"short_calls",
            "Many short calls add up",
            fmt::format("There, each of {} takes {}, which is mostly latency.",
                        counted(row.calls, "call"),
                        time_text(row.transfer_seconds / static_cast<double>(row.calls))),
            {{"Make fewer calls: combine several values into one, test for convergence less "
              "often, and drop barriers that guard nothing."}},
            ""};
}

// A pipe cannot be read again, and other characters could steer the terminal.
std::string report_argument(const std::string& path) {
    const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path, absent) ||
        !std::ranges::all_of(path, is_printable)) {
        return "REPORT";
    }
    return shell_word(path.starts_with('-') ? "./" + path : path);
}

// All of the job's ranks, so that tune can form each of its communicators.
std::string launcher_for(const JobReport& job) {
    const auto is_even = [&](const job_report::Host& host) {
        return std::cmp_equal(host.ranks.size() * job.hosts.size(), job.ranks);
    };
    const bool has_mapping = job.hosts.size() > 1 && std::ranges::all_of(job.hosts, is_even);
    return fmt::format(
        "mpirun -n {}{}", job.ranks,
        has_mapping ? fmt::format(" --map-by ppr:{}:node", job.hosts.front().ranks.size()) : "");
}

Advice tuning_advice(const Example& example) {
    const auto& [communicator, row, job, path] = example;
    if (row.size) {
        return {"Time the algorithms for this job's calls, with its nodes and binding:",
                fmt::format("{} gpu-tuned tune --from {} -o site.csv", launcher_for(job),
                            report_argument(path))};
    }
    // --from leaves out calls without a size. The collective is a known one, so its name is safe.
    return {fmt::format("Time the algorithms on {}, placed as in the job:",
                        counted(communicator.nodes, "node")),
            fmt::format("mpirun -n {} gpu-tuned tune -o site.csv --coll {}{}", communicator.size,
                        row.collective, row.memory == "device" ? " --memory device" : "")};
}

Finding untuned(const Example& example) {
    return {"untuned",
            "Another algorithm may be faster on this machine",
            fmt::format("There, the built-in table chose {}.", example.row.algorithm),
            {tuning_advice(example),
             {"If that writes a rule, run the job with it:",
              "mpirun --mca coll_gpu_tuned_dynamic_rules_filename site.csv ..."}},
            example.row.size ? "tuning.md#tune-for-an-application"
                             : "tuning.md#let-it-write-the-rules"};
}

struct Remedy {
    Finding (*describe)(const Example&);
    double saved_share;
    bool is_fault = false;
};

// A report cannot tell how fast a call could be. A detour counts in full, and a path that is
// merely not the best counts for a quarter, which serves only to rank the findings.
constexpr double detour = 1;
constexpr double improvement = 0.25;

Remedy remedy_for(TransferCause cause) {
    switch (cause) {
        case TransferCause::ipc_failure:
            return {ipc_failure, detour, true};
        case TransferCause::mixed_memory:
            return {mixed_memory, detour};
        case TransferCause::no_shared_memory:
            return {no_shared_memory, detour, true};
        case TransferCause::no_kernel:
            return {no_kernel, detour};
        case TransferCause::staged_network:
            return {staged_network, improvement};
        case TransferCause::not_one_kernel:
            return {not_one_kernel, improvement};
        case TransferCause::staged_short:
            return {staged_short, improvement};
        case TransferCause::overridden:
            return {overridden, improvement};
        case TransferCause::short_calls:
            return {short_calls, improvement};
        case TransferCause::untuned:
            break;
    }
    return {untuned, improvement};
}

std::string cost_text(const Profile& profile, std::span<const RowPart> parts, double seconds) {
    const std::string row = profile.row_text(parts.front().index);
    return parts.size() == 1
               ? fmt::format("Transfer took {} in {}.", time_text(seconds), row)
               : fmt::format("Transfer took {} in {} kinds of call; the costliest is {}.",
                             time_text(seconds), parts.size(), row);
}

}  // namespace

std::vector<Finding> find_slow_transfers(const Profile& profile, const std::string& path) {
    std::vector<Finding> findings;
    for (const auto& [cause, parts] : transfer_causes(profile)) {
        const Remedy remedy = remedy_for(cause);
        const RowIndex costliest = parts.front().index;
        const double seconds = profile.busiest_rank(parts);
        Finding finding = remedy.describe(
            {profile.communicator(costliest), profile.row(costliest), profile.job(), path});
        finding.evidence = cost_text(profile, parts, seconds) + " " + finding.evidence;
        finding.seconds = seconds * remedy.saved_share;
        finding.is_fault = remedy.is_fault;
        findings.push_back(std::move(finding));
    }
    return findings;
}

}  // namespace gpu_tuned::tools::report
