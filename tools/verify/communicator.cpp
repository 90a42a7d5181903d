#include "verify/communicator.hpp"

#include <mpi_gpu_tuned_stream.h>

#include <set>
#include <utility>

#include "mpi_job/failure.hpp"
#include "mpi_job/gpu_runtime.hpp"
#include "mpi_job/session.hpp"
#include "mpi_job/tool_interface.hpp"
#include "verify/call.hpp"

namespace gpu_tuned::job {
namespace {

std::uint64_t first_seed = 1;

int count_nodes(MPI_Comm comm, int size) {
    static const std::vector<std::string> node_of = texts_of_all_ranks(node_name());
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Group world_group = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world_group);
    std::set<std::string_view> nodes;
    for (int rank = 0; rank < size; ++rank) {
        int world_rank = 0;
        MPI_Group_translate_ranks(group, 1, &rank, world_group, &world_rank);
        nodes.insert(node_of[world_rank]);
    }
    MPI_Group_free(&group);
    MPI_Group_free(&world_group);
    return static_cast<int>(nodes.size());
}

void write_parameters(const Forcing& forcing, bool enable) {
    const Collective collective = forcing.algorithm->collective;
    const auto write = [&](std::string_view name, int value) {
        if (value != 0) {
            write_parameter(collective, name, enable ? value : 0);
        }
    };
    write("algorithm", forcing.alias != 0 ? forcing.alias : forcing.algorithm->number);
    write("algorithm_channels", forcing.channels);
    write("algorithm_segmentsize", forcing.segment_bytes);
    write("algorithm_max_requests", forcing.max_requests);
    if (forcing.algorithm->fanout != Algorithm::Fanout::unused) {
        const bool is_chain = forcing.algorithm->fanout == Algorithm::Fanout::chain;
        write(is_chain ? "algorithm_chain_fanout" : "algorithm_tree_fanout", forcing.fanout);
    }
    if (forcing.protocol) {
        write("algorithm_protocol", choices_of(collective, "algorithm_protocol")
                                        .at(std::string(name_of(*forcing.protocol))));
    }
}

// Parameters act on the communicators that are created while they are set.
template <class Create>
Communicator create_with(const std::vector<Forcing>& forcings, Create create) {
    const auto write_all = [&](bool enable) {
        for (const Forcing& forcing : forcings) {
            write_parameters(forcing, enable);
        }
    };
    now_testing("creating a communicator");
    MPI_Comm handle = MPI_COMM_NULL;
    write_all(true);
    create(&handle);
    write_all(false);
    return Communicator(handle, forcings);
}

// Calls that differ only in how they are forced get different data, so that what one has left in
// scratch memory cannot pass for the result of the next.
std::uint64_t first_seed_with(const std::vector<Forcing>& forcings) {
    std::uint64_t seed = first_seed;
    for (const Forcing& forcing : forcings) {
        const int protocol = forcing.protocol ? static_cast<int>(*forcing.protocol) : -1;
        for (const int detail :
             {forcing.algorithm->number, protocol, forcing.channels, forcing.segment_bytes}) {
            seed = seed * 131 + static_cast<std::uint64_t>(detail);
        }
    }
    return seed << 32;
}

}  // namespace

Communicator::Communicator(MPI_Comm handle, std::vector<Forcing> forcings)
    : handle_(handle), forcings_(std::move(forcings)), seed_(first_seed_with(forcings_)) {
    MPI_Comm_rank(handle, &rank_);
    MPI_Comm_size(handle, &size_);
    nodes_ = count_nodes(handle, size_);
}

Communicator::Communicator(Communicator&& other) noexcept
    : handle_(std::exchange(other.handle_, MPI_COMM_NULL)),
      forcings_(std::move(other.forcings_)),
      rank_(other.rank_),
      size_(other.size_),
      nodes_(other.nodes_),
      seed_(other.seed_) {}

void Communicator::free_handle() {
    if (handle_ != MPI_COMM_NULL && handle_ != MPI_COMM_WORLD) {
        MPI_Comm_free(&handle_);
    }
}

Communicator Communicator::duplicate(const std::vector<Forcing>& forcings) const {
    return create_with(forcings, [&](MPI_Comm* made) { MPI_Comm_dup(handle_, made); });
}

Communicator Communicator::with_stream(void* stream, const std::vector<Forcing>& forcings) const {
    return create_with(forcings, [&](MPI_Comm* made) {
        MPI_Info info = MPI_INFO_NULL;
        MPIX_Stream handle = MPIX_STREAM_NULL;
        MPI_Info_create(&info);
        MPI_Info_set(info, "type", gpu_runtime().is_cuda() ? "cudaStream_t" : "hipStream_t");
        MPIX_Info_set_hex(info, "value", static_cast<void*>(&stream), sizeof stream);
        MPIX_Stream_create(info, &handle);
        MPIX_Stream_comm_create(handle_, handle, made);
        MPIX_Stream_free(&handle);
        MPI_Info_free(&info);
    });
}

Communicator Communicator::split(int colour, int key, const std::vector<Forcing>& forcings) const {
    return create_with(forcings,
                       [&](MPI_Comm* made) { MPI_Comm_split(handle_, colour, key, made); });
}

const Forcing* Communicator::forcing_of(Collective collective) const {
    for (const Forcing& forcing : forcings_) {
        if (forcing.algorithm->collective == collective) {
            return &forcing;
        }
    }
    return nullptr;
}

std::string Communicator::describe(Collective collective) const {
    std::string description = fmt::format("rank {} of {} on {} node(s)", rank_, size_, nodes_);
    if (const Forcing* forcing = forcing_of(collective)) {
        description += fmt::format(
            ", forced to {} protocol={} channels={} segmentsize={} fanout={} max_requests={}",
            forcing->algorithm->name, forcing->protocol ? name_of(*forcing->protocol) : "auto",
            forcing->channels, forcing->segment_bytes, forcing->fanout, forcing->max_requests);
    }
    return description;
}

void Communicator::check_algorithm(const Call& call) const {
    const auto number = static_cast<int>(read_counter(call.collective, "last_algorithm"));
    const Algorithm* const used = find_algorithm(call.collective, number);
    expect(used != nullptr, "the call was served by the unknown algorithm {}", number);

    const CommAttributes attributes{size_, nodes_, has_root(call.collective) ? call.root : 0,
                                    !has_op(call.collective) || call.operation.commutative};
    const auto can_serve = [&](const Algorithm* algorithm) {
        return algorithm->restriction == nullptr || !algorithm->restriction(attributes);
    };
    expect(can_serve(used), "{} served a call that its preconditions exclude", used->name);
    // MPI_Reduce_local has no communicator to carry the parameters.
    const Forcing* const forcing = forcing_of(call.collective);
    if (forcing != nullptr && call.collective != Collective::reduce_local) {
        expect(used == forcing->algorithm || !can_serve(forcing->algorithm),
               "the call was served by {}", used->name);
    }
}

void set_seed(std::uint64_t seed) { first_seed = seed; }

const Communicator& world() {
    static const Communicator communicator(MPI_COMM_WORLD);
    return communicator;
}

Communicator world_with_hint(const char* key, const char* value) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &handle);
    MPI_Info_free(&info);
    return Communicator(handle);
}

const Algorithm* algorithm_named(Collective collective, std::string_view name) {
    const Algorithm* const algorithm = find_algorithm(collective, name);
    expect(algorithm != nullptr, "{} has no algorithm {}", name_of(collective), name);
    return algorithm;
}

}  // namespace gpu_tuned::job
