#include "launch.hpp"

#include <algorithm>
#include <list>
#include <thread>
#include <utility>

#include "block.hpp"
#include "gpu_lock.hpp"

namespace hipsim {
namespace {

constexpr std::chrono::microseconds time_to_linger{200};

unsigned threads_taken_by(unsigned blocks, unsigned block_threads) {
    return blocks * std::max(block_threads, 64U);
}

// One launch, from the queue to its end.
class Launch {
public:
    Launch(Runtime& runtime, Stream& stream, const Kernel& kernel, unsigned blocks,
           unsigned block_threads, std::vector<std::byte> arguments)
        : runtime_(runtime),
          stream_(stream),
          arguments_(std::move(arguments)),
          launched_threads_(std::size_t{blocks} * block_threads),
          needed_threads_(kernel.waits ? threads_taken_by(blocks, block_threads) : 0),
          checked_(runtime, stream.owner, runtime.memory.newest_id(), kernel.name),
          gpu_lock_(runtime.settings.gpu_lock_file, runtime.gpu(stream.owner.device).physical),
          grid_{.kernel = kernel,
                .arguments = arguments_.data(),
                .blocks = kernel.waits ? blocks : 1,
                .block_threads = std::min(block_threads, most_block_threads),
                .memory = {runtime.memory, checked_, stream.coarse_writes},
                .seed = runtime.settings.seed + static_cast<unsigned>(stream.done)} {}

    Progress advance() {
        if (!gpu_lock_.try_take() || (blocks_.empty() && !become_resident())) {
            return Progress::none;
        }
        // Otherwise the release that the host is waiting for follows at once, and caches are moot.
        if (stream_.leads_to_waiting_kernel()) {
            return take_turn();
        }
        run_to_end();
        return Progress::finished;
    }

private:
    unsigned& resident_threads() { return runtime_.resident_threads[stream_.owner.device]; }

    bool become_resident() {
        const bool fits =
            resident_threads() + needed_threads_ <= runtime_.settings.threads_of_a_gpu();
        resident_threads() += fits ? needed_threads_ : 0;
        return fits;
    }

    // Threads run one after the other, and each strides over all the data. These kernels accept
    // any grid, so a few threads exercise the stride, and one is quickest for a large buffer.
    void run_to_end() {
        constexpr std::size_t large_grid = std::size_t{1} << 16;
        const std::size_t threads =
            launched_threads_ >= large_grid
                ? 1
                : std::min<std::size_t>(launched_threads_, most_block_threads);
        for (std::size_t index = threads; index-- > 0;) {
            running = {.memory = &checked_, .index = index, .count = threads};
            grid_.kernel.body(grid_.arguments);
        }
        checked_.close_windows();
    }

    Progress take_turn() {
        for (auto index = static_cast<unsigned>(blocks_.size()); index < grid_.blocks; ++index) {
            blocks_.emplace_front(grid_, index);
        }
        bool ended = true;
        for (Block& block : blocks_) {
            ended = block.take_turn() && ended;
        }
        // The host may take memory away before the next turn.
        const bool stored = checked_.close_windows();
        if (std::exchange(grid_.lingers, false)) {
            std::this_thread::sleep_for(time_to_linger);
        }
        if (!ended) {
            return stored ? Progress::some : Progress::none;
        }
        resident_threads() -= needed_threads_;
        for (Block& block : blocks_) {
            block.memory().end_kernel();
        }
        if (!stream_.leads_to_waiting_kernel(1)) {
            stream_.coarse_writes.write_back_all(runtime_.memory);
        }
        return Progress::finished;
    }

    Runtime& runtime_;
    Stream& stream_;
    std::vector<std::byte> arguments_;
    std::size_t launched_threads_;
    unsigned needed_threads_;
    KernelMemory checked_;
    GpuLock gpu_lock_;
    Grid grid_;
    std::list<Block> blocks_;
};

}  // namespace

void launch(Runtime& runtime, Stream& stream, const Kernel& kernel, unsigned blocks,
            unsigned block_threads, std::vector<std::byte> arguments) {
    const unsigned room = runtime.settings.threads_of_a_gpu() / threads_taken_by(1, block_threads);
    if (kernel.waits && blocks > room) {
        fault("%s may wait, but only %u of its %u blocks can be resident", kernel.name, room,
              blocks);
    }
    const auto state = std::make_shared<Launch>(runtime, stream, kernel, blocks, block_threads,
                                                std::move(arguments));
    runtime.streams.enqueue(stream, {.advance = [state] { return state->advance(); },
                                     .kernel = &kernel,
                                     .urgent_name = kernel.waits ? kernel.name : nullptr});
    if (kernel.waits) {
        runtime.background.wake();
    }
    ++runtime.counts.launches;
    runtime.counts.threads_launched += std::uint64_t{blocks} * block_threads;
}

}  // namespace hipsim
