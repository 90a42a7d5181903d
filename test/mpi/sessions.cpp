// sessions in-turn|watched|overlapping|beside-the-world|threads [--gpus]
// MPI Sessions. It is a program of its own, since run_scenarios begins with MPI_Init.
#include <dlfcn.h>
#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <thread>

#include "mpi_job/failure.hpp"
#include "mpi_job/tool_interface.hpp"
#include "support/bare_sum.hpp"

#if OMPI_MAJOR_VERSION >= 5

namespace {

using namespace gpu_tuned;
using namespace gpu_tuned::job;
using gpu_tuned::test::BareSum;

Memory memory = Memory::host;

// A session, and a communicator of all processes.
class Party {
public:
    explicit Party(const char* name, const char* thread_level = "MPI_THREAD_SINGLE") {
        now_in(name);
        MPI_Info info = MPI_INFO_NULL;
        MPI_Info_create(&info);
        MPI_Info_set(info, "thread_level", thread_level);
        MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session_);
        MPI_Info_free(&info);
        MPI_Group group = MPI_GROUP_NULL;
        MPI_Group_from_session_pset(session_, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm_);
        MPI_Group_free(&group);
    }
    Party(const Party&) = delete;
    Party& operator=(const Party&) = delete;
    // Rank 0 is late, and the simulator objects if GPU memory that it still maps is freed.
    ~Party() {
        int rank = 0;
        MPI_Comm_rank(comm_, &rank);
        MPI_Barrier(comm_);
        std::this_thread::sleep_for(std::chrono::milliseconds(rank == 0 ? 200 : 0));
        MPI_Comm_free(&comm_);
        MPI_Session_finalize(&session_);
    }

    [[nodiscard]] MPI_Comm comm() const { return comm_; }

private:
    MPI_Session session_ = MPI_SESSION_NULL;
    MPI_Comm comm_ = MPI_COMM_NULL;
};

// MPI_T, which tells who served a call.
struct Watch {
    Watch() { open_tool_interface(MPI_THREAD_SINGLE); }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { close_tool_interface(); }
};

// A derived datatype carries its layout as an attribute, whose key goes with the last session.
void broadcast_with_gaps(MPI_Comm comm, int rank) {
    MPI_Datatype every_other = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    Allocation buffer(memory, 3 * sizeof(int));
    buffer.write(0, std::vector{rank + 1, rank + 2, rank + 3});
    const unsigned long long before = read_counter(Collective::bcast, "calls");
    MPI_Bcast(buffer.data(), 1, every_other, 0, comm);
    expect(read_counter(Collective::bcast, "calls") == before + 1, "gpu_tuned did not serve bcast");
    expect(buffer.read<int>(0, 3) == std::vector{1, rank + 2, 3}, "bcast gave other values");
    MPI_Type_free(&every_other);
}

