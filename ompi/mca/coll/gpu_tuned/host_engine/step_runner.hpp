#pragma once

#include <memory>
#include <vector>

#include "host_engine/coll_task.hpp"
#include "host_engine/piece_transfer.hpp"

namespace gpu_tuned {

// Runs one step of a schedule, piece by piece. Reused from step to step.
class StepRunner {
public:
    // `has_dependent`: the next step overwrites this one's source as soon as it has been read.
    void start(const CollTask& task, const Step& step, Range group, std::size_t iteration,
               int first_conn, bool has_dependent);

    // Whether advance() would find a piece. Only for a step that has not begun one.
    [[nodiscard]] bool can_move(std::size_t limit) { return locate_piece(limit, 0) > 0; }
    // Moves at most one piece, within the step's first `limit` bytes. True if anything changed.
    bool advance(std::size_t limit);

    [[nodiscard]] std::size_t bytes_done() const { return done_; }
    [[nodiscard]] bool finished() const { return finished_; }

private:
    // A local buffer from some offset on, or one end of a link.
    template <class End>
    struct Port {
        const BufferView* buffer = nullptr;
        std::size_t offset = 0;
        End* link = nullptr;
    };

    // Where a link may keep a message, and whether a peer may map that.
    struct DirectBuffer {
        Chunk bytes;
        bool is_exportable = false;
        std::size_t buffer_bytes = 0;
    };

    void open_links(const CollTask& task, Range group, bool depends_on_previous,
                    bool has_dependent);
    template <class Adapter, class End>
    void wrap_links(std::vector<Port<End>>& ports);
    [[nodiscard]] bool may_reduce_in(const Chunk& result) const;
    [[nodiscard]] device::Gpu* gpu_of_step(const CollTask& task) const;
    template <class End>
    [[nodiscard]] DirectBuffer direct_buffer_at(const Port<End>& port) const;

    [[nodiscard]] std::size_t locate_piece(std::size_t limit, std::size_t skipped);
    [[nodiscard]] bool copies_to_huge_output() const;
    void move_plain_piece(std::size_t bytes);
    bool transfer_piece(std::size_t bytes);
    void transfer_next_piece(std::size_t limit);
    bool end_transfer();
    void end_piece(std::size_t bytes);
    bool try_finish();
    bool use_idle_turn();

    const CollTask* task_ = nullptr;
    const Reducer* reducer_ = nullptr;
    std::size_t bytes_ = 0;
    std::size_t largest_piece_ = 0;
    std::size_t done_ = 0;
    // The sizes of the pieces that transfer_ and next_transfer_ are working on.
    std::size_t transfer_bytes_ = 0;
    std::size_t next_transfer_bytes_ = 0;
    // The link of a step that suits a single copy, or else null.
    LinkEnd* only_link_ = nullptr;
    std::uint64_t pieces_seen_ = 0;  // the task's count at the end of this step's last turn
    bool finished_ = true;
    bool plain_ = true;  // the current piece is all contiguous host memory

    std::vector<Port<RecvConn>> sources_;
    std::vector<Port<SendConn>> destinations_;
    std::vector<Place> from_;
    std::vector<Place> to_;
    std::vector<AdaptiveCopy*> adaptive_copies_;  // for each of to_
    std::vector<const std::byte*> plain_from_;
    std::vector<std::byte*> plain_to_;

    std::unique_ptr<PieceTransfer> transfer_;
    std::unique_ptr<PieceTransfer> next_transfer_;
    std::vector<std::unique_ptr<LinkEnd>> adapters_;  // for elements larger than a link's pieces
};

}  // namespace gpu_tuned
