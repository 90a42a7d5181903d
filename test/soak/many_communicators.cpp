// Very many communicators at once.
#include <sys/resource.h>

#include <span>

#include "footprint.hpp"
#include "mixer.hpp"
#include "support/gpu.hpp"
#include "support/pml_tap.hpp"
#include "support/sums.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

std::vector<MPI_Comm> duplicates(std::size_t count) {
    now_testing(fmt::format("making {} communicators", count));
    std::vector<MPI_Comm> comms(count);
    for (MPI_Comm& comm : comms) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    }
    return comms;
}

void free_all(std::span<MPI_Comm> comms) {
    for (MPI_Comm& comm : comms) {
        MPI_Comm_free(&comm);
    }
}

void expect_within(std::string_view limit, std::size_t bytes) {
    expect(bytes <= read_size_parameter(limit), "{} bytes are more than {}", bytes, limit);
}

void expect_to_be_within_the_caps() {
    expect_within("shared_memory_limit", node_arena_bytes() / world().size());
    if (options().gpus) {
        expect_within("device_pool_limit", gpu::count("live_device_bytes"));
        // The pool and the pinned shared memory each have that limit.
        expect_within("pinned_pool_limit", gpu::count("live_pinned_bytes") / 2);
        // Shared memory is pinned in windows.
        expect_within("pinned_pool_limit", gpu::count("live_registrations") * 2 * mebibyte);
    }
}

