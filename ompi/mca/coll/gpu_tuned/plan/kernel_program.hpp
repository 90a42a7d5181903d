// A schedule in the form that the kernels of in-kernel collectives interpret.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/interpreter/abi.hpp"
#include "schedule/schedule.hpp"

namespace gpu_tuned {

class KernelProgram {
public:
    // False if the kernels cannot run the schedule. Allocates nothing once it has seen the like.
    [[nodiscard]] bool compile(const Schedule& schedule, unsigned piece_bytes);

    [[nodiscard]] std::span<const std::byte> code() const { return code_; }
    [[nodiscard]] unsigned channels() const { return channels_; }
    // One for each link into each channel.
    [[nodiscard]] unsigned fifos() const { return fifos_; }
    [[nodiscard]] unsigned piece_bytes() const { return piece_bytes_; }
    [[nodiscard]] bool reduces() const { return reduces_; }
    // How many bytes at the start of a buffer the schedule uses.
    [[nodiscard]] std::size_t reach(Endpoint::Kind buffer) const {
        return reach_[static_cast<std::size_t>(buffer)];
    }

private:
    using Entries = kernels::in_kernel::Entries;
    using Pieces = std::array<std::size_t, kernels::in_kernel::target_count>;  // by target

    // A link's pieces in the channel, before the current step and in each iteration of its loop.
    struct Traffic {
        Pieces total{};
        Pieces before{};
        Pieces stride{};
    };

    // The links of one direction, in the channel that is being compiled.
    struct Ports {
        // `count` if the endpoint's link is not there.
        [[nodiscard]] unsigned number_of(const Endpoint& link) const;

        std::array<Endpoint, kernels::in_kernel::max_ports> links{};
        unsigned count = 0;
    };

    bool scan(const Channel& channel);
    bool scan(const Step& step, const Loop& loop);
    [[nodiscard]] unsigned target_of(const Step& step, unsigned operand) const;
    [[nodiscard]] const Endpoint& endpoint_of(const Step& step, unsigned operand) const;
    [[nodiscard]] std::size_t pieces_of(const Step& step) const;
    [[nodiscard]] Pieces pieces_per_iteration(const Loop& loop) const;

    kernels::in_kernel::ChannelCode emit(const Channel& channel);
    Entries emit_ports(const Pieces& pieces);
    Entries emit(const Group& group, Traffic& traffic);
    template <class Entry, class Make>
    Entries emit_each(std::size_t count, Make make);

    const Schedule* schedule_ = nullptr;  // while compiling
    unsigned piece_bytes_ = 0;
    std::size_t most_pieces_ = 0;  // of a link, a step or a loop
    bool reduces_ = false;
    unsigned channels_ = 0;
    unsigned fifos_ = 0;
    Ports recv_conns_;
    Ports send_conns_;
    std::array<std::size_t, kernels::in_kernel::first_recv_conn> reach_{};
    std::vector<std::byte> code_;
};

}  // namespace gpu_tuned
