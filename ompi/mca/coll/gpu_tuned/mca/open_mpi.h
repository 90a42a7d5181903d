/* Open MPI's internal headers, and everything that depends on which release they come from. */
#ifndef GPU_TUNED_OPEN_MPI_H
#define GPU_TUNED_OPEN_MPI_H

#include "ompi_config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi.h"
#include "ompi/attribute/attribute.h"
#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/errhandler/errcode.h"
#include "ompi/mca/bml/base/base.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/mtl/base/base.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/mca/topo/topo.h"
#include "ompi/message/message.h"
#include "ompi/op/op.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/runtime/params.h"
#include "opal/datatype/opal_datatype_internal.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/runtime/opal_progress.h"
#include "opal/util/error.h"

#if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1

#include "opal/mca/pmix/pmix.h"
#include "opal/runtime/opal_params.h"

/* Later releases lack these. The component must still load there, to say why it is not in use. */
#pragma weak ompi_group_get_proc_ptr_raw
#pragma weak opal_pmix
#pragma weak opal_value_t_class
#pragma weak opal_value_unload
#pragma weak orte_process_info

#define GPU_TUNED_USES_THREADS ompi_mpi_thread_multiple

static inline void gpu_tuned_call_at_last_finalize(void (*function)(void*)) { (void)function; }
static inline bool gpu_tuned_has_open_sessions(void) { return false; }
static inline bool gpu_tuned_is_float16(int op_type) { return (void)op_type, false; }

static inline int gpu_tuned_local_id(ompi_communicator_t* comm) {
    return (int)ompi_comm_get_cid(comm);
}
static inline int gpu_tuned_common_id(ompi_communicator_t* comm) {
    return gpu_tuned_local_id(comm);
}

/* pml/ob1 applies the program's hint to the messages of collectives too. No other PML reads it. */
static inline bool gpu_tuned_reorders_collectives(const ompi_communicator_t* comm) {
    return OMPI_COMM_CHECK_ASSERT_ALLOW_OVERTAKE(comm);
}

#define GPU_TUNED_MODEX_SCOPE OPAL_PMIX_GLOBAL
static inline bool gpu_tuned_is_in_modex(opal_process_name_t process, const char* key) {
    opal_value_t* value = NULL;
    const bool found = opal_pmix.get(&process, key, NULL, &value) == OPAL_SUCCESS && value != NULL;
    if (value != NULL) {
        OBJ_RELEASE(value);
    }
    return found;
}
static inline bool gpu_tuned_has_modex(void) { return opal_pmix.put != NULL; }
#define GPU_TUNED_HOST_KEY OPAL_PMIX_HOSTNAME
#define GPU_TUNED_MODEX_STRING OPAL_STRING

static inline bool gpu_tuned_has_accelerator(const char* name) {
    return opal_cuda_support && strcmp(name, "cuda") == 0;
}
static inline bool gpu_tuned_mtl_has_accelerator_support(void) { return false; }
static inline void gpu_tuned_claim_rocm_support(bool claims) { (void)claims; }

/* Its matched receive does not answer a synchronous send. */
static inline bool gpu_tuned_mtl_loses_acks(void) {
    return ompi_mtl_base_selected_component != NULL &&
           strcmp(ompi_mtl_base_selected_component->mtl_version.mca_component_name, "ofi") == 0;
}

#elif (OMPI_MAJOR_VERSION == 5 || OMPI_MAJOR_VERSION == 6) && OMPI_MINOR_VERSION == 0

#include "ompi/instance/instance.h"
#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/runtime/opal.h"
#include "opal/runtime/opal_params_core.h"

/* Unlike ompi_mpi_thread_multiple, it knows of sessions. */
#define GPU_TUNED_USES_THREADS opal_uses_threads

/* At the end of the last session, or of the world model. MPI_T keeps a component open beyond that,
 * and the next session then initialises it again. */
