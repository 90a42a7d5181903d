/* 16-bit and 8-bit floating-point datatypes and ops for MPI, and a query for GPU support. C99 or
 * C++11; nothing to link.
 *
 *     gpu_tuned_half half;
 *     gpu_tuned_half_create(GPU_TUNED_BFLOAT16, &half);
 *     MPI_Allreduce(in, out, count, half.datatype, half.sum, MPI_COMM_WORLD);
 *     gpu_tuned_half_free(&half);
 *
 * With any MPI these are a derived datatype and user-defined ops, for host buffers. coll/gpu_tuned
 * recognises them and runs its own kernels, on device buffers too.
 *
 * The header keeps no state. Names that end in an underscore are private. */
#ifndef MPI_GPU_TUNED_H
#define MPI_GPU_TUNED_H

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* libmpi_gpu_tuned exports the public functions too, for languages that cannot include a header. */
#ifndef GPU_TUNED_PUBLIC_
#define GPU_TUNED_PUBLIC_ static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    GPU_TUNED_FLOAT16,     /* IEEE 754 binary16 */
    GPU_TUNED_BFLOAT16,    /* the upper half of a float */
    GPU_TUNED_FLOAT8_E4M3, /* the Open Compute Project's: no infinity, and at most 448 */
    GPU_TUNED_FLOAT8_E5M2  /* the Open Compute Project's: the upper half of a binary16 */
} gpu_tuned_half_format;
enum { GPU_TUNED_FORMATS_ = 4 };

/* A datatype of one number, and the ops that go with it. */
typedef struct {
    MPI_Datatype datatype;
    MPI_Op sum, prod, min, max;
} gpu_tuned_half;

/* ---- Whether MPI takes GPU memory ---- */

/* MPI_INFO_ENV has this key while coll/gpu_tuned is in use. */
#define GPU_TUNED_MEMORY_KINDS_KEY "gpu_tuned_memory_kinds"

/* After MPI_Init. 1 if the component makes sends, receives and collectives take device memory. */
GPU_TUNED_PUBLIC_ int gpu_tuned_query_gpu_support(void) {
    int length = 0, found = 0;
#if MPI_VERSION >= 4
    char none = 0;
    MPI_Info_get_string(MPI_INFO_ENV, GPU_TUNED_MEMORY_KINDS_KEY, &length, &none, &found);
#else
    MPI_Info_get_valuelen(MPI_INFO_ENV, GPU_TUNED_MEMORY_KINDS_KEY, &length, &found);
#endif
    return found != 0;
}

/* ---- Conversions ---- */

/* Every format has a sign, an exponent and a fraction, in that order. */
typedef struct {
    uint32_t bytes, sign, fraction_bits, bias;
    uint32_t largest;  /* the bits of the largest finite number */
    uint32_t overflow; /* of infinity, or the same again if there is none; NaNs lie above */
    uint32_t nan;      /* of the positive quiet one */
} gpu_tuned_layout_;

static inline const gpu_tuned_layout_* gpu_tuned_layout_of_(gpu_tuned_half_format format) {
    static const gpu_tuned_layout_ layouts[GPU_TUNED_FORMATS_] = {
        {2, 0x8000, 10, 15, 0x7bff, 0x7c00, 0x7e00},
        {2, 0x8000, 7, 127, 0x7f7f, 0x7f80, 0x7fc0},
        {1, 0x80, 3, 7, 0x7e, 0x7e, 0x7f},
        {1, 0x80, 2, 15, 0x7b, 0x7c, 0x7e}};
    return &layouts[(unsigned)format % GPU_TUNED_FORMATS_];
}

