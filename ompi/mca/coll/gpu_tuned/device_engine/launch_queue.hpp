// A process launches its in-kernel collectives on one stream, in the order of their tickets. So all
// ranks have the kernels that they share in the same order, however their threads and requests
// interleave, and the kernel with the lowest ticket on the node can always run to its end.
#pragma once

#include <mutex>
#include <vector>

#include "common/function_ref.hpp"
#include "node/vote.hpp"

namespace gpu_tuned {

// Thread-safe.
class LaunchQueue {
public:
    class Entry {
    public:
        // By any thread, under the queue's lock, once the vote is won and needs no set-up.
        virtual void launch() noexcept = 0;

        Vote vote;

    protected:
        ~Entry() = default;
    };

    void add(Entry& entry, FunctionRef<Vote()> cast);
    // Afterwards it has been launched, or never will be.
    void remove(Entry& entry) noexcept;
    // Launches those that no other can still overtake, and takes them off the queue.
    void launch_ready();
    // Withdraws from the open votes, and launches for those that it has won.
    void close_votes();

private:
    [[nodiscard]] Entry* first_in_turn() const;

    std::mutex mutex_;
    std::vector<Entry*> entries_;
};

}  // namespace gpu_tuned
