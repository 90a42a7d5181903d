// Revoked communicators and dead ranks, under mpirun --with-ft ulfm.
#include <mpi.h>
// It needs mpi.h first.
#include <mpi-ext.h>

#include <csignal>
#include <cstdio>

#include "support/bare_sum.hpp"
#include "support/messages.hpp"

#ifdef OMPI_HAVE_MPI_EXT_FTMPI

namespace gpu_tuned::test {
namespace {

constexpr int large_count = 600'000;

bool is_last_rank() { return world().rank() == world().size() - 1; }

MPI_Comm copy_of_world() {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

void progress_for(double seconds) {
    for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    }
}

void expect_class(int found, int wanted) {
    expect(found == wanted, "the call ended in error class {}, not {}", found, wanted);
}

// The last rank does `action` once the others are about to do `wait`, which it does not join.
void meanwhile(const std::function<void()>& action, const std::function<void()>& wait) {
    constexpr int tag = 7;
    if (is_last_rank()) {
        for (int rank = 0; rank < world().rank(); ++rank) {
            MPI_Recv(nullptr, 0, MPI_INT, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        progress_for(0.01);
        return action();
    }
    // Unlike MPI_Send it makes no progress, so the news cannot arrive before the wait begins.
    MPI_Request about_to = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_INT, world().size() - 1, tag, MPI_COMM_WORLD, &about_to);
    MPI_Request_free(&about_to);
    wait();
}

void shrink_and_sum(MPI_Comm comm, int survivors, Form form, Memory memory) {
    MPI_Comm shrunk = MPI_COMM_NULL;
    expect_class(MPIX_Comm_shrink(comm, &shrunk), MPI_SUCCESS);
    int ranks = 0;
    MPI_Comm_size(shrunk, &ranks);
    expect(ranks == survivors, "the shrunk communicator has {} ranks", ranks);
    BareSum(shrunk, form, memory, large_count).run_and_check();
    MPI_Comm_free(&shrunk);
    MPI_Comm_free(&comm);
}

void revoke_a_wait(Form form, Memory memory, int count, bool in_set_up) {
    now_testing(fmt::format("form {}, {} ints of {} memory{}", static_cast<int>(form), count,
                            name_of(memory), in_set_up ? ", in set-up" : ""));
    MPI_Comm comm = copy_of_world();
    {
        BareSum sum(comm, form, memory, count);
        if (!in_set_up) {
            sum.run_and_check();
        }
        meanwhile([&] { MPIX_Comm_revoke(comm); },
                  [&] {
                      sum.start();
                      expect_class(sum.finish(), MPIX_ERR_REVOKED);
                  });
        // Open MPI itself refuses a later blocking call, but not these.
        for (const Form later_form : {Form::nonblocking, Form::persistent}) {
            BareSum later(comm, later_form, memory, 1);
            later.start();
            expect_class(later.finish(), MPIX_ERR_REVOKED);
        }
    }
    shrink_and_sum(comm, world().size(), form, memory);
}

SCENARIO(revoking_ends_every_wait) {
    for (const Form form : all_forms) {
        for (const Memory memory : host_and_device()) {
            revoke_a_wait(form, memory, 2, true);
            revoke_a_wait(form, memory, 2, false);
            revoke_a_wait(form, memory, large_count, false);
        }
    }
}

// A call either succeeds with the right sums or fails, and then leaves its buffers alone.
SCENARIO(revoking_while_data_moves) {
    constexpr int rounds = 12;
    for (const Memory memory : host_and_device()) {
        for (int round = 0; round < rounds; ++round) {
            now_testing(fmt::format("round {} in {} memory", round, name_of(memory)));
            MPI_Comm comm = copy_of_world();
            BareSum(comm, Form::nonblocking, memory, 1).run_and_check();
            BareSum sum(comm, Form::nonblocking, memory, large_count, round);
            values_of_all_ranks(0);  // so that the revocation overtakes nobody's first call
            sum.start();
            if (world().rank() == round % world().size()) {
                progress_for(25e-6 * round * round);
                MPIX_Comm_revoke(comm);
            }
            if (const int error_class = sum.finish(); error_class != MPI_SUCCESS) {
                expect_class(error_class, MPIX_ERR_REVOKED);
            }
            sum.reuse_buffers();
            shrink_and_sum(comm, world().size(), Form::nonblocking, memory);
            expect(sum.output_is_as_reused(), "the output changed after the call had ended");
        }
    }
}

SCENARIO(revoking_ends_device_messages) {
    for (const std::size_t bytes : {std::size_t{251}, 3 * mebibyte}) {
        check_shift(Memory::device, Memory::device, bytes);
    }
    const Message message(Memory::device, 3 * mebibyte);
    const int last = world().size() - 1;
    for (const bool sends : {false, true}) {
        now_testing(sends ? "a send" : "a receive");
        MPI_Comm comm = copy_of_world();
        meanwhile([&] { MPIX_Comm_revoke(comm); },
                  [&] {
                      MPI_Request request =
                          sends ? message.isend(last, 0, comm) : message.irecv(last, 0, comm);
                      const int outcome = class_of(MPI_Wait(&request, MPI_STATUS_IGNORE));
                      // Open MPI 6 may drop a send before its rank hears of the revocation. It
                      // then reports success, as it does for a send from host memory.
                      if (!(OMPI_MAJOR_VERSION >= 6 && sends && outcome == MPI_SUCCESS)) {
                          expect_class(outcome, MPIX_ERR_REVOKED);
                      }
                  });
        shrink_and_sum(comm, world().size(), Form::blocking, Memory::device);
    }
}

SCENARIO(revoking_ends_the_agreement_on_a_launch) {
    const unsigned long long before = read_counter("in_kernel_calls");
    revoke_a_wait(Form::blocking, Memory::device, 1000, false);
    const unsigned long long kernels = read_counter("in_kernel_calls") - before;
    expect(kernels == 2, "{} calls ran in a kernel, not those before and after", kernels);
}

// It leaves MPI_COMM_WORLD without its last rank, so nothing can follow it.
SCENARIO(a_dead_rank_ends_a_wait) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm comm = copy_of_world();
    const Memory memory = device_if_any();
    {
        BareSum blocking(comm, Form::blocking, memory, large_count);
        BareSum pending(comm, Form::nonblocking, memory, large_count);
        blocking.run_and_check();
        pending.run_and_check();
        meanwhile([] { std::raise(SIGKILL); },
                  [&] {
                      pending.start();
                      blocking.start();
                      expect_class(blocking.finish(), MPIX_ERR_PROC_FAILED);
                      expect_class(pending.finish(), MPIX_ERR_PROC_FAILED);
                  });
    }
    shrink_and_sum(comm, world().size() - 1, Form::blocking, memory);
    std::puts("survived");
    std::fflush(stdout);
}

// Without --with-ft, Open MPI then agrees by allreduces of its own.
SCENARIO(shrinking_needs_no_fault_tolerance) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
    run(Communicator(comm), {.count = 100});
}

}  // namespace
}  // namespace gpu_tuned::test

#endif
