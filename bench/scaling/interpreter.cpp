#include "interpreter.hpp"

#include <smpi/smpi.h>

#include <array>

#include "common/rounding.hpp"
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

struct Seat {
    const Schedule& schedule;
    int rank;
    const Placement& placement;
};

class RunningStep {
public:
    RunningStep(const Seat& seat, const Step& step, int first_track)
        : bytes_(step.bytes),
          piece_bytes_(piece_bytes(seat.schedule, step)),
          pieces_(divide_up(bytes_, piece_bytes_)) {
        for (const Endpoint& from : seat.schedule.sources(step)) {
            if (from.is_peer()) {
                // One core empties a shared-memory link, so its pieces never move side by side.
                const bool on_node =
                    seat.placement.node_of(from.peer) == seat.placement.node_of(seat.rank);
                inlets_.push_back(
                    {from.peer, first_track + from.track, on_node ? 1 : pieces_in_flight});
            }
        }
        for (const Endpoint& to : seat.schedule.destinations(step)) {
            if (to.is_peer()) {
                outlets_.push_back({to.peer, first_track + to.track});
            }
        }
    }

    [[nodiscard]] bool finished() const {
        return done_ == pieces_ && std::ranges::none_of(outlets_, &Stream::is_busy);
    }

    // Passes on one piece, if every source has it and every destination has room. A step that
    // trails another may not overtake that `leader`.
    bool advance(const RunningStep* leader) {
        post_receives();
        const auto lacks_piece = [&](const Stream& inlet) { return inlet.complete == done_; };
        if (done_ == pieces_ || (leader != nullptr && leader->done_ == done_) ||
            std::ranges::any_of(inlets_, lacks_piece) ||
            std::ranges::any_of(outlets_, &Stream::is_full)) {
            return false;
        }
        for (Stream& outlet : outlets_) {
            MPI_Isend(&no_data, length_of(done_), MPI_BYTE, outlet.peer, outlet.tag, MPI_COMM_WORLD,
                      outlet.post());
        }
        ++done_;
        post_receives();
        return true;
    }

    void list_busy(std::vector<Stream*>& busy) {
        for (std::vector<Stream>* streams : {&outlets_, &inlets_}) {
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
        for (Stream& inlet : inlets_) {
            while (inlet.posted < std::min(pieces_, done_ + inlet.window)) {
                const int length = length_of(inlet.posted);
                MPI_Irecv(&no_data, length, MPI_BYTE, inlet.peer, inlet.tag, MPI_COMM_WORLD,
                          inlet.post());
            }
        }
    }

    static inline std::byte no_data;  // SMPI wants an address, and in replay mode never follows it

    std::size_t bytes_;
    std::size_t piece_bytes_;
    std::size_t pieces_;
    std::size_t done_ = 0;
    std::vector<Stream> inlets_;
    std::vector<Stream> outlets_;
};

class RunningLane {
public:
    RunningLane(const Seat& seat, const Lane& lane, int first_track)
        : seat_(seat), cursor_(seat.schedule, lane), first_track_(first_track) {
        enter_group();
    }

    // Gives each step of the group a turn. False if nothing has changed.
    bool advance() {
        if (cursor_.done()) {
            return false;
        }
        bool changed = false;
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            changed |= steps_[i].advance(cursor_.steps()[i].trails ? &steps_[i - 1] : nullptr);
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
            steps_.emplace_back(seat_, step, first_track_);
        }
    }

    const Seat& seat_;
    Cursor cursor_;
    int first_track_;
    std::vector<RunningStep> steps_;
};

}  // namespace

void interpret(const Schedule& schedule, int rank, const Placement& placement) {
    const Seat seat{schedule, rank, placement};
    std::vector<RunningLane> lanes;
    lanes.reserve(schedule.lanes.size());
    for (const Lane& lane : schedule.lanes) {
        lanes.emplace_back(seat, lane, static_cast<int>(lanes.size()) * tracks_per_lane);
    }
    std::vector<Stream*> busy;
    std::vector<MPI_Request> requests;
    for (;;) {
        for (bool changed = true; changed;) {
            changed = false;
            for (RunningLane& lane : lanes) {
                changed |= lane.advance();
            }
        }
        busy.clear();
        for (RunningLane& lane : lanes) {
            lane.list_busy(busy);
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
