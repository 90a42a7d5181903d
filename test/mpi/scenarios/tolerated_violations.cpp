// Programs that break the standard in ways that stock Open MPI lets pass. differential/ checks
// their data in every collective; these are for what it cannot draw, and for the warnings and
// errors.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "support/test_case.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

using Ints = std::vector<int>;

constexpr int spare = -1;

Ints ramp(int count, int first = 0) {
    Ints values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

Communicator with_errors_returned() {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    return world().duplicate();
}

// Each of these returns the error class, and checks the data if there is none.
int roomy_bcast(const Communicator& comm, int sent, int room, int root = 0) {
    Ints wanted = ramp(sent);
    wanted.resize(comm.rank() == root ? sent : room, spare);
    Allocation data(device_if_any(), room * sizeof(int));
    data.write(0, comm.rank() == root ? wanted : Ints(room, spare));
    int code = MPI_SUCCESS;
    expect_served(Collective::bcast, 1, [&] {
        code =
            MPI_Bcast(data.data(), static_cast<int>(wanted.size()), MPI_INT, root, comm.handle());
    });
    expect(code != MPI_SUCCESS || data.read<int>(0, wanted.size()) == wanted, "the data is wrong");
    return class_of(code);
}

int mixed_sum(const Communicator& comm, MPI_Op op = MPI_SUM) {
    int sum = -1;
    int code = MPI_SUCCESS;
    expect_served(Collective::allreduce, 1, [&] {
        code = MPI_Allreduce(MPI_IN_PLACE, &sum, 1, comm.rank() == 0 ? MPI_UNSIGNED : MPI_INT, op,
                             comm.handle());
    });
    expect(code != MPI_SUCCESS || sum == -comm.size(), "the sum is {}", sum);
    return class_of(code);
}

// The rank after the root has nothing, and stays away.
int sparse_gatherv(const Communicator& comm, int root, int value) {
    const int idle = (root + 1) % comm.size();
    if (comm.rank() == idle) {
        return MPI_SUCCESS;
    }
    Ints counts(comm.size(), 1);
    counts[idle] = 0;
    Ints all(comm.size(), spare);
    Ints wanted = ramp(comm.size(), value);
    wanted[idle] = spare;
    value += comm.rank();
    int code = MPI_SUCCESS;
    expect_served(Collective::gatherv, 1, [&] {
        code = MPI_Gatherv(&value, 1, MPI_INT, all.data(), counts.data(), ramp(comm.size()).data(),
                           MPI_INT, root, comm.handle());
    });
    expect(code != MPI_SUCCESS || comm.rank() != root || all == wanted, "the blocks are wrong");
    return class_of(code);
}

void expect_usable(const Communicator& comm) {
    for (const Form form : all_forms) {
        run(comm, {.collective = Collective::alltoall, .count = 3, .form = form});
    }
}

SCENARIO(every_habit_twice) {
    run(world(), {.collective = Collective::barrier});
    for (int round = 0; round < 2; ++round) {
        roomy_bcast(world(), 10, 20);
        mixed_sum(world());
        sparse_gatherv(world(), 0, round);
        run(world(), {.collective = Collective::barrier});
    }
}

SCENARIO(strict_refuses_habits) {
    const auto expect_refusal = [](const std::function<int(const Communicator&)>& habit) {
        const Communicator comm = with_errors_returned();
        expect(std::ranges::count(values_of_all_ranks(habit(comm)), MPI_ERR_NOT_SAME) > 0,
               "no rank had an error");
        expect_usable(comm);
    };
    expect_refusal([](const Communicator& comm) { return roomy_bcast(comm, 10, 20); });
    expect_refusal([](const Communicator& comm) { return mixed_sum(comm); });
    expect_refusal([](const Communicator& comm) {
        sparse_gatherv(comm, 0, 0);
        return class_of(MPI_Barrier(comm.handle()));
    });
}

SCENARIO(signedness_that_matters_is_an_error) {
    expect(mixed_sum(with_errors_returned(), MPI_MAX) == MPI_ERR_NOT_SAME, "the maximum was taken");
    values_of_all_ranks(0);
}

// The sizes are far enough apart for other trees, in which a rank waits for a peer that sends it
// nothing. That peer may have gone on to MPI_Recv.
SCENARIO(spare_room_leads_to_another_algorithm) {
    const Communicator comm = world().duplicate();
    run(comm, {.collective = Collective::barrier});
    for (const int root : {0, comm.size() - 1}) {
        for (const int sent : {1, 20'000}) {
            roomy_bcast(comm, sent, 2'000'000 >> comm.rank() % 5, root);
            values_of_all_ranks(0);
        }
    }
    expect_usable(comm);
}

// By then that peer may have freed the communicator, and with it the log that has the size. It may
// even be making the next, which gets the same id.
SCENARIO(spare_room_outlasts_the_other_ranks) {
    for (const bool goes_straight_on : {false, true}) {
        for (const int root : {0, 1}) {
            for (int roomy = 2; roomy < world().size(); ++roomy) {
                roomy_bcast(world().duplicate(), 3, world().rank() == roomy ? 40'000 : 3, root);
                if (!goes_straight_on) {
                    values_of_all_ranks(0);
                }
            }
        }
    }
    expect_usable(world().duplicate());
}

// A correct program, for a pipeline of three nodes. Rank 2 waits for rank 1, which has no call on
// record, and so looks at what rank 0 has sent for the gathers.
SCENARIO(later_messages_outlast_a_late_rank) {
    const Communicator comm = world().duplicate();
    for (const double end = MPI_Wtime() + 0.6; comm.rank() == 1 && MPI_Wtime() < end;) {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    roomy_bcast(comm, 3, 3);
    for (const int first : {10, 20}) {
        const int own = first + comm.rank();
        Ints all(comm.size(), spare);
        expect_served(Collective::gather, 1, [&] {
            MPI_Gather(&own, 1, MPI_INT, all.data(), 1, MPI_INT, 2, comm.handle());
        });
        expect(comm.rank() != 2 || all == ramp(comm.size(), first), "the blocks are wrong");
    }
}

// More calls than a log holds, so a rank that lags must still find the size.
SCENARIO(many_roomy_bcasts) {
    for (int round = 0; round < 400; ++round) {
        roomy_bcast(world(), 1 + round % 7, 100);
    }
}

// The communicator sees nothing else, so no set-up may wait for the idle rank. There are more turns
// than a match bits counts.
SCENARIO(only_skipped_calls) {
    const Communicator comm = world().duplicate();
    sparse_gatherv(world().duplicate(), 0, 0);
    for (int round = 0; round < 300; ++round) {
        sparse_gatherv(comm, round % 3 == 0 ? 1 : 0, round);
        if (round == 200) {
            expect_usable(comm);
        }
    }
}

// The last rank sends itself four ints, and has room for two.
SCENARIO(a_truncated_rank_leaves_the_communicator_usable) {
    const Communicator comm = with_errors_returned();
    const int odd = comm.size() - 1;
    const int room = comm.rank() == odd ? 2 : 4;
    const Ints fours(comm.size(), 4);
    const Ints ints = ramp(4 * comm.size(), 100 * comm.rank());
    Ints rooms = fours;
    rooms[comm.rank()] = room;
    Ints places = ramp(comm.size());
    std::ranges::for_each(places, [](int& place) { place *= 4; });
    Ints out;

    // `expected` is the first int from the odd rank, if this rank gets any.
    const auto check = [&](int at, int expected, auto blocking, auto non_blocking, auto persistent,
                           auto... arguments) {
        for (const Form form : all_forms) {
            std::ranges::fill(out, spare);
            MPI_Request request = MPI_REQUEST_NULL;
            int code = form == Form::blocking ? blocking(arguments..., comm.handle())
                       : form == Form::nonblocking
                           ? non_blocking(arguments..., comm.handle(), &request)
                           : persistent(arguments..., comm.handle(), MPI_INFO_NULL, &request);
            if (form == Form::persistent) {
                MPI_Start(&request);
            }
            code = code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code;
            if (request != MPI_REQUEST_NULL) {
                MPI_Request_free(&request);
            }
            expect(class_of(code) == (comm.rank() == odd ? MPI_ERR_TRUNCATE : MPI_SUCCESS),
                   "the error class is {}", class_of(code));
            expect(comm.rank() == odd || out[at] == expected, "a peer's data is wrong");
            expect(comm.rank() != odd || out.back() == spare, "it wrote beyond its room");
            expect_usable(comm);
        }
    };
    out.resize(ints.size());
    const int* in = ints.data();
    const int own = 100 * odd + 4 * comm.rank();
    check(0, spare, FORMS(Gather, gather), in, 4, MPI_INT, out.data(), room, MPI_INT, odd);
    check(0, spare, FORMS(Gatherv, gatherv), in, 4, MPI_INT, out.data(), rooms.data(),
          places.data(), MPI_INT, odd);
    check(0, own, FORMS(Scatter, scatter), in, 4, MPI_INT, out.data(), room, MPI_INT, odd);
    check(0, own, FORMS(Scatterv, scatterv), in, fours.data(), places.data(), MPI_INT, out.data(),
          room, MPI_INT, odd);
    check(4 * odd, 100 * odd, FORMS(Allgather, allgather), in, 4, MPI_INT, out.data(), room,
          MPI_INT);
    check(4 * odd, 100 * odd, FORMS(Allgatherv, allgatherv), in, 4, MPI_INT, out.data(),
          rooms.data(), places.data(), MPI_INT);
    check(4 * odd, own, FORMS(Alltoall, alltoall), in, 4, MPI_INT, out.data(), room, MPI_INT);
    check(4 * odd, own, FORMS(Alltoallv, alltoallv), in, fours.data(), places.data(), MPI_INT,
          out.data(), rooms.data(), places.data(), MPI_INT);
}

// The call after the empty one must not be taken for it.
SCENARIO(an_empty_scatter_meets_spare_room) {
    const Communicator comm = world().duplicate();
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        for (const int count : {0, 2, 0, 0, 3}) {
            const Ints all = ramp(count * comm.size() + 1);
            Ints own(5, spare);
            expect_served(Collective::scatter, 1, [&] {
                MPI_Request request = MPI_REQUEST_NULL;
                if (form == Form::blocking) {
                    MPI_Scatter(all.data(), count, MPI_INT, own.data(), 5, MPI_INT, 0,
                                comm.handle());
                } else {
                    MPI_Iscatter(all.data(), count, MPI_INT, own.data(), 5, MPI_INT, 0,
                                 comm.handle(), &request);
                }
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            });
            Ints wanted = ramp(count, count * comm.rank());
            wanted.resize(own.size(), spare);
            expect(own == wanted, "the block of {} is wrong", count);
        }
    }
    expect_usable(comm);
}

// The root's spare room is where the next rank's block goes, and the root comes last.
SCENARIO(spare_room_is_another_block) {
    run(world(), {.collective = Collective::barrier});
    const Ints own = ramp(2, 2 * world().rank());
    const Ints rooms(world().size(), 4);
    Ints places = ramp(world().size());
    std::ranges::for_each(places, [](int& place) { place *= 2; });
    Ints all(2 * places.size(), spare);
    usleep(world().rank() == 0 ? 20'000 : 0);
    expect_served(Collective::gatherv, 1, [&] {
        MPI_Gatherv(own.data(), 2, MPI_INT, all.data(), rooms.data(), places.data(), MPI_INT, 0,
                    MPI_COMM_WORLD);
    });
    expect(world().rank() != 0 || all == ramp(2 * world().size()), "the blocks are wrong");
}

// Every rank has room for a block from each of the others, and none sends any.
SCENARIO(nobody_sends_in_an_alltoallv) {
    const Communicator comm = with_errors_returned();
    const Ints none(comm.size(), 0);
    Ints rooms(comm.size(), 1);
    rooms[comm.rank()] = 0;
    Ints all(comm.size());
    expect(MPI_Alltoallv(none.data(), none.data(), none.data(), MPI_INT, all.data(), rooms.data(),
                         ramp(comm.size()).data(), MPI_INT, comm.handle()) != MPI_SUCCESS,
           "the call succeeded");
    values_of_all_ranks(0);
}

// The second call takes the path of a repeated one, which must see that its buffers now overlap.
SCENARIO(a_repeated_call_may_overlap) {
    constexpr int count = 5;
    const int ranks = world().size();
    for (int shift = -count - 1; shift <= count + 1; ++shift) {
        for (const int distance : {2 * count, shift}) {
            Ints ints = ramp(6 * count);
            int* in = &ints[std::size_t{2} * count];
            expect_served(Collective::scan, 1, [&] {
                MPI_Scan(in, in + distance, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            });
            for (int index = 0; index < count; ++index) {
                expect(in[distance + index] == (world().rank() + 1) * (2 * count + index),
                       "the sum is wrong at a distance of {} on {} ranks", distance, ranks);
            }
        }
    }
}

}  // namespace
}  // namespace gpu_tuned::test
