#include "plan/kernel_program.hpp"

#include <algorithm>
#include <cstring>

#include "common/rounding.hpp"

namespace gpu_tuned {

using namespace kernels::in_kernel;

static_assert(static_cast<unsigned>(Endpoint::Kind::peer) == first_recv_conn);

namespace {

unsigned operand_count(const Step& step) { return step.sources.count + step.destinations.count; }

}  // namespace

unsigned KernelProgram::Ports::number_of(const Endpoint& link) const {
    const auto known = std::span(links).first(count);
    const auto is_link = [&](const Endpoint& other) {
        return other.peer == link.peer && other.conn_index == link.conn_index;
    };
    return static_cast<unsigned>(std::ranges::find_if(known, is_link) - known.begin());
}

bool KernelProgram::compile(const Schedule& schedule, unsigned piece_bytes) {
    schedule_ = &schedule;
    piece_bytes_ = piece_bytes;
    most_pieces_ = 0;
    reduces_ = false;
    fifos_ = 0;
    reach_ = {};
    code_.clear();
    static_assert(max_channels <= max_blocks &&
                  max_blocks * max_ports <= fifos_in_set(fifo_sets - 1));
    bool fits = true;
    channels_ = emit_each<ChannelCode>(schedule.channels.size(), [&](unsigned index) {
                    fits = fits && scan(schedule.channels[index]);
                    return fits ? emit(schedule.channels[index]) : ChannelCode{};
                }).count;
    return fits && most_pieces_ < last_flag;  // flags start at 1
}

bool KernelProgram::scan(const Channel& channel) {
    recv_conns_.count = send_conns_.count = 0;
    for (const Loop& loop : channel.loops.of(schedule_->loops)) {
        most_pieces_ = std::max(most_pieces_, loop.iterations);
        for (const Group& group : loop.groups.of(schedule_->groups)) {
            const auto fits = [&](const Step& step) { return scan(step, loop); };
            if (group.steps.count > max_group_steps ||
                !std::ranges::all_of(group.steps.of(schedule_->steps), fits)) {
                return false;
            }
        }
    }
    return true;
}

// Gives the step's links their ports, and notes how far it reaches into the buffers.
bool KernelProgram::scan(const Step& step, const Loop& loop) {
    most_pieces_ = std::max(most_pieces_, pieces_of(step));
    reduces_ |= step.sources.count > 1;
    for (unsigned operand = 0; operand < operand_count(step); ++operand) {
        const Endpoint& endpoint = endpoint_of(step, operand);
        if (!endpoint.is_peer()) {
            std::size_t& reach = reach_[static_cast<std::size_t>(endpoint.kind)];
            reach = std::max(
                reach, endpoint.offset + (loop.iterations - 1) * endpoint.stride + step.bytes);
            continue;
        }
        Ports& ports = operand < step.sources.count ? recv_conns_ : send_conns_;
        const unsigned port = ports.number_of(endpoint);
        if (port == max_ports) {
            return false;
        }
        ports.links[port] = endpoint;
        ports.count = std::max(ports.count, port + 1);
    }
    return !step.depends_on_previous;
}

const Endpoint& KernelProgram::endpoint_of(const Step& step, unsigned operand) const {
    return operand < step.sources.count
               ? schedule_->sources(step)[operand]
               : schedule_->destinations(step)[operand - step.sources.count];
}

unsigned KernelProgram::target_of(const Step& step, unsigned operand) const {
    const Endpoint& endpoint = endpoint_of(step, operand);
    if (!endpoint.is_peer()) {
        return static_cast<unsigned>(endpoint.kind);
    }
    return operand < step.sources.count ? first_recv_conn + recv_conns_.number_of(endpoint)
                                        : first_send_conn + send_conns_.number_of(endpoint);
}

std::size_t KernelProgram::pieces_of(const Step& step) const {
    return divide_up(step.bytes, piece_bytes_);
}

KernelProgram::Pieces KernelProgram::pieces_per_iteration(const Loop& loop) const {
    Pieces pieces{};
    for (const Group& group : loop.groups.of(schedule_->groups)) {
        for (const Step& step : group.steps.of(schedule_->steps)) {
            for (unsigned operand = 0; operand < operand_count(step); ++operand) {
                const unsigned target = target_of(step, operand);
                pieces[target] += target >= first_recv_conn ? pieces_of(step) : 0;
            }
        }
    }
    return pieces;
}

// The entries are adjacent, and what `make` emits for them comes after.
template <class Entry, class Make>
Entries KernelProgram::emit_each(std::size_t count, Make make) {
    const Entries entries{static_cast<unsigned>(code_.size()), static_cast<unsigned>(count)};
    code_.resize(code_.size() + count * sizeof(Entry));
    for (unsigned index = 0; index < count; ++index) {
        const Entry entry = make(index);
        std::memcpy(&code_[entries.at + index * sizeof(Entry)], &entry, sizeof(Entry));
    }
    return entries;
}

ChannelCode KernelProgram::emit(const Channel& channel) {
    const auto add = [](Pieces& sum, const Pieces& each, std::size_t times) {
        std::ranges::transform(sum, each, sum.begin(),
                               [&](std::size_t a, std::size_t b) { return a + b * times; });
    };
    const auto loops = channel.loops.of(schedule_->loops);
    Traffic traffic;
    for (const Loop& loop : loops) {
        add(traffic.total, pieces_per_iteration(loop), loop.iterations);
    }
    most_pieces_ = std::max(most_pieces_, std::ranges::max(traffic.total));

    const Entries code = emit_each<LoopCode>(loops.size(), [&](unsigned index) {
        const Loop& loop = loops[index];
        const auto groups = loop.groups.of(schedule_->groups);
        traffic.stride = pieces_per_iteration(loop);
        const Entries body = emit_each<Entries>(
            groups.size(), [&](unsigned group) { return emit(groups[group], traffic); });
        add(traffic.before, traffic.stride, loop.iterations - 1);
        return LoopCode{body, static_cast<unsigned>(loop.iterations), 0};
    });
    return {code, emit_ports(traffic.total)};
}

Entries KernelProgram::emit_ports(const Pieces& pieces) {
    return emit_each<PortCode>(recv_conns_.count + send_conns_.count, [&](unsigned index) {
        const bool receives = index < recv_conns_.count;
        const unsigned port = receives ? index : index - recv_conns_.count;
        const Endpoint& link = (receives ? recv_conns_ : send_conns_).links[port];
        const unsigned target = (receives ? first_recv_conn : first_send_conn) + port;
        return PortCode{target, static_cast<unsigned>(link.peer), link.conn_index,
                        static_cast<unsigned>(pieces[target]), receives ? fifos_++ : 0};
    });
}

Entries KernelProgram::emit(const Group& group, Traffic& traffic) {
    const auto steps = group.steps.of(schedule_->steps);
    return emit_each<StepCode>(steps.size(), [&](unsigned index) {
        const Step& step = steps[index];
        const Entries operands = emit_each<OperandCode>(operand_count(step), [&](unsigned operand) {
            const unsigned target = target_of(step, operand);
            if (target < first_recv_conn) {
                const Endpoint& endpoint = endpoint_of(step, operand);
                return OperandCode{endpoint.offset, endpoint.stride, 0, target};
            }
            const std::size_t first = traffic.before[target];
            traffic.before[target] += pieces_of(step);
            return OperandCode{first, traffic.stride[target],
                               static_cast<unsigned>(traffic.total[target]), target};
        });
        return StepCode{step.bytes, operands, step.sources.count,
                        static_cast<unsigned>(pieces_of(step))};
    });
}

}  // namespace gpu_tuned
