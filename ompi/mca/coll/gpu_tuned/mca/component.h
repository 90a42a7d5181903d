/* What the C files of the component share. */
#ifndef GPU_TUNED_COMPONENT_H
#define GPU_TUNED_COMPONENT_H

#include "mca/open_mpi.h"

#include "dispatch/bridge.h"

typedef struct {
    mca_coll_base_module_t super;
    gpu_tuned_communicator* communicator; /* null for an inter-communicator */
    mca_coll_base_comm_coll_t displaced;  /* the communicator's table as we found it */
} gpu_tuned_module;

static inline gpu_tuned_communicator* gpu_tuned_communicator_of(mca_coll_base_module_t* module) {
    return ((gpu_tuned_module*)module)->communicator;
}

static inline int gpu_tuned_mpi_error(gpu_tuned_status status) {
    switch (status) {
        case GPU_TUNED_OK:
            return MPI_SUCCESS;
        case GPU_TUNED_OUT_OF_MEMORY:
            return MPI_ERR_NO_MEM;
        case GPU_TUNED_MISMATCH:
            return MPI_ERR_NOT_SAME;
        case GPU_TUNED_REVOKED:
            return GPU_TUNED_ERR_REVOKED;
        case GPU_TUNED_RANK_FAILED:
            return GPU_TUNED_ERR_PROC_FAILED;
        default:
            return MPI_ERR_OTHER;
    }
}

/* Another thread may be testing the request, and must then see its result too. */
static inline void gpu_tuned_signal_completion(ompi_request_t* request) {
    opal_atomic_wmb();
    ompi_request_complete(request, true);
}

/* component.c */
extern
    __attribute__((visibility("default"))) mca_coll_base_component_t mca_coll_gpu_tuned_component;

/* parameters.c */
extern int gpu_tuned_priority;
extern gpu_tuned_settings gpu_tuned_parameters;
int gpu_tuned_register_parameters(void);

/* environment.c. A value that cannot be read becomes `otherwise`. */
void gpu_tuned_reread_int(const char* name, int* value, int otherwise);
void gpu_tuned_reread_size(const char* name, size_t* value, size_t otherwise);
void gpu_tuned_reread_choice(const char* name, mca_base_var_enum_t* choices);
void gpu_tuned_reject_unknown_names(void);
bool gpu_tuned_stock_rules_are_on(void);

/* module.c */
mca_coll_base_module_t* gpu_tuned_comm_query(ompi_communicator_t* comm, int* priority);

/* collectives.c */
void gpu_tuned_fill_slots(mca_coll_base_module_t* module);

/* request.c */
int gpu_tuned_requests_open(void);
void gpu_tuned_requests_close(void);
int gpu_tuned_make_request(const gpu_tuned_call* call, bool persistent, ompi_communicator_t* comm,
                           mca_coll_base_module_t* module, ompi_request_t** result);
/* Sets what Open MPI reads, except req_start and req_free. Retains the communicator. */
void gpu_tuned_initialize_request(ompi_coll_base_nbc_request_t* request, bool persistent,
                                  ompi_communicator_t* comm);
void gpu_tuned_complete_request(void* owner, gpu_tuned_status status);

/* staged_collectives.c */
void gpu_tuned_fill_staged_slots(gpu_tuned_module* module, ompi_communicator_t* comm);

/* staged_request.c */
void gpu_tuned_staged_requests_close(void);

/* datatype.c */
void gpu_tuned_describe_datatype(void* datatype, gpu_tuned_datatype* description);
const gpu_tuned_layout* gpu_tuned_layout_of(void* datatype);
void* gpu_tuned_packed_datatype(size_t bytes);
void gpu_tuned_retain(void* object);
void gpu_tuned_release(void* object);
/* Open MPI 5 does not end its last layer while a keyval is left. 4.1 frees them all itself. */
void gpu_tuned_free_datatype_keyval(void);
void gpu_tuned_datatypes_close(void);

/* op.c */
bool gpu_tuned_describe_reduction(void* op_handle, void* datatype,
                                  gpu_tuned_reduction* description);
void gpu_tuned_apply_op(void* op, void* datatype, void* in, void* inout, size_t count);

/* pml.c */
const char* gpu_tuned_name_of(void* communicator);
int gpu_tuned_rank_in_job(void* communicator, int rank);
int gpu_tuned_first_rank_on_this_node(void* communicator);
int gpu_tuned_reserve_tags(void* communicator, int count);
int gpu_tuned_pml_send(void* communicator, const void* data, size_t bytes, int peer, int tag,
                       void** request);
int gpu_tuned_pml_receive(void* communicator, void* data, size_t bytes, int peer, int tag,
                          void** request);
int gpu_tuned_pml_test(void* request, bool* complete, size_t* bytes);
void gpu_tuned_pml_abandon(void* request);
gpu_tuned_status gpu_tuned_standing(void* communicator);
bool gpu_tuned_pml_withdraw(void* request);

#endif
