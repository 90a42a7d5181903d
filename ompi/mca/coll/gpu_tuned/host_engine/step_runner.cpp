#include "host_engine/step_runner.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "common/rounding.hpp"
#include "host_engine/long_piece.hpp"
#include "transport/link/whole_elements.hpp"

namespace gpu_tuned {
namespace {

Place place_of(const Chunk& chunk) {
    return {.data = chunk.data, .gpu = chunk.gpu, .pinned = chunk.pinned};
}

// For host memory within a node. A long local copy would keep the peers waiting, and read its
// source a second time. Beside buffers that fill the cache, only a part of each slot stays in it.
std::size_t host_piece_bytes(const Schedule& schedule, const Step& step, Range group) {
    constexpr std::size_t KiB = 1024;
    const std::size_t most = step.bytes < 4096 * KiB ? 128 * KiB : 64 * KiB;
    if (!sends_alone(schedule, step, group)) {
        return most;
    }
    return step.bytes > pipeline_piece_bytes && step.bytes < 2 * pipeline_piece_bytes
               ? round_up(divide_up(step.bytes, 2), 4 * KiB)
               : std::clamp(std::bit_floor(step.bytes / 8), pipeline_piece_bytes, most);
}

bool receives_in(const Schedule& schedule, Range group) {
    return std::ranges::any_of(group.of(schedule.steps), [&](const Step& step) {
        return std::ranges::any_of(schedule.sources(step), &Endpoint::is_peer);
    });
}

}  // namespace

template <class Adapter, class End>
[[gnu::noinline]] void StepRunner::wrap_links(std::vector<Port<End>>& ports) {
    for (Port<End>& port : ports) {
        if (port.link != nullptr) {
            auto adapter = std::make_unique<Adapter>(*port.link, reducer_->element_bytes());
            port.link = adapter.get();
            adapters_.push_back(std::move(adapter));
        }
    }
}

[[gnu::flatten]] void StepRunner::start(const CollTask& task, const Step& step, Range group,
                                        std::size_t iteration, int first_conn, bool has_dependent) {
    const Schedule& schedule = *task.schedule;
    task_ = &task;
    reducer_ = &task.operands->reducer;
    bytes_ = step.bytes;
    largest_piece_ = schedule.segment_bytes == 0 ? bytes_ : schedule.segment_bytes;
    done_ = 0;
    finished_ = false;

    const auto bind = [&](auto& ports, const auto& endpoints, auto conn_of) {
        ports.clear();
        for (const Endpoint& end : endpoints) {
            if (end.is_peer()) {
                ports.push_back(
                    {.link = &(task.links->*conn_of)(end.peer, first_conn + end.conn_index)});
            } else {
                ports.push_back({&task.buffer(end.kind), end.offset + iteration * end.stride});
            }
        }
    };
    bind(sources_, schedule.sources(step), &Links::recv_conn);
    bind(destinations_, schedule.destinations(step), &Links::send_conn);
    // Timing decides how many destinations share a slot, which must not make a warm call allocate.
    to_.reserve(destinations_.size());
    plain_to_.reserve(destinations_.size());
    adaptive_copies_.reserve(destinations_.size());
    if (reducer_->element_bytes() > max_granule && sources_.size() > 1) {
        wrap_links<WholeElementRecvConn>(sources_);
        wrap_links<WholeElementSendConn>(destinations_);
    }
    // On the network, a smaller piece would be a message of its own.
    const bool sends = std::ranges::any_of(destinations_, [](const auto& to) { return to.link; });
    if (task.is_on_host && !(sends && task.links->uses_network())) {
        const std::size_t element = reducer_->element_bytes();
        largest_piece_ = fit(largest_piece_,
                             std::max(host_piece_bytes(schedule, step, group), element), element);
    }
    open_links(task, group, step.depends_on_previous, has_dependent);
}

// The port's bytes, if they are local, all in one piece, and a link may use them in place.
template <class End>
StepRunner::DirectBuffer StepRunner::direct_buffer_at(const Port<End>& port) const {
    if (port.link != nullptr) {
        return {};
    }
    const auto [place, bytes] = port.buffer->at(port.offset);
    if (place.layout != nullptr || bytes < bytes_) {
        return {};
    }
    const bool is_scratch = port.buffer == &task_->scratch;
    return {{place.data, bytes_, place.gpu},
            place.gpu == nullptr || task_->exports_operands || is_scratch,
            is_scratch ? 0 : port.buffer->size()};
}

// That of the step's own memory; for a step that only forwards, that of the call.
device::Gpu* StepRunner::gpu_of_step(const CollTask& task) const {
    bool any_local = false;
    device::Gpu* gpu = nullptr;
    const auto look_at = [&](const auto& port) {
        if (port.link == nullptr && gpu == nullptr) {
            any_local = true;
            gpu = port.buffer->at(port.offset).place.gpu;
        }
    };
    std::ranges::for_each(destinations_, look_at);
    std::ranges::for_each(sources_, look_at);
    return any_local ? gpu : task.gpu;
}

// Whether the step's only incoming operand may arrive in `result`, which spares the cache a buffer.
bool StepRunner::may_reduce_in(const Chunk& result) const {
    const auto is_elsewhere = [&](const Port<RecvConn>& port) {
        const Chunk operand = direct_buffer_at(port).bytes;
        return port.link != nullptr ||
               (operand.size > 0 && (std::less_equal()(operand.data + bytes_, result.data) ||
                                     std::less_equal()(result.data + bytes_, operand.data)));
    };
    return result.size > 0 && task_->is_plain && reducer_->reduction() &&
           std::ranges::count_if(sources_, [](const auto& from) { return from.link; }) == 1 &&
           std::ranges::all_of(sources_, is_elsewhere);
}

void StepRunner::open_links(const CollTask& task, Range group, bool depends_on_previous,
                            bool has_dependent) {
    const std::size_t element_bytes = reducer_->element_bytes();
    const bool moves = sources_.size() == 1;
    device::Gpu* gpu = gpu_of_step(task);
    Message message{.bytes = bytes_,
                    .granule = element_bytes <= max_granule ? element_bytes : 1,
                    .segment = task.schedule->segment_bytes,
                    .protocol = task.protocol,
                    .direct_buffer = {},
                    .gpu = gpu != nullptr && reducer_->runs_on(*gpu) ? gpu : nullptr,
                    .copier = gpu};
    // A payload for several readers stays in slots: they would contend for its page tables. So
    // does that of a reduction, whose receiver reads the slots in place. A call on a GPU holds its
    // steps back until they can move, so they would get no idle turns.
    const bool only_copies = moves && destinations_.size() == 1 && gpu == nullptr &&
                             task.gpu == nullptr && !depends_on_previous &&
                             !reducer_->reduction() && !reducer_->has_function();
    // A rank with messages of its own to read does that: the bytes then end up in the right cache.
    message.sender_has_time =
        only_copies && bytes_ > most_bytes_without_offer && !receives_in(*task.schedule, group);
    only_link_ = nullptr;
    pieces_seen_ = task.pieces_moved - 1;  // the others have not had a turn yet
    const auto open = [&](const auto& ports, const DirectBuffer& direct_buffer) {
        message.direct_buffer = direct_buffer.bytes;
        message.exports_direct_buffer = direct_buffer.is_exportable;
        message.user_buffer_bytes = direct_buffer.buffer_bytes;
        message.allows_single_copy = only_copies && direct_buffer.bytes.size > 0;
        for (const auto& port : ports) {
            if (port.link != nullptr) {
                only_link_ = suits_single_copy(message) ? port.link : nullptr;
                port.link->open(message);
            }
        }
    };

    DirectBuffer written;  // a local destination; if possible, one that serves every link
    for (const Port<SendConn>& port : destinations_) {
        if (!written.is_exportable) {
            const DirectBuffer direct_buffer = direct_buffer_at(port);
            written = direct_buffer.bytes.size > 0 ? direct_buffer : written;
        }
    }
    const bool lands_in_place = !depends_on_previous && (moves || may_reduce_in(written.bytes));
    open(sources_, lands_in_place ? written : DirectBuffer{});
    const bool sends_own_bytes = moves && sources_.front().link == nullptr;
    message.readers = std::ranges::count_if(destinations_, [](const auto& to) { return to.link; });
    open(destinations_,
         sends_own_bytes && !has_dependent ? direct_buffer_at(sources_.front()) : written);
}

[[gnu::flatten]] bool StepRunner::advance(std::size_t limit) {
    if (transfer_bytes_ > 0) {
        if (transfer_->advance()) {
            return end_transfer();
        }
        transfer_next_piece(limit);
        return false;
    }
    if (done_ == bytes_) {
        return try_finish();
    }
    const std::size_t bytes = locate_piece(limit, 0);
    if (bytes == 0) {
        return only_link_ != nullptr && use_idle_turn();
    }
    if (!plain_ && !to_.empty()) {
        return transfer_piece(bytes);
    }
    move_plain_piece(bytes);
    end_piece(bytes);
    return true;
}

bool StepRunner::use_idle_turn() {
    const bool others_have_moved =
        std::exchange(pieces_seen_, task_->pieces_moved) != task_->pieces_moved;
    if (others_have_moved || !only_link_->use_idle_turn()) {
        return false;
    }
    pieces_seen_ = ++task_->pieces_moved;
    return true;
}

[[gnu::noinline]] bool StepRunner::transfer_piece(std::size_t bytes) {
    if (!transfer_) {
        transfer_ = std::make_unique<PieceTransfer>();
        next_transfer_ = std::make_unique<PieceTransfer>();
    }
    // Timing decides when the second transfer is first needed, which must not be in a warm call.
    for (PieceTransfer* transfer : {transfer_.get(), next_transfer_.get()}) {
        transfer->reserve(sources_.size(), destinations_.size());
    }
    transfer_bytes_ = transfer_->begin(from_, to_, bytes, *reducer_, *task_->batch, task_->links);
    return transfer_bytes_ > 0 && transfer_->advance() && end_transfer();
}

// Queues a second piece, so that the GPU does not idle until the CPU has seen the first one end.
// That is done in a later turn, since the two would otherwise share an event.
[[gnu::noinline]] void StepRunner::transfer_next_piece(std::size_t limit) {
    if (next_transfer_bytes_ > 0 || done_ + transfer_bytes_ == bytes_ ||
        transfer_->holds_staging()) {
        return;
    }
    const std::size_t bytes = locate_piece(limit, transfer_bytes_);
    if (bytes == 0 || plain_ || to_.empty()) {
        return;
    }
    next_transfer_bytes_ =
        next_transfer_->begin(from_, to_, bytes, *reducer_, *task_->batch, task_->links);
    if (next_transfer_bytes_ > 0) {
        (void)next_transfer_->advance();
    }
}

[[gnu::noinline]] bool StepRunner::end_transfer() {
    end_piece(std::exchange(transfer_bytes_, std::exchange(next_transfer_bytes_, 0)));
    std::swap(transfer_, next_transfer_);
    return true;
}

// Finds the largest piece that every port is ready for, `skipped` bytes after those that are done.
// Every link is asked even when the answer is known to be 0, because asking is what makes a link
// answer its peer.
std::size_t StepRunner::locate_piece(std::size_t limit, std::size_t skipped) {
    const std::size_t start = done_ + skipped;
    const std::size_t most = std::min(bytes_ - start, largest_piece_);
    std::size_t bytes = std::min(most, limit - start);
    plain_ = true;
    const auto take = [&](std::vector<Place>& places, const Place& place, std::size_t ready) {
        places.push_back(place);
        plain_ = plain_ && place.is_plain_host();
        bytes = std::min(bytes, ready);
    };

    from_.clear();
    for (const Port<RecvConn>& port : sources_) {
        if (port.link != nullptr) {
            const Chunk arrived =
                skipped == 0 ? port.link->peek() : port.link->peek_beyond(skipped);
            take(from_, place_of(arrived), arrived.size);
        } else {
            const auto [place, ready] = port.buffer->at(port.offset + start);
            take(from_, place, ready);
        }
    }
    to_.clear();
    adaptive_copies_.clear();
    Chunk in_slot;  // the piece is written there once, for all links that can refer to it
    for (const Port<SendConn>& port : destinations_) {
        if (port.link == nullptr) {
            const auto [place, ready] = port.buffer->at(port.offset + start);
            take(to_, place, ready);
            adaptive_copies_.push_back(nullptr);
            continue;
        }
        if (in_slot.slot != nullptr && port.link->share(in_slot)) {
            continue;
        }
        const std::size_t wanted = bytes > 0 ? bytes : most;
        const Chunk room =
            skipped == 0 ? port.link->reserve(wanted) : port.link->reserve_beyond(skipped, wanted);
        if (room.data != nullptr) {
            take(to_, place_of(room), room.size);
            adaptive_copies_.push_back(room.adaptive_copy);
            if (start == 0 && room.slot != nullptr && room.adaptive_copy != nullptr &&
                task_->is_on_host) {
                task_->note_slot(*room.slot, *room.adaptive_copy, room.size);
            }
            in_slot = room.slot != nullptr && room.size > 0 ? room : in_slot;
        } else {
            bytes = std::min(bytes, room.size);
        }
    }
    return sources_.size() > 1 ? fit(most, bytes, reducer_->element_bytes()) : bytes;
}

// The cache would not keep the result until the program reads it. memcpy would stream such a copy
// too, but cannot tell so from one piece.
bool StepRunner::copies_to_huge_output() const {
    constexpr std::size_t MiB = std::size_t{1} << 20;
    const Operands& operands = *task_->operands;
    return sources_.size() == 1 && destinations_.size() == 1 &&
           destinations_.front().buffer == &operands.output && operands.output.size() >= 8 * MiB &&
           operands.input.size() + operands.output.size() >= 32 * MiB &&
           plain_to_.front() != plain_from_.front();
}

void StepRunner::move_plain_piece(std::size_t bytes) {
    plain_from_.clear();
    for (const Place& from : from_) {
        plain_from_.push_back(from.data);
    }
    plain_to_.clear();
    for (const Place& to : to_) {
        plain_to_.push_back(to.data);
    }
    if (bytes < AdaptiveCopy::least_bytes) {
        reducer_->combine(plain_from_, plain_to_, bytes);
    } else if (copies_to_huge_output()) {
        copy_past_cache(plain_to_.front(), plain_from_.front(), bytes);
    } else {
        combine_long_piece(*reducer_, plain_from_, plain_to_, adaptive_copies_, bytes);
    }
}

void StepRunner::end_piece(std::size_t bytes) {
    for (const Port<SendConn>& port : destinations_) {
        if (port.link != nullptr) {
            port.link->commit(bytes);
        }
    }
    for (const Port<RecvConn>& port : sources_) {
        if (port.link != nullptr) {
            port.link->consume(bytes);
            bytes_ -= std::exchange(port.link->shortfall, 0);
        }
    }
    done_ += bytes;
    ++task_->pieces_moved;
    ++pieces_seen_;
    if (done_ == bytes_) {
        try_finish();
    }
}

bool StepRunner::try_finish() {
    finished_ = true;
    for (const Port<SendConn>& port : destinations_) {
        finished_ = (port.link == nullptr || port.link->drained()) && finished_;
    }
    if (finished_) {
        adapters_.clear();
    }
    return finished_;
}

}  // namespace gpu_tuned
