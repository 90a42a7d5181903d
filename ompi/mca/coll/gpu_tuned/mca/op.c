/* Which of our kernels an (op, datatype) pair means. */
#include "mca/component.h"

#include <string.h>

#include "mpi_gpu_tuned.h"

static gpu_tuned_op op_of(const ompi_op_t* op) {
    /* In the order of gpu_tuned_op. */
    static const int types[GPU_TUNED_NO_OP] = {
        OMPI_OP_SUM,  OMPI_OP_PROD, OMPI_OP_MIN, OMPI_OP_MAX,  OMPI_OP_LAND,   OMPI_OP_LOR,
        OMPI_OP_LXOR, OMPI_OP_BAND, OMPI_OP_BOR, OMPI_OP_BXOR, OMPI_OP_MINLOC, OMPI_OP_MAXLOC};
    int index = 0;
    while (index < GPU_TUNED_NO_OP && types[index] != (int)op->op_type) {
        ++index;
    }
    return (gpu_tuned_op)index;
}

static gpu_tuned_element integer_of(size_t bytes, bool is_signed) {
    switch (bytes) {
        case 1:
            return is_signed ? GPU_TUNED_I8 : GPU_TUNED_U8;
        case 2:
            return is_signed ? GPU_TUNED_I16 : GPU_TUNED_U16;
        case 4:
            return is_signed ? GPU_TUNED_I32 : GPU_TUNED_U32;
        case 8:
            return is_signed ? GPU_TUNED_I64 : GPU_TUNED_U64;
        default:
            return GPU_TUNED_NO_ELEMENT;
    }
}

/* The choice among kinds of 4-byte and of 8-byte numbers. */
static gpu_tuned_element by_width(size_t bytes, gpu_tuned_element narrow, gpu_tuned_element wide) {
    if (bytes == 4) {
        return narrow;
    }
    return bytes == 8 ? wide : GPU_TUNED_NO_ELEMENT;
}

/* Fortran's 16-byte reals are IEEE quads, although Open MPI files them under long double, which on
 * x86 is another format. */
static bool is_fortran(const ompi_datatype_t* type) {
    return (type->super.flags & OMPI_DATATYPE_FLAG_DATA_LANGUAGE) ==
           OMPI_DATATYPE_FLAG_DATA_FORTRAN;
}

static gpu_tuned_element element_of(const ompi_datatype_t* type) {
    const size_t bytes = type->super.size;
    switch (ompi_op_ddt_map[type->id]) {
        case OMPI_OP_BASE_TYPE_INT8_T:
        case OMPI_OP_BASE_TYPE_INT16_T:
        case OMPI_OP_BASE_TYPE_INT32_T:
        case OMPI_OP_BASE_TYPE_INT64_T:
        case OMPI_OP_BASE_TYPE_LONG:
        case OMPI_OP_BASE_TYPE_INTEGER:
        case OMPI_OP_BASE_TYPE_LOGICAL:
        case OMPI_OP_BASE_TYPE_BYTE:
            return integer_of(bytes, true);
        case OMPI_OP_BASE_TYPE_UINT8_T:
        case OMPI_OP_BASE_TYPE_UINT16_T:
        case OMPI_OP_BASE_TYPE_UINT32_T:
        case OMPI_OP_BASE_TYPE_UINT64_T:
        case OMPI_OP_BASE_TYPE_UNSIGNED_LONG:
        case OMPI_OP_BASE_TYPE_BOOL:
            /* MPI_Offset is signed, whatever Open MPI files it under. */
            return integer_of(bytes, type == MPI_OFFSET);
        case OMPI_OP_BASE_TYPE_FLOAT:
        case OMPI_OP_BASE_TYPE_DOUBLE:
        case OMPI_OP_BASE_TYPE_REAL:
        case OMPI_OP_BASE_TYPE_DOUBLE_PRECISION:
            return by_width(bytes, GPU_TUNED_F32, GPU_TUNED_F64);
        case OMPI_OP_BASE_TYPE_LONG_DOUBLE:
            return is_fortran(type) ? GPU_TUNED_F128 : GPU_TUNED_LONG_DOUBLE;
        case OMPI_OP_BASE_TYPE_C_FLOAT_COMPLEX:
        case OMPI_OP_BASE_TYPE_C_DOUBLE_COMPLEX:
            return by_width(bytes / 2, GPU_TUNED_COMPLEX_F32, GPU_TUNED_COMPLEX_F64);
        case OMPI_OP_BASE_TYPE_C_LONG_DOUBLE_COMPLEX:
            return is_fortran(type) ? GPU_TUNED_COMPLEX_F128 : GPU_TUNED_COMPLEX_LONG_DOUBLE;
        case OMPI_OP_BASE_TYPE_2REAL:
        case OMPI_OP_BASE_TYPE_2DOUBLE_PRECISION:
            return by_width(bytes / 2, GPU_TUNED_F32_F32, GPU_TUNED_F64_F64);
        case OMPI_OP_BASE_TYPE_2INT:
        case OMPI_OP_BASE_TYPE_2INTEGER:
            return by_width(bytes / 2, GPU_TUNED_I32_I32, GPU_TUNED_NO_ELEMENT);
        case OMPI_OP_BASE_TYPE_LONG_INT:
            return by_width(sizeof(long), GPU_TUNED_I32_I32, GPU_TUNED_I64_I32);
        case OMPI_OP_BASE_TYPE_SHORT_INT:
            return GPU_TUNED_I16_I32;
        case OMPI_OP_BASE_TYPE_FLOAT_INT:
            return GPU_TUNED_F32_I32;
        case OMPI_OP_BASE_TYPE_DOUBLE_INT:
            return GPU_TUNED_F64_I32;
        case OMPI_OP_BASE_TYPE_LONG_DOUBLE_INT:
            return GPU_TUNED_LONG_DOUBLE_I32;
        default:
            if (gpu_tuned_is_real16(ompi_op_ddt_map[type->id])) {
                return GPU_TUNED_F128;
            }
            return gpu_tuned_is_float16(ompi_op_ddt_map[type->id]) && bytes == sizeof(uint16_t)
                       ? GPU_TUNED_F16
                       : GPU_TUNED_NO_ELEMENT;
    }
}

