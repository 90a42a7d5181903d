// Programs make the same communicators again and again, often for a few calls each. So a process
// keeps the contexts of the last ones that it has freed, with their translations and plans.
//
// A context that is used again does just what a new one would, so each rank decides alone.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "context/request.hpp"
#include "entry/blocking.hpp"

namespace gpu_tuned {

// The contexts of a communicator, but for those of persistent requests. Each is made or attached
// when a call first needs it.
class ContextSet {
public:
    ContextSet(Process& process, const gpu_tuned_new_communicator& facts);

    // Whether that communicator has the same ranks in the same order, and the same parameters.
    [[nodiscard]] bool suits(const gpu_tuned_new_communicator& facts) const;
    // Detaches the contexts, and destroys those that cannot be used again. False if none is left.
    [[nodiscard]] bool detach() noexcept;

    CommInfo comm;
    std::shared_ptr<KeyHold> key_hold;  // of the last communicator, if it had shared memory
    std::unique_ptr<Blocking> blocking;
    std::unique_ptr<RequestQueue> non_blocking;
    std::unique_ptr<RequestQueue> id_rounds;

private:
    std::vector<int> ranks_in_world_;
    gpu_tuned_settings settings_{};
};

class ContextCache {
public:
    static constexpr std::size_t capacity = 8;

    // The latest set that suits the communicator, or else an empty one.
    [[nodiscard]] std::unique_ptr<ContextSet> take(Process& process,
                                                   const gpu_tuned_new_communicator& facts);
    // In the place of the oldest, if need be.
    void keep(std::unique_ptr<ContextSet> contexts) noexcept;
    // When the job that they inherit from ends. None is kept afterwards.
    void close() noexcept;

private:
    using Sets = std::array<std::unique_ptr<ContextSet>, capacity>;

    std::mutex mutex_;
    Sets sets_;  // the latest first, and the null ones last
    bool is_closed_ = false;
};

}  // namespace gpu_tuned
