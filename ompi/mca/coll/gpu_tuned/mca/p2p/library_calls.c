/* The MPI functions that use Open MPI's convertor directly. Nothing has checked their arguments. */
#include "mca/p2p/wrappers.h"

#include "bridge/library_calls.h"
#include "ompi/errhandler/errcode-internal.h"

static bool is_valid(MPI_Count count, MPI_Datatype datatype) {
    return count >= 0 && datatype != NULL && datatype != MPI_DATATYPE_NULL &&
           ompi_datatype_is_committed(datatype);
}

static bool may_be_ours(MPI_Count count, MPI_Datatype datatype, MPI_Comm comm) {
    return gpu_tuned_pml_is_wrapped() && !gpu_tuned_surely_has_no_gpu_memory() &&
           is_valid(count, datatype) && !ompi_comm_invalid(comm);
}

/* In either direction. */
static int convert(gpu_tuned_data typed, const void* packed, MPI_Count size, MPI_Count* position,
                   bool packs) {
    const size_t bytes = typed.count * ((ompi_datatype_t*)typed.datatype)->super.size;
    if (packed == NULL || position == NULL || *position < 0 || *position > size ||
        bytes > (size_t)(size - *position)) {
        return GPU_TUNED_NOT_SERVED;
    }
    const gpu_tuned_data plain = {(char*)packed + *position, bytes, MPI_BYTE};
    if (!gpu_tuned_serves_packing(&typed) && !gpu_tuned_serves_packing(&plain)) {
        return GPU_TUNED_NOT_SERVED;
    }
    const gpu_tuned_status status = packs ? gpu_tuned_copy(&plain, &typed, "MPI_Pack")
                                          : gpu_tuned_copy(&typed, &plain, "MPI_Unpack");
    *position += status == GPU_TUNED_OK ? (MPI_Count)bytes : 0;
    return gpu_tuned_mpi_error(status);
}

static int pack(const void* buffer, MPI_Count count, MPI_Datatype datatype, void* packed,
                MPI_Count size, MPI_Count* position, MPI_Comm comm) {
    return may_be_ours(count, datatype, comm)
               ? convert((gpu_tuned_data){(void*)buffer, count, datatype}, packed, size, position,
                         true)
               : GPU_TUNED_NOT_SERVED;
}

static int unpack(const void* packed, MPI_Count size, MPI_Count* position, void* buffer,
                  MPI_Count count, MPI_Datatype datatype, MPI_Comm comm) {
    return may_be_ours(count, datatype, comm)
               ? convert((gpu_tuned_data){buffer, count, datatype}, packed, size, position, false)
               : GPU_TUNED_NOT_SERVED;
}

static bool is_tag(int tag) { return tag >= 0 && tag <= mca_pml.pml_max_tag; }

/* With MPI_PROC_NULL on either side, Open MPI makes a plain MPI_Sendrecv of it. */
static int isendrecv_replace(void* buffer, MPI_Count count, MPI_Datatype datatype, int destination,
                             int send_tag, int source, int receive_tag, MPI_Comm comm,
                             MPI_Request* result) {
    const gpu_tuned_data data = {buffer, count, datatype};
    if (!may_be_ours(count, datatype, comm) || result == NULL ||
        ompi_comm_peer_invalid(comm, destination) || !is_tag(send_tag) ||
        (source != MPI_ANY_SOURCE && ompi_comm_peer_invalid(comm, source)) ||
        (receive_tag != MPI_ANY_TAG && !is_tag(receive_tag)) || !gpu_tuned_serves_packing(&data)) {
        return GPU_TUNED_NOT_SERVED;
    }
    gpu_tuned_p2p_request* receive = gpu_tuned_p2p_request_create(
        MCA_PML_REQUEST_RECV, &data, &(gpu_tuned_match){comm, source, receive_tag}, NULL);
    if (receive == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *result = gpu_tuned_handle_of(receive);
    gpu_tuned_p2p_request* send = gpu_tuned_p2p_request_create(
        MCA_PML_REQUEST_SEND, &data, &(gpu_tuned_match){comm, destination, send_tag}, NULL);
    if (send == NULL) {
        ompi_request_free(result);
        return MPI_ERR_NO_MEM;
    }
    receive->has_child = true;
    receive->unfinished = 2;
    send->parent = receive;
    gpu_tuned_handle_of(send)->req_status = ompi_status_empty;
    gpu_tuned_start_send(&data, &send->match, GPU_TUNED_STANDARD, true, send);
    gpu_tuned_p2p_activate(receive);
    gpu_tuned_start_receive(&data, &receive->match, receive);
    return MPI_SUCCESS;
}

static int sendrecv_replace(void* buffer, MPI_Count count, MPI_Datatype datatype, int destination,
                            int send_tag, int source, int receive_tag, MPI_Comm comm,
                            MPI_Status* status) {
    MPI_Request request = NULL;
    const int code = isendrecv_replace(buffer, count, datatype, destination, send_tag, source,
                                       receive_tag, comm, &request);
    return code != MPI_SUCCESS ? code
                               : ompi_errcode_get_mpi_code(gpu_tuned_p2p_wait(request, status));
}

static int refuse(const void* buffer, MPI_Count count, MPI_Datatype datatype,
                  const char* function) {
    const gpu_tuned_data data = {(void*)buffer, count, datatype};
    return gpu_tuned_pml_is_wrapped() && is_valid(count, datatype) &&
                   gpu_tuned_refuses_buffer(&data, false, function)
               ? MPI_ERR_BUFFER
               : GPU_TUNED_NOT_SERVED;
}

__attribute__((visibility("default"))) const gpu_tuned_library_calls GPU_TUNED_LIBRARY_CALLS = {
    .serves_gpu_memory = gpu_tuned_pml_is_wrapped,
    .pack = pack,
    .unpack = unpack,
    .sendrecv_replace = sendrecv_replace,
    .isendrecv_replace = isendrecv_replace,
    .refuse = refuse};
