// The paths of point-to-point messages, and the cases that the random test does not make.
#include "support/messages.hpp"

#include <deque>
#include <filesystem>
#include <thread>

#include "support/memory.hpp"

namespace gpu_tuned::test {
namespace {

SCENARIO(a_long_message_takes_one_gpu_copy) {
    for (const std::size_t bytes : {std::size_t{20'000}, 9 * mebibyte}) {
        const Traffic traffic = check_shift(Memory::device, Memory::device, bytes);
        expect(traffic.through_host == 0, "{} bytes went through the host", traffic.through_host);
        const std::uint64_t copies = gpu::count("operations") - 1;  // one has read the result
        expect(copies == 1, "the GPU made {} copies", copies);
    }
    expect(check_shift(Memory::device, Memory::device, 64).through_host > 0, "it was not staged");
}

SCENARIO(memory_that_cannot_be_shared_is_sent_all_the_same) {
    constexpr std::size_t bytes = 5 * mebibyte;
    expect_fast_path(check_shift(Memory::pool, Memory::device, bytes));
    check_shift(Memory::managed, Memory::pool, bytes);
}

SCENARIO(messages_do_without_ipc) {
    for (const char* function : {"hipIpcGetMemHandle", "hipIpcOpenMemHandle"}) {
        gpu::set_failing(function, true);
        expect(check_shift(Memory::device, Memory::device, 5 * mebibyte).through_host > 0,
               "it was not staged");
        gpu::set_failing(function, false);
    }
}

// With a pinned_pool_limit of 16 MiB. All are posted before any is waited for.
void check_bounded_staging(Memory from, std::size_t messages, std::size_t bytes) {
    now_testing(fmt::format("{} messages of {} bytes", messages, bytes));
    const bool sends = world().rank() == 0;
    const Message all(sends ? from : Memory::device, messages * bytes, sends ? 1 : 0);
    const ScratchLimit resident(Memory::host, 24 * mebibyte);
    std::vector<MPI_Request> requests(messages);
    expect_messages(sends ? messages * one_if_on_gpu(from) : 0, sends ? 0 : messages, [&] {
        for (std::size_t i = 0; i < messages; ++i) {
            void* const data = all.data() + i * bytes;
            const int count = static_cast<int>(bytes);
            sends ? MPI_Isend(data, count, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i])
                  : MPI_Irecv(data, count, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
        wait_for(requests);
    });
    resident.check();
    expect(gpu::count("live_pinned_bytes") <= 16 * mebibyte, "it pinned too much");
    all.expect_seed(1);
}

SCENARIO(staging_is_bounded) {
    check_bounded_staging(Memory::device, 1, 96 * mebibyte);
    check_bounded_staging(Memory::host, 1, 96 * mebibyte);
    check_bounded_staging(Memory::device, 96, mebibyte);
    check_bounded_staging(Memory::host, 96, mebibyte);
}

// The receiver has the first bytes on its GPU before the sender has read the last from its own.
SCENARIO(staging_overlaps_the_transfer) {
    constexpr std::size_t bytes = 32 * mebibyte;
    const bool sends = world().rank() == 0;
    const Message message(Memory::device, bytes, sends ? 1 : 0);
    gpu::reset_counts();
    MPI_Request request = sends ? message.isend(1) : message.irecv(0);
    int done = 0;
    if (sends) {
        MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        const std::uint64_t read = gpu::count("bytes_device_to_host");
        expect(read > 0 && read < bytes, "the sender had read {} bytes by then", read);
    } else {
        while (gpu::count("bytes_host_to_device") == 0) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        MPI_Ssend(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
    }
    wait_for({request});
    message.expect_seed(1);
}

// As on stock Open MPI, where programs have come to rely on it.
SCENARIO(short_sends_end_before_their_receives) {
    for (const std::size_t bytes : {std::size_t{1}, placeholder_bytes, std::size_t{200}}) {
        const Message sent(Memory::device, bytes, world().rank());
        const Message received(Memory::device, bytes, 99);
        expect_messages(1, 1, [&] {
            MPI_Send(sent.data(), sent.count(), MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD);
            wait_for({received.irecv(previous_rank())});
        });
        received.expect_seed(previous_rank());
    }
}

SCENARIO(a_synchronous_send_waits_for_its_receive) {
    for (const Memory memory : host_and_device()) {
        for (const std::size_t bytes : bytes_of_each_way) {
            const Message sent(memory, bytes, world().rank());
            const Message received(memory, bytes, 99);
            MPI_Request request = MPI_REQUEST_NULL;
            expect_messages(one_if_on_gpu(memory), 0, [&] {
                MPI_Issend(sent.data(), sent.count(), MPI_BYTE, next_rank(), 9, MPI_COMM_WORLD,
                           &request);
            });
            MPI_Status status;
            MPI_Probe(previous_rank(), 9, MPI_COMM_WORLD, &status);
            int count = 0;
            MPI_Get_count(&status, MPI_BYTE, &count);
            expect(count == sent.count(), "the probe found {} bytes of {}", count, bytes);
            MPI_Barrier(MPI_COMM_WORLD);
            int done = 0;
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            expect(done == 0, "a send of {} bytes ended before its receive", bytes);
            MPI_Barrier(MPI_COMM_WORLD);
            wait_for({request, received.irecv(previous_rank(), 9)});
            received.expect_seed(previous_rank());
        }
    }
}

SCENARIO(an_empty_device_buffer_truncates) {
    const Communicator comm = world().duplicate();
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    const Message sent(Memory::host, 100'000);
    const Message untouched(Memory::device, 100'000, 1);
    MPI_Request request = sent.isend(next_rank(), 0, comm.handle());
    const int code = MPI_Recv(untouched.data(), 0, MPI_BYTE, previous_rank(), 0, comm.handle(),
                              MPI_STATUS_IGNORE);
    wait_for({request});
    expect(class_of(code) == MPI_ERR_TRUNCATE, "it ended in error class {}", class_of(code));
    untouched.expect_seed(1);
    check_shift(Memory::host, Memory::device, 8, comm.handle());
}

SCENARIO(messages_follow_the_default_stream) {
    for (const std::size_t bytes : bytes_of_each_way) {
        const Message fresh(Memory::device, bytes, world().rank());
        const Message sent(Memory::device, bytes, 98);
        const Message received(Memory::device, bytes, 99);
        for (const Message* late : {&sent, &received}) {
            gpu_runtime().queue_copy(late->data(), fresh.data(), bytes, GpuRuntime::default_stream);
        }
        expect_messages(
            1, 1, [&] { wait_for({received.irecv(previous_rank()), sent.isend(next_rank())}); });
        gpu_runtime().synchronise(GpuRuntime::default_stream);
        received.expect_seed(previous_rank());
    }
}

// Without --gpus.
SCENARIO(only_one_rank_has_a_gpu_runtime) {
    const bool has_gpu = world().rank() == 0;
    allow_runtime();
    if (has_gpu) {
        gpu::load();
        gpu_runtime().select(0);
    }
    for (const std::size_t bytes : bytes_of_each_way) {
        const Memory memory = has_gpu ? Memory::device : Memory::host;
        const Message sent(memory, bytes, world().rank());
        const Message received(memory, bytes, 99);
        expect_messages(one_if_on_gpu(memory), one_if_on_gpu(memory), [&] {
            wait_for({received.irecv(previous_rank()), sent.isend(next_rank())});
        });
        received.expect_seed(previous_rank());
    }
}

SCENARIO(messages_may_overtake) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_allow_overtaking", "true");
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    for (const std::size_t bytes : bytes_of_each_way) {
        check_shift(Memory::device, Memory::device, bytes, comm);
    }
    check_shift(Memory::host, Memory::device, 17 * mebibyte, comm);
    MPI_Comm_free(&comm);
    MPI_Info_free(&info);
}

SCENARIO(a_communicator_is_freed_while_messages_travel) {
    for (const std::size_t bytes : bytes_of_each_way) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        const Message sent(Memory::device, bytes, world().rank());
        const Message received(Memory::device, bytes, 99);
        expect_messages(1, 1, [&] {
            const std::vector requests{received.irecv(previous_rank(), 0, comm),
                                       sent.isend(next_rank(), 0, comm)};
            MPI_Comm_free(&comm);
            wait_for(requests);
        });
        received.expect_seed(previous_rank());
    }
}

// On one rank, which starts a second job with this scenario.
SCENARIO(messages_reach_another_job) {
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    const std::size_t side = other == MPI_COMM_NULL ? 0 : 1;
    if (side == 0) {
        std::array<std::string, 2> words{"--gpus", "messages_reach_another_job"};
        std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
        MPI_Comm_spawn(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments.data(), 1,
                       MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    }
    for (const std::size_t bytes : bytes_of_each_way) {
        const Message sent(Memory::device, bytes, side);
        const Message received(Memory::device, bytes, 99);
        expect_messages(1, 1,
                        [&] { wait_for({received.irecv(0, 0, other), sent.isend(0, 0, other)}); });
        received.expect_seed(1 - side);
    }
    MPI_Comm_disconnect(&other);
}

SCENARIO(a_device_receive_meets_finalize) {
    static auto* const never_freed = new Message(Memory::device, mebibyte);
    expect_messages(0, 1, [] { std::ignore = never_freed->irecv(MPI_ANY_SOURCE, 77); });
}

// The sender's copy fails. Both sides get an error, and the next message is right.
SCENARIO(a_failed_copy_ends_a_message) {
    const Communicator comm = world().duplicate();
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    check_shift(Memory::device, Memory::host, 5 * mebibyte, comm.handle());
    const bool sends = world().rank() == 0;
    const Message message(sends ? Memory::device : Memory::host, 5 * mebibyte);
    gpu::set_failing("hipEventRecord", sends);
    MPI_Request request =
        sends ? message.isend(1, 0, comm.handle()) : message.irecv(0, 0, comm.handle());
    const int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    gpu::set_failing("hipEventRecord", false);
    expect(class_of(code) == MPI_ERR_OTHER, "it ended in error class {}", class_of(code));
    check_shift(Memory::device, Memory::host, 5 * mebibyte, comm.handle());
}

constexpr std::size_t thread_count = 3;
constexpr std::size_t messages_of_a_thread = 24;

std::size_t bytes_of_message(std::size_t number) {
    return std::array<std::size_t, 4>{8, placeholder_bytes, 30'000, 700'000}[number % 4] +
           (number % 4 == 1 ? 0 : number);
}

// Any thread may get any message, whose length or first probe tells which it is.
void receive_any_message(Memory memory) {
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Mprobe(previous_rank(), 5, MPI_COMM_WORLD, &matched, &status);
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    const Message received(memory, count, 1);
    MPI_Mrecv(received.data(), count, MPI_BYTE, &matched, MPI_STATUS_IGNORE);
    received.expect_seed(count);
}

void exchange_on_a_thread(int thread, int gpu) {
    gpu_runtime().select(gpu);
    for (std::size_t number = 0; number < messages_of_a_thread; ++number) {
        const std::size_t bytes = bytes_of_message(number);
        const Memory memory = (number / 4 + thread) % 2 == 0 ? Memory::device : Memory::host;
        const Message sent(Memory::device, bytes, bytes);
        const Message received(memory, bytes, 1);
        wait_for(
            {received.irecv(previous_rank(), 10 + thread), sent.isend(next_rank(), 10 + thread)});
        received.expect_seed(bytes);
        MPI_Request request = sent.isend(next_rank(), 5);
        receive_any_message(memory);
        wait_for({request});
    }
}

SCENARIO(threads_exchange_messages) {
    constexpr std::size_t messages = 2 * thread_count * messages_of_a_thread;
    const int gpu = gpu_runtime().current();
    expect_messages(messages, messages / 2, [&] {
        std::deque<std::jthread> threads;
        for (std::size_t thread = 0; thread < thread_count; ++thread) {
            threads.emplace_back(exchange_on_a_thread, static_cast<int>(thread), gpu);
        }
    });
}

// With a UCX that claims the runtime's memory. The simulator's managed memory is all it can take.
SCENARIO(a_gpu_aware_pml_keeps_its_messages) {
    const Message sent(Memory::managed, mebibyte, world().rank());
    const Message received(Memory::managed, mebibyte, 99);
    expect(read_counter("gpu_aware_pml_in_use") == 1, "it was not detected");
    expect_messages(0, 0,
                    [&] { wait_for({received.irecv(previous_rank()), sent.isend(next_rank())}); });
    received.expect_seed(previous_rank());
}

SCENARIO(the_pml_is_not_gpu_aware) {
    expect(read_counter("gpu_aware_pml_in_use") == 0, "it counts as GPU-aware");
    check_shift(Memory::device, Memory::device, mebibyte);
}

}  // namespace
}  // namespace gpu_tuned::test