void exercise(MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    if (memory != Memory::host) {
        gpu_runtime().select(rank % gpu_runtime().gpu_count());
    }
    for (const Form form : all_forms) {
        for (const int count : {1, 300'000}) {
            BareSum(comm, form, memory, count).run_and_check();
        }
    }
    broadcast_with_gaps(comm, rank);
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(comm, rank % 2, -rank, &half);
    BareSum(half, Form::blocking, memory, 1000).run_and_check();
    MPI_Comm_free(&half);
}

// Open MPI closes the component after each.
void in_turn() {
    for (const char* name : {"first", "second", "third"}) {
        const Party party(name);
        const Watch watch;
        exercise(party.comm());
    }
}

// MPI_T keeps the component open beyond the session. With ob1, Open MPI cannot begin another then.
void watched() {
    const Watch watch;
    exercise(Party("only").comm());
}

void overlapping() {
    auto first = std::make_unique<Party>("first");
    const Party second("second");
    const Watch watch;
    BareSum pending(second.comm(), Form::nonblocking, memory, 300'000);
    pending.start();
    exercise(first->comm());
    first.reset();
    expect(pending.finish() == MPI_SUCCESS, "the pending call failed");
    exercise(second.comm());
}

void beside_the_world() {
    const Party before("before");
    const Watch watch;
    exercise(before.comm());
    MPI_Init(nullptr, nullptr);
    exercise(MPI_COMM_WORLD);
    exercise(Party("during").comm());
    MPI_Finalize();
    exercise(before.comm());
}

// The component starts without threads. Its counter then loses no call only if it notices them.
void threads() {
    constexpr int thread_count = 3;
    constexpr int calls = 2000;
    // Open MPI 6 grants a session no more than the first one has.
    const Party first("first",
                      OMPI_MAJOR_VERSION >= 6 ? "MPI_THREAD_MULTIPLE" : "MPI_THREAD_SINGLE");
    const Watch watch;
    exercise(first.comm());
    const Party multiple("multiple", "MPI_THREAD_MULTIPLE");
    std::vector<MPI_Comm> comms(thread_count);
    for (MPI_Comm& comm : comms) {
        MPI_Comm_dup(multiple.comm(), &comm);
    }
    int ranks = 0;
    MPI_Comm_size(multiple.comm(), &ranks);
    const auto count_ranks = [ranks](MPI_Comm comm) {
        for (int call = 0; call < calls; ++call) {
            int sum = call;
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            expect(sum == call * ranks, "call {} gave {}", call, sum);
        }
    };
    const unsigned long long before = read_counter(Collective::allreduce, "calls");
    {
        std::vector<std::jthread> running;
        running.reserve(comms.size());
        for (MPI_Comm comm : comms) {
            running.emplace_back(count_ranks, comm);
        }
    }
    const unsigned long long served = read_counter(Collective::allreduce, "calls") - before;
    expect(served == thread_count * calls, "gpu_tuned counted {} calls", served);
    for (MPI_Comm& comm : comms) {
        MPI_Comm_free(&comm);
    }
}

void await_all_ranks(const char* file) {
    static std::uintmax_t arrivals = 0;
    std::ofstream(file, std::ios::app) << '.';
    arrivals += std::stoul(std::getenv("OMPI_COMM_WORLD_SIZE"));
    while (std::filesystem::file_size(file) < arrivals) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

}  // namespace

// On Debian 13, the fence that begins a second session does not wait for a rank that is between
// sessions, and now and then never ends for one, with or without the component. On one node, a file
// that GPU_TUNED_TEST_BARRIER names can take its place.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int PMIx_Fence_nb(void* ranks, std::size_t rank_count,
                                                            void* info, std::size_t info_count,
                                                            void (*callback)(int, void*),
                                                            void* state) {
    if (const char* file = std::getenv("GPU_TUNED_TEST_BARRIER")) {
        await_all_ranks(file);
        callback(0, state);
        return 0;
    }
    const auto real = reinterpret_cast<decltype(&PMIx_Fence_nb)>(dlsym(RTLD_NEXT, "PMIx_Fence_nb"));
    return real(ranks, rank_count, info, info_count, callback, state);
}

int main(int argc, char** argv) {
    const std::map<std::string_view, void (*)()> programs{{"in-turn", in_turn},
                                                          {"watched", watched},
                                                          {"overlapping", overlapping},
                                                          {"beside-the-world", beside_the_world},
                                                          {"threads", threads}};
    const bool gpus = argc == 3 && std::string_view(argv[2]) == "--gpus";
    if ((argc != 2 && !gpus) || !programs.contains(argv[1])) {
        std::fputs("usage: sessions PROGRAM [--gpus]\n", stderr);
        return 2;
    }
    if (gpus) {
        const std::string failure = load_gpu_runtime("libamdhip64.so.5");
        expect(failure.empty(), "{}", failure);
        gpu_runtime().select(0);
        memory = Memory::device;
    }
    programs.at(argv[1])();
    std::puts("done");
}

#else

int main() {
    std::fputs("MPI Sessions need Open MPI 5\n", stderr);
    return EXIT_FAILURE;
}

#endif