static inline void gpu_tuned_call_at_last_finalize(void (*function)(void*)) {
    opal_finalize_append_cleanup(function, "coll/gpu_tuned", NULL);
}

/* Besides the world model. */
static inline bool gpu_tuned_has_open_sessions(void) { return ompi_instance_count > 1; }

static inline bool gpu_tuned_is_float16(int op_type) {
    return op_type == OMPI_OP_BASE_TYPE_SHORT_FLOAT;
}

static inline int gpu_tuned_local_id(ompi_communicator_t* comm) {
    return (int)ompi_comm_get_local_cid(comm);
}
static inline int gpu_tuned_common_id(ompi_communicator_t* comm) {
    return OMPI_COMM_IS_GLOBAL_INDEX(comm) ? gpu_tuned_local_id(comm) : -1;
}

/* pml/ob1 keeps messages with negative tags in order, whatever the program's hint. */
static inline bool gpu_tuned_reorders_collectives(const ompi_communicator_t* comm) {
    return (void)comm, false;
}

#define GPU_TUNED_MODEX_SCOPE PMIX_GLOBAL
/* PMIx would wait for ever for a key that is missing, and PMIX_IMMEDIATE finds none of another
 * node. */
static inline bool gpu_tuned_is_in_modex(opal_process_name_t process, const char* key) {
    const int seconds = 30; /* or a busy launcher would end a healthy job */
    pmix_proc_t owner;
    pmix_info_t timeout;
    pmix_value_t* value = NULL;
    OPAL_PMIX_CONVERT_NAME(&owner, &process);
    PMIX_INFO_LOAD(&timeout, PMIX_TIMEOUT, &seconds, PMIX_INT);
    const bool found = PMIx_Get(&owner, key, &timeout, 1, &value) == PMIX_SUCCESS && value != NULL;
    PMIX_INFO_DESTRUCT(&timeout);
    if (value != NULL) {
        PMIX_VALUE_RELEASE(value);
    }
    return found;
}
static inline bool gpu_tuned_has_modex(void) { return PMIx_Initialized() != 0; }
#define GPU_TUNED_HOST_KEY PMIX_HOSTNAME
#define GPU_TUNED_MODEX_STRING PMIX_STRING

static inline bool gpu_tuned_has_accelerator(const char* name) {
    return strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name, name) ==
           0;
}
static inline bool gpu_tuned_mtl_has_accelerator_support(void) {
    return ompi_mtl_base_selected_component != NULL &&
           ompi_mtl_base_selected_component->accelerator_support;
}
static inline bool gpu_tuned_mtl_loses_acks(void) { return false; }
/* The answer of MPIX_Query_rocm_support. accelerator/rocm does not start in a later session if it
 * finds these set. */
static inline void gpu_tuned_claim_rocm_support(bool claims) {
    if (!gpu_tuned_has_accelerator("rocm")) {
        opal_built_with_rocm_support = claims || OPAL_ROCM_SUPPORT;
        opal_rocm_runtime_initialized = claims;
    }
}

#else
#error "coll/gpu_tuned supports Open MPI 4.1, 5.0 and 6.0"
#endif

#if OMPI_MAJOR_VERSION >= 6

#define GPU_TUNED_COLL_API_VERSION MCA_COLL_BASE_VERSION_3_0_0
#define GPU_TUNED_HAS_LARGE_COUNTS 1
/* A module writes its own slots of a communicator's table, which holds no references. */
#define GPU_TUNED_MODULES_INSTALL_SLOTS 1
#define GPU_TUNED_IO(name) mca_io_base_##name##_3_0_0_t
#define GPU_TUNED_IO_QUERY mca_io_base_component_file_query_3_0_0_fn_t
#define GPU_TUNED_IO_MODULE_OF(file) (file)->f_io_selected_module.v3_0_0

typedef size_t gpu_tuned_count;
typedef ptrdiff_t gpu_tuned_displacement_unit;

