// The checker proves the neighbourhood collectives on random graphs and on all small grids.
#include <deque>
#include <random>

#include "checker/checker.hpp"
#include "suite.hpp"
#include "topology/topology.hpp"

using namespace gpu_tuned;

namespace {

using enum Collective;
using Pairing = Neighbourhood::Pairing;

struct Block {
    int peer;
    std::size_t bytes;
};

struct Blocklists {
    std::vector<Block> received, sent;
};

struct Exchange {
    Exchange(Collective collective, const std::vector<Blocklists>& all, Pairing pairing) {
        const auto ranks = static_cast<int>(all.size());
        const auto split = [](const std::vector<Block>& list, Blocks& blocks) {
            std::vector<int> peers;
            blocks.assign(static_cast<int>(list.size()), [&](int block) {
                peers.push_back(list[block].peer);
                return list[block].peer == Neighbourhood::nobody ? 0 : list[block].bytes;
            });
            return peers;
        };
        for (int rank = 0; rank < ranks; ++rank) {
            Shape& shape = shapes.emplace_back();
            shape.collective = collective;
            shape.ranks = ranks;
            shape.bytes = all[rank].sent.empty() ? 0 : all[rank].sent.front().bytes;
            shape.neighbourhood =
                &neighbourhoods.emplace_back(rank, split(all[rank].received, shape.received),
                                             split(all[rank].sent, shape.sent), pairing);
            Topology topology(rank, std::vector<int>(ranks), {});
            build_schedule(algorithms_of(collective).front(), {topology, shape, rank, {}},
                           schedules.emplace_back());
        }
    }

    [[nodiscard]] std::optional<Fault> check() const {
        return check_schedules(shapes, schedules, true);
    }
    void assert_right() const {
        const auto fault = check();
        ck_assert_msg(!fault, "%s", fault ? fault->message.c_str() : "");
    }

    std::deque<Neighbourhood> neighbourhoods;
    std::vector<Shape> shapes;
    std::vector<Schedule> schedules;
};

// Of two axes. What travels in one direction has a length of its own, unless `are_equal`.
std::vector<Blocklists> grid(std::array<int, 2> lengths, unsigned periodic_axes, bool are_equal) {
    std::vector<Blocklists> all(static_cast<std::size_t>(lengths[0]) * lengths[1]);
    for (int rank = 0; rank < std::ssize(all); ++rank) {
        for (unsigned block = 0; block < 4; ++block) {
            const unsigned axis = block / 2;
            std::array place{rank / lengths[1], rank % lengths[1]};
            const int moved = place[axis] + (block % 2 == 0 ? -1 : 1);
            place[axis] = (moved + lengths[axis]) % lengths[axis];
            const bool exists = moved == place[axis] || (periodic_axes >> axis & 1) != 0;
            const int peer = exists ? place[0] * lengths[1] + place[1] : Neighbourhood::nobody;
            all[rank].sent.push_back({peer, are_equal ? 8 : 8 + block});
            all[rank].received.push_back({peer, are_equal ? 8 : 8 + (block ^ 1)});
        }
    }
    return all;
}

}  // namespace

// With many edges between two ranks, self loops, empty blocks and ranks without neighbours.
TEST(neighbours, random_graphs) {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
    for (int draw = 0; draw < 400; ++draw) {
        const Collective collective = draw % 2 == 0 ? neighbor_allgatherv : neighbor_alltoallv;
        std::vector<Blocklists> all(1 + random() % 7);
        for (auto edges = random() % 40; edges > 0; --edges) {
            const auto from = static_cast<int>(random() % all.size());
            const auto to = static_cast<int>(random() % all.size());
            const std::size_t bytes =
                (sends_one_block(collective) ? from + draw : random()) % 4 * 300'001;
            all[from].sent.push_back({to, bytes});
            all[to].received.push_back({from, bytes});
        }
        Exchange(collective, all, Pairing::in_order).assert_right();
    }
}

TEST(neighbours, small_grids) {
    for (const int rows : {1, 2, 3}) {
        for (const int columns : {1, 2, 3, 4}) {
            for (unsigned periodic_axes = 0; periodic_axes < 4; ++periodic_axes) {
                for (const Collective collective :
                     {neighbor_allgather, neighbor_alltoall, neighbor_alltoallw}) {
                    Exchange(collective,
                             grid({rows, columns}, periodic_axes, collective != neighbor_alltoallw),
                             Pairing::opposite)
                        .assert_right();
                }
            }
        }
    }
}

TEST(neighbours, the_checker_tells_the_pairings_apart) {
    const auto ring = grid({2, 1}, 1, true);
    Exchange exchange(neighbor_alltoall, ring, Pairing::opposite);
    exchange.schedules = Exchange(neighbor_alltoall, ring, Pairing::in_order).schedules;
    const auto fault = exchange.check();
    ck_assert(fault && fault->kind == Fault::Kind::wrong_result);
}
