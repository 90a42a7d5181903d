/* The one header between the C that knows Open MPI and the C++ that does the work. Communicators,
 * datatypes and ops cross it as opaque handles. No exception does: a failure is reported on stderr
 * and returned as a status. */
#ifndef GPU_TUNED_BRIDGE_H
#define GPU_TUNED_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>

#include "decision/settings.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    GPU_TUNED_OK,
    GPU_TUNED_OUT_OF_MEMORY,
    GPU_TUNED_FAILED,
    GPU_TUNED_MISMATCH,
    GPU_TUNED_TRUNCATED,
    GPU_TUNED_REVOKED,
    GPU_TUNED_RANK_FAILED
} gpu_tuned_status;

enum { GPU_TUNED_ANY_SOURCE = -1 };

/* ---- Calls ---- */

/* clang-format off */
typedef enum {
    GPU_TUNED_ALLGATHER, GPU_TUNED_ALLGATHERV, GPU_TUNED_ALLREDUCE, GPU_TUNED_ALLTOALL,
    GPU_TUNED_ALLTOALLV, GPU_TUNED_ALLTOALLW, GPU_TUNED_BARRIER, GPU_TUNED_BCAST, GPU_TUNED_EXSCAN,
    GPU_TUNED_GATHER, GPU_TUNED_GATHERV, GPU_TUNED_REDUCE, GPU_TUNED_REDUCE_SCATTER,
    GPU_TUNED_REDUCE_SCATTER_BLOCK, GPU_TUNED_SCAN, GPU_TUNED_SCATTER, GPU_TUNED_SCATTERV,
    GPU_TUNED_REDUCE_LOCAL, GPU_TUNED_NEIGHBOR_ALLGATHER, GPU_TUNED_NEIGHBOR_ALLGATHERV,
    GPU_TUNED_NEIGHBOR_ALLTOALL, GPU_TUNED_NEIGHBOR_ALLTOALLV, GPU_TUNED_NEIGHBOR_ALLTOALLW,
    GPU_TUNED_COLLECTIVES
} gpu_tuned_collective;

typedef enum {
    GPU_TUNED_SUM, GPU_TUNED_PROD, GPU_TUNED_MIN, GPU_TUNED_MAX, GPU_TUNED_LAND, GPU_TUNED_LOR,
    GPU_TUNED_LXOR, GPU_TUNED_BAND, GPU_TUNED_BOR, GPU_TUNED_BXOR, GPU_TUNED_MINLOC,
    GPU_TUNED_MAXLOC, GPU_TUNED_NO_OP
} gpu_tuned_op;

typedef enum {
    GPU_TUNED_I8, GPU_TUNED_U8, GPU_TUNED_I16, GPU_TUNED_U16, GPU_TUNED_I32, GPU_TUNED_U32,
    GPU_TUNED_I64, GPU_TUNED_U64, GPU_TUNED_E4M3, GPU_TUNED_E5M2,
    GPU_TUNED_F16, GPU_TUNED_BF16, GPU_TUNED_F32, GPU_TUNED_F64,
    GPU_TUNED_LONG_DOUBLE, GPU_TUNED_F128, GPU_TUNED_COMPLEX_F32, GPU_TUNED_COMPLEX_F64,
    GPU_TUNED_COMPLEX_LONG_DOUBLE, GPU_TUNED_COMPLEX_F128, GPU_TUNED_I16_I32, GPU_TUNED_I32_I32,
    GPU_TUNED_I64_I32, GPU_TUNED_F32_I32, GPU_TUNED_F64_I32, GPU_TUNED_LONG_DOUBLE_I32,
    GPU_TUNED_F32_F32, GPU_TUNED_F64_F64, GPU_TUNED_NO_ELEMENT
} gpu_tuned_element;
/* clang-format on */

/* Counts or displacements. */
typedef struct {
    const void* entries;
    bool is_wide; /* they are MPI_Count or MPI_Aint, and not int */
} gpu_tuned_array;

