// How a thread of an in-kernel collective waits. Freestanding.
#pragma once

#include "kernels/in_kernel/abi.hpp"
#include "kernels/ops/simd.hpp"

namespace gpu_tuned::kernels::in_kernel {

// Counts the turns of one wait.
class Spin {
public:
    // The stop word is in host memory, far away.
    [[nodiscard]] GPU_TUNED_INLINE bool is_time_to_look(const CommArguments& comm) {
        back_off();
        ++turns_;
        return turns_ % turns_per_look == 0 || turns_ > comm.spin_limit;
    }

    // An exhausted spin stops the other blocks too.
    [[nodiscard]] GPU_TUNED_INLINE bool must_stop(const CommArguments& comm) const {
        if (load_relaxed(comm.stop) != 0) {
            return true;
        }
        if (turns_ > comm.spin_limit) {
            stop_all_blocks(comm);
        }
        return turns_ > comm.spin_limit;
    }

    // For a thread that waits alone.
    [[nodiscard]] GPU_TUNED_INLINE bool gives_up(const CommArguments& comm) {
        return is_time_to_look(comm) && must_stop(comm);
    }

    GPU_TUNED_INLINE static void stop_all_blocks(const CommArguments& comm) {
        store_relaxed(comm.stop, spin_exhausted + block_index());
    }

private:
    static constexpr unsigned turns_per_look = 256;

    unsigned turns_ = 0;
};

}  // namespace gpu_tuned::kernels::in_kernel
