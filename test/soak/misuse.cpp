// Mistakes of a program that make the component go wrong. They show that a sanitizer is watching.
#include <atomic>
#include <thread>

#include "support/words.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

SCENARIO(a_buffer_is_too_short) {
    const std::vector<Word> addends(3);
    std::vector<Word> sums(4);
    MPI_Reduce_local(addends.data(), sums.data(), 4, MPI_UINT64_T, MPI_SUM);
}

SCENARIO(a_request_is_lost) {
    MPI_Request request = MPI_REQUEST_NULL;
    // On a thread, whose stack does not outlive it to keep a pointer.
    std::jthread([&] {
        PERSISTENT(Barrier)(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        request = MPI_REQUEST_NULL;
    }).join();
}

// They take turns, but by a flag that is hidden from the sanitizer as long as it is relaxed.
SCENARIO(threads_share_a_communicator) {
    const auto sum = [] {
        Word value = 0;
        // An allreduce would only be a copy, with no state to race on.
        MPI_Scan(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_SELF);
    };
    sum();
    std::atomic<bool> has_had_its_turn = false;
    const std::jthread other([&] {
        sum();
        has_had_its_turn.store(true, std::memory_order_relaxed);
    });
    while (!has_had_its_turn.load(std::memory_order_relaxed)) {
        std::this_thread::yield();
    }
    sum();
}

}  // namespace
}  // namespace gpu_tuned::test
