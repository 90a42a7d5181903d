/* The values of the MCA parameters, and what Open MPI is told of each. For both C and C++. */
#ifndef GPU_TUNED_SETTINGS_H
#define GPU_TUNED_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int algorithm, segment_bytes, tree_fanout, chain_fanout, max_requests, channels;
    int protocol; /* 0, or one more than the index of its name */
} gpu_tuned_forced;

/* What Open MPI's own shared-memory transport is set to do about cross-memory attach. */
typedef enum {
    GPU_TUNED_CMA_UNKNOWN,
    GPU_TUNED_CMA_USED,
    GPU_TUNED_CMA_SWITCHED_OFF
} gpu_tuned_stock_cma;

enum { GPU_TUNED_DETECT = -1 }; /* a value of gpu_aware_pml */

typedef struct {
    char* rules_filename;
    char* topology_file;
    char* report_file;
    char* trace_file;
    char* timeout_text; /* as it was given */
    bool use_dynamic_rules, strict, report, shared_memory, device_flags, cheap_fence,
        wait_for_default_stream;
    bool check_arguments, abort_on_timeout, reproducible, expect_gpus, progress_thread;
    int priority, verbose, device_flags_spin_limit, timeout, single_copy, gpu_aware_pml;
    size_t shared_memory_limit, ipc_min_bytes, ipc_direct_min_bytes, ipc_cache_limit,
        device_pool_limit, pinned_pool_limit, one_kernel_max_bytes;
    gpu_tuned_forced forced[18];   /* by collective */
    gpu_tuned_stock_cma stock_cma; /* from its parameters, not ours */
} gpu_tuned_settings;

typedef enum { GPU_TUNED_BOOL, GPU_TUNED_INT, GPU_TUNED_SIZE, GPU_TUNED_STRING } gpu_tuned_type;

typedef struct {
    int value;
    const char* name;
} gpu_tuned_choice;

typedef struct {
    const char *name, *help;
    gpu_tuned_type type;
    void* storage;
    bool settable;
    int level;
    const gpu_tuned_choice* choices;
    size_t choice_count;
} gpu_tuned_parameter;

/* True if the override file sets it, in which case the environment does not count. */
typedef bool gpu_tuned_register(gpu_tuned_parameter parameter);

#endif
