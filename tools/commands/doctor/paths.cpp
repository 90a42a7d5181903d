// Whether data takes the fast paths: shared memory, GPU kernels, GPU IPC and a GPU-aware PML.

#include <array>
#include <set>

#include "commands/doctor/findings.hpp"
#include "mpi_job/system.hpp"

namespace gpu_tuned::doctor {
namespace {

bool mentions(const std::string& text, std::string_view phrase) {
    return text.find(phrase) != std::string::npos;
}

std::string remedy_for_region(const std::string& notice, const Settings& settings) {
    if (mentions(notice, "shared_memory_limit")) {
        return "raise " + describe(settings, "coll_gpu_tuned_shared_memory_limit");
    }
    return mentions(notice, "ulimit") ? "raise that limit for jobs"
                                      : "let the ranks of a node call memfd_create and reach each "
                                        "other over local sockets, "
                                        "which takes one user and one network namespace";
}

Finding without_runtime(const CheckInput& input) {
    const std::string reason = input.job.last(ProbeKey::no_runtime);
    const bool has_driver = access("/dev/kfd", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0;
    if (!has_driver && input.request.runtime.empty()) {
        return {Level::ok, "GPU runtime", "none, and no GPU driver either"};
    }
    return {
        input.request.runtime.empty() ? Level::warning : Level::error, "GPU runtime",
        "none works: " + reason,
        "put its library on LD_LIBRARY_PATH or name it with --runtime, check the "
        "*_VISIBLE_DEVICES variables, and see that this user may open /dev/kfd or /dev/nvidia*"};
}

// From the file that the job loaded, which need not be of the same build as this program. The code
// for AMD GPUs is a clang offload bundle, and that for NVIDIA's is PTX.
std::set<std::string> kernel_targets(const std::string& component) {
    const std::string bytes = job::contents_of(component);
    std::set<std::string> targets;
    for (const std::string_view mark : {"hipv4-amdgcn-amd-amdhsa--", "\n.target "}) {
        for (std::size_t at = 0; (at = bytes.find(mark, at)) != std::string_view::npos;) {
            at += mark.size();
            const std::size_t end =
                bytes.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-", at);
            targets.emplace(bytes.substr(at, end - at));
        }
    }
    return targets;
}

Finding check_kernels(CheckInput& input) {
    const std::set<std::string> targets = kernel_targets(input.job.last(ProbeKey::component));
    std::vector<std::string> lines{targets.empty() ? "none were built"
                                                   : "built for " + joined(targets)};
    // The job has used only some of the GPUs.
    std::set<std::string> lacking;
    for (const std::string& model : input.job.all(ProbeKey::gpu)) {
        const std::string architecture = architecture_of(model);
        if (architecture.starts_with("gfx") && !targets.contains(architecture)) {
            lacking.insert(architecture);
        }
    }
    const std::vector<std::string> notices = input.job.take_notices("no kernel for GPU");
    if (!lacking.empty()) {
        std::set<std::string> wanted = targets;
        std::erase_if(wanted, [](const std::string& target) { return !target.starts_with("gfx"); });
        wanted.insert(lacking.begin(), lacking.end());
        return {Level::warning, "kernels",
                fmt::format("{}\n{} has none, so its buffers are reduced on the CPU", lines.front(),
                            joined(lacking)),
                fmt::format("build again with --with-amd-targets={}", joined(wanted, ","))};
    }
    lines.insert(lines.end(), notices.begin(), notices.end());
    if (!notices.empty()) {
        return {Level::warning, "kernels", joined(lines, "\n"),
                "build again with clang 22, and update the GPU's driver; NVIDIA GPUs need sm_70 or "
                "later"};
    }
    return {Level::ok, "kernels", lines.front()};
}

Finding check_ipc(CheckInput& input) {
    constexpr const char* topic = "GPU IPC";
    constexpr const char* threshold = "coll_gpu_tuned_ipc_min_bytes";
    if (!input.job.has(ProbeKey::shared_region)) {
        return {Level::warning, topic, "is not used without shared memory",
                "restore shared memory, as above"};
    }
    if (const auto notices = input.job.take_notices("cannot share GPU memory"); !notices.empty()) {
        return {Level::warning, topic, notices.front(),
                "let each rank see all of the node's GPUs, and share the pid and IPC namespaces "
                "between containers; on ROCm, try the other value of HSA_ENABLE_IPC_MODE_LEGACY"};
    }
    // No message of the job's large sum is sure to be larger.
    const auto least = std::strtoull(input.job.parameter(threshold).c_str(), nullptr, 10);
    if (least > (4ULL << 20) / input.request.ranks) {
        return {Level::warning, topic,
                fmt::format("is not used for messages below {} bytes", least),
                "lower " + describe(input.settings, threshold)};
    }
    return {Level::ok, topic, "no rank failed to map its peers' GPU memory"};
}

Finding check_pml(const CheckInput& input) {
    constexpr const char* topic = "GPU messages";
    constexpr const char* name = "coll_gpu_tuned_gpu_aware_pml";
    constexpr std::array reasons{"neither the PML nor Open MPI was found to take this GPU's memory",
                                 "Open MPI was built for this GPU's memory",
                                 "UCX lists this GPU's memory among its types",
                                 "the MTL's provider takes this GPU's memory"};
    const std::size_t support = std::stoul(input.job.last(ProbeKey::pml_support));
    const bool is_in_use = input.job.has(ProbeKey::gpu_aware_pml);
    const std::string text = fmt::format(
        "{}\n{}",
        is_in_use ? "are left to the PML" : "are served by gpu_tuned, and staged between nodes",
        reasons.at(support));
    if (is_in_use == (support != 0)) {
        return {Level::ok, topic, text};
    }
    const std::string setting = describe(input.settings, name);
    if (!is_in_use) {
        return {Level::ok, topic, fmt::format("{}, but {} overrides that", text, setting)};
    }
    return {Level::warning, topic, text,
            fmt::format("remove {}, unless MPI_Send takes GPU memory without gpu_tuned", setting)};
}

}  // namespace

Findings check_shared_memory(CheckInput& input) {
    constexpr const char* topic = "shared memory";
    if (const auto notices = input.job.take_notices("has no shared memory"); !notices.empty()) {
        return {{Level::warning, topic, notices.front(),
                 remedy_for_region(notices.front(), input.settings)}};
    }
    if (input.job.parameter("coll_gpu_tuned_shared_memory") == "0") {
        return {{Level::warning, topic, "is switched off, so a node uses point-to-point messages",
                 "remove " + describe(input.settings, "coll_gpu_tuned_shared_memory")}};
    }
    if (!input.job.has(ProbeKey::shared_region)) {
        return {};  // the job did not come so far
    }
    return {{Level::ok, topic, "the ranks have mapped one shared-memory region"}};
}

Findings check_gpus(CheckInput& input) {
    ProbeReport& job = input.job;
    Findings findings;
    if (job.has(ProbeKey::no_runtime)) {
        findings.push_back(without_runtime(input));
    } else if (job.has(ProbeKey::runtime)) {
        findings.push_back({Level::ok, "GPU runtime",
                            fmt::format("{}\n{}", job.last(ProbeKey::runtime),
                                        tools::describe_gpus(job.all(ProbeKey::gpu)))});
    }
    if (job.has(ProbeKey::component)) {
        findings.push_back(check_kernels(input));
    }
    if (job.has(ProbeKey::gpu_sums)) {
        findings.push_back(check_ipc(input));
    }
    if (job.has(ProbeKey::pml_support)) {
        findings.push_back(check_pml(input));
    }
    for (const std::string& notice : job.take_notices("cannot pin ")) {
        findings.push_back({Level::warning, "GPU memory", notice,
                            "raise the limit on locked memory (ulimit -l) for jobs"});
    }
    for (const std::string& notice : job.take_notices("has no memory for scratch")) {
        findings.push_back(
            {Level::warning, "GPU memory", notice, "end the processes that fill that GPU"});
    }
    return findings;
}

}  // namespace gpu_tuned::doctor
