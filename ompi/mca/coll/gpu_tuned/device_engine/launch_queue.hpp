// A process launches its in-kernel collectives on one stream, in the order of their tickets. So all
// ranks have the kernels that they share in the same order, however their threads and requests
// interleave, and the kernel with the lowest ticket on the node can always run to its end.
//
// A kernel may have to be resumed before the next begins, so only one is launched at a time.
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
        // Likewise, from then on until it is true. The queue then lets go of the entry.
        [[nodiscard]] virtual bool poll() noexcept = 0;

        Vote vote;

    protected:
        ~Entry() = default;
    };

    void add(Entry& entry, FunctionRef<Vote()> cast);
    // One whose vote leads to no kernel.
    void remove(Entry& entry) noexcept;
    // Any other. No later kernel is launched before `abort` has returned, as it would take this
    // one's epochs.
    void cancel(Entry& entry, FunctionRef<void()> abort) noexcept;
    // Once the latest kernel has ended, launches the next if no other can still overtake it. True
    // if one is under way.
    bool advance();
    // Withdraws from the open votes, and runs the kernels of those that it has won.
    void finish();

private:
    [[nodiscard]] Entry* first_in_turn() const;

    std::mutex mutex_;
    std::vector<Entry*> entries_;  // that have yet to be launched
    Entry* running_ = nullptr;
};

}  // namespace gpu_tuned