static inline ptrdiff_t gpu_tuned_entry(gpu_tuned_array array, size_t index) {
    return array.is_wide ? ((const ptrdiff_t*)array.entries)[index]
                         : ((const int*)array.entries)[index];
}

/* A buffer argument as the application gave it. Only what MPI calls significant is looked at. */
typedef struct {
    const void* address;
    void* datatype;
    ptrdiff_t count;
    gpu_tuned_array counts;        /* for each rank, in place of `count` */
    gpu_tuned_array displacements; /* in extents; with `datatypes`, in bytes */
    void* const* datatypes;        /* for each rank, in place of `datatype` */
} gpu_tuned_buffer;

static inline bool gpu_tuned_has_counts(const gpu_tuned_buffer* buffer) {
    return buffer->counts.entries;
}

static inline ptrdiff_t gpu_tuned_count_of(const gpu_tuned_buffer* buffer, size_t block) {
    return gpu_tuned_has_counts(buffer) ? gpu_tuned_entry(buffer->counts, block) : buffer->count;
}

/* In the unit of `displacements`. */
static inline ptrdiff_t gpu_tuned_displacement_of(const gpu_tuned_buffer* buffer, size_t block) {
    return buffer->displacements.entries ? gpu_tuned_entry(buffer->displacements, block)
                                         : (ptrdiff_t)block * buffer->count;
}

/* A rank's edges in a virtual topology. MPI_PROC_NULL is negative. */
typedef struct {
    int rank, ranks;
    int indegree, outdegree;
    const int *sources, *destinations;
    bool pairs_opposites;  /* block 2i is sent into block 2i + 1, and the other way round */
    bool departs_from_mpi; /* which wants them so paired */
} gpu_tuned_topology;

typedef struct gpu_tuned_neighbourhood gpu_tuned_neighbourhood;

/* Null after a failure. It must outlive the calls that name it. */
gpu_tuned_neighbourhood* gpu_tuned_neighbourhood_create(const gpu_tuned_topology* topology);
void gpu_tuned_neighbourhood_destroy(gpu_tuned_neighbourhood* neighbourhood);

/* A reduction has its count and datatype in `receive`, and so has bcast its only buffer. */
typedef struct {
    gpu_tuned_collective collective;
    bool in_place;
    int root;
    void* op;
    gpu_tuned_buffer send;
    gpu_tuned_buffer receive;
    const gpu_tuned_neighbourhood* neighbourhood; /* of a neighbourhood collective */
} gpu_tuned_call;

/* ---- What the C++ side asks of Open MPI ---- */

typedef struct gpu_tuned_layout gpu_tuned_layout;

/* Equal blocks, evenly spaced. */
typedef struct {
    ptrdiff_t displacement, stride;
    size_t block_bytes, count;
} gpu_tuned_vector;

typedef struct {
    size_t size;
    ptrdiff_t lower_bound, extent, true_lower_bound, true_extent;
    bool predefined;
    bool dense;     /* one element's bytes are adjacent and in order */
    bool is_vector; /* it is derived, and `vector` tells where they all are */
    gpu_tuned_vector vector;
} gpu_tuned_datatype;

/* With no op or no element, the reduction is left to apply_op. */
typedef struct {
    gpu_tuned_op op;
    gpu_tuned_element element;
    bool commutative;
} gpu_tuned_reduction;

