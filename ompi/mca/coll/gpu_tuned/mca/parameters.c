/* MCA parameters, which are MPI_T control variables too, and MPI_T performance variables. */
#include "mca/component.h"

#include <stdio.h>

#include "bridge/p2p.h"

#define COMPONENT (&mca_coll_gpu_tuned_component.collm_version)

enum { name_bytes = 96, help_bytes = 256, most_choices = 64 };

gpu_tuned_settings gpu_tuned_parameters;

static bool add_parameter(gpu_tuned_parameter given) {
    static const mca_base_var_type_t types[] = {[GPU_TUNED_BOOL] = MCA_BASE_VAR_TYPE_BOOL,
                                                [GPU_TUNED_INT] = MCA_BASE_VAR_TYPE_INT,
                                                [GPU_TUNED_SIZE] = MCA_BASE_VAR_TYPE_SIZE_T,
                                                [GPU_TUNED_STRING] = MCA_BASE_VAR_TYPE_STRING};
    mca_base_var_enum_value_t choices[most_choices + 1] = {{0, NULL}};
    for (size_t i = 0; i < given.choice_count && i < most_choices; ++i) {
        choices[i] = (mca_base_var_enum_value_t){given.choices[i].value, given.choices[i].name};
    }
    mca_base_var_enum_t* enumerator = NULL;
    if (given.choice_count > 0 &&
        mca_base_var_enum_create(given.name, choices, &enumerator) != OPAL_SUCCESS) {
        return false;
    }
    const int index = mca_base_component_var_register(
        COMPONENT, given.name, given.help, types[given.type], enumerator, 0,
        given.settable ? MCA_BASE_VAR_FLAG_SETTABLE : 0, OPAL_INFO_LVL_1 + given.level - 1,
        given.settable ? MCA_BASE_VAR_SCOPE_ALL_EQ : MCA_BASE_VAR_SCOPE_READONLY, given.storage);
    if (enumerator != NULL) {
        OBJ_RELEASE(enumerator);
    }
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    return index >= 0 && mca_base_var_get_value(index, NULL, &source, NULL) == OPAL_SUCCESS &&
           source == MCA_BASE_VAR_SOURCE_OVERRIDE;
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

static int read_pml_support(const mca_base_pvar_t* variable, void* value, void* object) {
    (void)object;
    const gpu_tuned_vendor* vendor = variable->ctx;
    unsigned long long answer = 0;
    if (gpu_tuned_pml_is_wrapped()) {
        answer = vendor != NULL ? gpu_tuned_pml_support(*vendor) : gpu_tuned_pml_takes_gpu_memory();
    }
    memcpy(value, &answer, sizeof answer);
    return OMPI_SUCCESS;
}

/* With no `vendor`, whether the PML is handed device memory. */
static void add_pml_support(const char* name, const gpu_tuned_vendor* vendor, const char* help) {
    mca_base_component_pvar_register(
        COMPONENT, name, help, OPAL_INFO_LVL_5, MCA_BASE_PVAR_CLASS_GENERIC,
        MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
        MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_pml_support, NULL, NULL,
        (void*)vendor);
}

int gpu_tuned_register_parameters(void) {
    if (gpu_tuned_load_parameters(&gpu_tuned_parameters, add_parameter) != GPU_TUNED_OK) {
        return OMPI_ERROR;
    }
    for (int collective = 0; collective < GPU_TUNED_COLLECTIVES; ++collective) {
        add_counters(collective);
    }
    add_counter("staged", "calls", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_staged_calls,
                "Inter-communicator calls whose device buffers this rank has %s");
    add_counter("in_kernel", "calls", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_in_kernel_calls,
                "Calls that this rank has run as in-kernel collectives");
    add_counter("cheap_fence", "calls", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_cheap_fence_calls,
                "Those of them that took the cheap fence");
    add_counter("device", "sends", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_device_sends,
                "Sends from %s memory that the component has served on this rank");
    add_counter("device", "receives", MCA_BASE_PVAR_CLASS_COUNTER, &gpu_tuned_device_receives,
                "Receives into %s memory that the component has served on this rank");
    static const gpu_tuned_vendor cuda = GPU_TUNED_CUDA, rocm = GPU_TUNED_ROCM;
    add_pml_support("pml_cuda_support", &cuda,
                    "What takes CUDA memory in the PML: 0 nothing, 1 Open MPI, 2 UCX, 3 the MTL");
    add_pml_support("pml_rocm_support", &rocm,
                    "What takes ROCm memory in the PML: 0 nothing, 1 Open MPI, 2 UCX, 3 the MTL");
    add_pml_support("gpu_aware_pml_in_use", NULL, "1 if this rank hands device memory to the PML");
    return OMPI_SUCCESS;
}
