#pragma once

#include <exception>

#include "host_engine/view_copy.hpp"
#include "p2p/user_buffer.hpp"

namespace gpu_tuned::p2p {

// The copies of all messages. Those of one turn, such as a halo's, share a kernel and an event. So
// if the GPU fails one, all that are under way fail.
class CopyQueue {
public:
    class Copy {
    public:
        void begin(CopyQueue& queue, ViewCopy::Position to, ViewCopy::Position from,
                   std::size_t bytes);
        // Within a turn. True once all has arrived. If it throws, the GPU has let go of the memory.
        [[nodiscard]] bool advance();

    private:
        CopyQueue* queue_ = nullptr;
        unsigned failures_before_ = 0;
        ViewCopy copy_;
    };

    void begin_turn() noexcept { attempt(&LaunchBatch::begin_turn); }
    void end_turn() noexcept { attempt(&LaunchBatch::end_turn); }

private:
    void attempt(void (LaunchBatch::*step)()) noexcept;
    void note_failure() noexcept;

    LaunchBatch batch_;
    unsigned failures_ = 0;
    std::exception_ptr latest_failure_;
};

// A copy that waits for the GPU, and drives MPI's progress meanwhile.
class BlockingCopy {
public:
    void run(const Process& process, const BufferView& to, UserBuffer& from);

private:
    LaunchBatch batch_;
    ViewCopy copy_;
};

void wait_until_ready(const Process& process, UserBuffer& buffer);

}  // namespace gpu_tuned::p2p
