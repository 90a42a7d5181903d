// Which buffers of an inter-communicator call hold data, and their host copies.
#include "fallback/staging.hpp"

#include <array>
#include <atomic>

#include "bridge/guard.hpp"
#include "device/devices.hpp"
#include "fallback/staged_buffer.hpp"

unsigned long long gpu_tuned_staged_calls = 0;

namespace gpu_tuned {
namespace {

constexpr const char* activity = "staging a device buffer";

struct StagedArguments {
    Argument input;
    Argument result;
};

// How many blocks each buffer has on this rank.
std::pair<int, int> blocks_sent_and_received(gpu_tuned_collective collective,
                                             const gpu_tuned_peers& peers) {
    const int as_root = peers.role == GPU_TUNED_ROOT ? 1 : 0;
    const int as_member = peers.role == GPU_TUNED_MEMBER ? 1 : 0;
    switch (collective) {
        case GPU_TUNED_ALLGATHER:
        case GPU_TUNED_ALLGATHERV:
            return {1, peers.remote_ranks};
        case GPU_TUNED_ALLTOALL:
        case GPU_TUNED_ALLTOALLV:
        case GPU_TUNED_ALLTOALLW:
            return {peers.remote_ranks, peers.remote_ranks};
        case GPU_TUNED_GATHER:
        case GPU_TUNED_GATHERV:
            return {as_member, as_root * peers.remote_ranks};
        case GPU_TUNED_SCATTER:
        case GPU_TUNED_SCATTERV:
            return {as_root * peers.remote_ranks, as_member};
        case GPU_TUNED_BCAST:
            return {as_root, as_member};
        case GPU_TUNED_REDUCE:
            return {as_member, as_root};
        default:
            return {1, 1};
    }
}

// A reduce-scatter's counts describe the rank's own group, in both buffers.
void describe_operands(StagedArguments& arguments, const gpu_tuned_call& call,
                       const gpu_tuned_peers& peers) {
    const gpu_tuned_buffer& given = call.receive;
    const auto received = static_cast<std::size_t>(gpu_tuned_count_of(&given, peers.rank));
    std::size_t sent = received;
    if (call.collective == GPU_TUNED_REDUCE_SCATTER ||
        call.collective == GPU_TUNED_REDUCE_SCATTER_BLOCK) {
        sent = 0;
        for (int rank = 0; rank < peers.ranks; ++rank) {
            sent += static_cast<std::size_t>(gpu_tuned_count_of(&given, rank));
        }
    }
    arguments.input.operand = {0, sent, given.datatype};
    arguments.result.operand = {0, received, given.datatype};
}

StagedArguments significant_arguments(const gpu_tuned_services& services, gpu_tuned_call& call,
                                      const gpu_tuned_peers& peers) {
    const auto [sent, received] = blocks_sent_and_received(call.collective, peers);
    StagedArguments arguments{{services, &call.send, sent, false},
                              {services, &call.receive, received, true}};
    if (call.collective == GPU_TUNED_BCAST && peers.role == GPU_TUNED_ROOT) {
        std::swap(arguments.input.buffer, arguments.result.buffer);
    }
    if (call.op != nullptr) {
        describe_operands(arguments, call, peers);
    }
    return arguments;
}

// One query and no allocation. A buffer without data loses its address, whatever that pointed to.
bool may_need_copy(const Argument& argument) {
    const Argument::Block first = argument.first_data();
    const void*& address = argument.buffer->address;
    if (first.count == 0) {
        address = nullptr;
        return false;
    }
    return address == nullptr ||
           device::owner_of(static_cast<const std::byte*>(address) + first.displacement +
                            argument.type_of(first.datatype)->true_lower_bound) != nullptr;
}

// The MPI layer retains them only for a request that it sees running, so not a persistent one.
std::vector<Reference> references_for(const gpu_tuned_services& services,
                                      const StagedArguments& arguments, void* op) {
    std::vector<Reference> references;
    const auto hold = [&](void* object) {
        if (object != nullptr) {
            references.push_back(retain(services, object));
        }
    };
    hold(op);
    for (const Argument& argument : {arguments.input, arguments.result}) {
        const gpu_tuned_buffer& buffer = *argument.buffer;
        for (int index = 0; index < argument.blocks; ++index) {
            hold(argument.is_operand()         ? argument.operand.datatype
                 : buffer.datatypes != nullptr ? buffer.datatypes[index]
                                               : buffer.datatype);
        }
    }
    return references;
}

}  // namespace
}  // namespace gpu_tuned

using namespace gpu_tuned;

struct gpu_tuned_staging {
    gpu_tuned_staging(const Process& owner, const StagedArguments& arguments, void* op)
        : process(owner),
          references(references_for(owner.services, arguments, op)),
          input(arguments.input),
          result(arguments.result) {}

    const Process& process;
    std::vector<Reference> references;  // first, since the buffers rewrite the arguments
    StagedBuffer input;
    StagedBuffer result;
};

void gpu_tuned_reduce_on_host(gpu_tuned_reduction reduction, const void* in, void* inout,
                              size_t count) {
    const kernels::HostKernel kernel = kernels::host_kernel(
        {static_cast<kernels::Op>(reduction.op), static_cast<kernels::Type>(reduction.element)});
    auto* const result = static_cast<std::byte*>(inout);
    kernel(std::array<const std::byte*, 2>{static_cast<const std::byte*>(in), result}, {&result, 1},
           count);
}

gpu_tuned_status gpu_tuned::create_staging(const Process& process, gpu_tuned_call& call,
                                           const gpu_tuned_peers& peers,
                                           gpu_tuned_staging** staging) {
    return guarded(activity, [&] {
        if (!device::may_have_gpu_memory()) {
            return;
        }
        device::release_freed_memory(false);
        const StagedArguments arguments = significant_arguments(process.services, call, peers);
        const bool for_input = may_need_copy(arguments.input);
        if (may_need_copy(arguments.result) || for_input) {
            auto fresh = std::make_unique<gpu_tuned_staging>(process, arguments, call.op);
            if (fresh->input.in_use() || fresh->result.in_use()) {
                *staging = fresh.release();
            }
        }
    });
}

gpu_tuned_status gpu_tuned_staging_fetch(gpu_tuned_staging* staging) {
    std::atomic_ref(gpu_tuned_staged_calls).fetch_add(1, std::memory_order_relaxed);
    return guarded(activity, [&] {
        const Process& process = staging->process;
        staging->input.begin(process.settings->wait_for_default_stream);
        staging->result.begin(process.settings->wait_for_default_stream);
        while (!staging->input.advance()) {
            process.services.progress();
        }
    });
}

gpu_tuned_status gpu_tuned_staging_deliver(gpu_tuned_staging* staging, bool* done) {
    return guarded(activity, [&] { *done = staging->result.advance(); });
}

void gpu_tuned_staging_destroy(gpu_tuned_staging* staging) { delete staging; }
