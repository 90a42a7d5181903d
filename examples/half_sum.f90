! Sums bfloat16 numbers from Fortran.
!
!     mpifort half_sum.f90 -lmpi_gpu_tuned -o half_sum && mpirun -n 4 half_sum
program half_sum
    use, intrinsic :: iso_c_binding
    use mpi
    implicit none

    enum, bind(C)
        enumerator :: GPU_TUNED_FLOAT16, GPU_TUNED_BFLOAT16, GPU_TUNED_FLOAT8_E4M3, GPU_TUNED_FLOAT8_E5M2
    end enum

    ! With mpi_f08, pass MPI_Datatype(half%datatype) and MPI_Op(half%sum).
    type, bind(C) :: gpu_tuned_half
        integer(c_int) :: datatype, sum, prod, min, max
    end type

    interface
        integer(c_int) function gpu_tuned_half_create_f(format, half) bind(C)
            import
            integer(c_int), value :: format
            type(gpu_tuned_half), intent(out) :: half
        end function

        subroutine gpu_tuned_half_free_f(half) bind(C)
            import
            type(gpu_tuned_half), intent(inout) :: half
        end subroutine

        integer(c_int16_t) function gpu_tuned_half_from_float(format, number) bind(C)
            import
            integer(c_int), value :: format
            real(c_float), value :: number
        end function

        real(c_float) function gpu_tuned_half_to_float(format, bits) bind(C)
            import
            integer(c_int), value :: format
            integer(c_int16_t), value :: bits
        end function
    end interface

    type(gpu_tuned_half) :: half
    integer(c_int16_t) :: mine(1), total(1)
    integer :: rank, ranks, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    if (gpu_tuned_half_create_f(GPU_TUNED_BFLOAT16, half) /= MPI_SUCCESS) error stop "no bfloat16"

    mine = gpu_tuned_half_from_float(GPU_TUNED_BFLOAT16, rank - 2.5)
    call MPI_Allreduce(mine, total, 1, half%datatype, half%sum, MPI_COMM_WORLD, error)
    if (rank == 0) then
        print "(i0, a, f0.1)", ranks, " ranks: the sum is ", gpu_tuned_half_to_float(GPU_TUNED_BFLOAT16, total(1))
    end if

    call gpu_tuned_half_free_f(half)
    if (half%datatype /= MPI_DATATYPE_NULL .or. half%sum /= MPI_OP_NULL) error stop "the handles are not null"
    call MPI_Finalize(error)
end program