typedef struct {
    void (*describe_datatype)(void* datatype, gpu_tuned_datatype* description);
    /* Lives as long as the datatype. Null if there is no memory for it. */
    const gpu_tuned_layout* (*layout_of)(void* datatype);
    /* False if the op is not defined on the datatype. */
    bool (*describe_reduction)(void* op, void* datatype, gpu_tuned_reduction* description);
    void (*apply_op)(void* op, void* datatype, void* in, void* inout, size_t count);
    /* A new datatype of adjacent bytes, to be released. Null if there is no memory. */
    void* (*packed_datatype)(size_t bytes);
    /* For datatypes, ops and communicators. */
    void (*retain)(void* object);
    void (*release)(void* object);

    const char* (*name_of)(void* communicator); /* may be empty */
    int (*rank_in_job)(void* communicator, int rank);
    int (*rank_in_world)(void* communicator, int rank); /* negative for one of another job */
    void (*host_of)(void* communicator, int rank, char* name, size_t bytes);
    /* The same on all its ranks, or else negative. An id is used again once it is free. */
    int (*communicator_id)(void* communicator);
    /* With tolerates_faults: tells apart the communicators that have had one id. */
    unsigned (*communicator_epoch)(void* communicator);
    bool (*id_is_in_use)(int id);
    int (*first_rank_on_this_node)(void* communicator);
    /* The highest of `count` consecutive tags. All ranks must ask in the same order. */
    int (*reserve_tags)(void* communicator, int count);
    /* Down to this one, those below the reserved tags are ours too. */
    int (*lowest_tag)(void);
    /* A blocking collective, which leaves the answer in `truth`. False if it fails. */
    bool (*holds_on_all_ranks)(void* communicator, bool* truth);
    /* These three return an Open MPI error code. A completed request is freed, and a send that
     * ends at once may give none. */
    int (*send)(void* communicator, const void* data, size_t bytes, int peer, int tag,
                void** request);
    int (*receive)(void* communicator, void* data, size_t bytes, int peer, int tag, void** request);
    int (*test)(void* request, bool* complete, size_t* bytes);
    /* Drives progress a few times, unless the request completes sooner. */
    void (*wait_briefly)(void* request);
    const char* (*error_text)(int code);
    /* Unless a message has matched the receive, it completes with no bytes. Never for a send, on
     * which mtl/ofi crashes. */
    void (*cancel)(void* request);
    void (*abandon)(void* request);
    /* The sender of a message that has arrived with that tag, or a negative number. `peer` may be
     * GPU_TUNED_ANY_SOURCE. */
    int (*probe)(void* communicator, int peer, int tag, size_t* bytes);
    /* The longest message that goes without a rendezvous. Null if the PML does not tell. */
    size_t (*eager_limit)(void* communicator, int peer);
    /* If so, a send completes only once it has been matched. */
    bool (*may_reorder)(void* communicator);

    /* With tolerates_faults: whether the communicator has been revoked or has lost a rank. */
    gpu_tuned_status (*comm_state)(void* communicator);
    /* For a request on such a communicator. Tries to end it. True once it has ended. */
    bool (*withdraw)(void* request);

    /* Gives up the core if the node is oversubscribed. */
    void (*progress)(void);
    bool (*oversubscribed)(void);
    void (*yield_when_idle)(void); /* from now on, in all of Open MPI's waits */
    void (*complete_request)(void* owner, gpu_tuned_status status);
    bool (*is_past_finalize_hooks)(void);  /* in MPI_Finalize, where its barrier follows */
    void (*abort_job)(void* communicator); /* which may be null */
} gpu_tuned_services;

/* Null if there is no memory. */
gpu_tuned_layout* gpu_tuned_layout_create(ptrdiff_t extent);
gpu_tuned_status gpu_tuned_layout_append(gpu_tuned_layout* layout, ptrdiff_t displacement,
                                         size_t block_bytes, size_t count, ptrdiff_t stride);
/* `count` copies of `body`, its extent apart. */
gpu_tuned_status gpu_tuned_layout_append_loop(gpu_tuned_layout* layout,
                                              const gpu_tuned_layout* body, size_t count);
void gpu_tuned_layout_destroy(gpu_tuned_layout* layout);

/* ---- Parameters ---- */

/* Sets the defaults, and has `add` register each parameter. Faults are logged at job start. */
gpu_tuned_status gpu_tuned_load_parameters(gpu_tuned_settings* settings, gpu_tuned_register* add);
const char* gpu_tuned_collective_name(gpu_tuned_collective collective);

