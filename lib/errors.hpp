// How the library reports an error of its own.
#pragma once

#include <mpi.h>

namespace gpu_tuned::lib {

// Where a call that has no valid communicator reports its errors.
inline MPI_Comm no_communicator() { return MPI_COMM_WORLD; }

// Prints the cause on one line, calls the error handler of `comm`, and returns `code`.
[[gnu::cold, gnu::format(printf, 4, 5)]]
int fail(MPI_Comm comm, int code, const char* function, const char* format, ...);

inline int fail_for_null(MPI_Comm comm, const char* function, const char* argument) {
    return fail(comm, MPI_ERR_ARG, function, "%s is a null pointer", argument);
}

inline int fail_for_null_communicator(const char* function) {
    return fail(no_communicator(), MPI_ERR_COMM, function, "the communicator is MPI_COMM_NULL");
}

// For a code from the component, which has explained it but has called no handler.
inline int pass_on(MPI_Comm comm, int code) {
    if (code != MPI_SUCCESS) {
        MPI_Comm_call_errhandler(comm, code);
    }
    return code;
}

}  // namespace gpu_tuned::lib
