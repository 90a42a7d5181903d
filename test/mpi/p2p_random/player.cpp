#include "p2p_random/player.hpp"

#include <algorithm>

#include "mpi_job/failure.hpp"
#include "p2p_random/completion.hpp"

namespace gpu_tuned::test {
namespace {

using namespace job;
using EventType = Event::Type;

// Room for all of a rank's buffered sends at once.
class AttachedBuffer {
public:
    explicit AttachedBuffer(const std::map<int, Transfer>& transfers)
        : bytes_(bytes_for(transfers)), memory_(Memory::host, bytes_) {
        MPI_Buffer_attach(memory_.data(), bytes_);
    }
    AttachedBuffer(const AttachedBuffer&) = delete;
    AttachedBuffer& operator=(const AttachedBuffer&) = delete;
    ~AttachedBuffer() {
        void* address = nullptr;
        MPI_Buffer_detach(static_cast<void*>(&address), &bytes_);
    }

private:
    static int bytes_for(const std::map<int, Transfer>& transfers) {
        int bytes = MPI_BSEND_OVERHEAD;
        for (const auto& [index, transfer] : transfers) {
            if (transfer.operation().mode == Mode::buffered) {
                bytes += transfer.operation().layout.bytes + MPI_BSEND_OVERHEAD;
            }
        }
        return bytes;
    }