typedef struct {
    unsigned long long calls, bytes, last_algorithm;
} gpu_tuned_counters;

gpu_tuned_counters* gpu_tuned_counters_of(gpu_tuned_collective collective);

extern unsigned long long gpu_tuned_in_kernel_calls, gpu_tuned_cheap_fence_calls;

/* ---- The process ---- */

/* What the PML needs for a long send that nobody has received, to close without a crash. */
typedef enum {
    GPU_TUNED_LEAVE_UNMATCHED,
    GPU_TUNED_RECEIVE_TRUNCATED,
    GPU_TUNED_RECEIVE_WHOLE
} gpu_tuned_unmatched_sends;

typedef enum { GPU_TUNED_CUDA, GPU_TUNED_ROCM, GPU_TUNED_VENDORS } gpu_tuned_vendor;

/* What takes a vendor's memory without the component. Users see these numbers. */
typedef enum {
    GPU_TUNED_UNSUPPORTED,
    GPU_TUNED_BY_OPEN_MPI,
    GPU_TUNED_BY_UCX,
    GPU_TUNED_BY_MTL
} gpu_tuned_gpu_support;

typedef struct {
    bool first_of_job; /* prints the messages that concern the whole job */
    /* MPI_THREAD_MULTIPLE, which a later session may ask for. */
    const bool* uses_threads;
    bool tolerates_faults; /* mpirun --with-ft */
    gpu_tuned_unmatched_sends unmatched_sends;
    bool avoids_matched_probes; /* a synchronous send that one has matched would never end */
    bool truncates_silently;    /* an eager message to the sender itself */
    gpu_tuned_gpu_support pml_gpus[GPU_TUNED_VENDORS], convertor_gpus[GPU_TUNED_VENDORS];

    bool stock_rules_are_on; /* coll_tuned_use_dynamic_rules */
    size_t ranks_on_node;
    int rank_in_job, ranks_in_job;
    unsigned spawned_job; /* its id; 0 if MPI_Comm_spawn has not started it */
    const char* host;
} gpu_tuned_process;

/* The settings must stay in place; the settable ones are read again for each new communicator. */
gpu_tuned_status gpu_tuned_open(const gpu_tuned_services* services,
                                const gpu_tuned_settings* settings, gpu_tuned_process traits);
/* Before Open MPI destroys its last communicators: ends the bootstraps of persistent requests,
 * which peers may be waiting for, and lets go of the communicators that are being kept. */
void gpu_tuned_release_communicators(void);
/* To be called before MPI_Finalize's barrier. After gpu_tuned_close, a new session opens again. */
void gpu_tuned_prepare_to_close(bool sessions_go_on);
void gpu_tuned_close(void);
/* That of the runtime which the process has loaded by now. */
bool gpu_tuned_pml_takes_gpu_memory(void);

/* ---- Communicators and requests ---- */

typedef struct gpu_tuned_communicator gpu_tuned_communicator;
typedef struct gpu_tuned_request gpu_tuned_request;

typedef struct {
    void* handle;
    int rank, ranks;
    bool predefined, spans_the_job;
    bool starts_job;           /* its ranks are to bootstrap now, for all later communicators */
    bool has_changed_settings; /* on some rank, since the job started; the same on all */
} gpu_tuned_new_communicator;

/* Null after a failure. Waits for all ranks if it starts the job, and else communicates nothing. */
gpu_tuned_communicator* gpu_tuned_communicator_create(const gpu_tuned_new_communicator* facts);
void gpu_tuned_communicator_destroy(gpu_tuned_communicator* communicator);

gpu_tuned_status gpu_tuned_run(gpu_tuned_communicator* communicator, const gpu_tuned_call* call);
/* These two are for a call on one rank that only copies some contiguous bytes. If the first is
 * true, it has counted the call, and the caller copies. Else the second is due. */
