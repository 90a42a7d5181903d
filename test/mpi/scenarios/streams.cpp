// Calls beside the program's own GPU work: on the default stream, on others, and being captured.
#include <thread>

#include "support/gpu.hpp"
#include "support/sums.hpp"
#include "support/words.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

constexpr void* default_stream = GpuRuntime::default_stream;

// Buffers whose contents are still to be written by the default stream.
class LateBuffers {
public:
    explicit LateBuffers(std::size_t bytes) : count_(bytes / sizeof(Word)) {}

    [[nodiscard]] int count() const { return static_cast<int>(count_); }
    [[nodiscard]] void* input() const { return input_.data(); }
    [[nodiscard]] void* output() const { return output_.data(); }

    // A call that does not wait reads the last round's input, and has its result overwritten.
    void queue_writes() {
        source_.fill(0, count_, words_of(world().rank(), ++round_));
        for (void* buffer : {input(), output()}) {
            gpu_runtime().queue_copy(buffer, source_.data(), count_ * sizeof(Word), default_stream);
        }
    }

    void expect_words_of(int rank) const {
        gpu_runtime().synchronise(default_stream);
        output_.check(0, count_, words_of(rank, round_));
    }
    void expect_sum() const {
        gpu_runtime().synchronise(default_stream);
        output_.check(0, count_, [&](std::size_t index) {
            return sum_of_words(world().size(), round_ + index);
        });
    }

    void sum(MPI_Comm comm = MPI_COMM_WORLD) const {
        expect_served(Collective::allreduce, 1, [&] {
            MPI_Allreduce(input(), output(), count(), MPI_UINT64_T, MPI_SUM, comm);
        });
    }
    [[nodiscard]] MPI_Request start_sum() const {
        MPI_Request request = MPI_REQUEST_NULL;
        expect_served(Collective::allreduce, 1, [&] {
            MPI_Iallreduce(input(), output(), count(), MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD,
                           &request);
        });
        return request;
    }

private:
    std::size_t count_;
    std::size_t round_ = 0;
    Words source_{count_};
    Words input_{count_};
    Words output_{count_};
};

void wait(MPI_Request& request) { MPI_Wait(&request, MPI_STATUS_IGNORE); }

// A first call allocates and opens, which may wait for the whole GPU and so hide a fault.
constexpr int rounds = 3;

SCENARIO(calls_follow_the_default_stream) {
    for (const std::size_t bytes : bytes_of_each_size_class) {
        LateBuffers buffers(bytes);
        MPI_Request persistent = MPI_REQUEST_NULL;
        PERSISTENT(Allreduce)(buffers.input(), buffers.output(), buffers.count(), MPI_UINT64_T,
                              MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
        for (int round = 0; round < rounds; ++round) {
            now_testing(fmt::format("round {} of {} bytes", round, bytes));
            buffers.queue_writes();
            buffers.sum();
            buffers.expect_sum();

            buffers.queue_writes();
            MPI_Request request = buffers.start_sum();
            wait(request);
            buffers.expect_sum();

            buffers.queue_writes();
            expect_served(Collective::allreduce, 1, [&] { MPI_Start(&persistent); });
            wait(persistent);
            buffers.expect_sum();

            buffers.queue_writes();
            expect_served(Collective::bcast, 1, [&] {
                MPI_Bcast(buffers.output(), buffers.count(), MPI_UINT64_T, 1, MPI_COMM_WORLD);
            });
            buffers.expect_words_of(1);
        }
        MPI_Request_free(&persistent);
    }
}

SCENARIO(a_ring_in_a_kernel_follows_the_default_stream) {
    const Switch device_flags("device_flags", true);
    const Communicator comm = world().forced({algorithm_named(Collective::allreduce, "ring")});
    LateBuffers buffers(4096);
    const unsigned long long before = read_counter("in_kernel_calls");
    for (int round = 0; round < rounds; ++round) {
        buffers.queue_writes();
        buffers.sum(comm.handle());
        buffers.expect_sum();
    }
    expect(read_counter("in_kernel_calls") == before + rounds, "the calls did not run in a kernel");
}

// Each rank gets the block of `source` alone. `counter` counts such calls.
void gather_late_block(auto allgather, auto allgather_init, MPI_Comm comm, int source,
                       const char* counter) {
    LateBuffers buffers(4096);
    MPI_Request request = MPI_REQUEST_NULL;
    allgather_init(buffers.input(), buffers.count(), MPI_UINT64_T, buffers.output(),
                   buffers.count(), MPI_UINT64_T, comm, MPI_INFO_NULL, &request);
    const unsigned long long before = read_counter(counter);
    for (int round = 0; round < rounds; ++round) {
        buffers.queue_writes();
        allgather(buffers.input(), buffers.count(), MPI_UINT64_T, buffers.output(), buffers.count(),
                  MPI_UINT64_T, comm);
        buffers.expect_words_of(source);

        buffers.queue_writes();
        MPI_Start(&request);
        wait(request);
        buffers.expect_words_of(source);
    }
    expect(read_counter(counter) == before + 2ULL * rounds, "they are not among its {}", counter);
    MPI_Request_free(&request);
}

SCENARIO(neighbours_follow_the_default_stream) {
    const int next = (world().rank() + 1) % world().size();
    const int previous = (world().rank() + world().size() - 1) % world().size();
    const int weight = 1;
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &weight, 1, &next, &weight,
                                   MPI_INFO_NULL, 0, &handle);
    const Communicator ring(handle);
    gather_late_block(MPI_Neighbor_allgather, PERSISTENT(Neighbor_allgather), handle, previous,
                      "neighbor_allgather_calls");
}

