// Calls on device memory that are neither collectives nor reach the PML.
#include <dlfcn.h>
#include <mpi_gpu_tuned.h>

#include <cstdio>

#include "support/messages.hpp"

namespace gpu_tuned::test {
namespace {

void expect_refusal(int code, const char* call) {
    expect(class_of(code) == MPI_ERR_BUFFER, "{} ended in error class {}", call, class_of(code));
}

// Every other byte of the first 2 * `count`.
class EveryOther {
public:
    explicit EveryOther(int count) {
        MPI_Type_vector(count, 1, 2, MPI_BYTE, &type_);
        MPI_Type_commit(&type_);
    }
    EveryOther(const EveryOther&) = delete;
    EveryOther& operator=(const EveryOther&) = delete;
    ~EveryOther() { MPI_Type_free(&type_); }

    [[nodiscard]] MPI_Datatype get() const { return type_; }

private:
    MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

Bytes with_every_other_of(Bytes kept, const Bytes& taken) {
    for (std::size_t i = 0; i < kept.size(); i += 2) {
        kept[i] = taken[i];
    }
    return kept;
}

// These three need libmpi_gpu_tuned.
SCENARIO(packing_takes_device_memory) {
    constexpr std::size_t count = 70'000;
    const EveryOther type(count);
    for (const auto& [typed, plain] : {std::pair(Memory::device, Memory::device),
                                       {Memory::device, Memory::host},
                                       {Memory::host, Memory::device},
                                       {Memory::host, Memory::host}}) {
        const Message input(typed, 2 * count, 1);
        const Message packed(plain, count + 5, 2);
        const Message output(typed, 2 * count, 3);
        int position = 3;
        MPI_Pack(input.data(), 1, type.get(), packed.data(), packed.count(), &position,
                 MPI_COMM_WORLD);
        Bytes wanted = pattern(count + 5, 2);
        const Bytes source = pattern(2 * count, 1);
        for (std::size_t i = 0; i < count; ++i) {
            wanted[3 + i] = source[2 * i];
        }
        expect(position == count + 3 && packed.read() == wanted, "MPI_Pack went wrong");
        position = 3;
        PMPI_Unpack(packed.data(), packed.count(), &position, output.data(), 1, type.get(),
                    MPI_COMM_WORLD);
        expect(position == count + 3 &&
                   output.read() == with_every_other_of(pattern(2 * count, 3), source),
               "MPI_Unpack went wrong");
    }
}

SCENARIO(packing_reports_errors) {
    const Message message(Memory::device, 100);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    Bytes room(100);
    int position = 1;
    const int code =
        MPI_Pack(message.data(), 100, MPI_BYTE, room.data(), 100, &position, MPI_COMM_WORLD);
    expect(class_of(code) == MPI_ERR_TRUNCATE && position == 1, "too little room was accepted");
    MPI_Aint wide = 0;
    expect_refusal(
        MPI_Pack_external("external32", message.data(), 100, MPI_BYTE, room.data(), 100, &wide),
        "MPI_Pack_external");
    expect_refusal(
        MPI_Unpack_external("external32", message.data(), 100, &wide, room.data(), 100, MPI_BYTE),
        "MPI_Unpack_external");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

SCENARIO(a_device_buffer_is_replaced) {
    for (const std::size_t count : {4, 251, 30'000, 3'000'000}) {
        Message message(Memory::device, 2 * count, world().rank());
        MPI_Status status;
        expect_messages(1, 1, [&] {
            MPI_Sendrecv_replace(message.data(), message.count(), MPI_BYTE, next_rank(), 3,
                                 MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &status);
        });
        expect(status.MPI_SOURCE == previous_rank() && status.MPI_TAG == 3, "the status is wrong");
        message.expect_seed(previous_rank());

        message.fill(world().rank());
        const EveryOther type(static_cast<int>(count));
        expect_messages(1, 1, [&] {
#if OMPI_MAJOR_VERSION >= 5
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Isendrecv_replace(message.data(), 1, type.get(), next_rank(), 4, previous_rank(), 4,
                                  MPI_COMM_WORLD, &request);
            wait_for({request});
#else
            PMPI_Sendrecv_replace(message.data(), 1, type.get(), next_rank(), 4, previous_rank(), 4,
                                  MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
        });
        expect(message.read() == with_every_other_of(pattern(2 * count, world().rank()),
                                                     pattern(2 * count, previous_rank())),
               "{} bytes with gaps were replaced wrongly", count);
    }
}

SCENARIO(answers_of_the_queries) {
    const auto ask = [](const char* name) {
        auto* const query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
        return query != nullptr ? query() : 0;
    };
    std::printf("own=%d cuda=%d rocm=%d\n", gpu_tuned_query_gpu_support(),
                ask("MPIX_Query_cuda_support"), ask("MPIX_Query_rocm_support"));
}

void expect_one_sided_refusals(void* on_gpu, MPI_Win win) {
    const int peer = next_rank();
    int host = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    expect_refusal(MPI_Put(on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT, win), "put");
    expect_refusal(MPI_Get(on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT, win), "get");
    expect_refusal(MPI_Rput(on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT, win, &request), "rput");
    expect_refusal(MPI_Rget(on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT, win, &request), "rget");
    expect_refusal(MPI_Accumulate(on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT, MPI_SUM, win),
                   "accumulate");
    expect_refusal(MPI_Raccumulate(on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT, MPI_SUM, win, &request),
                   "raccumulate");
    expect_refusal(MPI_Get_accumulate(&host, 1, MPI_INT, on_gpu, 1, MPI_INT, peer, 0, 1, MPI_INT,
                                      MPI_SUM, win),
                   "get_accumulate");
    expect_refusal(MPI_Rget_accumulate(on_gpu, 1, MPI_INT, &host, 1, MPI_INT, peer, 0, 1, MPI_INT,
                                       MPI_SUM, win, &request),
                   "rget_accumulate");
    expect_refusal(MPI_Fetch_and_op(&host, on_gpu, MPI_INT, peer, 0, MPI_SUM, win), "fetch_and_op");
    expect_refusal(MPI_Compare_and_swap(&host, on_gpu, &host, MPI_INT, peer, 0, win),
                   "compare_and_swap");
}

// Eleven messages on rank 0, and ten on the others.
SCENARIO(one_sided_calls_refuse_device_memory) {
    const Communicator comm = world().duplicate();
    MPI_Comm_set_errhandler(comm.handle(), MPI_ERRORS_RETURN);
    constexpr int bytes = 251;
    const Message on_gpu(Memory::device, bytes);
    const Message exposed(Memory::host, bytes);
    MPI_Win win = MPI_WIN_NULL;
    const int code = MPI_Win_create((world().rank() == 0 ? on_gpu : exposed).data(), bytes, 1,
                                    MPI_INFO_NULL, comm.handle(), &win);
    expect(code != MPI_SUCCESS, "a window was made of device memory");

    expect(
        MPI_Win_create(exposed.data(), bytes, 1, MPI_INFO_NULL, comm.handle(), &win) == MPI_SUCCESS,
        "no window could be made of host memory");
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    expect_one_sided_refusals(on_gpu.data(), win);
    // Stock Open MPI takes this.
    const Message managed(Memory::managed, bytes, world().rank());
    MPI_Put(managed.data(), bytes, MPI_BYTE, next_rank(), 0, bytes, MPI_BYTE, win);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    exposed.expect_seed(previous_rank());
}

// Four messages on rank 0, and three on the others.
SCENARIO(file_calls_refuse_device_memory) {
    constexpr int bytes = 1000;
    MPI_File file = MPI_FILE_NULL;
    MPI_File_open(MPI_COMM_WORLD, std::getenv("GPU_TUNED_TEST_FILE"),
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    const Message on_gpu(Memory::device, bytes);
    const Message managed(Memory::managed, bytes, world().rank());
    const MPI_Offset place = MPI_Offset{bytes} * world().rank();
    expect_refusal(MPI_File_write(file, on_gpu.data(), bytes, MPI_BYTE, MPI_STATUS_IGNORE),
                   "write");
    expect_refusal(MPI_File_read_at(file, 0, on_gpu.data(), bytes, MPI_BYTE, MPI_STATUS_IGNORE),
                   "read_at");
    MPI_Request request = MPI_REQUEST_NULL;
    expect_refusal(MPI_File_iwrite_at(file, 0, on_gpu.data(), bytes, MPI_BYTE, &request),
                   "iwrite_at");
    expect(request == MPI_REQUEST_NULL, "it left a request");
    // The others do not wait for ever for the rank that refuses.
    const bool refuses = world().rank() == 0;
    const int code = MPI_File_write_at_all(file, place, (refuses ? on_gpu : managed).data(), bytes,
                                           MPI_BYTE, MPI_STATUS_IGNORE);
    expect(class_of(code) == (refuses ? MPI_ERR_BUFFER : MPI_SUCCESS), "write_at_all gave {}",
           code);

    MPI_File_write_at_all(file, place, managed.data(), bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    const Message back(Memory::host, bytes, 99);
    MPI_File_read_at_all(file, place, back.data(), bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    back.expect_seed(world().rank());
    MPI_File_close(&file);
}

}  // namespace
}  // namespace gpu_tuned::test
