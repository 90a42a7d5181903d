#include "stream/stream_kernels.hpp"

#include <algorithm>
#include <bit>

#include "bridge/clocks.hpp"

namespace gpu_tuned {
namespace {

// The kernels of all DevComms must fit on a GPU together, or two GPUs could be full of kernels that
// wait for those that the other has no room for. Each has one block, and half of what the streams
// before it have left. The direct kernel of an MPI call can do with one, since it is resumed.
unsigned share_of(unsigned resident_blocks, unsigned dev_comm) {
    unsigned left = resident_blocks - std::min(resident_blocks, device::Gpu::dev_comms);
    unsigned extra = 0;
    for (unsigned index = 1; index <= dev_comm; ++index) {
        extra = std::min((left + 1) / 2, kernels::in_kernel::max_blocks - 1);
        left -= extra;
    }
    return 1 + extra;
}

}  // namespace

using enum RefusalReason;

// All ranks claim their GPUs before the first round, and so know of any sharing in the second.
StreamKernels::StreamKernels(const CommInfo& comm, DeviceEngine& engine, Context& context,
                             const device::ExternalStream& stream)
    : comm_(comm), links_(context.lend_links()), stream_(stream) {
    NodeArena& arena = *context.shared_arena();
    const DeviceEngine::Claim claim = engine.claim(stream.gpu(), arena);
    const unsigned free = agree(
        {comm.one_kernel_max_bytes == 0 ? switched_off : claim.refusal, engine.free_dev_comms()});
    if (refusal_) {
        return;
    }
    const auto index = static_cast<unsigned>(std::countr_zero(free));
    if (free != 0 && engine.take_dev_comm(index)) {
        taken_ = {&engine, Release{index}};
    }
    agree({arena.gpus().is_shared(claim.number) ? shared_gpu
           : arena.gpus().has_failed()          ? stopped
           : !taken_                            ? too_many_streams
                                                : none});
    if (refusal_) {
        return;
    }
    dev_comm_ = &stream.gpu().dev_comm(index);
    set_up(arena, claim.number);
    most_blocks_ = share_of(peers_.resident_blocks, index);
    if (!refusal_ && comm.settings().timeout > 0) {
        watchdog_.emplace(comm, *dev_comm_);
    }
}

unsigned StreamKernels::agree(const Offer& mine) {
    std::vector<Offer> offers(comm_.ranks);
    offers[comm_.rank] = mine;
    OobColl oob(comm_, links_);
    for (oob.start(offers); !oob.finished();) {
        if (!oob.advance()) {
            comm_.services().progress();
        }
    }
    unsigned free = ~0U;
    for (int rank = comm_.ranks; rank-- > 0;) {
        free &= offers[rank].free_dev_comms;
        if (offers[rank].refusal != none) {
            refusal_ = {offers[rank].refusal, rank};
        }
    }
    return free;
}

void StreamKernels::set_up(NodeArena& arena, unsigned number) {
    DevCommSetup setup(comm_, links_, stream_.gpu(), *dev_comm_,
                       {number, arena.gpus().capacity(), std::nullopt});
    const auto finish_round = [&] {
        while (!setup.is_idle()) {
            if (!setup.advance()) {
                comm_.services().progress();
            }
        }
    };
    finish_round();
    if (setup.needs_probe()) {
        probe(setup);
        setup.conclude_probe();
        finish_round();
    }
    refusal_ = setup.refusal();
    if (refusal_ && refusal_->reason == RefusalReason::probe) {
        arena.gpus().mark_failed();
    }
    peers_ = setup.peers();
    peers_.arguments.spin_limit = kernels::in_kernel::host_keeps_time;
    peers_.arguments.names_absent = true;
}

// On a stream of its own, since earlier work may hold up the application's and the component's.
void StreamKernels::probe(const DevCommSetup& setup) {
    stream_.with_another([&](const device::ExternalStream& stream) {
        auto arguments = setup.peers().arguments;
        arguments.spin_limit = kernels::in_kernel::host_keeps_time;
        dev_comm_->launch_probe(arguments, stream.handle());
        const auto deadline = coarse_time() + DevCommSetup::longest_probe;
        stream.wait([&] {
            comm_.services().progress();
            if (coarse_time() > deadline) {
                dev_comm_->stop_probes();
            }
        });
    });
}

void StreamKernels::launch(kernels::in_kernel::DirectArguments arguments) {
    arguments.comm = peers_.arguments;
    limit_blocks(arguments, most_blocks_);
    dev_comm_->launch(arguments, stream_.handle());
    std::atomic_ref(gpu_tuned_in_kernel_calls).fetch_add(1, std::memory_order_relaxed);
}

}  // namespace gpu_tuned
