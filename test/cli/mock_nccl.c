/* Stands in for NCCL or RCCL, with their interface and on top of MPI. It checks how bench calls
 * them, and says nothing about their speed. MOCK_NCCL=refuse fails ncclCommInitRank, =idle
 * skips allreduces, and =enqueue puts them on their stream. */
#include <mpi.h>
#include <mpi_gpu_tuned_stream.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

enum { invalid_argument = 4, invalid_usage = 5, uint8 = 1, int32 = 2, float32 = 7, most_ranks = 8 };

typedef struct {
    char internal[128];
} ncclUniqueId;

/* The messages of a group in one direction. */
typedef struct {
    char* first;
    int counts[most_ranks];
    int displacements[most_ranks];
} messages;

static const ncclUniqueId the_id = {"from rank 0"};
static messages sends, receives;

static bool wanted(const char* name) {
    const char* chosen = getenv("MOCK_NCCL");
    return chosen != NULL && strcmp(chosen, name) == 0;
}

static MPI_Datatype type_of(int type) {
    return type == uint8     ? MPI_UINT8_T
           : type == int32   ? MPI_INT32_T
           : type == float32 ? MPI_FLOAT
                             : MPI_DATATYPE_NULL;
}

static MPI_Op op_of(int op) { return (MPI_Op[]){MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN}[op]; }

const char* ncclGetErrorString(int error) {
    return error == invalid_usage ? "invalid usage" : "invalid argument";
}

int ncclGetUniqueId(ncclUniqueId* id) {
    *id = the_id;
    return 0;
}

int ncclCommInitRank(MPI_Comm* comm, int ranks, ncclUniqueId id, int rank) {
    if (memcmp(&id, &the_id, sizeof id) != 0 || ranks > most_ranks) {
        return invalid_argument;
    }
    return wanted("refuse") ? invalid_usage : MPI_Comm_split(MPI_COMM_WORLD, 0, rank, comm);
}

int ncclCommDestroy(MPI_Comm comm) { return MPI_Comm_free(&comm); }

static MPI_Comm on_stream(MPI_Comm comm, void* gpu_stream) {
    static MPI_Comm made = MPI_COMM_NULL;
    if (made == MPI_COMM_NULL) {
        MPI_Info info;
        MPIX_Stream stream;
        MPI_Info_create(&info);
        MPI_Info_set(info, "type", "hipStream_t");
        MPIX_Info_set_hex(info, "value", (const void*)&gpu_stream, sizeof gpu_stream);
        MPIX_Stream_create(info, &stream);
        MPIX_Stream_comm_create(comm, stream, &made);
        MPIX_Stream_free(&stream);
        MPI_Info_free(&info);
    }
    return made;
}

int ncclAllReduce(const void* in, void* out, size_t count, int type, int op, MPI_Comm comm,
                  void* stream) {
    if (wanted("enqueue")) {
        return MPIX_Allreduce_enqueue(in, out, (int)count, type_of(type), op_of(op),
                                      on_stream(comm, stream));
    }
    return wanted("idle") ? 0 : MPI_Allreduce(in, out, (int)count, type_of(type), op_of(op), comm);
}

int ncclReduce(const void* in, void* out, size_t count, int type, int op, int root, MPI_Comm comm,
               void* stream) {
    (void)stream;
    return MPI_Reduce(in, out, (int)count, type_of(type), op_of(op), root, comm);
}

int ncclReduceScatter(const void* in, void* out, size_t count, int type, int op, MPI_Comm comm,
                      void* stream) {
    (void)stream;
    return MPI_Reduce_scatter_block(in, out, (int)count, type_of(type), op_of(op), comm);
}

int ncclBroadcast(const void* in, void* out, size_t count, int type, int root, MPI_Comm comm,
                  void* stream) {
    (void)stream;
    return in != out ? invalid_argument : MPI_Bcast(out, (int)count, type_of(type), root, comm);
}

int ncclAllGather(const void* in, void* out, size_t count, int type, MPI_Comm comm, void* stream) {
    (void)stream;
    return MPI_Allgather(in, (int)count, type_of(type), out, (int)count, type_of(type), comm);
}

static int add(messages* to, char* address, size_t count, int type, int peer) {
    to->first = to->first != NULL ? to->first : address;
    to->counts[peer] = (int)count;
    to->displacements[peer] = (int)(address - to->first);
    return type == uint8 ? 0 : invalid_argument;
}

int ncclGroupStart(void) {
    sends = receives = (messages){0};
    return 0;
}

int ncclSend(void* in, size_t count, int type, int peer, MPI_Comm comm, void* stream) {
    (void)comm, (void)stream;
    return add(&sends, in, count, type, peer);
}

int ncclRecv(void* out, size_t count, int type, int peer, MPI_Comm comm, void* stream) {
    (void)comm, (void)stream;
    return add(&receives, out, count, type, peer);
}

int ncclGroupEnd(void) {
    return MPI_Alltoallv(sends.first, sends.counts, sends.displacements, MPI_BYTE, receives.first,
                         receives.counts, receives.displacements, MPI_BYTE, MPI_COMM_WORLD);
}
