// The state of in-kernel collectives on the GPUs of a node, as their hosts would set it up.
#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "grids.hpp"
#include "kernels/interpreter/abi.hpp"

namespace gpu_tuned::test {

inline kernels::Address address_of(const void* pointer) {
    return reinterpret_cast<kernels::Address>(pointer);
}

class Gpus {
public:
    struct Gpu {
        kernels::in_kernel::State state{};
        std::vector<kernels::Size> inboxes;
        std::vector<kernels::Size> fifos;  // the first set
        kernels::in_kernel::HostWords words{};
    };

    Gpus(int count, bool have_fifos) : gpus(count) {
        using namespace kernels::in_kernel;
        for (Gpu& gpu : gpus) {
            gpu.inboxes.resize(count * inbox::bytes_for_a_peer / sizeof(kernels::Size),
                               inbox::first_word);
            gpu.fifos.resize(have_fifos ? fifos_in_set(0) * fifo::bytes / sizeof(kernels::Size)
                                        : 0);
            grids.share(gpu.inboxes);
            grids.share(gpu.fifos);
        }
        for (Gpu& gpu : gpus) {
            for (int peer = 0; peer < count; ++peer) {
                gpu.state.peers[peer] = {address_of(gpus[peer].inboxes.data()),
                                         {address_of(gpus[peer].fifos.data())}};
            }
        }
    }

    // For a communicator whose ranks have those GPUs.
    kernels::in_kernel::CommArguments arguments_of(const std::vector<int>& members, int rank) {
        Gpu& gpu = gpus[members[rank]];
        kernels::Size numbers = 0;
        for (std::size_t each = 0; each < members.size(); ++each) {
            numbers |= kernels::Size(members[each]) << 4 * each;
        }
        return {address_of(&gpu.state),
                address_of(gpu.inboxes.data()),
                address_of(&gpu.words),
                numbers,
                spin_limit,
                static_cast<unsigned char>(rank),
                static_cast<unsigned char>(members.size()),
                grids.words_linger};
    }

    // As if epochs that wrote nothing had passed, until the next has that flag.
    void skip_to_epoch(unsigned flag) {
        for (Gpu& gpu : gpus) {
            for (auto& of_block : gpu.state.epochs) {
                std::ranges::fill(of_block, flag - kernels::in_kernel::first_flag);
            }
        }
    }

    [[nodiscard]] bool has_any_stopped() const {
        return std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.words.stop != 0; });
    }

    // Whether the GPU's kernels end within so many turns.
    bool ends(int gpu, int turns) {
        while (turns-- > 0 && grids.is_running(gpu)) {
            grids.advance();
        }
        return !grids.is_running(gpu);
    }

    std::deque<Gpu> gpus;
    Grids grids;
    unsigned spin_limit = 100'000;
};

}  // namespace gpu_tuned::test
