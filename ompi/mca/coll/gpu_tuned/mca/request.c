/* The MPI_Request of a non-blocking or persistent call. */
#include "mca/component.h"

#include <string.h>

#include "mca/object_pool.h"

typedef struct {
    ompi_coll_base_nbc_request_t super; /* the MPI layer casts to this */
    gpu_tuned_request* work;
    /* A reduction's. The MPI layer does not retain them for a persistent request. */
    ompi_op_t* op;
    ompi_datatype_t* datatype;
    gpu_tuned_id_agreements* agreements; /* that it is a round of, or null */
    gpu_tuned_id_round id_round;         /* has no result unless it is one for a child of its own */
} mpi_request;

static OBJ_CLASS_INSTANCE(mpi_request, ompi_coll_base_nbc_request_t, NULL, NULL);

static gpu_tuned_object_pool pool;

static void activate(mpi_request* request) {
    gpu_tuned_mark_active(&request->super.super);
    gpu_tuned_request_start(request->work);
}

static int start_requests(size_t count, ompi_request_t** requests) {
    for (size_t i = 0; i < count; ++i) {
        if (!REQUEST_COMPLETE(requests[i])) {
            return MPI_ERR_REQUEST;
        }
        activate((mpi_request*)requests[i]);
    }
    return OMPI_SUCCESS;
}

static int free_request(ompi_request_t** handle) {
    mpi_request* request = (mpi_request*)*handle;
    if (!REQUEST_COMPLETE(*handle)) {
        return MPI_ERR_REQUEST;
    }
    gpu_tuned_request_destroy(request->work);
    if (request->op != NULL) {
        OBJ_RELEASE(request->op);
        OBJ_RELEASE(request->datatype);
    }
    OBJ_RELEASE((*handle)->req_mpi_object.comm);
    OMPI_REQUEST_FINI(*handle);
    gpu_tuned_pool_return(&pool, request);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static int refuse_to_cancel(ompi_request_t* request, int complete) {
    (void)request, (void)complete;
    return MPI_ERR_REQUEST;
}

void gpu_tuned_initialize_request(ompi_coll_base_nbc_request_t* request, bool persistent,
                                  ompi_communicator_t* comm) {
    ompi_request_t* base = &request->super;
    OMPI_REQUEST_INIT(base, persistent);
    base->req_type = OMPI_REQUEST_COLL;
    base->req_status = ompi_status_empty;
    base->req_cancel = refuse_to_cancel;
    base->req_mpi_object.comm = comm;
    OBJ_RETAIN(comm);
    /* The MPI layer fills these only in part, and releases whatever it finds in them. */
    request->cb.req_complete_cb = NULL;
    memset(&request->data, 0, sizeof request->data);
}

static void initialize(mpi_request* request, const gpu_tuned_call* call, bool persistent,
                       ompi_communicator_t* comm) {
    gpu_tuned_initialize_request(&request->super, persistent, comm);
    request->super.super.req_start = start_requests;
    request->super.super.req_free = free_request;
    request->op = call->op;
    request->datatype = call->receive.datatype;
    if (request->op != NULL) {
        OBJ_RETAIN(request->op);
        OBJ_RETAIN(request->datatype);
    }
}

static gpu_tuned_id_agreements* agreements_of(gpu_tuned_module* module,
                                              gpu_tuned_request_kind kind) {
    if (kind == GPU_TUNED_ID_ROUND) {
        return &module->own_ids;
    }
    return module->is_local_group ? &module->inter_ids : NULL;
}

int gpu_tuned_make_request(const gpu_tuned_call* call, bool persistent, void* caller,
                           gpu_tuned_module* module, ompi_request_t** result) {
    const gpu_tuned_request_kind kind = persistent ? GPU_TUNED_PERSISTENT
                                        : gpu_tuned_is_id_round(call, caller)
                                            ? GPU_TUNED_ID_ROUND
                                            : GPU_TUNED_NON_BLOCKING;
    mpi_request* request = gpu_tuned_pool_take(&pool);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    request->id_round.result = NULL;
    gpu_tuned_call round;
    if (kind == GPU_TUNED_ID_ROUND) {
        round = gpu_tuned_cast_vote(&request->id_round, call);
        /* A round that passes one buffer twice would be translated every time. */
        if (round.send.address == round.receive.address) {
            round.in_place = true;
            round.send.address = MPI_IN_PLACE;
        }
    }
    const gpu_tuned_status status =
        gpu_tuned_request_create(module->communicator, kind == GPU_TUNED_ID_ROUND ? &round : call,
                                 kind, request, &request->work);
    if (status != GPU_TUNED_OK) {
        gpu_tuned_pool_return(&pool, request);
        if (!persistent && gpu_tuned_is_called_by_open_mpi(caller)) {
            gpu_tuned_release_reserved_ids(module->comm);
        }
        return gpu_tuned_mpi_error(status);
    }
    initialize(request, call, persistent, module->comm);
    request->agreements = agreements_of(module, kind);
    *result = &request->super.super;
    if (request->agreements != NULL) {
        gpu_tuned_mark_active(*result);
        gpu_tuned_start_id_round(request->agreements, call, request->work);
    } else if (!persistent) {
        activate(request);
    }
    return OMPI_SUCCESS;
}

void gpu_tuned_complete_request(void* owner, gpu_tuned_status status) {
    ompi_request_t* request = owner;
    const mpi_request* ours = owner;
    if (status != GPU_TUNED_OK && ours->agreements != NULL) {
        gpu_tuned_fail_id_agreements(ours->agreements);
    } else if (ours->id_round.result != NULL) {
        gpu_tuned_count_votes(&ours->id_round, request->req_mpi_object.comm,
                              &ours->agreements->proposed_id);
    } else if (ours->agreements != NULL) {
        gpu_tuned_end_id_round(ours->agreements);
    }
    request->req_status.MPI_ERROR = gpu_tuned_mpi_error(status);
    gpu_tuned_signal_completion(request);
}

gpu_tuned_request* gpu_tuned_pending_work_of(ompi_request_t* request) {
    const bool is_ours = request != NULL && request->req_type == OMPI_REQUEST_COLL &&
                         request->req_start == start_requests;
    return is_ours && !REQUEST_COMPLETE(request) ? ((mpi_request*)request)->work : NULL;
}

int gpu_tuned_requests_open(void) {
    gpu_tuned_pool_open(&pool, OBJ_CLASS(mpi_request));
    const int code = opal_progress_register(gpu_tuned_progress);
    return code == OPAL_SUCCESS ? opal_progress_register_lp(gpu_tuned_answer_queries) : code;
}

void gpu_tuned_requests_close(void) {
    opal_progress_unregister(gpu_tuned_progress);
    opal_progress_unregister(gpu_tuned_answer_queries);
    gpu_tuned_pool_close(&pool);
}
