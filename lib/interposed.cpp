// MPI's functions that reach no component. What the component does not serve goes on to the next
// library that has the function. Fortran's bindings and profilers call the PMPI_ names.
#include <mpi.h>

#include <atomic>

#include "bridge/library_calls.h"
#include "component.hpp"
#include "errors.hpp"

using namespace gpu_tuned::lib;

namespace {

// Null if the component is not loaded. Looking may search the file system, so it is done once after
// MPI has started. MPI_Initialized does not tell that of a session.
const gpu_tuned_library_calls* component(bool mpi_has_started) {
    static constinit std::atomic<const void*> table = nullptr;
    static constinit std::atomic<bool> is_known = false;
    if (!is_known) {
        table = find_in_component(SPELLING_OF(GPU_TUNED_LIBRARY_CALLS)).symbol;
        is_known = table != nullptr || mpi_has_started;
    }
    return static_cast<const gpu_tuned_library_calls*>(table.load());
}

template <auto& Function>
auto* next_after(const char* name) {
    static constinit std::atomic<void*> next = nullptr;
    if (next == nullptr) {
        next = dlsym(RTLD_NEXT, name);
    }
    return reinterpret_cast<decltype(&Function)>(next.load());
}

int refuse_either(const gpu_tuned_library_calls& calls, const char* function, const void* typed,
                  int count, MPI_Datatype datatype, const void* packed) {
    const int code = calls.refuse(typed, count, datatype, function);
    return code != GPU_TUNED_NOT_SERVED || packed == nullptr
               ? code
               : calls.refuse(packed, count > 0 ? 1 : 0, MPI_BYTE, function);
}

int serves_gpu_memory() {
    int is_initialized = 0;
    PMPI_Initialized(&is_initialized);
    const gpu_tuned_library_calls* const calls = component(is_initialized != 0);
    return calls != nullptr && calls->serves_gpu_memory() ? 1 : 0;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define INTERPOSE_AS(name, parameters, arguments, comm, serve)                   \
    extern "C" [[gnu::visibility("default")]] int name parameters {              \
        const gpu_tuned_library_calls* const calls = component(true);            \
        const int code = calls != nullptr ? (serve) : GPU_TUNED_NOT_SERVED;      \
        return code != GPU_TUNED_NOT_SERVED ? pass_on(comm, code)                \
                                            : next_after<name>(#name) arguments; \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define INTERPOSE(name, ...) \
    INTERPOSE_AS(MPI_##name, __VA_ARGS__) INTERPOSE_AS(PMPI_##name, __VA_ARGS__)
#define SERVE(name, member, parameters, arguments) \
    INTERPOSE(name, parameters, arguments, comm, calls->member arguments)

SERVE(Pack, pack,
      (const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
       int* position, MPI_Comm comm),
      (inbuf, incount, datatype, outbuf, outsize, position, comm))
SERVE(Unpack, unpack,
      (const void* inbuf, int insize, int* position, void* outbuf, int outcount,
       MPI_Datatype datatype, MPI_Comm comm),
      (inbuf, insize, position, outbuf, outcount, datatype, comm))
SERVE(Sendrecv_replace, sendrecv_replace,
      (void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
       MPI_Comm comm, MPI_Status* status),
      (buf, count, datatype, dest, sendtag, source, recvtag, comm, status))
#if OMPI_MAJOR_VERSION >= 5
SERVE(Isendrecv_replace, isendrecv_replace,
      (void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
       MPI_Comm comm, MPI_Request* request),
      (buf, count, datatype, dest, sendtag, source, recvtag, comm, request))
#endif
INTERPOSE(Pack_external,
          (const char datarep[], const void* inbuf, int incount, MPI_Datatype datatype,
           void* outbuf, MPI_Aint outsize, MPI_Aint* position),
          (datarep, inbuf, incount, datatype, outbuf, outsize, position), no_communicator(),
          refuse_either(*calls, "MPI_Pack_external", inbuf, incount, datatype, outbuf))
INTERPOSE(Unpack_external,
          (const char datarep[], const void* inbuf, MPI_Aint insize, MPI_Aint* position,
           void* outbuf, int outcount, MPI_Datatype datatype),
          (datarep, inbuf, insize, position, outbuf, outcount, datatype), no_communicator(),
          refuse_either(*calls, "MPI_Unpack_external", outbuf, outcount, datatype, inbuf))

// Open MPI 4.1 has no query for ROCm to fall back on.
#define QUERY(name)                                                                  \
    extern "C" [[gnu::visibility("default")]] int name() {                           \
        auto* const next = next_after<name>(#name);                                  \
        return serves_gpu_memory() != 0 || (next != nullptr && next() != 0) ? 1 : 0; \
    }
QUERY(MPIX_Query_cuda_support)
QUERY(MPIX_Query_rocm_support)