bool gpu_tuned_admit_self_copy(const gpu_tuned_communicator* communicator,
                               gpu_tuned_collective collective, size_t bytes);
gpu_tuned_status gpu_tuned_run_self_copy(gpu_tuned_communicator* communicator,
                                         const gpu_tuned_call* call);
/* For a call that another component is to run. Fails if it has a device buffer. */
gpu_tuned_status gpu_tuned_refuse_gpu_memory(const gpu_tuned_communicator* communicator,
                                             const gpu_tuned_call* call, const char* component);

/* Waits for all ranks. The stream is of the calling thread's current GPU. */
gpu_tuned_status gpu_tuned_attach_stream(gpu_tuned_communicator* communicator, void* stream);
void gpu_tuned_detach_stream(gpu_tuned_communicator* communicator);
gpu_tuned_status gpu_tuned_enqueue(gpu_tuned_communicator* communicator,
                                   const gpu_tuned_call* call);

/* Requests of each kind are matched among themselves. */
typedef enum {
    GPU_TUNED_NON_BLOCKING,
    GPU_TUNED_PERSISTENT,
    GPU_TUNED_ID_ROUND /* a non-blocking call of Open MPI's, for the id of a new communicator */
} gpu_tuned_request_kind;

/* The communicator, and a reduction's op and datatype, must outlive the request. */
gpu_tuned_status gpu_tuned_request_create(gpu_tuned_communicator* communicator,
                                          const gpu_tuned_call* call, gpu_tuned_request_kind kind,
                                          void* owner, gpu_tuned_request** request);
/* Leads to one complete_request(owner), perhaps before it returns. */
void gpu_tuned_request_start(gpu_tuned_request* request);
void gpu_tuned_request_destroy(gpu_tuned_request* request);
/* Advances the started requests. Nonzero if that achieved anything. */
int gpu_tuned_progress(void);
/* Tells ranks that have long waited for this one what it is doing. Returns 0. */
int gpu_tuned_answer_queries(void);

/* ---- The job's profile ---- */

/* Settled once MPI_COMM_WORLD has been joined. */
bool gpu_tuned_is_profiling(void);
/* Around a wait of the program's. Between them, it names the pending requests that it waits for. */
void gpu_tuned_begin_wait(void);
void gpu_tuned_request_await(gpu_tuned_request* request);
void gpu_tuned_end_wait(void);

/* ---- Calls that another component runs, on host copies of their device buffers ---- */

typedef struct gpu_tuned_staging gpu_tuned_staging;

typedef enum { GPU_TUNED_MEMBER, GPU_TUNED_ROOT, GPU_TUNED_PROC_NULL } gpu_tuned_role;

/* Whom a rank of an inter-communicator exchanges blocks with. */
typedef struct {
    int rank, ranks; /* in its own group */
    int remote_ranks;
    gpu_tuned_role role; /* in a call that has a root */
} gpu_tuned_peers;

extern unsigned long long gpu_tuned_staged_calls;

/* inout = in op inout, on adjacent elements in host memory. The op must be defined on them. */
void gpu_tuned_reduce_on_host(gpu_tuned_reduction reduction, const void* in, void* inout,
                              size_t count);

/* Rewrites the call so that it names no device memory. That takes a staging only if there is data
 * on a GPU; it then keeps the call's datatypes and op alive. */
gpu_tuned_status gpu_tuned_staging_create(gpu_tuned_call* call, const gpu_tuned_peers* peers,
                                          gpu_tuned_staging** staging);
/* Copies the input to the host, before each run of the call. Waits for the GPU but for no rank. */
gpu_tuned_status gpu_tuned_staging_fetch(gpu_tuned_staging* staging);
/* Copies the result back, after the run, as far as it can without waiting. */
gpu_tuned_status gpu_tuned_staging_deliver(gpu_tuned_staging* staging, bool* done);
void gpu_tuned_staging_destroy(gpu_tuned_staging* staging);

#ifdef __cplusplus
}
#endif

#endif
