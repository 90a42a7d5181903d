#include "communicators.hpp"

#include <pthread.h>

#include <cstdlib>

#include "component.hpp"
#include "errors.hpp"
#include "handles.hpp"

namespace gpu_tuned::lib {
namespace {

// The attribute of a communicator. It holds its stream's handle.
struct Binding {
    Stream stream;
    const gpu_tuned_stream_calls* calls = nullptr;  // null unless every rank has a GPU stream
    bool attached = false;  // needs no lock, as a communicator's collectives never overlap
};

Binding* new_binding(const Stream& stream, const gpu_tuned_stream_calls* calls) {
    auto* binding = static_cast<Binding*>(std::malloc(sizeof(Binding)));
    if (binding != nullptr) {
        *binding = {.stream = hold_stream(stream.handle), .calls = calls};
    }
    return binding;
}

// MPI does not tell this the new communicator, which therefore is attached by its first call.
int copy_binding(MPI_Comm, int, void*, void* attribute, void* copy, int* copied) {
    const auto* original = static_cast<const Binding*>(attribute);
    Binding* const binding = new_binding(original->stream, original->calls);
    *static_cast<void**>(copy) = binding;
    *copied = binding != nullptr ? 1 : 0;
    return binding != nullptr ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

int delete_binding(MPI_Comm comm, int, void* attribute, void*) {
    const auto* binding = static_cast<const Binding*>(attribute);
    if (binding->attached) {
        binding->calls->detach(comm);
    }
    release_stream(binding->stream.handle);
    std::free(attribute);
    return MPI_SUCCESS;
}

int binding_key() {
    static int key = MPI_KEYVAL_INVALID;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once,
                 [] { MPI_Comm_create_keyval(copy_binding, delete_binding, &key, nullptr); });
    return key;
}

// Leaves `binding` null if there is none.
int find_binding(const char* function, MPI_Comm comm, Binding*& binding) {
    binding = nullptr;
    if (comm == MPI_COMM_NULL) {
        return fail_for_null_communicator(function);
    }
    void* attribute = nullptr;
    int found = 0;
    const int code = MPI_Comm_get_attr(comm, binding_key(), &attribute, &found);
    if (code == MPI_SUCCESS && found != 0) {
        binding = static_cast<Binding*>(attribute);
    }
    return code;
}

// What keeps a rank from enqueuing, as bits.
enum Lack : int { no_gpu_stream = 1, no_component = 2, no_table = 4 };

// Returns what is lacking.
int find_table(const gpu_tuned_stream_calls*& calls) {
    const auto [is_loaded, symbol] = find_in_component(SPELLING_OF(GPU_TUNED_STREAM_CALLS));
    calls = static_cast<const gpu_tuned_stream_calls*>(symbol);
    if (!is_loaded) {
        return no_component;
    }
    return calls == nullptr ? no_table : 0;
}

// Attaching is collective, so all ranks must do it or none.
int combine_lacks(MPI_Comm comm, int& lacks) {
    int inter = 0;
    int code = MPI_Comm_test_inter(comm, &inter);
    // On an inter-communicator, a rank hears of its own group only in the second round.
    for (int round = inter != 0 ? 2 : 1; round > 0 && code == MPI_SUCCESS; --round) {
        int others = 0;
        code = MPI_Allreduce(&lacks, &others, 1, MPI_INT, MPI_BOR, comm);
        lacks |= others;
    }
    return code;
}

int attach(const char* function, MPI_Comm comm, Binding& binding, MPI_Comm handler) {
    const int code = binding.calls->attach(comm, binding.stream.gpu_stream);
    if (code != MPI_SUCCESS) {
        return fail(handler, code, function,
                    "coll/gpu_tuned cannot use the stream on this communicator");
    }
    binding.attached = true;
    return MPI_SUCCESS;
}

int bind_stream(const char* function, MPI_Comm parent, const Stream& stream, MPI_Comm comm) {
    const gpu_tuned_stream_calls* calls = nullptr;
    const int own_lacks = stream.on_gpu ? find_table(calls) : no_gpu_stream;
    int lacks = own_lacks;
    if (const int code = combine_lacks(comm, lacks); code != MPI_SUCCESS) {
        return code;
    }
    const auto where = [&](Lack lack) { return (own_lacks & lack) != 0 ? "this" : "another"; };
    if ((lacks & no_component) != 0) {
        return fail(parent, MPI_ERR_UNSUPPORTED_OPERATION, function,
                    "a GPU stream needs coll/gpu_tuned, which Open MPI has not loaded on %s rank; "
                    "\"gpu-tuned doctor\" says why",
                    where(no_component));
    }
    if ((lacks & no_table) != 0) {
        return fail(parent, MPI_ERR_UNSUPPORTED_OPERATION, function,
                    "coll/gpu_tuned and libmpi_gpu_tuned are of different releases on %s rank",
                    where(no_table));
    }
    Binding* const binding = new_binding(stream, lacks == 0 ? calls : nullptr);
    if (binding == nullptr) {
        return fail(parent, MPI_ERR_NO_MEM, function, "out of memory");
    }
    // This replaces a binding that came from the parent.
    if (const int code = MPI_Comm_set_attr(comm, binding_key(), binding); code != MPI_SUCCESS) {
        delete_binding(comm, binding_key(), binding, nullptr);
        return code;
    }
    return binding->calls != nullptr ? attach(function, comm, *binding, parent) : MPI_SUCCESS;
}

const char* why_not(const Binding* binding) {
    if (binding == nullptr || binding->stream.handle == MPIX_STREAM_NULL) {
        return "the communicator has no GPU stream; give it one with MPIX_Stream_comm_create";
    }
    if (!binding->stream.on_gpu) {
        return "the communicator's stream is not a GPU stream; its info needs the \"type\" "
               "cudaStream_t or hipStream_t";
    }
    return "another rank of the communicator has no GPU stream";
}

}  // namespace

int find_calls(const char* function, MPI_Comm comm, const gpu_tuned_stream_calls*& calls) {
    Binding* binding = nullptr;
    if (const int code = find_binding(function, comm, binding); code != MPI_SUCCESS) {
        return code;
    }
    if (binding == nullptr || binding->calls == nullptr) {
        return fail(comm, MPI_ERR_COMM, function, "%s", why_not(binding));
    }
    calls = binding->calls;
    return binding->attached ? MPI_SUCCESS : attach(function, comm, *binding, comm);
}

}  // namespace gpu_tuned::lib

