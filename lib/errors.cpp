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
    std::fprintf(stderr, "gpu_tuned: %s: %s\n", function, cause);
    return pass_on(comm, code);
}

}  // namespace gpu_tuned::lib
