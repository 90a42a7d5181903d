#include "interpreter.hpp"

#include <smpi/smpi.h>

#include <array>
#include <simgrid/s4u/Actor.hpp>
#include <utility>

#include "common/rounding.hpp"
#include "model.hpp"
#include "schedule/cursor.hpp"
#include "streaming.hpp"

namespace gpu_tuned::scaling {
namespace {

// One end of a step's message. Its pieces are posted, and are seen to be complete, in order.
struct Stream {
    int peer = 0;
    int tag = 0;
    std::size_t window = pieces_in_flight;
    std::size_t posted = 0;
    std::size_t complete = 0;
    std::array<MPI_Request, pieces_in_flight> requests{};

    MPI_Request* post() { return &requests[posted++ % requests.size()]; }
    [[nodiscard]] MPI_Request oldest() const { return requests[complete % requests.size()]; }
    [[nodiscard]] bool is_busy() const { return complete < posted; }
    [[nodiscard]] bool is_full() const { return posted - complete == window; }
};

struct RankState {
    const Schedule& schedule;
    int rank;
    const Placement& placement;
};

// The pieces of a turn share one wait for the GPU.
class Turn {
public:
    explicit Turn(bool on_gpu) : owes_wait_(on_gpu) {}

    void move_piece() {
        if (std::exchange(owes_wait_, false)) {
            simgrid::s4u::this_actor::sleep_for(model::gpu_turn);
        }
    }

private:
    bool owes_wait_;
};

class RunningStep {
public:
    RunningStep(const RankState& state, const Step& step, int first_conn)
        : bytes_(step.bytes),
          piece_bytes_(piece_bytes(state.schedule, step)),
          pieces_(divide_up(bytes_, piece_bytes_)) {
        for (const Endpoint& from : state.schedule.sources(step)) {
            if (from.is_peer()) {
                // One core empties a shared-memory link, so its pieces never move side by side.
                const bool on_node =
                    state.placement.node_of(from.peer) == state.placement.node_of(state.rank);
                recv_conns_.push_back(
                    {from.peer, first_conn + from.conn_index, on_node ? 1 : pieces_in_flight});
            }
        }
        for (const Endpoint& to : state.schedule.destinations(step)) {
            if (to.is_peer()) {
                send_conns_.push_back({to.peer, first_conn + to.conn_index});
            }
        }
    }

    [[nodiscard]] bool finished() const {
        return done_ == pieces_ && std::ranges::none_of(send_conns_, &Stream::is_busy);
    }

    // Passes on one piece, if every source has it and every destination has room. A step that
    // depends on the `previous` one may not overtake it.
    bool advance(const RunningStep* previous, Turn& turn) {
        post_receives();
        const auto lacks_piece = [&](const Stream& recv_conn) {
            return recv_conn.complete == done_;
        };
        if (done_ == pieces_ || (previous != nullptr && previous->done_ == done_) ||
            std::ranges::any_of(recv_conns_, lacks_piece) ||
            std::ranges::any_of(send_conns_, &Stream::is_full)) {
            return false;
        }
        turn.move_piece();
        for (Stream& send_conn : send_conns_) {
            MPI_Isend(&no_data, length_of(done_), MPI_BYTE, send_conn.peer, send_conn.tag,
                      MPI_COMM_WORLD, send_conn.post());
        }
        ++done_;
        post_receives();
        return true;
    }

    void list_busy(std::vector<Stream*>& busy) {
        for (std::vector<Stream>* streams : {&send_conns_, &recv_conns_}) {
            for (Stream& stream : *streams) {
                if (stream.is_busy()) {
                    busy.push_back(&stream);
                }
            }
        }
    }

private:
    [[nodiscard]] int length_of(std::size_t piece) const {
        return static_cast<int>(std::min(piece_bytes_, bytes_ - piece * piece_bytes_));
    }

    void post_receives() {
        for (Stream& recv_conn : recv_conns_) {
            while (recv_conn.posted < std::min(pieces_, done_ + recv_conn.window)) {
                const int length = length_of(recv_conn.posted);
                MPI_Irecv(&no_data, length, MPI_BYTE, recv_conn.peer, recv_conn.tag, MPI_COMM_WORLD,
                          recv_conn.post());
            }
        }
    }

    static inline std::byte no_data;  // SMPI wants an address, and in replay mode never follows it

    std::size_t bytes_;
    std::size_t piece_bytes_;
    std::size_t pieces_;
    std::size_t done_ = 0;
    std::vector<Stream> recv_conns_;
    std::vector<Stream> send_conns_;
};

class RunningChannel {
public:
    RunningChannel(const RankState& state, const Channel& channel, int first_conn)
        : state_(state), cursor_(state.schedule, channel), first_conn_(first_conn) {
        enter_group();
    }

    // Gives each step of the group a turn. False if nothing has changed.
    bool advance(Turn& turn) {
        if (cursor_.done()) {
            return false;
        }
        bool changed = false;
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            changed |= steps_[i].advance(
                cursor_.steps()[i].depends_on_previous ? &steps_[i - 1] : nullptr, turn);
        }
        if (!std::ranges::all_of(steps_, &RunningStep::finished)) {
            return changed;
        }
        cursor_.next();
        enter_group();
        return true;
    }

    void list_busy(std::vector<Stream*>& busy) {
        for (RunningStep& step : steps_) {
            step.list_busy(busy);
        }
    }

private:
    void enter_group() {
        steps_.clear();
        for (const Step& step : cursor_.done() ? std::span<const Step>() : cursor_.steps()) {
            steps_.emplace_back(state_, step, first_conn_);
        }
    }

    const RankState& state_;
    Cursor cursor_;
    int first_conn_;
    std::vector<RunningStep> steps_;
};

}  // namespace

void interpret(const Schedule& schedule, int rank, const Placement& placement, bool on_gpu) {
    const RankState state{schedule, rank, placement};
    std::vector<RunningChannel> channels;
    channels.reserve(schedule.channels.size());
    for (const Channel& channel : schedule.channels) {
        channels.emplace_back(state, channel,
                              static_cast<int>(channels.size()) * conns_per_channel);
    }
    std::vector<Stream*> busy;
    std::vector<MPI_Request> requests;
    for (;;) {
        for (bool changed = true; changed;) {
            changed = false;
            Turn turn(on_gpu);
            for (RunningChannel& channel : channels) {
                changed |= channel.advance(turn);
            }
        }
        busy.clear();
        for (RunningChannel& channel : channels) {
            channel.list_busy(busy);
        }
        if (busy.empty()) {
            return;
        }
        requests.resize(busy.size());
        std::ranges::transform(busy, requests.begin(), &Stream::oldest);
        int index = 0;
        MPI_Waitany(static_cast<int>(requests.size()), requests.data(), &index, MPI_STATUS_IGNORE);
        ++busy[static_cast<std::size_t>(index)]->complete;
    }
}

}  // namespace gpu_tuned::scaling
