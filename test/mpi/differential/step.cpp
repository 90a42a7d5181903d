#include "differential/step.hpp"

#include <algorithm>
#include <array>

namespace gpu_tuned::test {
namespace {

using enum Collective;

template <class T>
T one_of(std::mt19937& random, std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
}

int below(std::mt19937& random, int limit) { return static_cast<int>(random() % limit); }

bool is_among(Collective collective, std::initializer_list<Collective> some) {
    return std::ranges::count(some, collective) > 0;
}

Collective draw_collective(std::mt19937& random, Habit habit) {
    switch (habit) {
        case Habit::spare_room:
            return one_of(random, {bcast, bcast, gather, gather, scatter, gatherv, scatterv,
                                   allgather, allgatherv, alltoall, alltoallv, alltoallw});
        case Habit::skipping:
            return one_of(random, {gatherv, scatterv});
        case Habit::signedness:
            return one_of(random,
                          {allreduce, reduce, scan, exscan, reduce_scatter, reduce_scatter_block});
        case Habit::unused_tail:
            return one_of(random, {reduce_scatter, reduce_scatter_block});
        default:
            return one_of(random,
                          {allgather, allgatherv, allreduce, alltoall, alltoallv, alltoallw,
                           habit == Habit::none ? bcast : scan, exscan, gather, gatherv, reduce,
                           reduce_scatter, reduce_scatter_block, scan, scatter, scatterv});
    }
}

bool has_one_send_block(Collective collective) {
    return is_among(collective, {allgather, allgatherv, gather, gatherv, bcast, allreduce, reduce,
                                 scan, exscan});
}

bool has_one_receive_block(Collective collective) {
    return has_op(collective) || is_among(collective, {scatter, scatterv, bcast});
}

// Returns the length of the whole.
int place_blocks(const std::vector<int>& counts, bool is_one_block, std::vector<int>& places) {
    int end = 0;
    for (const int count : counts) {
        places.push_back(is_one_block ? 0 : end);
        end = std::max(end, places.back() + count);
    }
    return end;
}

}  // namespace

Step::Step(std::mt19937& random, int rank_count) : ranks(rank_count), salt_(random()) {
    using enum Habit;
    habit = one_of(random, {none, overlap, overlap, spare_room, spare_room, spare_room, skipping,
                            signedness, unused_tail});
    collective = draw_collective(random, habit);
    // Stock Open MPI too loses count if a rank skips a request.
    form = habit == skipping || random() % 2 == 0 ? job::Form::blocking
                                                  : job::all_forms[1 + random() % 2];
    root = below(random, rank_count);
    count =
        1 + below(random, one_of(random, {3, 3, 40, 2'000, 9'000, 70'000, 300'000 / rank_count}));
    stride = !has_op(collective) && random() % 4 == 0 ? 2 : 1;
    draw_counts(random);
    if (habit == spare_room) {
        leave_spare_room(random);
    }
    lay_out(random);
    for (Rank& rank : ranks) {
        rank.is_unsigned = habit == signedness && random() % 2 == 0;
        rank.is_on_gpu = random() % 4 != 0;
    }
}

bool Step::flows(int from, int to) const {
    switch (collective) {
        case bcast:
            return from == root && to != root;
        case scatter:
        case scatterv:
            return from == root;
        case gather:
        case gatherv:
        case reduce:
            return to == root;
        case scan:
            return from <= to;
        case exscan:
            return from < to;
        default:
            return true;
    }
}

void Step::draw_counts(std::mt19937& random) {
    const int size = static_cast<int>(ranks.size());
    const auto uneven = [&] { return random() % 3 == 0 ? 0 : 1 + below(random, count); };
    std::vector<int> of_rank(size);
    std::ranges::generate(of_rank, uneven);
    of_rank[root] = count;
    for (int from = 0; from < size; ++from) {
        for (int to = 0; to < size; ++to) {
            const int block = is_among(collective, {alltoallv, alltoallw})       ? uneven()
                              : is_among(collective, {allgatherv, gatherv})      ? of_rank[from]
                              : is_among(collective, {scatterv, reduce_scatter}) ? of_rank[to]
                                                                                 : count;
            ranks[from].sent.push_back(block);
            ranks[to].room.push_back(block);
        }
        ranks[from].skips = habit == Habit::skipping && of_rank[from] == 0 && random() % 4 != 0;
    }
}

// A block that is not sent at all gets none: stock would wait for it.
void Step::leave_spare_room(std::mt19937& random) {
    const auto spare = [&] {
        return below(random,
                     one_of(random, {2, 10, count + 1, 200'000 / static_cast<int>(ranks.size())}));
    };
    const bool is_common = is_among(collective, {allgather, allgatherv});
    const bool is_even =
        is_among(collective, {bcast, scatter, scatterv, gather, allgather, alltoall});
    std::vector<int> spares(ranks.size());
    for (Rank& rank : ranks) {
        if (!is_common || &rank == &ranks.front()) {
            std::ranges::generate(spares, spare);
        }
        for (std::size_t from = 0; from < ranks.size(); ++from) {
            rank.room[from] += rank.room[from] > 0 ? spares[is_even ? 0 : from] : 0;
        }
    }
    if (is_among(collective, {gather, allgather}) && random() % 2 == 0) {
        may_be_refused = collective == gather;
        for (Rank& rank : ranks) {
            std::ranges::fill(rank.sent, 1 + below(random, ranks[root].room.front()));
        }
    }
}

void Step::lay_out(std::mt19937& random) {
    const int kind_of_overlap = below(random, 3);
    for (std::size_t index = 0; Rank& rank : ranks) {
        const std::size_t sent =
            place_blocks(rank.sent, has_one_send_block(collective), rank.sent_at);
        const std::size_t room =
            place_blocks(rank.room, has_one_receive_block(collective), rank.room_at);
        if (collective == bcast || habit == Habit::unused_tail) {
            // There is one buffer.
        } else if (habit != Habit::overlap) {
            rank.receive_buffer = sent * stride;
        } else if (kind_of_overlap == 0) {  // as MPI_IN_PLACE would have it
            rank.send_buffer = static_cast<std::size_t>(rank.room_at[index]) * stride;
            rank.receive_buffer = static_cast<std::size_t>(rank.sent_at[index]) * stride;
        } else if (kind_of_overlap == 1) {
            (random() % 2 == 0 ? rank.send_buffer : rank.receive_buffer) = random() % (count + 1);
        }
        rank.ints =
            1 + std::max(rank.send_buffer + sent * stride, rank.receive_buffer + room * stride);
        ++index;
    }
}

int Step::value(int rank, std::size_t index) const {
    const std::uint32_t mixed =
        (salt_ + rank * 7'919U + static_cast<std::uint32_t>(index)) * 2'654'435'761U;
    return static_cast<int>((mixed ^ rank) >> 8) - (1 << 23) + rank;
}

std::size_t Step::source_of(int from, int to, int element) const {
    return ranks[from].send_buffer +
           static_cast<std::size_t>(ranks[from].sent_at[to] + element) * stride;
}

std::size_t Step::place_of(int from, int to, int element) const {
    return ranks[to].receive_buffer +
           static_cast<std::size_t>(ranks[to].room_at[from] + element) * stride;
}

std::vector<int> Step::before(int rank) const {
    std::vector<int> ints(ranks[rank].ints);
    for (std::size_t index = 0; index < ints.size(); ++index) {
        ints[index] = value(rank, index);
    }
    return ints;
}

std::vector<int> Step::after(int rank) const {
    std::vector<int> ints = before(rank);
    for (int from = 0; from < std::ssize(ranks); ++from) {
        const int sent = flows(from, rank) ? ranks[from].sent[rank] : 0;
        for (int element = 0; element < sent; ++element) {
            int& result = ints[place_of(from, rank, element)];
            result = (has_op(collective) && from > 0 ? result : 0) +
                     value(from, source_of(from, rank, element));
        }
        // An allgather passes on whole blocks, with what their owners had in the spare room.
        for (int element = sent;
             is_among(collective, {allgather, allgatherv}) && element < ranks[rank].room[from];
             ++element) {
            ints[place_of(from, rank, element)] = value(from, place_of(from, from, element));
        }
    }
    return ints;
}

std::string Step::describe() const {
    constexpr std::array habits{"no habit", "overlap",    "spare room",
                                "skipping", "signedness", "unused tail"};
    return std::string(name_of(form)) + " " + std::string(name_of(collective)) + " of " +
           std::to_string(count) + (stride > 1 ? " with gaps" : "") + ", root " +
           std::to_string(root) + ", " + habits.at(static_cast<std::size_t>(habit));
}

}  // namespace gpu_tuned::test
