// Opening and closing the C++ side as a whole.
#include "bootstrap/local_topology.hpp"
#include "bridge/guard.hpp"
#include "bridge/parameter_faults.hpp"
#include "bridge/pml_gpus.hpp"
#include "common/host_buffer.hpp"
#include "common/log.hpp"
#include "device/devices.hpp"
#include "entry/library.hpp"
#include "node/region_ref.hpp"
#include "transport/cma/policy.hpp"

using namespace gpu_tuned;

Library gpu_tuned::library;

namespace {

void log_unused_parameters() {
    for (const std::string& fault : parameter_faults) {
        log_message(fault);
    }
    if (library.process.traits.stock_rules_are_on) {
        log_message(
            "coll_tuned_* rules and algorithms have no effect on the collectives that gpu_tuned "
            "serves; it takes the same settings as coll_gpu_tuned_*");
    }
}

// Of requests that the application has left pending. Their peers may still wait for them, and
// must find either a lost vote or a kernel that has run.
void finish_kernels() {
    if (device::has_seen_gpu_memory() && !device::runtime_may_have_ended()) {
        library.resources.device_engine.launches.finish();
        library.requests.progress();
    }
}

}  // namespace

gpu_tuned_status gpu_tuned_open(const gpu_tuned_services* services,
                                const gpu_tuned_settings* settings, gpu_tuned_process traits) {
    Process& process = library.process;
    process.services = *services;
    process.settings = settings;
    process.traits = traits;
    process.is_finalizing = false;
    process.note_thread_level();
    HostBuffer::lock_only_if(&process.has_threads);
    return guarded("starting", [&] {
        set_rank_suffix(traits.rank_in_job, traits.host);
        device::set_limits({.device_pool_bytes = settings->device_pool_limit,
                            .pinned_pool_bytes = settings->pinned_pool_limit,
                            .idle_mapping_bytes = settings->ipc_cache_limit});
        cma_policy = CmaPolicy::choose(
            static_cast<SingleCopyMode>(settings->single_copy),
            CmaPolicy::Surroundings::of_this_process(static_cast<StockCma>(settings->stock_cma)));
        if (traits.first_of_job) {
            log_unused_parameters();
        }
        library.resources.rules.load_named();
        library.collector.begin_session();
    });
}

void gpu_tuned_release_communicators(void) {
    library.streams.destroy_all();
    library.requests.stop_thread();
    library.requests.await_bootstraps();
    if (!library.process.is_finalizing) {  // the last session ends, and there is no barrier
        library.resources.failed.await_requests();
    }
    library.resources.failed.release();
    library.p2p.stop();
}

void gpu_tuned_prepare_to_close(bool sessions_go_on) {
    library.resources.job.reset();
    // Past the barrier, the PML may close with messages of theirs under way.
    if (!sessions_go_on) {
        library.streams.destroy_all();
        library.requests.stop_thread();
        library.requests.await_bootstraps();
        finish_kernels();
        library.resources.query_server.show_finalization();
        library.resources.failed.await_requests();
    }
    library.collector.report_at_end();
    library.resources.query_server.await_answers();
    expect_final_barrier(!sessions_go_on);
    if (!sessions_go_on) {
        device::abandon_if_exiting();
    }
    guarded("closing GPU mappings",
            sessions_go_on ? device::drop_idle_mappings : device::stop_keeping_mappings);
}

void gpu_tuned_close(void) {
    library.collector.report_at_end();
    guarded("finalizing", [] {
        library.requests.clear();
        library.resources.rules.clear();
        forget_machine();
        await_peers_detached();
        library.resources.job.reset();
        library.resources.arena.clear();
        expect_final_barrier(false);
        device::shut_down();
        library.resources.device_engine.clear();
        HostBuffer::release_idle();
    });
}

bool gpu_tuned_pml_takes_gpu_memory(void) {
    bool takes_it = false;
    guarded("looking for a GPU runtime", [&] { takes_it = pml_takes_gpu_memory(library.process); });
    return takes_it;
}

int gpu_tuned_progress(void) {
    const bool has_moved = library.requests.progress();
    return library.p2p.progress() || has_moved ? 1 : 0;
}

int gpu_tuned_answer_queries(void) {
    library.resources.query_server.progress();
    library.collector.progress();
    return 0;
}

bool gpu_tuned_is_profiling(void) { return library.resources.profiler.is_on(); }

void gpu_tuned_begin_wait(void) { library.resources.profiler.begin_wait(); }

void gpu_tuned_end_wait(void) { library.resources.profiler.end_wait(); }
