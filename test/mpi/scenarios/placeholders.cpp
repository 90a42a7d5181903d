// A message that meets a placeholder, or is as long as one, behaves as on stock Open MPI.
#include <mpi_gpu_tuned.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "support/messages.hpp"

namespace gpu_tuned::test {
namespace {

int count_of(const MPI_Status& status) {
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count;
}

// No counter shows host messages. The key is there if they pass through the component.
void expect_wrappers() {
    expect(gpu_tuned_query_gpu_support() != 0, "the component does not serve messages");
}

void exchange_on_host() {
    const Message sent(Memory::host, 8, world().rank());
    const Message received(Memory::host, 8, 99);
    MPI_Request request = received.irecv(previous_rank());
    MPI_Barrier(MPI_COMM_WORLD);
    wait_for({request, sent.isend(next_rank())});
    received.expect_seed(previous_rank());
}

// It breaks the standard, but bandwidth benchmarks do it.
void check_window(Memory from, std::size_t bytes, std::size_t step) {
    constexpr std::size_t window = 6;
    now_testing(fmt::format("{} bytes from {} memory", bytes, name_of(from)));
    const Message received(Memory::host, bytes + window * step);
    std::vector<MPI_Request> requests(window);
    for (MPI_Request& request : requests) {
        request = received.irecv(previous_rank());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const Message sent(from, bytes + window * step, 1);
    expect_messages(window * one_if_on_gpu(from), 0, [&] {
        for (std::size_t i = window; i-- > 0;) {
            MPI_Isend(sent.data(), sent.count() - static_cast<int>(i * step), MPI_BYTE, next_rank(),
                      0, MPI_COMM_WORLD, &requests.emplace_back());
        }
    });
    std::vector<MPI_Status> statuses(requests.size());
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
    for (std::size_t i = 0; i < window; ++i) {
        const int wanted = static_cast<int>(bytes + (i + 1) * step);
        expect(count_of(statuses[i]) == wanted, "message {} had {} bytes", i,
               count_of(statuses[i]));
    }
    received.expect_seed(1);
}

SCENARIO(receives_share_a_buffer) {
    expect_wrappers();
    for (const Memory memory : host_and_device()) {
        check_window(memory, placeholder_bytes, 0);
        check_window(memory, 100'000, 8);
    }
}

// On 2 ranks. The receiver stays outside MPI until the sends have returned.
SCENARIO(short_sends_need_no_receiver) {
    expect_wrappers();
    const std::filesystem::path sign = std::getenv("GPU_TUNED_TEST_FILE");
    const Message message(Memory::host, placeholder_bytes, world().rank());
    exchange_on_host();  // connects them
    if (world().rank() == 0) {
        Bytes attached(placeholder_bytes + MPI_BSEND_OVERHEAD);
        MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
        MPI_Send(message.data(), message.count(), MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Bsend(message.data(), message.count(), MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        std::ofstream(sign) << "sent";
        void* detached = nullptr;
        int bytes = 0;
        MPI_Buffer_detach(static_cast<void*>(&detached), &bytes);
        return;
    }
    while (!std::filesystem::exists(sign)) {
        std::this_thread::yield();
    }
    for (int sends = 0; sends < 2; ++sends) {
        wait_for({message.irecv(0)});
        message.expect_seed(0);
    }
}

// So are its communicator and its datatype. If the message never arrived, it would hang.
SCENARIO(a_host_receive_is_freed_early) {
    expect_wrappers();
    for (const Memory memory : host_and_device()) {
        for (const std::size_t bytes : bytes_of_each_way) {
            now_testing(fmt::format("{} bytes from {} memory", bytes, name_of(memory)));
            MPI_Comm comm = MPI_COMM_NULL;
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            MPI_Datatype all = MPI_DATATYPE_NULL;
            MPI_Type_contiguous(static_cast<int>(bytes), MPI_BYTE, &all);
            MPI_Type_commit(&all);
            const Message sent(memory, bytes, world().rank());
            const Message received(Memory::host, bytes, 99);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Irecv(received.data(), 1, all, previous_rank(), 0, comm, &request);
            MPI_Request_free(&request);
            MPI_Type_free(&all);
            MPI_Barrier(MPI_COMM_WORLD);
            request = sent.isend(next_rank(), 0, comm);
            MPI_Comm_free(&comm);
            wait_for({request});
            for (const Bytes wanted = pattern(bytes, previous_rank()); received.read() != wanted;) {
                int found = 0;
                MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
            }
        }
    }
}

// The sender must not hang, and the next message with that tag must not get this one's length.
void check_truncation(int to, int from, const Message& sent, std::size_t room) {
    const Communicator duplicate = world().duplicate();
    MPI_Comm comm = duplicate.handle();
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    now_testing(fmt::format("{} bytes from rank {} into {}", sent.count(), from, room));
    const Message small(Memory::host, room);
    MPI_Request receive = small.irecv(from, 3, comm);
    MPI_Barrier(comm);
    MPI_Request send = sent.isend(to, 3, comm);
    const int error = class_of(MPI_Wait(&receive, MPI_STATUS_IGNORE));
    expect(error == MPI_ERR_TRUNCATE, "it ended in error class {}", error);
    wait_for({send});
    MPI_Barrier(comm);

    const Message next(Memory::device, 70'000, 1);
    const Message received(Memory::host, 70'000);
    expect_messages(1, 0, [&] { send = next.isend(to, 3, comm); });
    MPI_Status status;
    MPI_Probe(from, 3, comm, &status);
    expect(count_of(status) == next.count(), "the next had {} bytes", count_of(status));
    wait_for({send, received.irecv(from, 3, comm)});
    received.expect_seed(1);
}

SCENARIO(a_placeholder_to_itself_is_truncated) {
    check_truncation(world().rank(), world().rank(), Message(Memory::device, 100'000), 100);
}

SCENARIO(a_host_message_to_itself_is_truncated) {
    check_truncation(world().rank(), world().rank(), Message(Memory::host, 300), placeholder_bytes);
}

SCENARIO(messages_to_a_peer_are_truncated) {
    check_truncation(next_rank(), previous_rank(), Message(Memory::device, 100'000), 100);
    check_truncation(next_rank(), previous_rank(), Message(Memory::host, 300), placeholder_bytes);
}

// Under pml/monitoring, a receive must not spoil the PML's pool of persistent requests.
SCENARIO(a_persistent_receive_follows_others) {
    expect_wrappers();
    exchange_on_host();
    const Message sent(Memory::host, 8, world().rank());
    const Message received(Memory::host, 8, 99);
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Send_init(sent.data(), 8, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, &send);
    MPI_Recv_init(received.data(), 8, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, &receive);
    for (int round = 0; round < 3; ++round) {
        for (MPI_Request* request : {&receive, &send}) {
            MPI_Start(request);
        }
        for (MPI_Request* request : {&receive, &send}) {
            MPI_Wait(request, MPI_STATUS_IGNORE);
        }
        received.expect_seed(previous_rank());
    }
    MPI_Request_free(&receive);
    MPI_Request_free(&send);
}

}  // namespace
}  // namespace gpu_tuned::test
