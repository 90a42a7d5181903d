// The functions of mpi_gpu_tuned.h as symbols, and a form of them with Fortran's handles.
#define GPU_TUNED_PUBLIC_ __attribute__((visibility("default")))
#include <mpi_gpu_tuned.h>

// In Fortran, a bind(C) type with these five integers, or an array of them.
struct gpu_tuned_half_f {
    MPI_Fint datatype, sum, prod, min, max;
};

namespace {

gpu_tuned_half_f to_fortran(const gpu_tuned_half& half) {
    return {MPI_Type_c2f(half.datatype), MPI_Op_c2f(half.sum), MPI_Op_c2f(half.prod),
            MPI_Op_c2f(half.min), MPI_Op_c2f(half.max)};
}

gpu_tuned_half from_fortran(const gpu_tuned_half_f& half) {
    return {MPI_Type_f2c(half.datatype), MPI_Op_f2c(half.sum), MPI_Op_f2c(half.prod),
            MPI_Op_f2c(half.min), MPI_Op_f2c(half.max)};
}

}  // namespace

extern "C" {

GPU_TUNED_PUBLIC_ int gpu_tuned_half_create_f(gpu_tuned_half_format format,
                                              gpu_tuned_half_f* half) {
    gpu_tuned_half handles;
    const int code = gpu_tuned_half_create(format, &handles);
    *half = to_fortran(handles);
    return code;
}

GPU_TUNED_PUBLIC_ void gpu_tuned_half_free_f(gpu_tuned_half_f* half) {
    gpu_tuned_half handles = from_fortran(*half);
    gpu_tuned_half_free(&handles);
    *half = to_fortran(handles);
}
}
