// For jobs of two ranks without shared memory, whose PML has so few tags that they soon come round.
// Calls that shared a tag would take each other's messages, for the ranks start them differently.
#include <deque>
#include <optional>

#include "support/words.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

constexpr int tags_of_the_pml = 32'767;  // as narrow_tags.c leaves it
constexpr int tags_of_a_request = 256;
constexpr int most_requests_in_a_lap = tags_of_the_pml / tags_of_a_request;

class PersistentSum {
public:
    PersistentSum(MPI_Comm comm, std::size_t number)
        : number_(number),
          input_(word(world().rank(), number)),
          error_(PERSISTENT(Allreduce)(&input_, &sum_, 1, MPI_UINT64_T, MPI_SUM, comm,
                                       MPI_INFO_NULL, &request_)) {}
    PersistentSum(const PersistentSum&) = delete;
    PersistentSum& operator=(const PersistentSum&) = delete;
    ~PersistentSum() {
        if (was_made()) {
            MPI_Request_free(&request_);
        }
    }

    [[nodiscard]] bool was_made() const { return error_ == MPI_SUCCESS; }

    void start() {
        sum_ = 0;
        expect_served(Collective::allreduce, 1, [&] { MPI_Start(&request_); });
    }
    void finish() {
        MPI_Wait(&request_, MPI_STATUS_IGNORE);
        expect(sum_ == sum_of_words(world().size(), number_), "request {} has a wrong sum",
               number_);
    }

private:
    std::size_t number_;
    Word input_;
    Word sum_ = 0;
    MPI_Request request_ = MPI_REQUEST_NULL;
    int error_;
};

void run_in_opposite_orders(PersistentSum& one, PersistentSum& other) {
    other.start();  // for its set-up to end
    other.finish();
    const bool forwards = world().rank() == 0;
    (forwards ? one : other).start();
    (forwards ? other : one).start();
    one.finish();
    other.finish();
}

SCENARIO(a_request_keeps_its_tags_while_they_come_round) {
    const Communicator comm = world().duplicate();
    PersistentSum lasting(comm.handle(), 0);
    // Freeing is local, so at no moment do the ranks have the same requests.
    std::optional<PersistentSum> half_freed(std::in_place, comm.handle(), 1000);
    if (world().rank() == 0) {
        half_freed.reset();
    }
    const std::size_t kept = world().rank() == 0 ? 1 : 20;
    std::deque<PersistentSum> recent;
    for (int number = 1; number < 3 * most_requests_in_a_lap; ++number) {
        now_testing(fmt::format("request {}", number));
        run_in_opposite_orders(lasting, recent.emplace_back(comm.handle(), number));
        if (recent.size() > kept) {
            recent.pop_front();
        }
    }
}

SCENARIO(a_request_is_refused_while_all_tags_are_taken) {
    const Communicator comm = world().duplicate();
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    std::deque<PersistentSum> sums;
    while (sums.emplace_back(comm.handle(), sums.size()).was_made()) {
        expect(sums.size() <= most_requests_in_a_lap, "there are more requests than tags");
    }
    sums.pop_back();
    expect(sums.size() > most_requests_in_a_lap / 2, "only {} requests were made", sums.size());
    sums.pop_front();
    expect(sums.emplace_back(comm.handle(), 1000).was_made(), "freed tags were not used again");
    run_in_opposite_orders(sums.front(), sums.back());
}

// Rank 0 starts all three calls before rank 1 starts any, so its second sum has to queue, and the
// message of the exchange overtakes it.
void exchange_beside_two_sums(MPI_Comm ring, std::size_t round) {
    const int rank = world().rank();
    std::array<Word, 2> sums{word(rank, 3 * round), word(rank, 3 * round + 1)};
    const Word mine = word(rank, 3 * round + 2);
    Word theirs = 0;
    std::array<MPI_Request, 3> requests{};
    MPI_Recv(nullptr, 0, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, 0, ring, MPI_STATUS_IGNORE);
    for (std::size_t index = 0; index < sums.size(); ++index) {
        MPI_Iallreduce(MPI_IN_PLACE, &sums[index], 1, MPI_UINT64_T, MPI_SUM, ring,
                       &requests[index]);
        if (rank == 1) {
            MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
        }
    }
    MPI_Ineighbor_allgather(&mine, 1, MPI_UINT64_T, &theirs, 1, MPI_UINT64_T, ring, &requests[2]);
    MPI_Send(nullptr, 0, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 0, ring);
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
    expect(sums[0] == sum_of_words(2, 3 * round) && sums[1] == sum_of_words(2, 3 * round + 1) &&
               theirs == word(1 - rank, 3 * round + 2),
           "the calls of round {} took each other's messages", round);
}

// More non-blocking neighbourhood collectives than there are tags.
SCENARIO(neighbours_do_not_come_round_to_other_tags) {
    constexpr std::size_t rounds = tags_of_the_pml + 2 * tags_of_a_request;
    const int peer = 1 - world().rank();
    const int weight = 1;
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &peer, &weight, 1, &peer, &weight,
                                   MPI_INFO_NULL, 0, &handle);
    const Communicator ring(handle);
    expect_served(Collective::allreduce, 2 * rounds, [&] {
        for (std::size_t round = 0; round < rounds; ++round) {
            exchange_beside_two_sums(ring.handle(), round);
        }
    });
}

// A non-blocking call on an inter-communicator takes a tag of its own, of which there are few.
SCENARIO(stock_calls_come_round_to_other_tags) {
    const int rank = world().rank();
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &handle);
    const Communicator pair(handle);
    for (std::size_t round = 0; round < tags_of_the_pml + 2 * tags_of_a_request; ++round) {
        const Word mine = word(rank, round);
        Word theirs = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Iallgather(&mine, 1, MPI_UINT64_T, &theirs, 1, MPI_UINT64_T, handle, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(theirs == word(1 - rank, round), "round {} took another call's message", round);
    }
}

}  // namespace
}  // namespace gpu_tuned::test
