// Finds the component's tables in the module that Open MPI has loaded.
#pragma once

#include <dlfcn.h>

#define SPELLING(name) #name
#define SPELLING_OF(macro) SPELLING(macro)

namespace gpu_tuned::lib {

struct Lookup {
    bool is_loaded = false;
    const void* symbol = nullptr;  // stays valid, because the component is never unloaded
};

inline Lookup find_in_component(const char* name) {
    void* const component = dlopen("mca_coll_gpu_tuned.so", RTLD_NOLOAD | RTLD_NOW);
    if (component == nullptr) {
        return {};
    }
    const void* const symbol = dlsym(component, name);
    dlclose(component);
    return {true, symbol};
}

}  // namespace gpu_tuned::lib
