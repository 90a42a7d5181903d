// Making a stream from an info, and freeing it.
#include <cstddef>
#include <cstring>

#include "api.hpp"
#include "errors.hpp"
#include "handles.hpp"

using namespace gpu_tuned::lib;

namespace {

// Open MPI's limit counts the final null.
constexpr int most_hex_bytes = (MPI_MAX_INFO_VAL - 1) / 2;

struct InfoValue {
    char text[MPI_MAX_INFO_VAL + 1] = {};
    int found = 0;
};

int read_info(MPI_Info info, const char* key, InfoValue& value) {
    if (info == MPI_INFO_NULL) {
        return MPI_SUCCESS;
    }
#if MPI_VERSION >= 4
    int room = sizeof value.text;
    return MPI_Info_get_string(info, key, &room, value.text, &value.found);
#else
    return MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value.text, &value.found);
#endif
}

int value_of_digit(char digit) { return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10; }

bool decode_pointer(const char* text, void*& pointer) {
    unsigned char bytes[sizeof pointer];
    if (std::strspn(text, "0123456789abcdefABCDEF") != 2 * sizeof bytes ||
        text[2 * sizeof bytes] != '\0') {
        return false;
    }
    for (std::size_t i = 0; i < sizeof bytes; ++i) {
        bytes[i] = static_cast<unsigned char>(16 * value_of_digit(text[2 * i]) +
                                              value_of_digit(text[2 * i + 1]));
    }
    std::memcpy(&pointer, bytes, sizeof bytes);
    return true;
}

int read_gpu_stream(const char* function, MPI_Info info, const char* type, void*& gpu_stream) {
    InfoValue value;
    if (const int code = read_info(info, "value", value); code != MPI_SUCCESS) {
        return code;
    }
    if (value.found == 0) {
        return fail(no_communicator(), MPI_ERR_INFO_NOKEY, function,
                    "the info has the type %s but no key \"value\"; set it with MPIX_Info_set_hex",
                    type);
    }
    if (!decode_pointer(value.text, gpu_stream)) {
        return fail(no_communicator(), MPI_ERR_INFO_VALUE, function,
                    "the info's value \"%.40s\" is not the %zu hexadecimal digits of a %s; set it "
                    "with MPIX_Info_set_hex",
                    value.text, 2 * sizeof gpu_stream, type);
    }
    return MPI_SUCCESS;
}

}  // namespace

int MPIX_Info_set_hex(MPI_Info info, const char* key, const void* value, int value_size) {
    if (info == MPI_INFO_NULL) {
        return fail(no_communicator(), MPI_ERR_INFO, __func__, "the info is MPI_INFO_NULL");
    }
    if (key == nullptr || value == nullptr) {
        return fail_for_null(no_communicator(), __func__, key == nullptr ? "key" : "value");
    }
    if (value_size < 1 || value_size > most_hex_bytes) {
        return fail(no_communicator(), MPI_ERR_INFO_VALUE, __func__,
                    "value_size is %d, but an info value holds 1 to %d bytes", value_size,
                    most_hex_bytes);
    }
    char text[2 * most_hex_bytes + 1] = {};
    char* digit = text;
    for (int i = 0; i < value_size; ++i) {
        const unsigned byte = static_cast<const unsigned char*>(value)[i];
        *digit++ = "0123456789abcdef"[byte / 16];
        *digit++ = "0123456789abcdef"[byte % 16];
    }
    return MPI_Info_set(info, key, text);
}

int MPIX_Stream_create(MPI_Info info, MPIX_Stream* stream) {
    if (stream == nullptr) {
        return fail_for_null(no_communicator(), __func__, "stream");
    }
    *stream = MPIX_STREAM_NULL;
    InfoValue type;
    int code = read_info(info, "type", type);
    const bool on_gpu =
        std::strcmp(type.text, "cudaStream_t") == 0 || std::strcmp(type.text, "hipStream_t") == 0;
    void* gpu_stream = nullptr;
    if (code == MPI_SUCCESS && on_gpu) {
        code = read_gpu_stream(__func__, info, type.text, gpu_stream);
    }
    if (code != MPI_SUCCESS) {
        return code;
    }
    *stream = add_stream(on_gpu, gpu_stream);
    if (*stream == MPIX_STREAM_NULL) {
        return fail(no_communicator(), MPI_ERR_NO_MEM, __func__, "out of memory or of handles");
    }
    return MPI_SUCCESS;
}

int MPIX_Stream_free(MPIX_Stream* stream) {
    if (stream == nullptr) {
        return fail_for_null(no_communicator(), __func__, "stream");
    }
    if (*stream == MPIX_STREAM_NULL) {
        return fail(no_communicator(), MPI_ERR_ARG, __func__, "the stream is MPIX_STREAM_NULL");
    }
    if (!free_stream(*stream)) {
        return fail(no_communicator(), MPI_ERR_ARG, __func__,
                    "stream %d was never created, or has been freed", *stream);
    }
    *stream = MPIX_STREAM_NULL;
    return MPI_SUCCESS;
}
