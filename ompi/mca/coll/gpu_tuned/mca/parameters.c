/* MCA parameters, which are MPI_T control variables too, and MPI_T performance variables. */
#include "mca/component.h"

#include <stdint.h>
#include <stdio.h>

#define COMPONENT (&mca_coll_gpu_tuned_component.collm_version)
#define MEBIBYTES(count) ((size_t)(count) << 20)

enum { name_bytes = 96, help_bytes = 256, most_choices = 64 };

int gpu_tuned_priority;
gpu_tuned_settings gpu_tuned_parameters;

static void add_setting(const char* name, mca_base_var_type_t type, void* storage,
                        const char* help) {
    mca_base_component_var_register(COMPONENT, name, help, type, NULL, 0, 0, OPAL_INFO_LVL_1,
                                    MCA_BASE_VAR_SCOPE_READONLY, storage);
}

/* MPI_T may write it, for the communicators that are created afterwards. */
static void add_switch(const char* name, bool* storage, const char* help) {
    mca_base_component_var_register(COMPONENT, name, help, MCA_BASE_VAR_TYPE_BOOL, NULL, 0,
                                    MCA_BASE_VAR_FLAG_SETTABLE, OPAL_INFO_LVL_1,
                                    MCA_BASE_VAR_SCOPE_ALL_EQ, storage);
}

static void add_int(const char* name, int* storage, const char* help) {
    const int usual = *storage;
    add_setting(name, MCA_BASE_VAR_TYPE_INT, storage, help);
    gpu_tuned_reread_int(name, storage, usual);
}

static void add_int_from(int least, const char* name, int* storage, const char* help) {
    const int usual = *storage;
    add_int(name, storage, help);
    if (*storage < least) {
        char text[name_bytes];
        char cause[name_bytes];
        snprintf(text, sizeof text, "%d", *storage);
        snprintf(cause, sizeof cause, "the least is %d", least);
        gpu_tuned_reject_parameter(name, text, cause);
        *storage = usual;
    }
}

static void add_size(const char* name, size_t* storage, const char* help) {
    const size_t usual = *storage;
    add_setting(name, MCA_BASE_VAR_TYPE_SIZE_T, storage, help);
    gpu_tuned_reread_size(name, storage, usual);
}

static void add_settings(gpu_tuned_settings* settings) {
    add_int("priority", &gpu_tuned_priority, "Priority among the collective components");
    add_int("verbose", &settings->verbose,
            "At 1, rank 0 of a communicator prints each distinct decision once");
    add_setting("report", MCA_BASE_VAR_TYPE_BOOL, &settings->report,
                "Print a table of rank 0's calls at MPI_Finalize");
    add_setting("dynamic_rules_filename", MCA_BASE_VAR_TYPE_STRING, &settings->rules_filename,
                "Rule file, as tuner CSV or as coll/tuned's classic text or JSON");
    add_setting("use_dynamic_rules", MCA_BASE_VAR_TYPE_BOOL, &settings->use_dynamic_rules,
                "Let rule files and forced parameters take effect");
    add_setting("strict", MCA_BASE_VAR_TYPE_BOOL, &settings->strict,
                "Abort on a faulty rule file or parameter, and on ranks whose rules or forcing "
                "differ; fail calls that break the standard");
    add_switch("check_arguments", &settings->check_arguments,
               "Compare each call's arguments among all ranks, across nodes too, before it runs");
    add_int_from(0, "timeout", &settings->timeout,
                 "Seconds after which a waiting rank says what it waits for (0 for never)");
    add_setting("abort_on_timeout", MCA_BASE_VAR_TYPE_BOOL, &settings->abort_on_timeout,
                "End the job after that, and do not keep waiting");
    add_switch("reproducible", &settings->reproducible,
               "Let the bits of a reduction depend on its inputs and rank count alone");
    add_setting("topology_file", MCA_BASE_VAR_TYPE_STRING, &settings->topology_file,
                "hwloc XML file that describes each node, in place of exploring it");
    add_setting("shared_memory", MCA_BASE_VAR_TYPE_BOOL, &settings->shared_memory,
                "Use shared memory and GPU IPC within a node, and not point-to-point messages");
    add_size("shared_memory_limit", &settings->shared_memory_limit,
             "Bytes of shared memory that one rank may reserve for all its communicators");
    add_setting("wait_for_default_stream", MCA_BASE_VAR_TYPE_BOOL,
                &settings->wait_for_default_stream,
                "Let a call on device buffers wait for earlier work on the GPU's default stream");
    add_size("ipc_min_bytes", &settings->ipc_min_bytes,
             "Smallest device message that uses GPU IPC; smaller ones go through the host");
    add_size("ipc_direct_min_bytes", &settings->ipc_direct_min_bytes,
             "Smallest call whose device buffers peers read in place, and not from scratch");
    add_size("ipc_cache_limit", &settings->ipc_cache_limit,
             "Bytes of other ranks' device memory that stay mapped between calls");
    add_size("device_pool_limit", &settings->device_pool_limit,
             "Bytes of scratch and staging memory that one rank may take on a GPU");
    add_size("pinned_pool_limit", &settings->pinned_pool_limit,
             "Bytes of pinned staging memory that one rank may take");
    add_setting(
        "gpu_aware_pml", MCA_BASE_VAR_TYPE_BOOL, &settings->gpu_aware_pml,
        "Hand device memory to the PML, which must be able to take it, and do not stage it");
    add_switch("device_flags", &settings->device_flags,
               "Run rings and trees within a node as one kernel that waits on flags");
    add_switch("cheap_fence", &settings->cheap_fence,
               "With device_flags, let a simple ring on gfx942 skip the cache write-back");
    add_int_from(1, "device_flags_spin_limit", &settings->device_flags_spin_limit,
                 "With device_flags, turns after which a kernel's wait fails the call");
}

