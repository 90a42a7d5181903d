#pragma once

#include "host_engine/piece_transfer.hpp"

namespace gpu_tuned {

// A copy of packed bytes between two views, whatever memory they are in. It never waits.
class ViewCopy {
public:
    struct Position {
        const BufferView* view = nullptr;  // stays as it is until the copy has ended
        std::size_t offset = 0;
    };

    void begin(Position to, Position from, std::size_t bytes);
    // Within a turn of the batch. True once all has arrived. If it throws, the copy has ended, and
    // the batch's work with it.
    [[nodiscard]] bool advance(LaunchBatch& batch);
    // After the batch has been abandoned.
    void forget();

private:
    Position to_;
    Position from_;
    std::size_t left_ = 0;
    std::size_t under_way_ = 0;
    Reducer no_reducer_;
    PieceTransfer transfer_;
};

// One turn of a batch that has no other work.
[[nodiscard]] bool advance_alone(ViewCopy& copy, LaunchBatch& batch);

}  // namespace gpu_tuned
