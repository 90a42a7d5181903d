/* What tests may ask of the simulated HIP runtime. Everything here is per process and thread-safe.
 * A program that is not linked with the simulator finds these with dlsym(). docs/dev/simulator.md
 * lists the HIPSIM_* environment variables, which are read at the first call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Aborts on an unknown name.
 *
 * Since the last reset:
 *   "hipMalloc", ...   calls of that function;  "calls"  of all of them
 *   "launches", "copies", "memsets"   queued;   "operations"  those three together
 *   "threads_launched" in the grids that those launches asked for
 *   "graph_launches"   each of which also counts the operations that it queues
 *   "waits"            events recorded, and streams or devices synchronised. Queries are free.
 *   "allocations"      device, pinned and managed
 *   "handles_exported", "handles_opened"        successfully
 *   "frees_while_mapped"                        of memory that a peer still had open
 *   "bytes_host_to_device", "bytes_device_to_host", "bytes_host_to_host",
 *   "bytes_within_device", "bytes_between_devices"
 *       moved by the copies, and by the loads and stores of the kernels, that have run.
 *       Pinned and managed memory count as host. A mapping counts as its exporter's GPU.
 *       A kernel's atomic loads from host memory do not count, as they only poll.
 *   "bytes_link_A_B"   from physical GPU A to physical GPU B, as in "bytes_link_0_3"
 *
 * At present:
 *   "live_allocations", "live_mappings", "live_registrations",
 *   "live_streams", "live_events", "live_modules", "live_graphs" (executable or not),
 *   "live_device_bytes", "live_pinned_bytes", "live_mapped_bytes",
 *   "stale_bytes"      freed by this process but held by a peer's mapping
 *   "queued"           operations that have not run yet */
uint64_t hipsim_count(const char* name);

void hipsim_reset_counts(void);

enum { HIPSIM_ALWAYS = -1 };

/* Makes the next `times` calls of `function`, such as "hipIpcOpenMemHandle", fail with the error
 * that is usual for it. 0 ends the failures. Aborts on an unknown name. */
void hipsim_fail(const char* function, int times);

/* Memory as OpenMP offload gets it from ROCr, below HIP: of a physical GPU, or at -1 of the host.
 * HIP takes it all for one allocation on device 0, and cannot export it. Null if there is no room.
 */
void* hipsim_rocr_allocate(size_t bytes, int physical_gpu);
void hipsim_rocr_free(void* start);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
