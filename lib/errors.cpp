#include "errors.hpp"

#include <cstdarg>
#include <cstdio>

namespace gpu_tuned::lib {

int fail(MPI_Comm comm, int code, const char* function, const char* format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    // fprintf may write a long line in pieces, which mpirun mixes with those of other ranks.
    char line[2 * sizeof cause];
    std::snprintf(line, sizeof line, "gpu_tuned: %s: %s\n", function, cause);
    std::fputs(line, stderr);
    return pass_on(comm, code);
}

}  // namespace gpu_tuned::lib
