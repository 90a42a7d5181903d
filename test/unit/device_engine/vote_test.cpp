// Votes, and the order of the launches that follow them.
#include "node/vote.hpp"

#include <deque>

#include "device_engine/launch_queue.hpp"
#include "harness.hpp"
#include "node/gpu_table.hpp"

namespace gpu_tuned::test {
namespace {

using enum Vote::State;

std::atomic<std::uint64_t> tickets;

struct Context {
    Vote cast(std::uint32_t number, std::uint32_t digest = 7, bool needs_setup = false) {
        return {box, tickets, ranks, {number, digest}, needs_setup};
    }

    int ranks = 2;
    BallotBox box{};
};

TEST(vote, is_won_with_the_last_rank_and_cannot_be_withdrawn_then) {
    Context context{3};
    const Vote first = context.cast(4);
    const Vote second = context.cast(4, 7, true);
    ck_assert(first.outcome().state == open && second.outcome().state == open);
    const Vote last = context.cast(4);
    first.withdraw();
    std::ignore = context.cast(8);  // from a rank that has gone on
    for (const Vote& vote : {first, second, last}) {
        const Vote::Outcome outcome = vote.outcome();
        ck_assert(outcome.state == won && outcome.ticket == tickets && outcome.needs_setup);
    }
}

TEST(vote, is_lost_for_all_once_one_withdraws) {
    Context context{3};
    const Vote first = context.cast(4);
    const Vote second = context.cast(4);
    first.withdraw();
    ck_assert(second.outcome().state == lost && context.cast(4).outcome().state == lost);
}

TEST(vote, does_not_count_on_another_question_or_behind_a_later_one) {
    Context context;
    const Vote first = context.cast(4);
    ck_assert(context.cast(4, 9).outcome().state == lost && first.outcome().state == open);
    const Vote later = context.cast(12);
    ck_assert(first.outcome().state == lost && context.cast(8).outcome().state == lost);
    ck_assert(context.cast(12).outcome().state == won && later.outcome().state == won);
}

TEST(vote, survives_the_wrap_around_of_its_numbers) {
    Context context;
    for (const std::uint32_t number : {0xa000'0000U, -4U, 0U, 0U}) {
        const Vote first = context.cast(number);
        ck_assert(first.outcome().state == open);
        ck_assert(context.cast(number).outcome().state == won && first.outcome().state == won);
    }
}

struct Launch final : LaunchQueue::Entry {
    Launch(std::string& log, char name) : log(log), name(name) {}
    void launch() noexcept override { log += name; }
    bool poll() noexcept override { return has_ended; }

    std::string& log;
    char name;
    bool has_ended = true;
};

// One entry for each context, named from 'a' on. The other rank has yet to vote.
struct Queued {
    explicit Queued(std::size_t count) : contexts(count) {
        for (char name = 'a'; Context& context : contexts) {
            queue.add(launches.emplace_back(log, name++), [&] { return context.cast(4); });
        }
    }

    void win(std::initializer_list<std::size_t> indices) {
        for (const std::size_t index : indices) {
            std::ignore = contexts[index].cast(4);
        }
    }

    const char* launch_all() {
        while (queue.advance()) {
        }
        return log.c_str();
    }

    std::deque<Context> contexts;
    std::string log;
    std::deque<Launch> launches;
    LaunchQueue queue;
};

TEST(launch_queue, follows_the_tickets_and_passes_votes_that_are_open) {
    Queued queued(3);
    queued.win({2, 1});
    ck_assert_str_eq(queued.launch_all(), "cb");
    queued.win({0});
    ck_assert_str_eq(queued.launch_all(), "cba");
}

TEST(launch_queue, launches_nothing_behind_a_kernel_that_may_be_resumed) {
    Queued queued(3);
    auto& [contexts, log, launches, queue] = queued;
    for (Launch& launch : launches) {
        launch.has_ended = false;
    }
    queued.win({0, 1, 2});
    ck_assert(queue.advance() && queue.advance() && log == "a");
    launches[0].has_ended = true;
    ck_assert(queue.advance() && queue.advance() && log == "ab");
    queue.cancel(launches[1], [&] { queued.log += "!"; });
    ck_assert(queue.advance() && log == "ab!c");
}

TEST(launch_queue, waits_for_a_ticket_that_is_being_drawn) {
    Queued queued(2);
    queued.win({0, 1});
    const std::uint64_t result = queued.contexts[0].box.result.exchange(0);
    ck_assert_str_eq(queued.launch_all(), "");
    queued.contexts[0].box.result = result;
    ck_assert_str_eq(queued.launch_all(), "ab");
}

TEST(gpu_table, numbers_gpus_and_shows_which_are_claimed_twice) {
    GpuTable table{};
    table.initialize(2);
    ck_assert(table.claim(11) == 0U && table.claim(13) == 1U && !table.claim(15));
    ck_assert(!table.is_shared(0) && !table.is_shared(1));
    ck_assert(table.claim(13) == 1U && !table.is_shared(0) && table.is_shared(1));
}

}  // namespace
}  // namespace gpu_tuned::test
