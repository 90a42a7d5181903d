/* What the C files of the component share. */
#ifndef GPU_TUNED_COMPONENT_H
#define GPU_TUNED_COMPONENT_H

#include "mca/open_mpi.h"
#include "mca/settings_vote.h"

#include <pthread.h>

#include "bridge/bridge.h"
#include "mca/id_agreement.h"

/* A component whose priority the user has set above ours, and which takes no device memory. */
typedef struct {
    char name[MCA_BASE_MAX_COMPONENT_NAME_LEN + 1];
} gpu_tuned_competitor;

typedef struct {
    mca_coll_base_module_t super;
    ompi_communicator_t* comm;
    /* Null for an inter-communicator. Another thread's progress may have made it. */
    gpu_tuned_communicator* _Atomic communicator;
    mca_coll_base_comm_coll_t displaced;      /* the communicator's table as we found it */
    const gpu_tuned_competitor* competitor;   /* one that has slots here */
    gpu_tuned_id_agreements own_ids;          /* for children of this communicator */
    gpu_tuned_id_agreements inter_ids;        /* for those of an inter-communicator */
    bool is_local_group;                      /* of one, so that only Open MPI makes calls on it */
    unsigned long long displaced_requests[2]; /* so far: non-blocking, and persistent */
    gpu_tuned_neighbourhood* neighbourhoods[2]; /* for requests, and for blocking calls */
} gpu_tuned_module;

static inline gpu_tuned_communicator* gpu_tuned_communicator_of(mca_coll_base_module_t* module) {
    return ((gpu_tuned_module*)module)->communicator;
}

static inline int gpu_tuned_mpi_error(gpu_tuned_status status) {
    if (OPAL_LIKELY(status == GPU_TUNED_OK)) {
        return MPI_SUCCESS;
    }
    switch (status) {
        case GPU_TUNED_OUT_OF_MEMORY:
            return MPI_ERR_NO_MEM;
        case GPU_TUNED_MISMATCH:
            return MPI_ERR_NOT_SAME;
        case GPU_TUNED_TRUNCATED:
            return MPI_ERR_TRUNCATE;
        case GPU_TUNED_REVOKED:
            return GPU_TUNED_ERR_REVOKED;
        case GPU_TUNED_RANK_FAILED:
            return GPU_TUNED_ERR_PROC_FAILED;
        default:
            return MPI_ERR_OTHER;
    }
}

static inline void gpu_tuned_mark_active(ompi_request_t* request) {
    request->req_complete = REQUEST_PENDING;
    request->req_state = OMPI_REQUEST_ACTIVE;
}

/* Another thread may be testing the request, and must then see its result too. */
static inline void gpu_tuned_signal_completion(ompi_request_t* request) {
    opal_atomic_wmb();
    ompi_request_complete(request, true);
}

/* A locked instruction waits for the stores to shared memory that came before it. */
static inline void gpu_tuned_lock(pthread_mutex_t* mutex) {
    if (GPU_TUNED_USES_THREADS) {
        pthread_mutex_lock(mutex);
    }
}

static inline void gpu_tuned_unlock(pthread_mutex_t* mutex) {
    if (GPU_TUNED_USES_THREADS) {
        pthread_mutex_unlock(mutex);
    }
}

/* component.c */
extern
    __attribute__((visibility("default"))) mca_coll_base_component_t mca_coll_gpu_tuned_component;

/* parameters.c */
extern gpu_tuned_settings gpu_tuned_parameters;
int gpu_tuned_register_parameters(void);

/* priorities.c */
bool gpu_tuned_stock_rules_are_on(void);
/* Its priority is so low that it leaves the collectives to coll/tuned. */
bool gpu_tuned_is_switched_off(void);
/* Before any communicator selects its modules. May change other components' priorities. */
void gpu_tuned_arrange_priorities(void);
int gpu_tuned_module_priority(void);
bool gpu_tuned_has_competitors(void);
/* Null unless the module is a competitor's. */
const gpu_tuned_competitor* gpu_tuned_competitor_of(const mca_coll_base_module_t* module);

