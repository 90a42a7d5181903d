// The direct kernel on an application's stream.
//
// Such kernels run in the stream's order, which is unrelated to that of other streams. So each
// communicator has a DevComm to itself, with the same index on all its ranks. There is no vote: the
// ranks agree once, and from then on a kernel waits for its peers.
#pragma once

#include <memory>
#include <optional>

#include "context/context.hpp"
#include "device/external_stream.hpp"
#include "stream/kernel_watchdog.hpp"

namespace gpu_tuned {

// To be destroyed only once its kernels have run.
class StreamKernels {
public:
    // Waits for the other ranks. Their context must have bootstrapped, and have a shared arena.
    StreamKernels(const CommInfo& comm, DeviceEngine& engine, Context& context,
                  const device::ExternalStream& stream);

    // On all ranks, or on none. It then launches nothing.
    [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }

    void launch(kernels::in_kernel::DirectArguments arguments);

private:
    struct Offer {
        RefusalReason refusal = RefusalReason::none;
        unsigned free_dev_comms = 0;
    };
    struct Release {
        unsigned index;
        void operator()(DeviceEngine* engine) const { engine->release_dev_comm(index); }
    };

    // Gives the DevComms that are free on all ranks, and notes the first refusal.
    unsigned agree(const Offer& mine);
    void set_up(NodeArena& arena, unsigned number);
    void probe(const DevCommSetup& setup);

    const CommInfo& comm_;
    Links& links_;
    const device::ExternalStream& stream_;
    std::optional<Refusal> refusal_;
    std::unique_ptr<DeviceEngine, Release> taken_{nullptr, Release{0}};
    device::DevComm* dev_comm_ = nullptr;
    Peers peers_;
    unsigned most_blocks_ = 1;
    std::optional<KernelWatchdog> watchdog_;
};

}  // namespace gpu_tuned
