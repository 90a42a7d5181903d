#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "oob/pml_network.hpp"

namespace gpu_tuned {

// Assigns each context of a communicator a range of tags, which counts down from its first. The
// ranges of persistent requests are reused. All ranks must ask in the same order.
class TagSpace {
public:
    // The tags of one persistent request.
    class Reservation {
    public:
        explicit Reservation(TagSpace& space) : space_(space), first_(space.reserve()) {}
        Reservation(const Reservation&) = delete;
        Reservation& operator=(const Reservation&) = delete;
        ~Reservation() { space_.release(first_); }

        [[nodiscard]] int first() const { return first_; }

    private:
        TagSpace& space_;
        int first_;
    };

    // `await_freed` waits for requests that are freed but still hold their tags.
    TagSpace(const CommInfo& comm, std::function<void()> await_freed);

    [[nodiscard]] int for_blocking_calls() const { return own_; }
    [[nodiscard]] int for_non_blocking_calls() const { return own_ - PmlNetwork::tag_count; }
    [[nodiscard]] int for_id_rounds() const { return own_ - 2 * PmlNetwork::tag_count; }
    [[nodiscard]] int for_job_bootstrap() const { return own_ - 3 * PmlNetwork::tag_count; }

private:
    static constexpr int own_count = 4 * PmlNetwork::tag_count;

    int reserve();
    void release(int first);
    [[nodiscard]] bool is_free_on_all_ranks(int first);

    const CommInfo& comm_;
    std::function<void()> await_freed_;
    int own_;
    std::int64_t issued_ = 0;  // to persistent requests, or passed over
    std::mutex mutex_;         // any thread may free a request
    std::set<int> held_;
};

}  // namespace gpu_tuned
