/* The one symbol that Open MPI looks up, and the component's life from the first initialisation
 * of MPI, or of a session, to the last finalisation. */
#include "mca/component.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static bool is_open;
static atomic_bool has_communicators;

static void progress(void) { opal_progress(); }

static atomic_bool more_ranks_than_cpus;

static void yield_when_idle(void) {
    more_ranks_than_cpus = true; /* MPI_Init undoes the next line when it ends */
    opal_progress_set_yield_when_idle(true);
}

/* Open MPI yields only if it knows of the oversubscription, which a host file can hide from it. */
static bool oversubscribed(void) {
    if (more_ranks_than_cpus && !opal_progress_yield_when_idle) {
        yield_when_idle();
    }
    return opal_progress_yield_when_idle;
}

static void abort_job(void* communicator) {
    ompi_mpi_abort(communicator != NULL ? communicator : MPI_COMM_WORLD, MPI_ERR_ARG);
}

static bool is_past_finalize_hooks(void) {
    return ompi_mpi_state == OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

static void ask_for_rebuild(const char* before, const char* name, const char* after) {
    char line[256]; /* fprintf would write it in pieces */
    snprintf(
        line, sizeof line,
        "gpu_tuned: not in use: it was built for Open MPI %d.%d.%d, and %s%s%s; build it again\n",
        OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION, before, name, after);
    fputs(line, stderr);
}

static bool fits_this_open_mpi(void) {
    const char* differing = gpu_tuned_differing_struct();
    if (differing != NULL && gpu_tuned_is_first_of_job()) {
        ask_for_rebuild("this library's ", differing, " differs");
    }
    return differing == NULL;
}

/* The version, unless Open MPI was configured with a text of its own for this. */
extern const char ompi_version_string[];

static bool is_another_series(void) {
    char series[16];
    const int length =
        snprintf(series, sizeof series, "%d.%d.", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);
    return isdigit((unsigned char)ompi_version_string[0]) && ompi_version_string[1] == '.' &&
           strncmp(ompi_version_string, series, (size_t)length) != 0;
}

/* The first function that Open MPI calls. Another series would drop the component later, without a
 * word, and none of its structs may be read until then. */
static int register_component(void) {
    if (!is_another_series()) {
        return gpu_tuned_register_parameters();
    }
    const char* rank = getenv("PMIX_RANK");
    if (rank == NULL || strcmp(rank, "0") == 0) {
        ask_for_rebuild("this is ", ompi_version_string, "");
    }
    return OMPI_ERR_NOT_AVAILABLE;
}

/* Before the ranks exchange their modex data. */
static int open_component(void) {
    if (!gpu_tuned_is_switched_off() && gpu_tuned_differing_struct() == NULL &&
        gpu_tuned_has_modex()) {
        gpu_tuned_publish_presence();
    }
    return OMPI_SUCCESS;
}

static int close_component(void) {
    if (is_open) {
        gpu_tuned_requests_close();
        gpu_tuned_staged_requests_close();
        gpu_tuned_close_pml_wrappers();
        gpu_tuned_claim_rocm_support(false);
        gpu_tuned_datatypes_close();
        gpu_tuned_close();
        is_open = has_communicators = false;
    }
    return OMPI_SUCCESS;
}

static void on_last_finalize(void* unused) {
    (void)unused;
    gpu_tuned_free_datatype_keyval();
    close_component();
}

static void before_communicators_end(void* unused) {
    (void)unused;
    gpu_tuned_release_communicators();
}

static mca_coll_base_module_t* comm_query(ompi_communicator_t* comm, int* priority) {
    if (!atomic_exchange(&has_communicators, true)) {
        /* Open MPI runs these in reverse, and has registered the end of its communicators. */
        gpu_tuned_call_at_last_finalize(before_communicators_end);
        if (!gpu_tuned_is_switched_off()) {
            gpu_tuned_check_presence();
            gpu_tuned_wrap_pml();
            gpu_tuned_guard_windows();
            gpu_tuned_guard_files();
            gpu_tuned_announce_gpu_support();
        }
    }
    return gpu_tuned_comm_query(comm, priority);
}

static int init_query(bool progress_threads, bool mpi_threads) {
    (void)progress_threads, (void)mpi_threads; /* a session's level is not among them */
    if (gpu_tuned_parameters.priority < 0 || !fits_this_open_mpi()) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    gpu_tuned_arrange_priorities();
    gpu_tuned_clone_ops();
    gpu_tuned_remember_settings();
    more_ranks_than_cpus = gpu_tuned_ranks_on_node() > sysconf(_SC_NPROCESSORS_ONLN);
    gpu_tuned_services services = {
        .describe_datatype = gpu_tuned_describe_datatype,
        .layout_of = gpu_tuned_layout_of,
        .describe_reduction = gpu_tuned_describe_reduction,
        .apply_op = gpu_tuned_apply_op,
        .packed_datatype = gpu_tuned_packed_datatype,
        .retain = gpu_tuned_retain,
        .release = gpu_tuned_release,
        .progress = progress,
        .oversubscribed = oversubscribed,
        .yield_when_idle = yield_when_idle,
        .complete_request = gpu_tuned_complete_request,
        .is_past_finalize_hooks = is_past_finalize_hooks,
        .abort_job = abort_job,
    };
    gpu_tuned_add_pml_services(&services);
    const gpu_tuned_process traits = {
        .first_of_job = gpu_tuned_is_first_of_job(),
        .uses_threads = &GPU_TUNED_USES_THREADS,
        .tolerates_faults = gpu_tuned_tolerates_faults(),
        .unmatched_sends = gpu_tuned_pml_unmatched_sends(),
        .avoids_matched_probes = gpu_tuned_pml_is("cm") && gpu_tuned_mtl_loses_acks(),
        .truncates_silently = gpu_tuned_pml_is("ob1"),
        .pml_gpus = {gpu_tuned_pml_support(GPU_TUNED_CUDA), gpu_tuned_pml_support(GPU_TUNED_ROCM)},
        .convertor_gpus = {gpu_tuned_convertor_support(GPU_TUNED_CUDA),
                           gpu_tuned_convertor_support(GPU_TUNED_ROCM)},
        .stock_rules_are_on = gpu_tuned_stock_rules_are_on(),
        .ranks_on_node = (size_t)gpu_tuned_ranks_on_node(),
        .rank_in_job = (int)OMPI_PROC_MY_NAME->vpid,
        .ranks_in_job = (int)ompi_process_info.num_procs,
        .spawned_job = getenv("OMPI_PARENT_PORT") != NULL ? OMPI_PROC_MY_NAME->jobid : 0,
        .host = ompi_process_info.nodename,
    };
    gpu_tuned_parameters.stock_cma = gpu_tuned_find_stock_cma();
    is_open = gpu_tuned_open(&services, &gpu_tuned_parameters, traits) == GPU_TUNED_OK &&
              gpu_tuned_requests_open() == OMPI_SUCCESS;
    if (!is_open) {
        return OMPI_ERR_NOT_AVAILABLE; /* Open MPI unloads us, so no callback may be left behind */
    }
    gpu_tuned_call_at_last_finalize(on_last_finalize);
    return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_gpu_tuned_component = {
    .collm_version =
        {
            GPU_TUNED_COLL_API_VERSION,
            .mca_component_name = "gpu_tuned",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                  OMPI_RELEASE_VERSION),
            .mca_open_component = open_component,
            .mca_close_component = close_component,
            .mca_register_component_params = register_component,
        },
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};