static inline bool gpu_tuned_is_real16(int op_type) { return op_type == OMPI_OP_BASE_TYPE_REAL16; }

/* See id_agreement.h. The buffers are members of one struct. In a maximum that looks for an id, the
 * result comes before the input. */
static inline bool gpu_tuned_is_activation(const int* input, const int* result,
                                           const ompi_op_t* op) {
    return op == MPI_MAX && result == input + 1;
}
#define GPU_TUNED_ACTIVATES_INTER_COMMUNICATORS 0

#else

#if OMPI_MAJOR_VERSION == 5
#define GPU_TUNED_COLL_API_VERSION MCA_COLL_BASE_VERSION_2_4_0
#else
#define GPU_TUNED_COLL_API_VERSION MCA_COLL_BASE_VERSION_2_0_0
#endif
#define GPU_TUNED_HAS_LARGE_COUNTS 0
#define GPU_TUNED_MODULES_INSTALL_SLOTS 0
#define GPU_TUNED_IO(name) mca_io_base_##name##_2_0_0_t
#define GPU_TUNED_IO_QUERY mca_io_base_component_file_query_2_0_0_fn_t
#define GPU_TUNED_IO_MODULE_OF(file) (file)->f_io_selected_module.v2_0_0

typedef int gpu_tuned_count;
typedef int gpu_tuned_displacement_unit;

static inline bool gpu_tuned_is_real16(int op_type) { return (void)op_type, false; }

static inline bool gpu_tuned_is_activation(const int* input, const int* result,
                                           const ompi_op_t* op) {
    return (void)op, result == input;
}
#define GPU_TUNED_ACTIVATES_INTER_COMMUNICATORS 1

#endif

#if OMPI_MAJOR_VERSION >= 5 && OPAL_ENABLE_FT_MPI

static inline bool gpu_tuned_tolerates_faults(void) { return ompi_ftmpi_enabled; }

/* MPI_SUCCESS, or the error that ends the communicator's collectives. */
static inline int gpu_tuned_fault_of(ompi_communicator_t* comm) {
    if (ompi_comm_is_revoked(comm)) {
        return MPI_ERR_REVOKED;
    }
    return ompi_comm_coll_revoked(comm) ? MPI_ERR_PROC_FAILED : MPI_SUCCESS;
}

/* Cancels a PML request if a fault calls for that. True if it has thereby ended. */
static inline bool gpu_tuned_fault_ends(ompi_request_t* request) {
    return ompi_request_is_failed(request);
}

/* Whether a wait has returned with its wildcard receive still pending. */
static inline bool gpu_tuned_awaits_failed_rank(int code) {
    return code == MPI_ERR_PROC_FAILED_PENDING;
}

/* MPI_SUCCESS, or the error that ends a blocking probe. */
static inline int gpu_tuned_fault_of_probe(ompi_communicator_t* comm, int peer) {
    int code = MPI_SUCCESS;
    if (!ompi_comm_iface_p2p_check_proc(comm, peer, &code)) {
        return code;
    }
    return peer == MPI_ANY_SOURCE && !ompi_comm_is_any_source_enabled(comm) ? MPI_ERR_PROC_FAILED
                                                                            : MPI_SUCCESS;
}

static inline unsigned gpu_tuned_epoch_of(const ompi_communicator_t* comm) { return comm->c_epoch; }

#define GPU_TUNED_ERR_REVOKED MPI_ERR_REVOKED
#define GPU_TUNED_ERR_PROC_FAILED MPI_ERR_PROC_FAILED

#else

static inline bool gpu_tuned_tolerates_faults(void) { return false; }
static inline int gpu_tuned_fault_of(ompi_communicator_t* comm) { return (void)comm, MPI_SUCCESS; }
static inline bool gpu_tuned_fault_ends(ompi_request_t* request) { return (void)request, false; }
static inline bool gpu_tuned_awaits_failed_rank(int code) { return (void)code, false; }
static inline int gpu_tuned_fault_of_probe(ompi_communicator_t* comm, int peer) {
    return (void)comm, (void)peer, MPI_SUCCESS;
}

