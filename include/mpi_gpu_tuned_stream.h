/* Collectives that run in the order of a GPU stream. C99 or C++11; link with -lmpi_gpu_tuned.
 *
 *     MPI_Info_create(&info);
 *     MPI_Info_set(info, "type", "hipStream_t");
 *     MPIX_Info_set_hex(info, "value", &hip_stream, sizeof hip_stream);
 *     MPIX_Stream_create(info, &stream);
 *     MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm);
 *     MPIX_Allreduce_enqueue(in, out, count, MPI_FLOAT, MPI_SUM, comm);
 *     hipStreamSynchronize(hip_stream);
 *
 * The names and arguments are MPICH's, but allreduce is the only collective that MPICH enqueues.
 *
 * Each function returns an MPI error code. An error goes first to the communicator's handler, or to
 * that of MPI_COMM_WORLD if the call has no communicator. */
#ifndef MPI_GPU_TUNED_STREAM_H
#define MPI_GPU_TUNED_STREAM_H

#include <mpi.h>

/* MPICH's mpi.h has its own. */
#ifndef MPIX_STREAM_NULL

#ifdef __cplusplus
extern "C" {
#endif

typedef int MPIX_Stream;
#define MPIX_STREAM_NULL ((MPIX_Stream)0)

/* Sets `key` to two hexadecimal digits for each byte of `value`, in the order of memory. */
int MPIX_Info_set_hex(MPI_Info info, const char* key, const void* value, int value_size);

/* Local. If the key "type" is "cudaStream_t" or "hipStream_t", then "value" holds the GPU stream.
 * Any other info, and MPI_INFO_NULL, give a stream on which nothing can be enqueued. */
int MPIX_Stream_create(MPI_Info info, MPIX_Stream* stream);

/* Local. Communicators that have the stream keep it. The GPU stream is not destroyed. */
int MPIX_Stream_free(MPIX_Stream* stream);

/* Collective. Duplicates `comm`, and gives the duplicate `stream`, which may be MPIX_STREAM_NULL.
 * A GPU stream must be of the calling thread's current GPU, and must outlive `newcomm`.
 *
 * MPI_Comm_dup passes the stream on. The first enqueued call on such a duplicate waits for the
 * other ranks, and needs the stream's GPU to be current. */
int MPIX_Stream_comm_create(MPI_Comm comm, MPIX_Stream stream, MPI_Comm* newcomm);

/* Gives MPIX_STREAM_NULL if `comm` has no stream, or `idx` is not 0. Do not free the result. */
int MPIX_Comm_get_stream(MPI_Comm comm, int idx, MPIX_Stream* stream);

/* MPI's collectives, as work on the GPU stream of `comm`. Every rank of `comm` must have one. */
int MPIX_Allgather_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                           int recvcount, MPI_Datatype recvtype, MPI_Comm comm);
int MPIX_Allgatherv_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                            void* recvbuf, const int recvcounts[], const int displs[],
                            MPI_Datatype recvtype, MPI_Comm comm);
int MPIX_Allreduce_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm);
int MPIX_Alltoall_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                          int recvcount, MPI_Datatype recvtype, MPI_Comm comm);
int MPIX_Bcast_enqueue(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm);
int MPIX_Reduce_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                        MPI_Op op, int root, MPI_Comm comm);
int MPIX_Reduce_scatter_enqueue(const void* sendbuf, void* recvbuf, const int recvcounts[],
                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);
int MPIX_Reduce_scatter_block_enqueue(const void* sendbuf, void* recvbuf, int recvcount,
                                      MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
#endif