/* stock_cma.c */
gpu_tuned_stock_cma gpu_tuned_find_stock_cma(void);

/* component_check.c */
void gpu_tuned_publish_presence(void);
/* Once all ranks have published. Ends the job if one does not use the component. */
void gpu_tuned_check_presence(void);

/* module.c */
/* Null if the component does not serve it, or it is an inter-communicator. */
gpu_tuned_communicator* gpu_tuned_find_communicator(const ompi_communicator_t* comm);
mca_coll_base_module_t* gpu_tuned_comm_query(ompi_communicator_t* comm, int* priority);

/* collectives.c */
void gpu_tuned_fill_slots(mca_coll_base_module_t* module);

/* topology.c. Null after a failure. */
gpu_tuned_neighbourhood* gpu_tuned_read_topology(ompi_communicator_t* comm, bool blocking);

/* Not before a call needs it: a communicator gets its topology after its modules. */
static inline void gpu_tuned_add_neighbourhood(gpu_tuned_call* call, gpu_tuned_module* module,
                                               bool blocking) {
    call->neighbourhood = NULL;
    if (call->collective >= GPU_TUNED_NEIGHBOR_ALLGATHER) {
        if (module->neighbourhoods[blocking] == NULL) {
            module->neighbourhoods[blocking] = gpu_tuned_read_topology(module->comm, blocking);
        }
        call->neighbourhood = module->neighbourhoods[blocking];
    }
}

/* guarded_collectives.c */
/* After the slots of an intra-communicator have been filled: leaves the competitors theirs. */
void gpu_tuned_guard_slots(gpu_tuned_module* module);
void gpu_tuned_release_guarded_slots(gpu_tuned_module* module);

/* request.c */
int gpu_tuned_requests_open(void);
void gpu_tuned_requests_close(void);
/* `caller` is the address that the entry point returns to. */
int gpu_tuned_make_request(const gpu_tuned_call* call, bool persistent, void* caller,
                           gpu_tuned_module* module, ompi_request_t** result);
/* Sets what Open MPI reads, except req_start and req_free. Retains the communicator. */
void gpu_tuned_initialize_request(ompi_coll_base_nbc_request_t* request, bool persistent,
                                  ompi_communicator_t* comm);
void gpu_tuned_complete_request(void* owner, gpu_tuned_status status);
/* Null unless it is an unfinished request of gpu_tuned_make_request(). */
gpu_tuned_request* gpu_tuned_pending_work_of(ompi_request_t* request);

/* waits.c */
void gpu_tuned_watch_waits(void);

/* fallback_collectives.c */
void gpu_tuned_fill_staged_slots(gpu_tuned_module* module);

/* fallback_op.c */
void gpu_tuned_clone_ops(void);

/* fallback_request.c */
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
void gpu_tuned_add_pml_services(gpu_tuned_services* services);
/* For the displaced modules' requests of that kind, which `call` counts. */
int gpu_tuned_displaced_tag(bool persistent, unsigned long long call);
gpu_tuned_unmatched_sends gpu_tuned_pml_unmatched_sends(void);
int gpu_tuned_first_p2p_tag(void);
bool gpu_tuned_pml_is(const char* name);
bool gpu_tuned_is_on_this_node(opal_process_name_t process);
bool gpu_tuned_holds_on_all_ranks(void* communicator, bool* truth);

/* gpu_support.c */
gpu_tuned_gpu_support gpu_tuned_convertor_support(gpu_tuned_vendor vendor);
gpu_tuned_gpu_support gpu_tuned_pml_support(gpu_tuned_vendor vendor);
void gpu_tuned_announce_gpu_support(void);

/* p2p/table.c */
/* Before the application has a communicator. */
void gpu_tuned_wrap_pml(void);
bool gpu_tuned_pml_is_wrapped(void);
void gpu_tuned_close_pml_wrappers(void);

/* guards/. At the same time. */
void gpu_tuned_guard_windows(void);
void gpu_tuned_guard_files(void);

#endif
