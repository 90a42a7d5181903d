#include "profile/collector.hpp"

#include "bridge/clocks.hpp"
#include "bridge/guard.hpp"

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
    has_reported_ = false;
    profiler_.begin_session();
    process_.profile_level =
        process_.traits.first_of_job ? profile_level_of(*process_.settings) : ProfileLevel::off;
}

// With fault tolerance a peer may be dead.
void Collector::open(void* world) {
    if (!process_.traits.tolerates_faults) {
        world_ = world;
    }
}

// The PML may still use the bytes of an unfinished transfer, so they stay.
void Collector::close() {
    world_ = nullptr;
    for (std::list<Transfer>* transfers : {&sends_, &queries_, &answers_}) {
        for (Transfer& transfer : *transfers) {
            if (!has_ended(transfer)) {
                process_.services.abandon(std::exchange(transfer.request, nullptr));
            }
        }
    }
}

// A failure counts as the end.
bool Collector::has_ended(Transfer& transfer) const {
    bool is_complete = transfer.request == nullptr;
    std::size_t bytes = 0;
    if (!is_complete && process_.services.test(transfer.request, &is_complete, &bytes) == 0 &&
        !is_complete) {
        return false;
    }
    transfer.request = nullptr;
    return true;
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
        const auto ended =
            std::ranges::find_if(under_way, [&](Transfer& one) { return has_ended(one); });
        if (ended != under_way.end()) {
            const std::string message = std::move(ended->bytes);
            under_way.erase(ended);
            take(message);
            has_moved = true;
        }
    }
}

void Collector::progress() {
    if (!profiler_.is_on() || is_polling_.exchange(true)) {
        return;
    }
    if (const auto now = coarse_time(); now >= next_poll_) {
        next_poll_ = now + poll_interval;
        guarded("the report", [&] {
            if (world_ != nullptr) {
                answer_queries();
            }
            report_after_timeout();
        });
    }
    is_polling_ = false;
}

// A query holds the asker's rank.
void Collector::answer_queries() {
    sends_.remove_if([&](Transfer& transfer) { return has_ended(transfer); });
    receive(query_tag, queries_, [&](const std::string& asker) {
        timeout_.reset();
        quiet_until_ = coarse_time() + between_reports;
        send(pack(profiler_.snapshot()), std::stoi(asker), answer_tag);
    });
    receive(answer_tag, answers_, [&](const std::string& answer) {
        if (outputs_) {
            outputs_->add(unpack(answer));
        }
    });
}

void Collector::report_after_timeout() {
    const auto now = coarse_time();
    const int rank = process_.traits.rank_in_job;
    if (auto message = process_.timeouts.take(); message && now >= quiet_until_ && wishes_.any()) {
        timeout_ = std::move(message);
        due_ = now + delay_of(rank);
        quiet_until_ = now + between_reports;
    }
    if (timeout_ && now >= due_ && !has_reported_) {
        outputs_.emplace(wishes_, std::exchange(timeout_, std::nullopt)).add(profiler_.snapshot());
        due_ = world_ != nullptr ? now + time_to_answer : now;
        for (int peer = 0; world_ != nullptr && peer < wishes_.ranks; ++peer) {
            if (peer != rank) {
                send(std::to_string(rank), peer, query_tag);
            }
        }
    }
    if (outputs_ && (now >= due_ || outputs_->has_all_ranks())) {
        outputs_->finish();
        outputs_.reset();
    }
}

void Collector::report_at_end() {
    if (!profiler_.is_on() || has_reported_.exchange(true)) {
        return;
    }
    const gpu_tuned_services& services = process_.services;
    while (outputs_ && world_ != nullptr) {  // it would otherwise overwrite this report
        services.progress();
    }
    outputs_.reset();
    if (!process_.traits.first_of_job) {
        if (world_ != nullptr) {
            Transfer mine{pack(profiler_.snapshot())};
            services.send(world_, mine.bytes.data(), mine.bytes.size(), 0, final_tag,
                          &mine.request);
            while (!has_ended(mine)) {
                services.progress();
            }
        }
        return;
    }
    // The files are opened late: a rank that times out meanwhile needs their locks.
    std::list<Transfer> under_way;
    for (int rank = 1; world_ != nullptr && rank < wishes_.ranks; ++rank) {
        for (std::size_t bytes = 0; services.probe(world_, rank, final_tag, &bytes) < 0;) {
            services.progress();
        }
    }
    Outputs outputs(wishes_, std::nullopt);
    outputs.add(profiler_.snapshot());
    for (int awaited = world_ != nullptr ? wishes_.ranks - 1 : 0; awaited > 0;
         services.progress()) {
        receive(final_tag, under_way, [&](const std::string& bytes) {
            --awaited;
            guarded("the report", [&] { outputs.add(unpack(bytes)); });
        });
    }
    outputs.finish();
}

}  // namespace gpu_tuned::profile