/* `help` has a %s for the collective. `choices` may be null. */
static void add_forced(const char* collective, const char* suffix,
                       const mca_base_var_enum_value_t* choices, int* storage, const char* help) {
    char name[name_bytes];
    char text[help_bytes];
    snprintf(name, sizeof name, "%s_algorithm%s", collective, suffix);
    snprintf(text, sizeof text, help, collective);
    mca_base_var_enum_t* enumerator = NULL;
    if (choices != NULL && mca_base_var_enum_create(name, choices, &enumerator) != OPAL_SUCCESS) {
        return;
    }
    mca_base_component_var_register(
        COMPONENT, name, text, MCA_BASE_VAR_TYPE_INT, enumerator, 0, MCA_BASE_VAR_FLAG_SETTABLE,
        *suffix == '\0' ? OPAL_INFO_LVL_5 : OPAL_INFO_LVL_6, MCA_BASE_VAR_SCOPE_ALL_EQ, storage);
    if (enumerator != NULL) {
        gpu_tuned_reread_choice(name, enumerator);
        OBJ_RELEASE(enumerator);
    } else {
        gpu_tuned_reread_int(name, storage, 0);
    }
}

static void add_forced_parameters(gpu_tuned_collective collective, gpu_tuned_forced* forced) {
    mca_base_var_enum_value_t algorithms[most_choices + 1] = {{0, "ignore"}};
    mca_base_var_enum_value_t protocols[most_choices + 1] = {{0, "auto"}};
    for (int i = 1; i < most_choices; ++i) {
        algorithms[i].string = gpu_tuned_algorithm_name(collective, i - 1, &algorithms[i].value);
        protocols[i] = (mca_base_var_enum_value_t){i, gpu_tuned_protocol_name(i - 1)};
    }
    const char* name = gpu_tuned_collective_name(collective);
    add_forced(name, "", algorithms, &forced->algorithm,
               "Algorithm for %s where no rule applies, by name or number");
    add_forced(name, "_protocol", protocols, &forced->protocol, "Shared-memory protocol for %s");
    add_forced(
        name, "_channels", NULL, &forced->channels,
        "Concurrent rings or trees, or the width of GPU kernels, for %s (0 for the default)");
    add_forced(name, "_segmentsize", NULL, &forced->segment_bytes,
               "Bytes in a pipeline segment of %s (0 for the default)");
    add_forced(name, "_tree_fanout", NULL, &forced->tree_fanout,
               "Children or radix of the trees of %s (0 for the default)");
    add_forced(name, "_chain_fanout", NULL, &forced->chain_fanout,
               "Chains under the root in %s (0 for the default)");
    add_forced(name, "_max_requests", NULL, &forced->max_requests,
               "Peers that %s serves at once (0 for the default)");
}

static void add_counter(const char* collective, const char* suffix, int class,
                        unsigned long long* storage, const char* help) {
    char name[name_bytes];
    char text[help_bytes];
    snprintf(name, sizeof name, "%s_%s", collective, suffix);
    snprintf(text, sizeof text, help, collective);
    mca_base_component_pvar_register(
        COMPONENT, name, text, OPAL_INFO_LVL_5, class, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
        MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
        NULL, NULL, NULL, storage);
}

static void add_counters(gpu_tuned_collective collective) {
    const char* name = gpu_tuned_collective_name(collective);
    gpu_tuned_counters* counters = gpu_tuned_counters_of(collective);
    add_counter(name, "calls", MCA_BASE_PVAR_CLASS_COUNTER, &counters->calls,
                "Calls of %s that this rank has started");
    add_counter(name, "bytes", MCA_BASE_PVAR_CLASS_COUNTER, &counters->bytes,
                "Bytes in those calls of %s");
    add_counter(name, "last_algorithm", MCA_BASE_PVAR_CLASS_GENERIC, &counters->last_algorithm,
                "Number of the algorithm that served the latest %s");
}

int gpu_tuned_register_parameters(void) {
    gpu_tuned_priority = 80; /* above the stock staging components */
    gpu_tuned_parameters = (gpu_tuned_settings){
        .use_dynamic_rules = true,
        .shared_memory = true,
        .wait_for_default_stream = true,
        .cheap_fence = true,
        .device_flags_spin_limit = 1 << 28,
        .timeout = 600,
        .shared_memory_limit = MEBIBYTES(4096),
        .ipc_min_bytes = 4096,
        .ipc_direct_min_bytes = MEBIBYTES(1),
        .ipc_cache_limit = SIZE_MAX,
        .device_pool_limit = MEBIBYTES(256),
        .pinned_pool_limit = MEBIBYTES(64),
    };
    add_settings(&gpu_tuned_parameters);
    for (int collective = 0; collective < GPU_TUNED_COLLECTIVES; ++collective) {
        add_forced_parameters(collective, &gpu_tuned_parameters.forced[collective]);
        add_counters(collective);
    }
    add_counter("staged", "calls", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_staged_calls,
                "Inter-communicator and neighbourhood calls whose device buffers this rank has %s");
    add_counter("in_kernel", "calls", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_in_kernel_calls,
                "Calls that this rank has run as one kernel that waits on flags");
    add_counter("cheap_fence", "calls", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_cheap_fence_calls,
                "Those of them that took the cheap fence");
    gpu_tuned_reject_unknown_names();
    return OMPI_SUCCESS;
}
