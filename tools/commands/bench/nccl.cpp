#include "commands/bench/nccl.hpp"

#include <array>
#include <filesystem>
#include <functional>

#include "mpi_job/session.hpp"
#include "mpi_job/system.hpp"
#include "verify/communicator.hpp"

namespace gpu_tuned::bench {
namespace {

using namespace job;
using enum Collective;

struct UniqueId {
    std::array<char, 128> bytes;
};

// In the order of ncclRedOp_t.
constexpr std::array<std::string_view, 4> op_names{"sum", "prod", "max", "min"};
constexpr int nccl_uint8 = 1;

// An ncclDataType_t.
std::optional<int> type_number(const Datatype& type) {
    constexpr std::pair<std::string_view, int> numbers[] = {
        {"MPI_INT8_T", 0},   {"MPI_UINT8_T", 1},  {"MPI_INT32_T", 2}, {"MPI_INT", 2},
        {"MPI_UINT32_T", 3}, {"MPI_UNSIGNED", 3}, {"MPI_INT64_T", 4}, {"MPI_LONG", 4},
        {"MPI_UINT64_T", 5}, {"fp16", 6},         {"MPI_FLOAT", 7},   {"MPI_DOUBLE", 8},
        {"bf16", 9}};
    for (const auto& [name, number] : numbers) {
        if (name == type.name) {
            return number;
        }
    }
    return std::nullopt;
}

// Looks its function up once, so that a timed call does not.
template <class... Parameters>
std::function<void()> bound(SharedLibrary library, const char* name, Parameters... arguments) {
    const auto function = reinterpret_cast<int (*)(Parameters...)>(dlsym(library.handle, name));
    expect(function != nullptr, "{} has no {}", library.path(), name);
    return [=] {
        const int error = function(arguments...);
        expect(error == 0, "{} returned {}", name, error);
    };
}

using Steps = std::vector<std::function<void()>>;

class Queued final : public measure::Implementation {
public:
    // Whatever the library sets up in a first call is not captured.
    Queued(Steps steps, bool in_graph) : steps_(std::move(steps)) {
        if (in_graph) {
            enqueue();
            gpu_runtime().finish();
            graph_.emplace(calls_in_a_timed_graph, [&] { enqueue(); });
        }
    }

    void run() override {
        graph_ ? graph_->launch() : enqueue();
        gpu_runtime().finish();
    }
    [[nodiscard]] int calls_in_a_run() const override {
        return graph_ ? calls_in_a_timed_graph : 1;
    }

private:
    void enqueue() const {
        for (const auto& step : steps_) {
            step();
        }
    }

    Steps steps_;
    std::optional<Graph> graph_;
};

// Turns an MPI call into the library's.
struct Translator {
    SharedLibrary library;
    void* comm;
    const Call& call;
    std::byte* in;
    std::byte* out;
    std::size_t block_bytes = call.count * call.operation.type->extent;

    template <class... Parameters>
    [[nodiscard]] std::function<void()> step(const char* name, Parameters... arguments) const {
        return bound(library, name, arguments..., comm, gpu_runtime().stream());
    }

    template <class... Parameters>
    [[nodiscard]] Steps only(const char* name, Parameters... arguments) const {
        Steps steps;
        steps.push_back(step(name, arguments...));
        return steps;
    }

    [[nodiscard]] Steps reduction() const {
        const auto type = type_number(*call.operation.type);
        const auto op = find_named<int>(op_names, call.operation.name);
        if (!type || !op) {
            return {};
        }
        if (call.collective == reduce) {
            return only("ncclReduce", in, out, call.count, *type, *op, call.root);
        }
        const char* name = call.collective == allreduce ? "ncclAllReduce" : "ncclReduceScatter";
        return only(name, in, out, call.count, *type, *op);
    }

    // As nccl-tests make alltoall, gather and scatter.
    [[nodiscard]] Steps group_of_messages() const {
        const bool is_root = world().rank() == call.root;
        const bool gathers = call.collective == gather;
        const bool scatters = call.collective == scatter;
        Steps steps;
        steps.push_back(bound(library, "ncclGroupStart"));
        for (int peer = 0; peer < world().size(); ++peer) {
            const std::size_t offset = peer * block_bytes;
            if (gathers ? peer == call.root : is_root || !scatters) {
                steps.push_back(
                    step("ncclSend", in + (gathers ? 0 : offset), block_bytes, nccl_uint8, peer));
            }
            if (scatters ? peer == call.root : is_root || !gathers) {
                steps.push_back(
                    step("ncclRecv", out + (scatters ? 0 : offset), block_bytes, nccl_uint8, peer));
            }
        }
        steps.push_back(bound(library, "ncclGroupEnd"));
        return steps;
    }