using namespace gpu_tuned::lib;

int MPIX_Stream_comm_create(MPI_Comm comm, MPIX_Stream stream, MPI_Comm* newcomm) {
    if (newcomm != nullptr) {
        *newcomm = MPI_COMM_NULL;
    }
    if (comm == MPI_COMM_NULL) {
        return fail_for_null_communicator(__func__);
    }
    if (newcomm == nullptr) {
        return fail_for_null(comm, __func__, "newcomm");
    }
    const Stream held = hold_stream(stream);
    if (held.handle != stream) {
        return fail(comm, MPI_ERR_ARG, __func__, "stream %d was never created, or has been freed",
                    stream);
    }
    MPI_Comm duplicate = MPI_COMM_NULL;
    int code = MPI_Comm_dup(comm, &duplicate);
    if (code == MPI_SUCCESS) {
        code = bind_stream(__func__, comm, held, duplicate);
        if (code == MPI_SUCCESS) {
            *newcomm = duplicate;
        } else {
            MPI_Comm_free(&duplicate);
        }
    }
    release_stream(stream);
    return code;
}

int MPIX_Comm_get_stream(MPI_Comm comm, int idx, MPIX_Stream* stream) {
    Binding* binding = nullptr;
    if (const int code = find_binding(__func__, comm, binding); code != MPI_SUCCESS) {
        return code;
    }
    if (stream == nullptr) {
        return fail_for_null(comm, __func__, "stream");
    }
    *stream = binding != nullptr && idx == 0 ? binding->stream.handle : MPIX_STREAM_NULL;
    return MPI_SUCCESS;
}