static gpu_tuned_element element_named_by(const ompi_datatype_t* type) {
    static const struct {
        size_t bytes;
        const char* name;
        gpu_tuned_element element;
    } formats[] = {{2, GPU_TUNED_FLOAT16_NAME_, GPU_TUNED_F16},
                   {2, GPU_TUNED_BFLOAT16_NAME_, GPU_TUNED_BF16},
                   {1, GPU_TUNED_E4M3_NAME_, GPU_TUNED_E4M3},
                   {1, GPU_TUNED_E5M2_NAME_, GPU_TUNED_E5M2}};
    const char* name = type->name; /* may be null since Open MPI 6 */
    for (size_t i = 0; name != NULL && i < sizeof formats / sizeof *formats; ++i) {
        if (type->super.size == formats[i].bytes &&
            strncmp(name, formats[i].name, GPU_TUNED_FORMAT_LETTERS_) == 0) {
            return formats[i].element;
        }
    }
    return GPU_TUNED_NO_ELEMENT;
}

/* The datatypes of mpi_gpu_tuned.h are named after their format and their ops' functions. A
 * function's address, unlike an op's handle, never comes to mean something else. */
static void recognise_half_precision(const ompi_op_t* op, const ompi_datatype_t* type,
                                     gpu_tuned_reduction* description) {
    const gpu_tuned_element element = element_named_by(type);
    if (element == GPU_TUNED_NO_ELEMENT) {
        return;
    }
    char function[GPU_TUNED_FUNCTION_LETTERS_];
    gpu_tuned_spell_function_((MPI_User_function*)op->o_func.c_fn, function);
    const gpu_tuned_op ops[] = {GPU_TUNED_SUM, GPU_TUNED_PROD, GPU_TUNED_MIN, GPU_TUNED_MAX};
    for (size_t i = 0; i < sizeof ops / sizeof *ops; ++i) {
        const char* listed = type->name + GPU_TUNED_FORMAT_LETTERS_ + i * sizeof function;
        if (memcmp(listed, function, sizeof function) == 0) {
            description->op = ops[i];
            description->element = element;
        }
    }
}

bool gpu_tuned_describe_reduction(void* op_handle, void* datatype,
                                  gpu_tuned_reduction* description) {
    ompi_op_t* op = op_handle;
    ompi_datatype_t* type = datatype;
    *description =
        (gpu_tuned_reduction){GPU_TUNED_NO_OP, GPU_TUNED_NO_ELEMENT, ompi_op_is_commute(op)};
    if (!ompi_op_is_intrinsic(op)) {
        recognise_half_precision(op, type, description);
        return true;
    }
    /* With argument checks off, Open MPI reduces a derived datatype as its one kind of element. */
    if (!ompi_datatype_is_predefined(type)) {
        type = ompi_datatype_get_single_predefined_type_from_args(type);
    }
    const int kind = type == NULL ? -1 : ompi_op_ddt_map[type->id];
    if (kind < 0 || op->o_func.intrinsic.fns[kind] == NULL) {
        return false;
    }
    description->element = element_of(type);
    if (description->element != GPU_TUNED_NO_ELEMENT) {
        description->op = op_of(op);
    }
    return true;
}

void gpu_tuned_apply_op(void* op, void* datatype, void* in, void* inout, size_t count) {
    ompi_op_reduce(op, in, inout, count, datatype);
}
