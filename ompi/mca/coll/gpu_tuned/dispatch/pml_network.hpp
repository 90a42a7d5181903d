#pragma once

#include "schedule/schedule.hpp"
#include "transport/network.hpp"

namespace gpu_tuned {

// Open MPI's point-to-point layer on one communicator, within a range of its tags.
class PmlNetwork final : public Network {
public:
    static constexpr int tag_count = max_lanes * tracks_per_lane * tags_per_track;

    // The tags count down from `first_tag`.
    PmlNetwork(void* communicator, int first_tag)
        : communicator_(communicator), first_tag_(first_tag) {}

    [[nodiscard]] bool reaches_gpus() const override;
    Request send(std::span<const std::byte> bytes, int peer, int tag) override;
    Request receive(std::span<std::byte> room, int peer, int tag) override;
    std::optional<std::size_t> test(Request request) override;
    void abandon(Request request) noexcept override;
    [[nodiscard]] bool withdraw(Request request) noexcept override;

private:
    void* communicator_;
    int first_tag_;
};

}  // namespace gpu_tuned
