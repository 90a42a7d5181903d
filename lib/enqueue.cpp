// The enqueued collectives. The component checks their arguments.
#include "api.hpp"
#include "communicators.hpp"
#include "errors.hpp"

namespace {

using Calls = gpu_tuned_stream_calls;

template <auto call>
int enqueue(const char* function, MPI_Comm comm, auto... arguments) {
    const Calls* calls = nullptr;
    const int code = gpu_tuned::lib::find_calls(function, comm, calls);
    return code != MPI_SUCCESS ? code
                               : gpu_tuned::lib::pass_on(comm, (calls->*call)(arguments..., comm));
}

}  // namespace

int MPIX_Allgather_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                           int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    return enqueue<&Calls::allgather>(__func__, comm, sendbuf, sendcount, sendtype, recvbuf,
                                      recvcount, recvtype);
}

int MPIX_Allgatherv_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                            void* recvbuf, const int recvcounts[], const int displs[],
                            MPI_Datatype recvtype, MPI_Comm comm) {
    return enqueue<&Calls::allgatherv>(__func__, comm, sendbuf, sendcount, sendtype, recvbuf,
                                       recvcounts, displs, recvtype);
}

int MPIX_Allreduce_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm) {
    return enqueue<&Calls::allreduce>(__func__, comm, sendbuf, recvbuf, count, datatype, op);
}

int MPIX_Alltoall_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                          int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
    return enqueue<&Calls::alltoall>(__func__, comm, sendbuf, sendcount, sendtype, recvbuf,
                                     recvcount, recvtype);
}

int MPIX_Bcast_enqueue(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    return enqueue<&Calls::bcast>(__func__, comm, buffer, count, datatype, root);
}

int MPIX_Reduce_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                        MPI_Op op, int root, MPI_Comm comm) {
    return enqueue<&Calls::reduce>(__func__, comm, sendbuf, recvbuf, count, datatype, op, root);
}

int MPIX_Reduce_scatter_enqueue(const void* sendbuf, void* recvbuf, const int recvcounts[],
                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
    return enqueue<&Calls::reduce_scatter>(__func__, comm, sendbuf, recvbuf, recvcounts, datatype,
                                           op);
}

int MPIX_Reduce_scatter_block_enqueue(const void* sendbuf, void* recvbuf, int recvcount,
                                      MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
    return enqueue<&Calls::reduce_scatter_block>(__func__, comm, sendbuf, recvbuf, recvcount,
                                                 datatype, op);
}