    int bytes_;
    Allocation memory_;
};

}  // namespace

Player::Player(const Program& program, const Communicators& comms, bool has_gpus)
    : program_(program), random_{program.seed, static_cast<std::uint64_t>(world_rank())} {
    for (const Event& event : program.events) {
        const Operation& operation = program.operations.at(event.operation);
        if (operation.rank == world_rank()) {
            events_.push_back(event);
            transfers_.try_emplace(event.operation, program, event.operation, comms[operation.comm],
                                   has_gpus);
        }
    }
}

std::size_t Player::try_exchange(Events events) {
    if (events.size() < 4 || events[0].type != EventType::start ||
        events[1].type != EventType::start || events[2].type != EventType::finish ||
        events[3].type != EventType::finish ||
        std::minmax(events[0].operation, events[1].operation) !=
            std::minmax(events[2].operation, events[3].operation)) {
        return 0;
    }
    const bool is_send_first = transfer_of(events[0]).operation().kind == Kind::send;
    Transfer& sender = transfer_of(events[is_send_first ? 0 : 1]);
    Transfer& receiver = transfer_of(events[is_send_first ? 1 : 0]);
    const Operation& send = sender.operation();
    const Operation& receive = receiver.operation();
    if (send.kind != Kind::send || receive.kind != Kind::receive || send.comm != receive.comm ||
        send.form != Form::blocking || receive.form != Form::blocking ||
        send.mode != Mode::standard || is_matched(receive.probe)) {
        return 0;
    }
    Transfer::exchange(sender, receiver);
    return 4;
}

std::size_t Player::try_blocking(Events events) {
    Transfer& transfer = transfer_of(events[0]);
    if (transfer.operation().form != Form::blocking || events[1].type != EventType::finish ||
        events[1].operation != events[0].operation) {
        return 0;
    }
    transfer.run();
    return 2;
}

std::size_t Player::start(Events events) {
    std::vector<MPI_Request> persistent;
    for (const Event& event : events) {
        Transfer& transfer = transfer_of(event);
        if (event.type != EventType::start || transfer.operation().form != Form::persistent) {
            break;
        }
        transfer.create_request();
        persistent.push_back(transfer.request());
    }
    if (persistent.empty()) {
        transfer_of(events[0]).create_request();
        transfer_of(events[0]).note_start();
        return 1;
    }
    // Open MPI starts them in order, though the standard does not promise that.
    const int count = static_cast<int>(persistent.size());
    const int code =
        count == 1 ? MPI_Start(persistent.data()) : MPI_Startall(count, persistent.data());
    expect(code == MPI_SUCCESS, "starting {} request(s) returned {}", count, code);
    for (int index = 0; index < count; ++index) {
        transfer_of(events[index]).request() = persistent[index];
        transfer_of(events[index]).note_start();
    }
    return persistent.size();
}

std::size_t Player::finish(Events events) {
    Transfer& first = transfer_of(events[0]);
    const Fate fate = first.operation().fate;
    if (fate == Fate::freed) {
        if (first.operation().kind == Kind::receive) {
            first.wait_for_data();
        }
        return 1;
    }
    if (fate == Fate::cancelled) {
        expect(MPI_Cancel(&first.request()) == MPI_SUCCESS, "MPI_Cancel failed");
    }
    std::vector<Transfer*> together{&first};
    for (const Event& event : events.subspan(1)) {
        if (fate == Fate::truncated || event.type != EventType::finish ||
            transfer_of(event).operation().fate != Fate::completed) {
            break;
        }
        together.push_back(&transfer_of(event));
    }
    complete(random_, together);
    return together.size();
}

std::size_t Player::run_next(Events events) {
    const Event& event = events.front();
    Transfer& transfer = transfer_of(event);
    const int partner = transfer.operation().partner;
    constexpr std::array verbs{"probing for", "starting", "announcing", "awaiting", "finishing"};
    now_testing(
        fmt::format("{} {}", verbs.at(static_cast<std::size_t>(event.type)), transfer.describe()));
    switch (event.type) {
        case EventType::probe:
            transfer.probe();
            return 1;
        case EventType::announce: {
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Isend(nullptr, 0, MPI_BYTE, program_.operations.at(partner).rank, partner,
                      MPI_COMM_WORLD, &request);
            MPI_Request_free(&request);
            return 1;
        }
        case EventType::await:
            MPI_Recv(nullptr, 0, MPI_BYTE, program_.operations.at(partner).rank, event.operation,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return 1;
        case EventType::finish:
            return finish(events);
        default:
            std::size_t done = try_exchange(events);
            done = done > 0 ? done : try_blocking(events);
            return done > 0 ? done : start(events);
    }
}

void Player::play(int pass, std::ostream& transcript) {
    now_in(fmt::format("program {}, pass {}", program_.seed, pass));
    for (auto& [index, transfer] : transfers_) {
        transfer.prepare(pass);
    }
    {
        const AttachedBuffer attached(transfers_);
        for (Events left = events_; !left.empty();) {
            left = left.subspan(run_next(left));
        }
        // After it no wildcard is posted, and the buffers of freed sends have been read.
        now_testing("the final barrier");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    write(pass, transcript);
}

// MPI leaves open which receive of a race gets which sender, but not the order of one sender's
// messages. So those lines are listed by sender, and do not name the receive.
void Player::write(int pass, std::ostream& transcript) const {
    const std::string prefix =
        fmt::format("program {}, pass {}, rank {}:", program_.seed, pass, world_rank());
    std::multimap<int, std::string> race;
    for (const auto& [index, transfer] : transfers_) {
        const Operation& operation = transfer.operation();
        const bool is_racing = operation.comm == Comm::races && operation.kind == Kind::receive;
        if (is_racing) {
            race.emplace(transfer.source(), transfer.outcome());
        }
        transcript << fmt::format("{} {};{}; {}\n", prefix, transfer.describe(), transfer.calls(),
                                  is_racing ? "" : transfer.outcome());
    }
    for (const auto& [source, outcome] : race) {
        transcript << fmt::format("{} in the race, {}\n", prefix, outcome);
    }
    transcript.flush();
}

unsigned long long Player::count_on_gpu(Kind kind) const {
    return std::ranges::count_if(transfers_, [&](const auto& entry) {
        return entry.second.operation().kind == kind && entry.second.moves_gpu_data();
    });
}

}  // namespace gpu_tuned::test