/* Exact. An 8-bit number is the low byte of `half`. */
GPU_TUNED_PUBLIC_ float gpu_tuned_half_to_float(gpu_tuned_half_format format, uint16_t half) {
    const gpu_tuned_layout_* layout = gpu_tuned_layout_of_(format);
    const uint32_t magnitude = half & (layout->sign - 1);
    uint32_t bits = magnitude << (23 - layout->fraction_bits);
    float value = 0;
    if (magnitude > layout->largest) {
        bits |= 0x7f800000U;
    } else if (magnitude >> layout->fraction_bits != 0) {
        bits += (127 - layout->bias) << 23;
    } else if (layout->bias != 127) { /* subnormal here, but not as a float */
        value = (float)magnitude / (float)(1U << (layout->bias - 1 + layout->fraction_bits));
        memcpy(&bits, &value, sizeof bits);
    }
    bits |= (half & layout->sign) != 0 ? 0x80000000U : 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t gpu_tuned_round_off_(uint32_t value, uint32_t bits) {
    return (value + (1U << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

/* From a float's magnitude to the format's, as if that had no greatest exponent. */
static inline uint32_t gpu_tuned_round_(const gpu_tuned_layout_* layout, uint32_t magnitude) {
    const uint32_t exponent = magnitude >> 23;
    const uint32_t rebias = 127 - layout->bias;
    const uint32_t dropped = 23 - layout->fraction_bits;
    if (exponent > rebias || rebias == 0) {
        return gpu_tuned_round_off_(magnitude - (rebias << 23), dropped);
    }
    const uint32_t shift = dropped + 1 + rebias - exponent; /* for a subnormal number */
    return shift > 24 ? 0 : gpu_tuned_round_off_((magnitude & 0x7fffffU) | 0x800000U, shift);
}

/* Rounds to nearest, and ties to even. Any NaN becomes the positive quiet one. What is too large
 * becomes infinite, except in E4M3, where it becomes 448 or -448. An 8-bit number is the low byte
 * of the result. */
GPU_TUNED_PUBLIC_ uint16_t gpu_tuned_half_from_float(gpu_tuned_half_format format, float value) {
    const gpu_tuned_layout_* layout = gpu_tuned_layout_of_(format);
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t magnitude = bits & 0x7fffffffU;
    if (magnitude > 0x7f800000U) {
        return (uint16_t)layout->nan;
    }
    const uint32_t rounded = gpu_tuned_round_(layout, magnitude);
    return (uint16_t)((bits == magnitude ? 0 : layout->sign) |
                      (rounded < layout->overflow ? rounded : layout->overflow));
}

/* ---- The ops ---- */

typedef enum { gpu_tuned_sum_, gpu_tuned_prod_, gpu_tuned_min_, gpu_tuned_max_ } gpu_tuned_op_;

/* Grows with the number, and is less for -0 than for +0. */
static inline int32_t gpu_tuned_order_(uint32_t sign, uint16_t half) {
    return half < sign ? (int32_t)half : (int32_t)sign - 1 - (int32_t)half;
}

static inline uint16_t gpu_tuned_combine_(gpu_tuned_half_format format, gpu_tuned_op_ op,
                                          uint16_t a, uint16_t b) {
    const uint32_t sign = gpu_tuned_layout_of_(format)->sign;
    const uint32_t overflow = gpu_tuned_layout_of_(format)->overflow;
    const float x = gpu_tuned_half_to_float(format, a);
    const float y = gpu_tuned_half_to_float(format, b);
    if (op == gpu_tuned_prod_) {
        return gpu_tuned_half_from_float(format, x * y);
    }
    /* In min and max a NaN wins, as it does in a sum. */
    if (op == gpu_tuned_sum_ || (a & (sign - 1)) > overflow || (b & (sign - 1)) > overflow) {
        return gpu_tuned_half_from_float(format, x + y);
    }
    return (gpu_tuned_order_(sign, a) < gpu_tuned_order_(sign, b)) == (op == gpu_tuned_min_) ? a
                                                                                             : b;
}

/* One number of each operand, at any alignment. */
static inline void gpu_tuned_combine_at_(gpu_tuned_half_format format, gpu_tuned_op_ op,
                                         const void* in, void* inout) {
    if (gpu_tuned_layout_of_(format)->bytes == 1) {
        unsigned char* const byte = (unsigned char*)inout;
        *byte = (unsigned char)gpu_tuned_combine_(format, op, *(const unsigned char*)in, *byte);
        return;
    }
    uint16_t a = 0, b = 0;
    memcpy(&a, in, sizeof a);
    memcpy(&b, inout, sizeof b);
    b = gpu_tuned_combine_(format, op, a, b);
    memcpy(inout, &b, sizeof b);
}

/* The datatype may be made of several numbers, but an op cannot find its way among gaps. */
static inline void gpu_tuned_reduce_(gpu_tuned_half_format format, gpu_tuned_op_ op, const void* in,
                                     void* inout, int count, MPI_Datatype datatype) {
    const MPI_Count bytes = gpu_tuned_layout_of_(format)->bytes;
    MPI_Count size = 0, first = 0, span = 0, lower_bound = 0, extent = 0;
#if MPI_VERSION >= 4
    MPI_Type_size_c(datatype, &size);
    MPI_Type_get_true_extent_c(datatype, &first, &span);
    MPI_Type_get_extent_c(datatype, &lower_bound, &extent);
#else
    MPI_Type_size_x(datatype, &size);
    MPI_Type_get_true_extent_x(datatype, &first, &span);
    MPI_Type_get_extent_x(datatype, &lower_bound, &extent);
#endif
    if (span != size || size % bytes != 0) {
        fprintf(stderr,
                "mpi_gpu_tuned.h: each element of a reduction must be adjacent %d-bit numbers\n",
                8 * (int)bytes);
        MPI_Abort(MPI_COMM_WORLD, MPI_ERR_TYPE);
    }
    for (MPI_Count element = 0; element < count; ++element) {
        const MPI_Count start = first + element * extent;
        for (MPI_Count at = start; at < start + size; at += bytes) {
            gpu_tuned_combine_at_(format, op, (const char*)in + at, (char*)inout + at);
        }
    }
}

#define GPU_TUNED_FUNCTION_(format, op)                                                         \
    static inline void gpu_tuned_##format##_##op##_(void* in, void* inout, int* count,          \
                                                    MPI_Datatype* datatype) {                   \
        gpu_tuned_reduce_(GPU_TUNED_##format, gpu_tuned_##op##_, in, inout, *count, *datatype); \
    }
GPU_TUNED_FUNCTION_(FLOAT16, sum)
GPU_TUNED_FUNCTION_(FLOAT16, prod)
GPU_TUNED_FUNCTION_(FLOAT16, min)
GPU_TUNED_FUNCTION_(FLOAT16, max)
GPU_TUNED_FUNCTION_(BFLOAT16, sum)
GPU_TUNED_FUNCTION_(BFLOAT16, prod)
GPU_TUNED_FUNCTION_(BFLOAT16, min)
GPU_TUNED_FUNCTION_(BFLOAT16, max)
GPU_TUNED_FUNCTION_(FLOAT8_E4M3, sum)
GPU_TUNED_FUNCTION_(FLOAT8_E4M3, prod)
GPU_TUNED_FUNCTION_(FLOAT8_E4M3, min)
GPU_TUNED_FUNCTION_(FLOAT8_E4M3, max)
GPU_TUNED_FUNCTION_(FLOAT8_E5M2, sum)
GPU_TUNED_FUNCTION_(FLOAT8_E5M2, prod)
GPU_TUNED_FUNCTION_(FLOAT8_E5M2, min)
GPU_TUNED_FUNCTION_(FLOAT8_E5M2, max)
#undef GPU_TUNED_FUNCTION_

/* ---- Handles ---- */

/* The component knows the datatype by its name: the format, and then the addresses of the functions
 * for sum, prod, min and max. The low 48 bits of each fit into the 63 letters that MPI promises. */
#define GPU_TUNED_FLOAT16_NAME_ "gpu_tuned fp16"
#define GPU_TUNED_BFLOAT16_NAME_ "gpu_tuned bf16"
#define GPU_TUNED_E4M3_NAME_ "gpu_tuned e4m3"
#define GPU_TUNED_E5M2_NAME_ "gpu_tuned e5m2"
enum { GPU_TUNED_FORMAT_LETTERS_ = 14, GPU_TUNED_FUNCTION_LETTERS_ = 12 };

static inline void gpu_tuned_spell_function_(MPI_User_function* function, char* letters) {
    uintptr_t address = (uintptr_t)function;
    for (int i = GPU_TUNED_FUNCTION_LETTERS_ - 1; i >= 0; --i, address >>= 4) {
        letters[i] = "0123456789abcdef"[address & 15];
    }
}

/* Frees the handles that are not null, and makes them null. Calls in flight are not disturbed. */
GPU_TUNED_PUBLIC_ void gpu_tuned_half_free(gpu_tuned_half* half) {
    MPI_Op* const ops[] = {&half->sum, &half->prod, &half->min, &half->max};
    for (size_t i = 0; i < 4; ++i) {
        if (*ops[i] != MPI_OP_NULL) {
            MPI_Op_free(ops[i]);
        }
    }
    if (half->datatype != MPI_DATATYPE_NULL) {
        MPI_Type_free(&half->datatype);
    }
}

/* A local call, for any time between MPI_Init and MPI_Finalize. Returns an MPI error code, and
 * leaves null handles if it fails. */
GPU_TUNED_PUBLIC_ int gpu_tuned_half_create(gpu_tuned_half_format format, gpu_tuned_half* half) {
#define GPU_TUNED_FUNCTIONS_(format)                                                   \
    {gpu_tuned_##format##_sum_, gpu_tuned_##format##_prod_, gpu_tuned_##format##_min_, \
     gpu_tuned_##format##_max_}
    MPI_User_function* const functions[GPU_TUNED_FORMATS_][4] = {
        GPU_TUNED_FUNCTIONS_(FLOAT16), GPU_TUNED_FUNCTIONS_(BFLOAT16),
        GPU_TUNED_FUNCTIONS_(FLOAT8_E4M3), GPU_TUNED_FUNCTIONS_(FLOAT8_E5M2)};
#undef GPU_TUNED_FUNCTIONS_
    char names[GPU_TUNED_FORMATS_][GPU_TUNED_FORMAT_LETTERS_ + 4 * GPU_TUNED_FUNCTION_LETTERS_ +
                                   1] = {GPU_TUNED_FLOAT16_NAME_, GPU_TUNED_BFLOAT16_NAME_,
                                         GPU_TUNED_E4M3_NAME_, GPU_TUNED_E5M2_NAME_};
    MPI_Op* const ops[] = {&half->sum, &half->prod, &half->min, &half->max};
    half->datatype = MPI_DATATYPE_NULL;
    half->sum = half->prod = half->min = half->max = MPI_OP_NULL;
    if ((unsigned)format >= GPU_TUNED_FORMATS_) {
        return MPI_ERR_ARG;
    }

    MPI_Datatype bits = gpu_tuned_layout_of_(format)->bytes == 1 ? MPI_UINT8_T : MPI_UINT16_T;
    int code = MPI_Type_contiguous(1, bits, &half->datatype);
    for (size_t i = 0; i < 4 && code == MPI_SUCCESS; ++i) {
        code = MPI_Op_create(functions[format][i], 1, ops[i]);
        gpu_tuned_spell_function_(functions[format][i], names[format] + GPU_TUNED_FORMAT_LETTERS_ +
                                                            i * GPU_TUNED_FUNCTION_LETTERS_);
    }
    if (code == MPI_SUCCESS) {
        code = MPI_Type_set_name(half->datatype, names[format]);
    }
    if (code == MPI_SUCCESS) {
        code = MPI_Type_commit(&half->datatype);
    }
    if (code != MPI_SUCCESS) {
        gpu_tuned_half_free(half);
    }
    return code;
}

#ifdef __cplusplus
}
#endif

#endif
