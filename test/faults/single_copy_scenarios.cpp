// Counts what the component moves by cross-memory attach, where that is allowed and where not.
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <numeric>

#include "refusals.hpp"
#include "support/variants.hpp"
#include "support/words.hpp"

namespace gpu_tuned::test {
namespace {

constexpr int count = 50'001;  // of words in a block: a few pieces and a bit
constexpr std::uint64_t block_bytes = count * sizeof(Word);

std::atomic<std::uint64_t> attempts = 0;
std::atomic<std::uint64_t> moved_bytes = 0;

// The first range is the payload, and any other a token.
ssize_t counted(long call, pid_t pid, const iovec* local, unsigned long local_count,
                const iovec* remote, unsigned long remote_count, unsigned long flags) {
    const ssize_t moved = syscall(call, pid, local, local_count, remote, remote_count, flags);
    ++attempts;
    moved_bytes += moved > 0 ? local->iov_len : 0;
    return moved;
}

// A container's filter is in place before MPI_Init.
[[gnu::constructor]] void make_calls_fatal() {
    const char* calls = std::getenv("GPU_TUNED_TEST_FATAL_CALLS");
    if (calls != nullptr) {
        trap_system_call(SYS_process_vm_writev, SIG_DFL);
        if (std::string_view(calls) == "reads_and_writes") {
            trap_system_call(SYS_process_vm_readv, SIG_DFL);
        }
    }
}

std::uint64_t sum_over_ranks(std::uint64_t value) {
    const std::vector<std::uint64_t> values = values_of_all_ranks(value);
    return std::reduce(values.begin(), values.end());
}

// The bytes that all ranks together move by single copy.
std::uint64_t moved_in(Collective collective, const std::function<void()>& call) {
    const std::uint64_t before = moved_bytes;
    expect_served(collective, 1, call);
    return sum_over_ranks(moved_bytes - before);
}

std::uint64_t moved_in_alltoall() {
    const int ranks = world().size();
    Words input(std::size_t{count} * ranks);
    Words output(std::size_t{count} * ranks);
    input.fill(0, std::size_t{count} * ranks, words_of(world().rank()));
    const std::uint64_t moved = moved_in(Collective::alltoall, [&] {
        MPI_Alltoall(input.data(), count, MPI_UINT64_T, output.data(), count, MPI_UINT64_T,
                     MPI_COMM_WORLD);
    });
    for (int peer = 0; peer < ranks; ++peer) {
        output.check(std::size_t{count} * peer, count,
                     words_of(peer, std::size_t{count} * world().rank()));
    }
    return moved;
}

std::uint64_t moved_in_igather() {
    const int ranks = world().size();
    Words input(count);
    Words output(std::size_t{count} * ranks);
    input.fill(0, count, words_of(world().rank()));
    output.fill(0, std::size_t{count} * ranks, words_of(ranks));
    const std::uint64_t moved = moved_in(Collective::gather, [&] {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Igather(input.data(), count, MPI_UINT64_T, output.data(), count, MPI_UINT64_T, 0,
                    MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    for (int peer = 0; world().rank() == 0 && peer < ranks; ++peer) {
        output.check(std::size_t{count} * peer, count, words_of(peer));
    }
    return moved;
}

std::uint64_t moved_in_bcast() {
    Words words(count);
    words.fill(0, count, words_of(world().rank()));
    const std::uint64_t moved = moved_in(Collective::bcast, [&] {
        MPI_Bcast(words.data(), count, MPI_UINT64_T, 1, MPI_COMM_WORLD);
    });
    words.check(0, count, words_of(1));
    return moved;
}

// Its buffers are large enough for the copies to bypass the cache, and its blocks start mid-line.
SCENARIO(a_huge_output_arrives_whole) { run(world(), {Collective::alltoall, 2'200'003}); }

void expect_blocks(std::uint64_t moved, int blocks, const char* call) {
    expect(moved == blocks * block_bytes, "{} moved {} bytes by single copy, not {}", call, moved,
           blocks * block_bytes);
}

// A link's first few long messages are single copies whatever they cost.
SCENARIO(long_messages_are_copied_once) {
    const int peers = world().size() - 1;
    MPI_Barrier(MPI_COMM_WORLD);
    expect_blocks(moved_in_alltoall(), (peers + 1) * peers, "alltoall");
    expect_blocks(moved_in_igather(), peers, "igather");
    expect_blocks(moved_in_bcast(), peers == 1 ? 1 : 0, "bcast");
}

SCENARIO(long_messages_go_through_slots) {
    expect_blocks(moved_in_alltoall(), 0, "alltoall");
    expect_blocks(moved_in_igather(), 0, "igather");
    expect_blocks(moved_in_bcast(), 0, "bcast");
    const std::uint64_t before = attempts;
    (void)moved_in_alltoall();
    expect(attempts == before, "a link that was refused has tried again");
}

SCENARIO(single_copy_has_been_tried) {
    expect(attempts > 0, "this rank has never asked the kernel");
}

SCENARIO(every_algorithm_that_only_copies) {
    for (const Collective collective : all_collectives()) {
        if (has_op(collective) || collective == Collective::barrier) {
            continue;
        }
        for (const Algorithm& algorithm : algorithms_of(collective)) {
            const Communicator comm = world().forced({.algorithm = &algorithm});
            run_variants(comm, {collective, 100'003}, next_variants(3));
        }
    }
}

SCENARIO(both_ways_are_timed) {
    constexpr int calls = 8;
    int in_slots = 0;
    for (int call = 0; call < calls; ++call) {
        in_slots += moved_in_alltoall() == 0 ? 1 : 0;
    }
    expect(in_slots > 0 && in_slots < calls, "{} of {} calls used slots", in_slots, calls);
}

}  // namespace
}  // namespace gpu_tuned::test

// These take the place of the C library's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" ssize_t process_vm_readv(pid_t pid, const iovec* local, unsigned long local_count,
                                    const iovec* remote, unsigned long remote_count,
                                    unsigned long flags) noexcept {
    return gpu_tuned::test::counted(SYS_process_vm_readv, pid, local, local_count, remote,
                                    remote_count, flags);
}

extern "C" ssize_t process_vm_writev(pid_t pid, const iovec* local, unsigned long local_count,
                                     const iovec* remote, unsigned long remote_count,
                                     unsigned long flags) noexcept {
    return gpu_tuned::test::counted(SYS_process_vm_writev, pid, local, local_count, remote,
                                    remote_count, flags);
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