static inline unsigned gpu_tuned_epoch_of(const ompi_communicator_t* comm) { return (void)comm, 0; }

#define GPU_TUNED_ERR_REVOKED MPI_ERR_COMM
#define GPU_TUNED_ERR_PROC_FAILED MPI_ERR_RANK

#endif

static inline void gpu_tuned_name_host(opal_process_name_t process, char* name, size_t bytes) {
    char* host = NULL;
    int code = OPAL_SUCCESS;
    OPAL_MODEX_RECV_VALUE(code, GPU_TUNED_HOST_KEY, &process, &host, GPU_TUNED_MODEX_STRING);
    snprintf(name, bytes, "%s", code == OPAL_SUCCESS && host != NULL ? host : "an unknown host");
    free(host);
}

static inline bool gpu_tuned_is_first_of_job(void) { return OMPI_PROC_MY_NAME->vpid == 0; }

static inline long gpu_tuned_ranks_on_node(void) { return ompi_process_info.num_local_peers + 1L; }

/* MPI_COMM_WORLD, or in a program that has none, any communicator of its size. */
static inline bool gpu_tuned_spans_the_job(ompi_communicator_t* comm) {
    return comm == MPI_COMM_WORLD || (ompi_mpi_state != OMPI_MPI_STATE_INIT_COMPLETED &&
                                      ompi_comm_size(comm) == (int)ompi_process_info.num_procs);
}

/* The name of a struct that has another size in the library than in these headers, or null. The
 * loader compares API versions alone, and releases have grown these structs within one. */
static inline const char* gpu_tuned_differing_struct(void) {
    const struct {
        const opal_class_t* library;
        size_t ours;
    } structs[] = {
        {OBJ_CLASS(ompi_communicator_t), sizeof(ompi_communicator_t)},
        {OBJ_CLASS(ompi_datatype_t), sizeof(ompi_datatype_t)},
        {OBJ_CLASS(ompi_group_t), sizeof(ompi_group_t)},
        {OBJ_CLASS(ompi_message_t), sizeof(ompi_message_t)},
        {OBJ_CLASS(mca_pml_base_request_t), sizeof(mca_pml_base_request_t)},
        {OBJ_CLASS(ompi_op_t), sizeof(ompi_op_t)},
        {OBJ_CLASS(mca_coll_base_module_t), sizeof(mca_coll_base_module_t)},
        {OBJ_CLASS(ompi_coll_base_nbc_request_t), sizeof(ompi_coll_base_nbc_request_t)},
        {OBJ_CLASS(opal_mutex_t), sizeof(opal_mutex_t)},
        {OBJ_CLASS(opal_proc_t), sizeof(opal_proc_t)},
    };
    for (size_t i = 0; i < sizeof structs / sizeof *structs; ++i) {
        if (structs[i].library->cls_sizeof != structs[i].ours) {
            return structs[i].library->cls_name;
        }
    }
    return NULL;
}

/* For an attribute that a duplicate of its object does not inherit. */
static inline int gpu_tuned_create_keyval(ompi_attribute_type_t object,
                                          ompi_attribute_fn_ptr_union_t on_delete, int* keyval) {
    ompi_attribute_fn_ptr_union_t on_copy;
    if (object == TYPE_ATTR) {
        on_copy.attr_datatype_copy_fn =
            (__typeof__(on_copy.attr_datatype_copy_fn))(void (*)(void))MPI_TYPE_NULL_COPY_FN;
    } else {
        on_copy.attr_communicator_copy_fn =
            (__typeof__(on_copy.attr_communicator_copy_fn))(void (*)(void))MPI_COMM_NULL_COPY_FN;
    }
    return ompi_attr_create_keyval(object, on_copy, on_delete, keyval, NULL, 0, NULL);
}

#endif
