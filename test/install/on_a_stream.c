/* Needs the installed library and its header, but no GPU. */
#include <mpi_gpu_tuned_stream.h>

int main(int argc, char** argv) {
    MPIX_Stream stream = MPIX_STREAM_NULL, found = MPIX_STREAM_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Init(&argc, &argv);
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm);
    MPIX_Comm_get_stream(comm, 0, &found);
    const int right = found == stream && found != MPIX_STREAM_NULL;
    MPI_Comm_free(&comm);
    MPIX_Stream_free(&stream);
    MPI_Finalize();
    return right ? 0 : 1;
}
