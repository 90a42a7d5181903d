/* The part of the bridge for the application's point-to-point messages. */
#ifndef GPU_TUNED_P2P_H
#define GPU_TUNED_P2P_H

#include "bridge/bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GPU_TUNED_ANY_TAG = -1,
    /* Between the ranks of a job, a message of this length stands in for one that travels apart.
     * Every PML sends it eagerly, and a prime is seldom the length of an application's message. */
    GPU_TUNED_PLACEHOLDER_BYTES = 251,
    GPU_TUNED_P2P_TAGS = 74
};

typedef struct {
    void* address;
    size_t count;
    void* datatype;
} gpu_tuned_data;

/* What a message is matched by. A receive or a probe may have wildcards. */
typedef struct {
    void* communicator;
    int peer, tag;
} gpu_tuned_match;

typedef struct {
    int source, tag;
    size_t bytes;
} gpu_tuned_arrival;

typedef enum { GPU_TUNED_STANDARD, GPU_TUNED_SYNCHRONOUS, GPU_TUNED_BUFFERED } gpu_tuned_send_mode;

typedef enum {
    GPU_TUNED_SELF,
    GPU_TUNED_SAME_NODE,
    GPU_TUNED_OTHER_NODE,
    /* It gets no placeholders: it is of another job, or the job tolerates faults. */
    GPU_TUNED_PLAIN_PEER
} gpu_tuned_peer_kind;

typedef struct {
    gpu_tuned_status status;
    int pml_code; /* the cause of a failure, if it was the PML's */
} gpu_tuned_p2p_result;

/* ---- The PML beneath the wrappers. An int is an Open MPI error code. ---- */

typedef struct {
    /* Their requests are for gpu_tuned_services::test. */
    int (*isend)(void* data, size_t bytes, gpu_tuned_match to, gpu_tuned_send_mode mode,
                 void** request);
    int (*irecv)(void* data, size_t bytes, gpu_tuned_match from, void** request);
    int (*imrecv)(void* data, size_t bytes, void* message, void** request);
    /* A matched probe, unless `message` is null. It may drive progress. */
    int (*iprobe)(gpu_tuned_match from, bool* found, gpu_tuned_arrival* arrival, void** message);

    gpu_tuned_peer_kind (*kind_of_peer)(void* communicator, int peer);
    bool (*allows_overtaking)(void* communicator);
    /* GPU_TUNED_P2P_TAGS count up from it, on every communicator. */
    int (*first_tag)(void);
    /* `arrival` is null for a send, and for a receive that has matched nothing. */
    void (*complete)(void* owner, gpu_tuned_p2p_result result, const gpu_tuned_arrival* arrival);
} gpu_tuned_pml;

/* The table must stay in place. */
void gpu_tuned_p2p_open(const gpu_tuned_pml* pml);

/* ---- Which calls are the component's ---- */

#ifndef __cplusplus
extern void* _Atomic* _Atomic gpu_tuned_next_unsearched;

/* As in device/discovery.hpp. While it is true, the next five are false, but for a
 * send that is as long as a placeholder. */
static inline bool gpu_tuned_surely_has_no_gpu_memory(void) {
    void* _Atomic* next = gpu_tuned_next_unsearched;
    return next != NULL && *next == NULL;
}
#endif

/* Whether the PML cannot take that buffer. */
bool gpu_tuned_serves_receive(const gpu_tuned_data* data);
/* The same, or the receiver might have to stage it whole. */
bool gpu_tuned_serves_send(const gpu_tuned_data* data, size_t bytes, const gpu_tuned_match* to);
/* Whether the PML would give that receive or probe a message that is for an earlier receive. */
bool gpu_tuned_overlaps_posted_receive(const gpu_tuned_match* from);
/* Whether Open MPI's convertor cannot. */
bool gpu_tuned_serves_packing(const gpu_tuned_data* data);
/* Whether neither the CPU nor Open MPI can reach the memory, nor the PML's network if that would
 * move it. If so, it tells the user. */
bool gpu_tuned_refuses_buffer(const gpu_tuned_data* data, bool reaches_network,
                              const char* function);

/* ---- Sends and receives. Each leads to one complete(owner), perhaps before it returns. Until
 * then, the owner keeps the communicator and the datatype alive. ---- */

extern unsigned long long gpu_tuned_device_sends, gpu_tuned_device_receives;

/* With `frees_buffer`, the buffer may be overwritten as soon as this has returned. */
void gpu_tuned_start_send(const gpu_tuned_data* data, const gpu_tuned_match* to,
                          gpu_tuned_send_mode mode, bool frees_buffer, void* owner);
void gpu_tuned_start_receive(const gpu_tuned_data* data, const gpu_tuned_match* from, void* owner);
/* Unless a message has matched it. */
void gpu_tuned_cancel_receive(void* owner);
/* For a receive into which the PML has put a placeholder, or tried to. That is not certain if it
 * has truncated a message of unknown length. It takes no lock that is held during a call of the
 * PML, and so may be called from a callback. */
void gpu_tuned_resume_receive(const gpu_tuned_data* data, const gpu_tuned_match* matched,
                              bool is_certain, void* owner);

/* What a placeholder stands for, between a matched probe and its receive. */
typedef struct gpu_tuned_rts gpu_tuned_rts;

/* As gpu_tuned_pml::iprobe, but posted receives go first. Without `message`, it also gives the true
 * length for a placeholder. */
gpu_tuned_p2p_result gpu_tuned_iprobe(const gpu_tuned_match* from, bool* found,
                                      gpu_tuned_arrival* arrival, void** message);
/* Receives the placeholder that is the PML's `message`, and corrects the length. */
gpu_tuned_p2p_result gpu_tuned_claim_rts(void* communicator, void* message,
                                         gpu_tuned_arrival* arrival, gpu_tuned_rts** rts);
/* Takes over whichever of `message` and `rts` is not null. */
void gpu_tuned_start_matched_receive(const gpu_tuned_data* data, void* communicator,
                                     const gpu_tuned_arrival* arrival, void* message,
                                     gpu_tuned_rts* rts, void* owner);

/* Between buffers with as many bytes, in any memory. Waits for the GPU but for no rank. */
gpu_tuned_status gpu_tuned_copy(const gpu_tuned_data* to, const gpu_tuned_data* from,
                                const char* function);

#ifdef __cplusplus
}
#endif

#endif