SCENARIO(unused_communicators_take_nothing) {
    const auto split_and_free = [](int count, const std::function<void()>& while_alive) {
        for (int made = 0; made < count; ++made) {
            MPI_Comm comm = MPI_COMM_NULL;
            MPI_Comm_split(MPI_COMM_WORLD, 0, world().rank(), &comm);
            if (made % 1000 == 0) {
                now_testing(fmt::format("communicator {}", made));
                while_alive();
            }
            MPI_Comm_free(&comm);
        }
    };
    split_and_free(10, [] {});
    const Footprint early;
    expect_served(Collective::allgather, 10'000,
                  [&] { split_and_free(10'000, [&] { early.expect_no_growth(); }); });
    early.expect_no_growth();
    expect(gpu::count("live_allocations") == 0, "they took memory from the GPU runtime");
}

// The job must end next.
SCENARIO(communicators_are_left_to_finalize) {
    std::vector<MPI_Comm> comms = duplicates(500);
    {
        constexpr std::size_t most_bytes = 64 << 10;
        const Allocation input(Memory::device, most_bytes);
        const Allocation output(Memory::device, most_bytes);
        for (std::size_t index = 0; index < comms.size(); ++index) {
            check_sum(input.data(), output.data(), index % 4 == 0 ? most_bytes : 8, comms[index]);
        }
    }
    expect_to_be_within_the_caps();
    free_all(std::span(comms).first(comms.size() / 2));

    after_finalize([] {
        expect(mapped_shared_bytes() == 0, "shared memory outlived MPI_Finalize");
        for (const char* kind :
             {"live_allocations", "live_mappings", "live_registrations", "live_events"}) {
            expect(gpu::count(kind) == 0, "MPI_Finalize left {} {}", gpu::count(kind), kind);
        }
        expect(gpu::count("live_streams") == 1, "more than the program's own stream is left");
    });
}

// For a job whose shared_memory_limit is too low for them all.
SCENARIO(two_thousand_communicators_share_the_caps) {
    const SpacedWords lasting;
    Mixer mixer(world().next_seed(), lasting);
    const CallCounts before = calls_served();
    std::vector<MPI_Comm> comms = duplicates(2000);
    const std::size_t descriptors = open_descriptors();
    const std::size_t shared_bytes = node_arena_bytes();
    for (const Form form : {Form::blocking, Form::nonblocking}) {
        now_testing(fmt::format("{} calls", name_of(form)));
        for (MPI_Comm comm : comms) {
            mixer.call_on(comm, form);
        }
    }
    expect_to_be_within_the_caps();
    expect(open_descriptors() <= descriptors + 1, "they keep descriptors open");
    expect(node_arena_bytes() > shared_bytes + mebibyte, "none of them has shared memory");

    free_all(comms);
    comms = duplicates(1);
    const PmlTraffic traffic =
        pml_traffic_of([&] { mixer.call_on(comms.front(), Form::blocking); });
    expect(traffic.host_messages == 0, "they did not give their shared memory back");
    free_all(comms);
    expect_all_served(before, mixer.calls_made());
}

// What each of `count` things takes of a rank's heap and of its share of the node's arena.
void expect_each_to_take(std::size_t most_bytes, std::size_t count,
                         const std::function<void()>& make_one) {
    const auto bytes_now = [] {
        values_of_all_ranks(0);
        const std::size_t bytes = heap_bytes() + node_arena_bytes() / world().size();
        values_of_all_ranks(0);
        return bytes;
    };
    for (int warm_up = 0; warm_up < 10; ++warm_up) {
        make_one();
    }
    const std::size_t before = bytes_now();
    for (std::size_t made = 0; made < count; ++made) {
        make_one();
    }
    const std::size_t each = (bytes_now() - before) / count;
    expect(each <= most_bytes, "each takes {} bytes, and may take {}", each, most_bytes);
}

// On 8 ranks, where every rank talks to every other, on two connections and in two contexts.
SCENARIO(a_communicator_takes_kilobytes) {
    std::vector<Communicator> comms;
    expect_each_to_take(100 << 10, 40, [&] {
        const Communicator& comm = comms.emplace_back(world().duplicate());
        run(comm, Call{.count = 100'000});
        run(comm,
            Call{.collective = Collective::alltoall, .count = 1024, .form = Form::nonblocking});
    });
}

SCENARIO(a_persistent_request_takes_kilobytes) {
    constexpr int count = (64 << 10) / sizeof(Word);
    const std::vector<Word> input(count, word(world().rank(), 0));
    std::vector<Word> output(count);
    std::vector<MPI_Request> requests;
    expect_each_to_take(64 << 10, 100, [&] {
        PERSISTENT(Allreduce)(input.data(), output.data(), count, MPI_UINT64_T, MPI_SUM,
                              MPI_COMM_WORLD, MPI_INFO_NULL, &requests.emplace_back());
        output.back() = 0;
        expect_served(Collective::allreduce, 1, [&] {
            MPI_Start(&requests.back());
            MPI_Wait(&requests.back(), MPI_STATUS_IGNORE);
        });
        expect(output.back() == sum_of_words(world().size(), 0), "the sum is wrong");
    });
    for (MPI_Request& request : requests) {
        MPI_Request_free(&request);
    }
}

SCENARIO(first_calls_at_once_leave_descriptors_free) {
    const rlim_t most_descriptors = 4 * open_descriptors();
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit lowered{most_descriptors, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lowered);

    std::vector<MPI_Comm> comms =
        duplicates(4 * std::ranges::max(values_of_all_ranks(most_descriptors)));
    std::vector<Word> sums(comms.size());
    std::vector<MPI_Request> requests(comms.size());
    expect_served(Collective::allreduce, comms.size(), [&] {
        for (std::size_t index = 0; index < comms.size(); ++index) {
            sums[index] = word(world().rank(), index);
            MPI_Iallreduce(MPI_IN_PLACE, &sums[index], 1, MPI_UINT64_T, MPI_SUM, comms[index],
                           &requests[index]);
        }
    });
    for (int done = 0; done == 0;) {
        MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
        expect(open_descriptors() < most_descriptors * 7 / 8,
               "the program has few descriptors left");
    }
    for (std::size_t index = 0; index < sums.size(); ++index) {
        expect(sums[index] == sum_of_words(world().size(), index), "sum {} is wrong", index);
    }
    free_all(comms);
    setrlimit(RLIMIT_NOFILE, &usual);
}

}  // namespace
}  // namespace gpu_tuned::test
