#include "streams.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "fault.hpp"

namespace hipsim {
namespace {

constexpr unsigned most_refusals = 3;
constexpr std::chrono::microseconds pause_between_rounds{50};

std::shared_ptr<Stream> make_stream(Owner owner, bool non_blocking) {
    auto stream = std::make_shared<Stream>();
    stream->owner = owner;
    stream->non_blocking = non_blocking;
    return stream;
}

// The name of an operation that may wait for somebody else, or null.
const char* first_that_waits(const std::vector<Point>& ends) {
    for (const Point& end : ends) {
        if (end.reached()) {
            continue;
        }
        for (const Operation& operation : end.stream->pending) {
            if (operation.urgent_name != nullptr) {
                return operation.urgent_name;
            }
        }
    }
    return nullptr;
}

}  // namespace

bool Point::reached() const { return !stream || stream->done >= position; }

bool Stream::leads_to_waiting_kernel(std::size_t first) const {
    for (std::size_t next = first; next < pending.size() && pending[next].kernel != nullptr;
         ++next) {
        if (pending[next].kernel->waits) {
            return true;
        }
    }
    return false;
}

Streams::Streams(const Settings& settings, std::mutex& lock)
    : seed_(settings.seed), patience_(settings.patience), lock_(lock) {
    for (int device = 0; device < std::ssize(settings.gpus); ++device) {
        null_streams_.push_back(make_stream({.device = device, .exempt = true}, false));
    }
}

void Streams::create(Handle handle, Owner owner, bool non_blocking) {
    created_[handle] = make_stream(owner, non_blocking);
}

std::shared_ptr<Stream> Streams::create_branch(Owner owner) {
    std::erase_if(branches_,
                  [](const auto& old) { return old.use_count() == 1 && old->pending.empty(); });
    return branches_.emplace_back(make_stream(owner, true));
}

void Streams::assign_hardware_queue(Stream& stream, int priority) {
    auto& queues = queues_[{stream.owner.device, priority}];
    stream.hardware_queue = &*std::ranges::min_element(queues, {}, &HardwareQueue::streams);
    ++stream.hardware_queue->streams;
}

void Streams::destroy(Handle handle) {
    require(created_.contains(handle), Error::invalid_handle);
    reach(created_[handle]->end());
    require(created_.contains(handle), Error::invalid_handle);
    if (HardwareQueue* queue = created_[handle]->hardware_queue) {
        --queue->streams;
    }
    created_.erase(handle);
}

void Streams::destroy_device(int device) {
    drain(device);
    std::erase_if(created_, [&](const auto& item) { return item.second->owner.device == device; });
    std::erase_if(queues_, [&](const auto& item) { return item.first.first == device; });
}

Stream& Streams::get(Handle handle, int current_device) {
    if (handle <= last_builtin_stream) {
        return null_stream(current_device);
    }
    require(created_.contains(handle), Error::invalid_handle);
    return *created_[handle];
}

std::vector<Point> Streams::implicit_waits(const Stream& stream) {
    std::vector<Point> waits;
    Stream& null = null_stream(stream.owner.device);
    if (&stream == &null) {
        for (const auto& [handle, other] : created_) {
            if (other->owner.device == null.owner.device && !other->non_blocking &&
                !other->pending.empty()) {
                waits.push_back(other->end());
            }
        }
    } else if (!stream.non_blocking && !null.pending.empty()) {
        waits.push_back(null.end());
    }
    return waits;
}

Point Streams::enqueue(Stream& stream, std::function<void()> run, std::vector<Point> after) {
    auto at_once = [run = std::move(run)] {
        if (run) {
            run();
        }
        return Progress::finished;
    };
    return enqueue(stream, {.advance = std::move(at_once), .after = std::move(after)});
}

Point Streams::enqueue(Stream& stream, Operation operation) {
    for (Point& wait : implicit_waits(stream)) {
        operation.after.push_back(std::move(wait));
    }
    HardwareQueue* queue = stream.hardware_queue;
    if (queue != nullptr && queue->end.stream.get() != &stream && !queue->end.reached()) {
        operation.after.push_back(queue->end);
    }
    if (operation.urgent_name != nullptr) {
        if (stream.done >= stream.urgent_end) {
            stream.attended = Clock::now();
        }
        stream.urgent_end = stream.end().position + 1;
    }
    stream.pending.push_back(std::move(operation));
    ++queued_;
    if (queue != nullptr) {
        queue->end = stream.end();
    }
    return stream.end();
}

Point Streams::completion(Stream& stream) {
    const bool is_null = &stream == &null_stream(stream.owner.device);
    return is_null && !implicit_waits(stream).empty() ? enqueue(stream, nullptr) : stream.end();
}

// An operation waits only for older ones, so this never comes back to `stream`.
bool Streams::try_next(Stream& stream) {
    Operation& operation = stream.pending.front();
    stream.attended = round_began_.value_or(stream.attended);
    const bool may_run = stream.stuck_in_round != round_ && try_reach(operation.after);
    const Progress progress = may_run ? operation.advance() : Progress::none;
    moves_ += progress != Progress::none ? 1 : 0;
    if (progress != Progress::finished) {
        stream.stuck_in_round = round_;
        return false;
    }
    stream.pending.pop_front();
    ++stream.done;
    --queued_;
    return true;
}

bool Streams::try_reach(std::vector<Point> points) {
    for (bool stuck = false;;) {
        std::erase_if(points, [](const Point& point) { return point.reached(); });
        if (points.empty()) {
            return !stuck;
        }
        const auto point =
            points.begin() + static_cast<std::ptrdiff_t>(random_below(points.size()));
        if (!try_next(*point->stream)) {
            stuck = true;
            points.erase(point);
        }
    }
}

// Gives each kernel that waits one turn. What it waits for may hang on any work of this process,
// which a call that `blocks` must therefore run.
bool Streams::run_round(const std::vector<Point>& points, bool blocks) {
    ++round_;
    round_began_ = Clock::now();
    if (try_reach(points)) {
        return true;
    }
    try_reach(blocks ? ends() : urgent_ends(Clock::now()));
    return false;
}

void Streams::reach_all(const std::vector<Point>& points, const char* deed) {
    Clock::time_point idle_since = Clock::now();
    for (std::uint64_t moves_seen = moves_; !run_round(points, true);) {
        if (std::exchange(moves_seen, moves_) != moves_) {
            idle_since = Clock::now();
            continue;
        }
        if (Clock::now() - idle_since > patience_) {
            give_up(points, deed);
        }
        lock_.unlock();
        std::this_thread::sleep_for(pause_between_rounds);
        lock_.lock();
    }
}

void Streams::give_up(const std::vector<Point>& points, const char* deed) const {
    const char* culprit = first_that_waits(points);
    culprit = culprit != nullptr ? culprit : first_that_waits(ends());
    fault("%s would wait for ever: %s has not moved for %ld ms", deed,
          culprit != nullptr ? culprit : "a kernel whose GPU is taken",
          static_cast<long>(patience_.count()));
}

void Streams::reach(const Point& point) { reach_all({point}, any_deed); }

bool Streams::poll(const Point& point) {
    if (point.reached()) {
        return true;
    }
    unsigned& polls_left = point.stream->polls_left;
    if (polls_left == 0) {
        polls_left = 2 + random_below(most_refusals);
    }
    if (--polls_left == 0 && !run_round({point}, false)) {
        polls_left = 1;
    }
    return point.reached();
}

void Streams::drain(int device, const char* deed) { reach_all(ends(device), deed); }

bool Streams::has_urgent_work(int device) const {
    return first_that_waits(ends(device)) != nullptr;
}

std::vector<Point> Streams::urgent_ends(Clock::time_point time) const {
    std::vector<Point> points;
    for (const auto& [stream, position] : ends()) {
        if (stream->done < stream->urgent_end && stream->attended <= time) {
            points.push_back({stream, stream->urgent_end});
        }
    }
    return points;
}

bool Streams::nudge(const std::vector<Point>& points) {
    ++round_;
    round_began_.reset();
    const std::uint64_t moves_before = moves_;
    try_reach(points);
    return moves_ != moves_before;
}

std::vector<Point> Streams::ends(std::optional<int> device) const {
    std::vector<Point> points;
    const auto add = [&](Stream& stream) {
        if (!stream.pending.empty() &&
            stream.owner.device == device.value_or(stream.owner.device)) {
            points.push_back(stream.end());
        }
    };
    for (const auto& stream : null_streams_) {
        add(*stream);
    }
    for (const auto& [handle, stream] : created_) {
        add(*stream);
    }
    for (const auto& stream : branches_) {
        add(*stream);
    }
    return points;
}

std::size_t Streams::random_below(std::size_t bound) { return rand_r(&seed_) % bound; }

}  // namespace hipsim
