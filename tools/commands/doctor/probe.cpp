#include "commands/doctor/probe.hpp"

#include <link.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <optional>

#include "commands/doctor/probe_report.hpp"
#include "mpi_job/memory.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/system.hpp"
#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::doctor {
namespace {

void report(ProbeKey key, std::string_view value = {}) {
    if (job::world_rank() == 0) {
        print_probe_line(key, value);
    }
}

using job::world_size;

// The path of the first loaded object whose file name starts with `name`, or "".
std::string loaded_object(std::string_view name) {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* list) {
            static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
            return 0;
        },
        &paths);
    const auto found = std::ranges::find_if(paths, [&](std::string_view path) {
        return path.substr(path.rfind('/') + 1).starts_with(name);
    });
    return found == paths.end() ? "" : *found;
}

std::optional<std::string> value_of_parameter(int index, MPI_Datatype type) {
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int count = 0;
    if (MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS) {
        return std::nullopt;
    }
    // Open MPI copies a whole string, whatever count it has stated. A boolean fills the low byte.
    std::vector<std::uint64_t> room(1 << 15);
    const int status = MPI_T_cvar_read(handle, room.data());
    MPI_T_cvar_handle_free(&handle);
    if (status != MPI_SUCCESS) {
        return std::nullopt;
    }
    if (type == MPI_CHAR) {
        return reinterpret_cast<const char*>(room.data());
    }
    return type == MPI_INT ? std::to_string(static_cast<int>(room[0])) : std::to_string(room[0]);
}

bool is_of_interest(std::string_view name) {
    if (name.starts_with("coll_gpu_tuned_")) {
        return name.find("_algorithm") == std::string_view::npos;
    }
    return name == "coll" || name == "mca_base_component_path" ||
           (name.starts_with("coll_") && name.ends_with("_priority"));
}

void report_parameters() {
    int count = 0;
    MPI_T_cvar_get_num(&count);
    for (int index = 0; index < count; ++index) {
        std::array<char, 256> name{};
        int length = name.size();
        MPI_Datatype type = MPI_DATATYPE_NULL;
        if (MPI_T_cvar_get_info(index, name.data(), &length, nullptr, &type, nullptr, nullptr,
                                nullptr, nullptr, nullptr) == MPI_SUCCESS &&
            is_of_interest(name.data())) {
            if (const auto value = value_of_parameter(index, type)) {
                report(ProbeKey::parameter, fmt::format("{}={}", name.data(), *value));
            }
        }
    }
}

// Collective. False unless every rank has a GPU.
bool start_gpu(const std::string& wanted) {
    const std::string reason = job::first_of_any_rank(job::load_gpu_runtime(wanted));
    if (!reason.empty()) {
        report(ProbeKey::no_runtime, reason);
        return false;
    }
    job::GpuRuntime& runtime = job::gpu_runtime();
    report(ProbeKey::runtime, fmt::format("{}, {}", runtime.version(), runtime.library().path()));
    for (int gpu = 0; gpu < runtime.gpu_count(); ++gpu) {
        report(ProbeKey::gpu, runtime.model(gpu));
    }
    runtime.select(job::world_rank() % runtime.gpu_count());
    return true;
}

// Collective. True if gpu_tuned has served `call` on every rank.
template <class Call>
bool observe(Collective collective, Call call) {
    const std::string counter = fmt::format("{}_calls", name_of(collective));
    const auto calls = [&] { return job::has_counter(counter) ? job::read_counter(counter) : 0; };
    const unsigned long long before = calls();
    call();
    const bool served = job::holds_on_all_ranks(calls() > before);
    report(served ? ProbeKey::served : ProbeKey::not_served, name_of(collective));
    return served;
}

void sum(job::Memory memory, std::size_t bytes) {
    const std::size_t count = bytes / sizeof(float);
    job::Allocation mine(memory, bytes);
    const job::Allocation sums(memory, bytes);
    mine.write(0, std::vector(count, static_cast<float>(job::world_rank() + 1)));
    MPI_Allreduce(mine.data(), sums.data(), static_cast<int>(count), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
    const int expected = world_size() * (world_size() + 1) / 2;
    if (!job::holds_on_all_ranks(sums.read<float>(0, count) ==
                                 std::vector(count, static_cast<float>(expected)))) {
        report(ProbeKey::wrong_sums, job::name_of(memory));
    }
}

// The large one is for GPU IPC and the kernels.
void sum_small_and_large(job::Memory memory) {
    sum(memory, 8);
    sum(memory, 4 << 20);
}

// Another component may take some collectives and leave others. True if allreduce is ours.
bool try_collectives() {
    MPI_Comm world = MPI_COMM_WORLD;
    std::vector<int> in(world_size());
    std::vector<int> out(world_size());
    const bool serves_sums =
        observe(Collective::allreduce, [] { sum_small_and_large(job::Memory::host); });
    observe(Collective::allgather,
            [&] { MPI_Allgather(in.data(), 1, MPI_INT, out.data(), 1, MPI_INT, world); });
    observe(Collective::alltoall,
            [&] { MPI_Alltoall(in.data(), 1, MPI_INT, out.data(), 1, MPI_INT, world); });
    observe(Collective::barrier, [&] { MPI_Barrier(world); });
    observe(Collective::bcast, [&] { MPI_Bcast(in.data(), 1, MPI_INT, 0, world); });
    observe(Collective::reduce,
            [&] { MPI_Reduce(in.data(), out.data(), 1, MPI_INT, MPI_SUM, 0, world); });
    return serves_sums;
}

void report_pml() {
    const char* support = job::gpu_runtime().is_cuda() ? "pml_cuda_support" : "pml_rocm_support";
    if (job::has_counter(support)) {
        report(ProbeKey::pml_support, std::to_string(job::read_counter(support)));
        if (job::read_counter("gpu_aware_pml_in_use") != 0) {
            report(ProbeKey::gpu_aware_pml);
        }
    }
}

bool has_shared_region() {
    return job::contents_of("/proc/self/maps").find("/memfd:gpu_tuned-") != std::string::npos;
}

}  // namespace

void run_probe(unsigned seconds, const std::string& runtime) {
    alarm(seconds);  // in case mpirun can no longer end us
    print_probe_line(ProbeKey::stage, "MPI_Init");
    MPI_Init(nullptr, nullptr);
    report(ProbeKey::ranks, std::to_string(world_size()));
    report(ProbeKey::library, loaded_object("libmpi.so"));
    // Before MPI_T starts, which loads components that the job itself has not.
    if (const std::string component = loaded_object("mca_coll_gpu_tuned.so"); !component.empty()) {
        report(ProbeKey::component, component);
    }
    job::open_tool_interface(MPI_THREAD_SINGLE);
    report_parameters();

    // Before the first collective, which looks for a site's rule file only if there is a runtime.
    report(ProbeKey::stage, "the start of the GPU runtime");
    const bool has_gpu = runtime != "none" && start_gpu(runtime);
    report(ProbeKey::stage, "collectives on host buffers");
    const bool serves_sums = try_collectives();
    if (job::holds_on_all_ranks(has_shared_region())) {
        report(ProbeKey::shared_region);
    }
    // Another component would crash on these.
    if (has_gpu && serves_sums) {
        report(ProbeKey::stage, "collectives on GPU buffers");
        sum_small_and_large(job::Memory::device);
        report(ProbeKey::gpu_sums);
        report_pml();
    }
    report(ProbeKey::stage, "MPI_Finalize");
    job::close_tool_interface();
    MPI_Finalize();
}

}  // namespace gpu_tuned::doctor
