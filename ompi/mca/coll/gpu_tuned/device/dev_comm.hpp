// One GPU's state for in-kernel collectives: its inboxes, its device FIFOs, its epochs, and where
// its peers have theirs.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "device/launch/launcher.hpp"
#include "device/memory/ipc_handle_cache.hpp"
#include "device/memory/pool.hpp"
#include "kernels/direct/abi.hpp"
#include "kernels/interpreter/variants.hpp"

namespace gpu_tuned::device {

// Thread-safe. It allocates on first use, and frees nothing until shut_down(), as peers map its
// memory. GPUs are numbered as the node's ranks have agreed.
class DevComm {
public:
    using Variant = kernels::in_kernel::Variant;
    // While one exists, or until close(), kernels may use the peers' memory that it holds.
    using Mappings = std::shared_ptr<std::vector<PooledBuffer>>;

    static constexpr std::size_t most_program_bytes = std::size_t{1} << 20;

    // What peers need. An allocation of 0 bytes has yet to be made. Trivially copyable.
    struct Exports {
        SharedAllocation inboxes;
        std::array<SharedAllocation, kernels::in_kernel::fifo_sets> fifos;
    };

    // Device memory is charged to `pool`.
    DevComm(Gpu& gpu, Stream& stream, Launcher& launcher, Pool& pool, IpcHandleCache& handles);
    DevComm(const DevComm&) = delete;
    DevComm& operator=(const DevComm&) = delete;
    ~DevComm();

    // Both are false if the GPU has no such kernel.
    [[nodiscard]] bool load_direct();
    [[nodiscard]] bool load(Variant variant);
    // Of the direct kernel, that the GPU can run at once.
    [[nodiscard]] unsigned resident_blocks();

    // These two give the cause of a failure, or "". New memory is ready at the GPU's next event.
    [[nodiscard]] std::string reserve_inboxes(unsigned own_number, unsigned gpus);
    [[nodiscard]] std::string reserve_fifos(unsigned set);
    [[nodiscard]] Exports exports() const;
    // Whether all that it exports is uncached, and whether the GPU then allows the cheap fence.
    [[nodiscard]] bool is_uncached() const { return is_uncached_; }
    [[nodiscard]] bool allows_cheap_fence() const {
        return is_uncached_ && architecture_ == "gfx942";
    }
    [[nodiscard]] bool is_amd() const { return architecture_.starts_with("gfx"); }

    [[nodiscard]] Mappings new_mappings();
    // Kernels find the peer's memory from the GPU's next event on. False if it cannot be mapped.
    [[nodiscard]] bool map(unsigned number, const Exports& peer, const Mappings& into);

    // The GPUs, a bit for each, with which a probe has passed.
    [[nodiscard]] unsigned probed() const { return probed_; }
    void add_probed(unsigned gpus) { probed_ |= gpus; }

    // These fill in the addresses of the state and the stop word. A probe has one of its own,
    // so that its failure stops no other kernel.
    void launch(kernels::in_kernel::DirectArguments& arguments, StreamHandle stream);
    void launch_probe(const kernels::in_kernel::CommArguments& comm, StreamHandle stream,
                      bool resumes = false);
    void launch(kernels::in_kernel::Arguments& arguments, Variant variant,
                std::span<const std::byte> program, unsigned channels);

    [[nodiscard]] StreamHandle own_stream() const { return stream_.handle(); }

    // HostWords::absent, which it clears.
    [[nodiscard]] kernels::Size take_absent_word();
    [[nodiscard]] kernels::Size stop_word() const;
    // Clears that word, once the kernel that set it has ended.
    void prepare_to_resume();
    [[nodiscard]] bool has_resumed() const { return has_resumed_; }
    [[nodiscard]] bool probe_has_failed() const;
    void stop_probes();
    // Tells all kernels to give up, and waits until they have. None is launched afterwards, since
    // the epochs may be out of step.
    void abort() noexcept;
    // The same, and lets go of the peers' memory.
    void close() noexcept;
    [[nodiscard]] bool is_aborted() const { return is_aborted_; }

private:
    struct Pinned {
        kernels::in_kernel::HostWords calls;
        kernels::in_kernel::HostWords probes;
    };

    Kernel direct_kernel();
    Expected<std::byte*> allocate(Memory kind, std::size_t bytes);
    Expected<SharedAllocation> allocate_for_peers(std::size_t bytes, kernels::Size first_word);
    void fill(std::byte* memory, std::size_t bytes, kernels::Size word);
    // `known` is a member of `peers_`, whose twin in the state the kernels read.
    void set_address(kernels::Address& known, kernels::Address address);
    void launch(Kernel kernel, unsigned blocks, kernels::in_kernel::CommArguments& arguments,
                kernels::in_kernel::HostWords& words, StreamHandle stream);

    Gpu& gpu_;
    Stream& stream_;
    Launcher& launcher_;
    Pool& pool_;
    IpcHandleCache& handles_;
    std::string architecture_;

    mutable std::mutex mutex_;
    Launcher::Slot fill_kernel_;
    Launcher::Slot direct_kernel_;
    std::array<Launcher::Slot, kernels::in_kernel::kernel_names.size()> kernels_;
    std::vector<std::pair<OwnedAllocation, Memory>> allocations_;
    std::vector<std::weak_ptr<std::vector<PooledBuffer>>> mappings_;
    std::atomic<Pinned*> pinned_ = nullptr;
    std::byte* state_ = nullptr;
    std::string export_failure_;  // after which it allocates no more for peers
    unsigned number_ = 0;
    Exports exports_{};
    std::array<kernels::in_kernel::PeerMemory, kernels::in_kernel::max_gpus> peers_{};
    std::atomic<bool> is_uncached_ = true;
    std::atomic<bool> is_aborted_ = false;
    std::atomic<bool> has_resumed_ = false;
    std::atomic<unsigned> probed_ = 0;
    std::byte* program_ = nullptr;
    std::byte* staged_program_ = nullptr;
    std::size_t program_bytes_ = 0;  // that the two copies have in common
};

}  // namespace gpu_tuned::device
