#include "profile/collector.hpp"

#include "bridge/clocks.hpp"
#include "bridge/guard.hpp"
#include "bridge/world_messages.hpp"

namespace gpu_tuned::profile {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 20ms;
constexpr auto time_to_answer = 2s;
constexpr auto between_reports = 10s;

std::chrono::milliseconds delay_of(int rank) {
    return 50ms * std::bit_width(static_cast<unsigned>(rank));
}

static_assert(50ms * 24 + time_to_answer < time_to_report_timeout);

}  // namespace

void Collector::begin_session() {
    wishes_ = Wishes(process_);
    stage_ = Stage::running;
    profiler_.begin_session();
    process_.profile_level =
        process_.traits.first_of_job ? profile_level_of(*process_.settings) : ProfileLevel::off;
}

// With fault tolerance a peer may be dead.
void Collector::open(void* world, ProfileLevel level) {
    if (!process_.traits.tolerates_faults) {
        process_.profile_level = level;
        world_ = world;
        process_.timeouts.can_be_reported = true;
    }
}

// The PML may still use the bytes of an unfinished transfer, so they stay.
void Collector::close() {
    world_ = nullptr;
    process_.timeouts.can_be_reported = false;
    for (std::list<Transfer>* transfers : {&sends_, &queries_, &answers_, &finals_}) {
        for (Transfer& transfer : *transfers) {
            if (!has_ended(process_.services, transfer.request)) {
                process_.services.abandon(std::exchange(transfer.request, nullptr));
            }
        }
    }
}

void Collector::send(std::string bytes, int peer, int tag) {
    Transfer& transfer = sends_.emplace_back(Transfer{std::move(bytes)});
    process_.services.send(world_, transfer.bytes.data(), transfer.bytes.size(), peer, tag,
                           &transfer.request);
}

template <class Take>
void Collector::receive(int tag, std::list<Transfer>& under_way, Take take) {
    constexpr std::size_t most_under_way = 16;
    for (bool has_moved = true; std::exchange(has_moved, false);) {
        std::size_t bytes = 0;
        const int peer = under_way.size() < most_under_way
                             ? process_.services.probe(world_, GPU_TUNED_ANY_SOURCE, tag, &bytes)
                             : -1;
        if (peer >= 0) {
            Transfer& fresh = under_way.emplace_back(Transfer{std::string(bytes, '\0')});
            process_.services.receive(world_, fresh.bytes.data(), bytes, peer, tag, &fresh.request);
            has_moved = true;
        }
        const auto ended = std::ranges::find_if(
            under_way, [&](Transfer& one) { return has_ended(process_.services, one.request); });
        if (ended != under_way.end()) {
            const std::string message = std::move(ended->bytes);
            under_way.erase(ended);
            take(message);
            has_moved = true;
        }
    }
}

// Open MPI skips the hook that calls report_at_end() if one of the program's fails before it.
void Collector::progress() {
    if (profiler_.is_on() && world_ != nullptr) {
        poll(process_.services.is_past_finalize_hooks());
    }
}

void Collector::report_at_end() {
    while (profiler_.is_on() && stage_ != Stage::ended) {
        poll(true);
        if (world_ != nullptr) {
            process_.services.progress();
        }
    }
}

void Collector::poll(bool is_at_end) noexcept {
    if (is_polling_.exchange(true)) {
        return;
    }
    if (const auto now = coarse_time(); now >= next_poll_ || outputs_ || is_at_end) {
        next_poll_ = now + poll_interval;
        if (world_ != nullptr) {
            guarded("the report", [&] { answer_queries(); });
        }
        guarded("the report", [&] {
            if (stage_ == Stage::running) {
                is_at_end ? begin_ending() : ask_after_timeout();
            } else if (stage_ == Stage::ending) {
                receive_finals();
            }
            if (has_collected()) {
                finish();
            }
        });
    }
    is_polling_ = false;
}

// A query holds the asker's rank.
void Collector::answer_queries() {
    sends_.remove_if([&](Transfer& one) { return has_ended(process_.services, one.request); });
    receive(world_tag::profile_query, queries_, [&](const std::string& asker) {
        timeout_.reset();
        quiet_until_ = coarse_time() + between_reports;
        send(pack(profiler_.snapshot()), std::stoi(asker), world_tag::profile_answer);
    });
    receive(world_tag::profile_answer, answers_, [&](const std::string& answer) {
        if (outputs_ && stage_ == Stage::running) {
            outputs_->add(unpack(answer));
        }
    });
}

void Collector::ask_after_timeout() {
    const auto now = coarse_time();
    const int rank = process_.traits.rank_in_job;
    if (auto message = process_.timeouts.take(); message && now >= quiet_until_ && wishes_.any()) {
        timeout_ = PendingTimeout{std::move(*message), now + delay_of(rank)};
        quiet_until_ = now + between_reports;
    }
    if (timeout_ && now >= timeout_->ask_at) {
        std::string message = std::move(timeout_->message);
        timeout_.reset();
        answers_due_ = now + time_to_answer;
        for (int peer = 0; peer < wishes_.ranks; ++peer) {
            if (peer != rank) {
                send(std::to_string(rank), peer, world_tag::profile_query);
            }
        }
        outputs_.emplace(wishes_, std::move(message)).add(profiler_.snapshot());
    }
}

void Collector::begin_ending() {
    stage_ = Stage::ending;
    outputs_.reset();
    if (process_.traits.first_of_job) {
        awaited_finals_ = world_ != nullptr ? wishes_.ranks - 1 : 0;
        outputs_.emplace(wishes_, std::nullopt).add(profiler_.snapshot());
    } else if (world_ != nullptr) {
        std::string mine;  // rank 0 waits for a message even if there is no profile
        guarded("the report", [&] { mine = pack(profiler_.snapshot()); });
        send(std::move(mine), 0, world_tag::final_profile);
    }
}

void Collector::receive_finals() {
    if (world_ != nullptr && awaited_finals_ > 0) {
        receive(world_tag::final_profile, finals_, [&](const std::string& bytes) {
            --awaited_finals_;
            if (outputs_) {
                outputs_->add(unpack(bytes));
            }
        });
    }
}

// Peers poll until the last rank has reached MPI_Finalize's barrier, so every send ends.
bool Collector::has_collected() const {
    if (stage_ == Stage::running) {
        return outputs_ && (outputs_->has_all_ranks() || coarse_time() >= answers_due_);
    }
    return world_ == nullptr || (awaited_finals_ == 0 && sends_.empty());
}

void Collector::finish() {
    if (outputs_) {
        outputs_->finish();
        outputs_.reset();
    }
    if (stage_ == Stage::ending) {
        stage_ = Stage::ended;
    }
}

}  // namespace gpu_tuned::profile
