// Opening and closing the C++ side as a whole.
#include "common/host_buffer.hpp"
#include "common/notice.hpp"
#include "device/devices.hpp"
#include "dispatch/failed_communicators.hpp"
#include "dispatch/guard.hpp"
#include "dispatch/parameter_faults.hpp"
#include "dispatch/request.hpp"
#include "dispatch/survey.hpp"
#include "dispatch/tenancy.hpp"

using namespace gpu_tuned;

namespace {

void say_unused_parameters() {
    for (const std::string& fault : parameter_faults()) {
        say(fault);
    }
    if (process.traits.stock_rules_are_on) {
        say("coll_tuned_* rules and algorithms have no effect on the collectives that gpu_tuned "
            "serves; "
            "it takes the same settings as coll_gpu_tuned_*");
    }
}

}  // namespace

gpu_tuned_status gpu_tuned_open(const gpu_tuned_services* services,
                                const gpu_tuned_settings* settings, gpu_tuned_process traits) {
    process.services = *services;
    process.settings = settings;
    process.traits = traits;
    process.is_finalizing = false;
    return guarded("starting", [&] {
        set_whereabouts(traits.rank_in_job, traits.host);
        device::set_limits({.device_pool_bytes = settings->device_pool_limit,
                            .pinned_pool_bytes = settings->pinned_pool_limit,
                            .idle_mapping_bytes = settings->ipc_cache_limit});
        if (traits.first_of_job) {
            say_unused_parameters();
        }
        load_named_rules();
    });
}

void gpu_tuned_release_communicators(void) {
    await_set_ups();
    if (!process.is_finalizing) {  // the last session ends, and there is no barrier
        await_failed_requests();
    }
    release_failed_communicators();
}

void gpu_tuned_prepare_to_close(bool sessions_go_on) {
    // Past the barrier, the PML may close with messages of theirs under way.
    if (!sessions_go_on) {
        await_set_ups();
        show_finalization();
        await_failed_requests();
    }
    await_answers();
    expect_final_barrier(!sessions_go_on);
    if (!sessions_go_on) {
        device::let_go_if_exiting();
    }
    guarded("closing GPU mappings",
            sessions_go_on ? device::drop_idle_mappings : device::stop_keeping_mappings);
}

void gpu_tuned_close(void) {
    guarded("finalizing", [] {
        if (process.settings->report && process.traits.first_of_job) {
            print_report();
        }
        forget_requests();
        forget_rules();
        forget_machine();
        await_other_tenants();
        expect_final_barrier(false);
        device::shut_down();
        HostBuffer::release_idle();
    });
}
