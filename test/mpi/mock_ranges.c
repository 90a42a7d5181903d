/* A profiler that prints the ranges that it is shown, through ROCTx or as NVTX's injection. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define EXPORTED __attribute__((visibility("default")))

static uint64_t last_id;

static int say(const char* action, const char* name, uint64_t id) {
    printf("range: %s %s %d\n", action, name, (int)id);
    return fflush(stdout);
}

EXPORTED int roctxRangePushA(const char* name) { return say("push", name, 0); }
EXPORTED int roctxRangePop(void) { return say("pop", "", 0); }
EXPORTED uint64_t roctxRangeStartA(const char* name) {
    say("start", name, ++last_id);
    return last_id;
}
EXPORTED void roctxRangeStop(uint64_t id) { say("stop", "", id); }

typedef void (*function)(void);

/* The numbers are those of NVTX 3's nvtxTypes.h. */
EXPORTED int InitializeInjectionNvtx2(const void* (*get_export_table)(uint32_t)) {
    const struct {
        size_t size;
        int (*get_table)(int module, function*** table, unsigned* size);
    }* callbacks = get_export_table(1);
    function** table = NULL;
    unsigned size = 0;
    if (callbacks == NULL || callbacks->size != sizeof *callbacks ||
        !callbacks->get_table(1, &table, &size) || size < 16) {
        return 0;
    }
    *table[5] = (function)roctxRangeStartA;
    *table[7] = (function)roctxRangeStop;
    *table[9] = (function)roctxRangePushA;
    *table[11] = (function)roctxRangePop;
    return 1;
}
