// MPI's functions that reach no component. What the component does not serve goes on to the next
// library that has the function. Fortran's bindings and profilers call the PMPI_ names.
#include <mpi.h>

#include <atomic>
#include <cstring>

#include "bridge/library_calls.h"
#include "component.hpp"
#include "errors.hpp"

using namespace gpu_tuned::lib;

namespace {

// Its handles and constants are not those that the component's table takes.
bool uses_standard_abi() {
    Dl_info next{};
    return dladdr(dlsym(RTLD_NEXT, "PMPI_Pack"), &next) != 0 &&
           std::strstr(next.dli_fname, "libmpi_abi") != nullptr;
}

// Null if the component is not loaded, or cannot serve this program. Looking may search the file
// system, so it is done once after MPI has started. MPI_Initialized does not tell that of a
// session.
const gpu_tuned_library_calls* component(bool mpi_has_started) {
    static constinit std::atomic<const void*> table = nullptr;
    static constinit std::atomic<bool> is_known = false;
    if (!is_known) {
        if (!uses_standard_abi()) {
            table = find_in_component(SPELLING_OF(GPU_TUNED_LIBRARY_CALLS)).symbol;
        }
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
                  MPI_Count count, MPI_Datatype datatype, const void* packed) {
    const int code = calls.refuse(typed, count, datatype, function);
    return code != GPU_TUNED_NOT_SERVED || packed == nullptr
               ? code
               : calls.refuse(packed, count > 0 ? 1 : 0, MPI_BYTE, function);
}

// The component takes a position of the wider type. It stays within the buffer, and so fits again.
template <class Count, class Function>
int at_position(Count* position, Function function) {
    if (position == nullptr) {
        return GPU_TUNED_NOT_SERVED;
    }
    MPI_Count wide = *position;
    const int code = function(&wide);
    *position = static_cast<Count>(wide);
    return code;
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

// NOLINTBEGIN(bugprone-macro-parentheses): types
#define PACKING(suffix, Count, Size)                                                               \
    INTERPOSE(Pack##suffix,                                                                        \
              (const void* inbuf, Count incount, MPI_Datatype datatype, void* outbuf,              \
               Count outsize, Count* position, MPI_Comm comm),                                     \
              (inbuf, incount, datatype, outbuf, outsize, position, comm), comm,                   \
              at_position(position, [&](MPI_Count* at) {                                           \
                  return calls->pack(inbuf, incount, datatype, outbuf, outsize, at, comm);         \
              }))                                                                                  \
    INTERPOSE(Unpack##suffix,                                                                      \
              (const void* inbuf, Count insize, Count* position, void* outbuf, Count outcount,     \
               MPI_Datatype datatype, MPI_Comm comm),                                              \
              (inbuf, insize, position, outbuf, outcount, datatype, comm), comm,                   \
              at_position(position, [&](MPI_Count* at) {                                           \
                  return calls->unpack(inbuf, insize, at, outbuf, outcount, datatype, comm);       \
              }))                                                                                  \
    INTERPOSE(Pack_external##suffix,                                                               \
              (const char datarep[], const void* inbuf, Count incount, MPI_Datatype datatype,      \
               void* outbuf, Size outsize, Size* position),                                        \
              (datarep, inbuf, incount, datatype, outbuf, outsize, position), no_communicator(),   \
              refuse_either(*calls, "MPI_Pack_external", inbuf, incount, datatype, outbuf))        \
    INTERPOSE(Unpack_external##suffix,                                                             \
              (const char datarep[], const void* inbuf, Size insize, Size* position, void* outbuf, \
               Count outcount, MPI_Datatype datatype),                                             \
              (datarep, inbuf, insize, position, outbuf, outcount, datatype), no_communicator(),   \
              refuse_either(*calls, "MPI_Unpack_external", outbuf, outcount, datatype, inbuf))
#define REPLACING(name, member, Count, Result)                                                   \
    INTERPOSE(name,                                                                              \
              (void* buf, Count count, MPI_Datatype datatype, int dest, int sendtag, int source, \
               int recvtag, MPI_Comm comm, Result* result),                                      \
              (buf, count, datatype, dest, sendtag, source, recvtag, comm, result), comm,        \
              calls->member(buf, count, datatype, dest, sendtag, source, recvtag, comm, result))
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): `result`
PACKING(, int, MPI_Aint)
REPLACING(Sendrecv_replace, sendrecv_replace, int, MPI_Status)
#if OMPI_MAJOR_VERSION >= 5
REPLACING(Isendrecv_replace, isendrecv_replace, int, MPI_Request)
#endif
#if OMPI_MAJOR_VERSION >= 6
PACKING(_c, MPI_Count, MPI_Count)
REPLACING(Sendrecv_replace_c, sendrecv_replace, MPI_Count, MPI_Status)
REPLACING(Isendrecv_replace_c, isendrecv_replace, MPI_Count, MPI_Request)
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Open MPI 4.1 has no query for ROCm to fall back on.
#define QUERY(name)                                                                  \
    extern "C" [[gnu::visibility("default")]] int name() {                           \
        auto* const next = next_after<name>(#name);                                  \
        return serves_gpu_memory() != 0 || (next != nullptr && next() != 0) ? 1 : 0; \
    }
QUERY(MPIX_Query_cuda_support)
QUERY(MPIX_Query_rocm_support)
