/* Which GPU memory Open MPI takes by itself, and how programs learn that the component does. */
#include "mca/component.h"

#include <dlfcn.h>

#include "mpi_gpu_tuned.h"
#include "ompi/info/info.h"

/* The start of UCX's ucp_context_attr_t, whose header Open MPI does not need installed. */
typedef struct {
    uint64_t field_mask;
    size_t request_size;
    int thread_mode;
    uint64_t memory_types;
} ucp_context_attr;
enum { ucp_attr_field_memory_types = 1 << 2 };
static const int ucs_memory_types[] = {[GPU_TUNED_CUDA] = 1, [GPU_TUNED_ROCM] = 3};

/* As bits. Open MPI may have loaded the PML privately, and UCX with it. */
static uint64_t memory_types_of_ucx(void) {
    Dl_info place;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ISO C has no direct cast for a function */
    const void* in_pml = (void*)(uintptr_t)mca_pml.pml_add_comm;
    void* library =
        dladdr(in_pml, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library == NULL) {
        return 0;
    }
    const struct {
        mca_pml_base_module_t super;
        void* context;
    }* module = dlsym(library, "ompi_pml_ucx");
    int (*query)(void*, ucp_context_attr*) = NULL;
    void* preloaded = dlsym(RTLD_DEFAULT, "ucp_context_query"); /* is what the PML calls */
    *(void**)&query = preloaded != NULL ? preloaded : dlsym(library, "ucp_context_query");
    ucp_context_attr attributes = {.field_mask = ucp_attr_field_memory_types};
    const bool is_known = module != NULL && module->context != NULL && query != NULL &&
                          query(module->context, &attributes) == 0;
    dlclose(library);
    return is_known ? attributes.memory_types : 0;
}

gpu_tuned_gpu_support gpu_tuned_convertor_support(gpu_tuned_vendor vendor) {
    return gpu_tuned_has_accelerator(vendor == GPU_TUNED_CUDA ? "cuda" : "rocm")
               ? GPU_TUNED_BY_OPEN_MPI
               : GPU_TUNED_UNSUPPORTED;
}

gpu_tuned_gpu_support gpu_tuned_pml_support(gpu_tuned_vendor vendor) {
    if (gpu_tuned_pml_is("ucx")) {
        return memory_types_of_ucx() >> ucs_memory_types[vendor] & 1 ? GPU_TUNED_BY_UCX
                                                                     : GPU_TUNED_UNSUPPORTED;
    }
    const gpu_tuned_gpu_support convertor = gpu_tuned_convertor_support(vendor);
    if (gpu_tuned_pml_is("cm")) {
        return convertor != GPU_TUNED_UNSUPPORTED && gpu_tuned_mtl_has_accelerator_support()
                   ? GPU_TUNED_BY_MTL
                   : convertor;
    }
    return gpu_tuned_pml_is("ob1") ? convertor : GPU_TUNED_UNSUPPORTED;
}

void gpu_tuned_announce_gpu_support(void) {
    opal_info_set(&ompi_mpi_info_env.info.super, GPU_TUNED_MEMORY_KINDS_KEY,
                  "cuda:device,cuda:managed,rocm:device,rocm:managed");
    gpu_tuned_claim_rocm_support(true);
}