// On an inter-communicator between the first two ranks.
SCENARIO(staged_calls_follow_the_default_stream) {
    if (const int other = 1 - world().rank(); other >= 0) {
        MPI_Comm pair = MPI_COMM_NULL;
        MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, other, 0, &pair);
        gather_late_block(MPI_Allgather, PERSISTENT(Allgather), pair, other, "staged_calls");
        MPI_Comm_free(&pair);
    }
}

// Later work may be waiting for the result. The second request has to queue behind the first.
SCENARIO(requests_do_not_wait_for_later_work) {
    std::array buffers{LateBuffers(8), LateBuffers(8)};
    const Words unrelated(2);
    for (int round = 0; round < rounds; ++round) {
        buffers[0].queue_writes();
        buffers[1].queue_writes();
        gpu::reset_counts();
        std::array requests{buffers[0].start_sum(), buffers[1].start_sum()};
        expect(gpu::count("hipStreamSynchronize") == 0, "a non-blocking call blocked");
        gpu_runtime().queue_copy(static_cast<Word*>(unrelated.data()) + 1, unrelated.data(),
                                 sizeof(Word), default_stream);
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        expect(round == 0 || gpu::count("queued") == 1, "they waited for work that came later");
        buffers[0].expect_sum();
        buffers[1].expect_sum();
    }
}

// Sums while each of the streams has a copy queued, and says how many still have.
std::uint64_t work_left_after_a_sum(const std::vector<void*>& streams) {
    const Allocation data(Memory::device, 8);
    const Allocation unrelated(Memory::device, 2);
    check_sum(data.data(), data.data(), 8);
    const FloatSum sum{data.data(), data.data(), 8};
    sum.fill();
    for (void* stream : streams) {
        gpu_runtime().queue_copy(unrelated.data(), unrelated.data() + 1, 1, stream);
    }
    expect_served(Collective::allreduce, 1, [&] { sum.run(); });
    const std::uint64_t left = gpu::count("queued");
    expect(sum.fault().empty(), "{}", sum.fault());
    return left;
}

// For a job that has turned coll_gpu_tuned_wait_for_default_stream off.
SCENARIO(calls_ignore_the_default_stream) {
    expect(work_left_after_a_sum({default_stream}) == 1, "it waited for the default stream");
}

// For the job's first device buffers, so that these streams take HIP's hardware queues first.
SCENARIO(calls_overtake_the_programs_streams) {
    std::vector<void*> streams(8);
    std::ranges::generate(streams, [] { return gpu::create_stream(false); });
    expect(work_left_after_a_sum(streams) == streams.size(), "it waited for one of them");
}

// For the job's first device buffers, so that the component has to allocate, pin, open and load.
SCENARIO(calls_leave_a_capture_alone) {
    constexpr int global_mode = 0;
    for (const bool is_blocking : {false, true}) {
        for (const std::size_t bytes : bytes_of_each_size_class) {
            LateBuffers buffers(bytes);
            void* stream = gpu::create_stream(is_blocking);
            buffers.queue_writes();
            const SharedLibrary& runtime = gpu_runtime().library();
            std::thread([&] {
                runtime.require("hipStreamBeginCapture", stream, global_mode);
            }).join();
            buffers.sum(world().duplicate().handle());
            void* graph = nullptr;
            runtime.require("hipStreamEndCapture", stream, &graph);
            buffers.expect_sum();

            int mode = global_mode;
            runtime.require("hipThreadExchangeStreamCaptureMode", &mode);
            expect(mode == global_mode, "the thread's capture mode was changed");
        }
    }
}

}  // namespace
}  // namespace gpu_tuned::test
