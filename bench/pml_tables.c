#include "pml_tables.h"

#include <dlfcn.h>
#include <string.h>

#include "mca/open_mpi.h"

static mca_pml_base_module_t own_table, wrapped_table;

const char* name_of_pml(void) {
    return mca_pml_base_selected_component.pmlm_version.mca_component_name;
}

static bool is_in_component(mca_pml_base_module_irecv_fn_t function) {
    void* address = NULL;
    memcpy(&address, &function, sizeof address);
    Dl_info object;
    return dladdr(address, &object) != 0 && strstr(object.dli_fname, "mca_coll_gpu_tuned") != NULL;
}

const char* find_pml_tables(void) {
    /* mca_pml is a copy of the module, which is the first member of these. */
    const char* symbol = strcmp(name_of_pml(), "ob1") == 0   ? "mca_pml_ob1"
                         : strcmp(name_of_pml(), "ucx") == 0 ? "ompi_pml_ucx"
                                                             : NULL;
    const mca_pml_base_module_t* module = symbol != NULL ? dlsym(RTLD_DEFAULT, symbol) : NULL;
    if (module == NULL) {
        return "the PML's own table is out of reach; use pml/ob1 or pml/ucx";
    }
    if (!is_in_component(mca_pml.pml_irecv)) {
        return "coll/gpu_tuned has not wrapped the PML";
    }
    if (is_in_component(module->pml_irecv)) {
        return "the PML's own table is wrapped too";
    }
    own_table = *module;
    wrapped_table = mca_pml;
    return NULL;
}

void use_pml_table(bool wrapped) { mca_pml = wrapped ? wrapped_table : own_table; }
