// A node's shared memory where the system withholds it, and when ranks die. A job names a fault and
// then what is to work in spite of it. GPU_TUNED_TEST_FAULT names one that MPI_Init is to meet.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "../soak/footprint.hpp"
#include "common/descriptor_inbox.hpp"
#include "common/shm_region.hpp"
#include "refusals.hpp"
#include "support/words.hpp"

namespace gpu_tuned::test {
namespace {

// mpirun may instead name a peer that has lost its connection as the cause of the job's end.
void get_killed(int rank) {
    std::puts(fmt::format("rank {} gets SIGKILL", rank).c_str());
    std::fflush(stdout);
    std::raise(SIGKILL);
}

void broadcast_and_sum_16_mib() {
    constexpr int count = (16 << 20) / sizeof(Word);
    const int ranks = world().size();
    Words words(count);
    words.fill(0, count, words_of(world().rank()));
    expect_served(Collective::bcast, 1,
                  [&] { MPI_Bcast(words.data(), count, MPI_UINT64_T, 1, MPI_COMM_WORLD); });
    words.check(0, count, words_of(1));

    words.fill(0, count, words_of(world().rank()));
    expect_served(Collective::allreduce, 1, [&] {
        MPI_Allreduce(MPI_IN_PLACE, words.data(), count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    });
    words.check(0, count, [&](std::size_t index) { return sum_of_words(ranks, index); });
}

SCENARIO(large_calls_use_shared_memory) {
    const std::size_t before = mapped_shared_bytes();
    broadcast_and_sum_16_mib();
    expect(mapped_shared_bytes() > before, "this rank has read no peer's slots");
}

SCENARIO(large_calls_do_without_shared_memory) {
    broadcast_and_sum_16_mib();
    expect(arena_descriptor() < 0, "this rank has kept its arena");
}

// ---- Faults ----

SCENARIO(single_copies_are_refused) {
    refuse_system_call(SYS_process_vm_readv, EPERM);
    refuse_system_call(SYS_process_vm_writev, EPERM);
    expect(process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0) < 0, "the filter has no effect");
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): that fails the test
[[maybe_unused]] const bool has_fault_at_start = [] {
    const char* name = std::getenv("GPU_TUNED_TEST_FAULT");
    const char* own_rank = std::getenv("OMPI_COMM_WORLD_RANK");
    if (name == nullptr || own_rank == nullptr) {
        return false;
    }
    const std::string fault = fmt::format("rank_{}_", own_rank);
    const auto is_own = [&](const char* what) { return name == fault + what; };
    if (std::strcmp(name, "ranks_may_not_inspect_each_other") == 0) {
        forbid_inspection();
    } else if (is_own("cannot_attach")) {
        refuse_system_call(SYS_accept4, EACCES);
    } else if (is_own("can_commit_no_memory")) {
        // What the kernel answers at the commit limit, which is the whole machine's and not a
        // test's to set.
        refuse_system_call(SYS_fallocate, ENOSPC);
    } else if (is_own("is_killed_as_it_makes_the_arena")) {
        static const int rank = std::stoi(own_rank);
        trap_system_call(SYS_fchmod, [](int) { get_killed(rank); });
    }
    return true;
}();

SCENARIO(a_rank_is_killed_during_a_call) {
    const Call call = Call{.count = 1 << 20, .form = Form::nonblocking}.on(device_if_any());
    run(world(), call);
    expect(arena_descriptor() >= 0, "this rank has no arena");
    TestCase test_case(world(), call);
    values_of_all_ranks(0);
    test_case.start();
    if (world().rank() == 1) {
        get_killed(1);
    }
    test_case.finish();
}

// ---- Properties ----

SCENARIO(pages_are_committed_only_under_strict_overcommit) {
    const bool is_strict = std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
    const std::size_t committed = node_arena_bytes();
    expect(is_strict == (committed >= mapped_shared_bytes()), "{} of {} bytes are committed",
           committed, mapped_shared_bytes());
}

// It needs root.
SCENARIO(users_keep_out_of_each_others_regions) {
    constexpr uid_t nobody = 65534;
    const ShmRegion region(1 << 20);
    const auto attach = [&] { const ShmRegion attached(region.shm_handle()); };
    const pid_t child = fork();
    if (child == 0) {
        _exit(setuid(nobody) == 0 && is_refused("Permission denied", attach) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    expect(status == 0, "another user could attach");

    expect(fchown(region.shm_handle().descriptor, nobody, nobody) == 0, "fchown failed");
    expect(is_refused("another user", attach), "root attached to another user's region");
}

// It needs root. The other user plays each end in turn.
SCENARIO(users_pass_each_other_no_descriptor) {
    constexpr uid_t nobody = 65534;
    const DescriptorInbox own;
    const auto as_nobody = [](auto action) {
        expect(seteuid(nobody) == 0, "seteuid failed");
        action();
        expect(seteuid(0) == 0, "seteuid failed");
    };
    as_nobody([&] {
        expect(is_refused("another user", [&] { send_descriptor(STDIN_FILENO, own.name()); }),
               "a descriptor was sent to another user");
    });
    send_descriptor(STDIN_FILENO, own.name());
    expect(own.receive().get() >= 0, "another user's connection was in the way");
    send_descriptor(STDIN_FILENO, own.name());
    as_nobody([&] {
        expect(is_refused("cannot reach it", [&] { return own.receive(); }),
               "a descriptor was taken from another user");
    });
}

}  // namespace
}  // namespace gpu_tuned::test