    [[nodiscard]] Steps steps() const {
        switch (call.collective) {
            case allreduce:
            case reduce:
            case reduce_scatter:
            case reduce_scatter_block:
                return reduction();
            case bcast:
                return only("ncclBroadcast", out, out, block_bytes, nccl_uint8, call.root);
            case allgather:
                return only("ncclAllGather", in, out, block_bytes, nccl_uint8);
            case alltoall:
            case gather:
            case scatter:
                return group_of_messages();
            default:
                return {};
        }
    }
};

// The prefixes of the Python environments that this user runs programs from.
std::vector<std::string> python_prefixes() {
    std::vector<std::string> prefixes{env("VIRTUAL_ENV"), env("CONDA_PREFIX")};
    const std::string path = env("PATH");
    for (std::string_view rest = path; !rest.empty();) {
        prefixes.push_back(fmt::format("{}/..", take_until(rest, ':')));
    }
    prefixes.push_back(env("HOME") + "/.local");
    std::erase_if(prefixes, [](const std::string& prefix) {
        return !prefix.starts_with('/') || prefix == "/..";
    });
    return prefixes;
}

// Many machines have NCCL only as the wheel that PyTorch depends on. PyTorch's RCCL is not looked
// for, since it would load a second HIP runtime.
std::vector<std::string> nccl_libraries() {
    namespace fs = std::filesystem;
    std::vector<std::string> names{"libnccl.so.2", "/usr/local/cuda/lib64/libnccl.so.2"};
    for (const std::string& prefix : python_prefixes()) {
        std::error_code ignored;
        for (const fs::path& python : fs::directory_iterator(prefix + "/lib", ignored)) {
            if (python.filename().string().starts_with("python3")) {
                for (const char* packages : {"site-packages", "dist-packages"}) {
                    names.push_back(python / packages / "nvidia/nccl/lib/libnccl.so.2");
                }
            }
        }
    }
    return names;
}

std::vector<std::string> usual_libraries() {
    if (gpu_runtime().is_cuda()) {
        return nccl_libraries();
    }
    return {"librccl.so.1", env("ROCM_PATH", "/opt/rocm") + "/lib/librccl.so.1"};
}

}  // namespace

Nccl::Nccl(const std::string& wanted) : failure_(first_of_any_rank(load(wanted))) {
    if (failure_.empty()) {
        failure_ = init_comm();
    }
}

Nccl::~Nccl() {
    if (failure_.empty()) {
        library_.call("ncclCommDestroy", comm_);
    }
}

std::string Nccl::load(const std::string& wanted) {
    std::string first_error;
    std::error_code ignored;
    for (const std::string& name : wanted.empty() ? usual_libraries() : std::vector{wanted}) {
        library_.handle = dlopen(name.c_str(), RTLD_NOW);
        if (library_.handle != nullptr) {
            return library_.has("ncclCommInitRank") ? "" : name + " is neither NCCL nor RCCL";
        }
        // The error of a file that exists is more useful than that of one that is absent.
        if (first_error.empty() || std::filesystem::exists(name, ignored)) {
            first_error = dlerror();
        }
    }
    return first_error;
}

std::string Nccl::init_comm() {
    const auto failure_of = [&](const char* function, int error) {
        return first_of_any_rank(
            error == 0 ? ""
                       : fmt::format("{}: {}", function,
                                     library_.call<const char*>("ncclGetErrorString", error)));
    };
    UniqueId id{};
    const int error = world().rank() == 0 ? library_.call("ncclGetUniqueId", &id) : 0;
    if (std::string failure = failure_of("ncclGetUniqueId", error); !failure.empty()) {
        return failure;
    }
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    return failure_of("ncclCommInitRank", library_.call("ncclCommInitRank", &comm_, world().size(),
                                                        id, world().rank()));
}

std::unique_ptr<measure::Implementation> Nccl::implementation(const measure::Workload& workload,
                                                              bool in_graph) const {
    if (workload.call().in_place) {
        return nullptr;  // the library puts blocks elsewhere than MPI does
    }
    Steps steps =
        Translator{library_, comm_, workload.call(),
                   static_cast<std::byte*>(workload.send(measure::View::direct).address),
                   static_cast<std::byte*>(workload.receive(measure::View::direct).address)}
            .steps();
    return steps.empty() ? nullptr : std::make_unique<Queued>(std::move(steps), in_graph);
}

}  // namespace gpu_tuned::bench
