#pragma once

#include <mutex>
#include <set>

#include "dispatch/pml_network.hpp"

namespace gpu_tuned {

// Deals out a communicator's tags for collectives. They come from a counter of Open MPI's, which
// wraps, and so comes across those that are still in use. All ranks must ask in the same order.
class TagSpace {
public:
    // The tags of one persistent request.
    class Hold {
    public:
        explicit Hold(TagSpace& space) : space_(space), first_(space.take()) {}
        Hold(const Hold&) = delete;
        Hold& operator=(const Hold&) = delete;
        ~Hold() { space_.give_back(first_); }

        [[nodiscard]] int first() const { return first_; }

    private:
        TagSpace& space_;
        int first_;
    };

    explicit TagSpace(void* communicator);

    // A context's tags run down from its first.
    [[nodiscard]] int for_blocking_calls() const { return own_; }
    [[nodiscard]] int for_non_blocking_calls() const { return own_ - PmlNetwork::tag_count; }
    // One that no context has.
    [[nodiscard]] int unused();

private:
    static constexpr int own_count = 2 * PmlNetwork::tag_count;

    int take();
    void give_back(int first);
    [[nodiscard]] int find(int count) const;
    [[nodiscard]] bool is_free(int first, int count) const;

    void* communicator_;
    int own_;
    std::mutex mutex_;  // any thread may free a request
    std::set<int> held_;
};

}  // namespace gpu_tuned
