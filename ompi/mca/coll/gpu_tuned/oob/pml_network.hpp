#pragma once

#include "oob/failed_communicators.hpp"
#include "schedule/schedule.hpp"
#include "transport/net/network.hpp"

namespace gpu_tuned {

// Open MPI's point-to-point layer on one communicator, within a range of its tags.
class PmlNetwork final : public Network {
public:
    static constexpr int tag_count = max_channels * conns_per_channel * tags_per_conn;

    // The tags count down from `first_tag`.
    PmlNetwork(const CommInfo& comm, FailedCommunicators& failed, int first_tag)
        : comm_(comm), failed_(failed), first_tag_(first_tag) {}

    // A call has failed, and may leave messages behind.
    void fail() noexcept;

    [[nodiscard]] bool reaches_gpus() const override;
    [[nodiscard]] bool may_reorder() const override;
    [[nodiscard]] std::size_t eager_limit(int peer) const override;
    Request send(std::span<const std::byte> bytes, int peer, int tag) override;
    Request receive(std::span<std::byte> room, int peer, int tag) override;
    [[nodiscard]] bool probe(int peer, int tag) override;
    void wait_briefly(Request request) override { comm_.services().wait_briefly(request); }
    std::size_t test(Request request, int peer) override;
    void cancel(Request receive) noexcept override;
    void abandon(Request request) noexcept override;
    [[nodiscard]] bool withdraw(Request request) noexcept override;

private:
    void check(int code, const char* activity, int peer) const {
        if (code != 0) [[unlikely]] {
            report(code, activity, peer);
        }
    }
    [[noreturn]] void report(int code, const char* activity, int peer) const;

    const CommInfo& comm_;
    FailedCommunicators& failed_;
    int first_tag_;
    bool has_failed_ = false;
};

}  // namespace gpu_tuned
