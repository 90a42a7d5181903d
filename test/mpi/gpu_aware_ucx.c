/* Preloaded, it makes UCX claim the memory types whose bits are in CLAIMED_MEMORY_TYPES. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

/* The start of ucp_context_attr_t. */
typedef struct {
    uint64_t field_mask, request_size, thread_mode, memory_types;
} attributes;

__attribute__((visibility("default"))) int ucp_context_query(void* context, attributes* wanted) {
    int (*real)(void*, attributes*) = NULL;
    *(void**)&real = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_context_query");
    const int status = real(context, wanted);
    const char* claims = getenv("CLAIMED_MEMORY_TYPES");
    /* Only if the real one has filled the field where we take it to be: host memory is bit 0. */
    if ((wanted->field_mask & 4) != 0 && (wanted->memory_types & 1) != 0 && claims != NULL) {
        wanted->memory_types |= strtoul(claims, NULL, 0);
    }
    return status;
}
