#include "stream/kernel_watchdog.hpp"

#include <utility>
#include <vector>

#include "bridge/clocks.hpp"
#include "bridge/descriptions.hpp"
#include "bridge/guard.hpp"
#include "common/helper_thread.hpp"
#include "device/devices.hpp"
#include "diagnostics/watchdog.hpp"

namespace gpu_tuned {
namespace {

using namespace std::chrono_literals;

void report(const CommInfo& comm, kernels::Size absent) {
    std::vector<int> ranks;
    for (int rank = 0; rank < comm.ranks; ++rank) {
        if ((absent >> rank & 1) != 0) {
            ranks.push_back(rank);
        }
    }
    report_timeout(comm, "a call on the stream of " + name_communicator(comm),
                   name_ranks(comm, ranks));
}

}  // namespace

KernelWatchdog::KernelWatchdog(const CommInfo& comm, device::DevComm& dev_comm)
    : comm_(comm),
      dev_comm_(dev_comm),
      thread_(start_helper_thread([this] { guarded("watching a stream", [this] { run(); }); })) {}

KernelWatchdog::~KernelWatchdog() {
    {
        const std::scoped_lock lock(mutex_);
        ends_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void KernelWatchdog::run() {
    const std::chrono::seconds timeout(comm_.settings().timeout);
    kernels::Size epoch = 0;
    std::chrono::milliseconds since = coarse_time();
    bool has_reported = false;
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, 250ms, [&] { return ends_; }) &&
           !device::runtime_may_have_ended()) {
        const kernels::Size absent = dev_comm_.take_absent_word();
        if (absent == 0) {
            continue;
        }
        if (std::exchange(epoch, absent >> 32) != absent >> 32) {
            since = coarse_time();
            has_reported = false;
        }
        const auto waited = coarse_time() - since;
        if (waited >= timeout && !std::exchange(has_reported, true)) {
            report(comm_, absent);
        }
        if (is_time_to_abort(comm_, waited)) {
            comm_.services().abort_job(comm_.handle);
        }
    }
}

}  // namespace gpu_tuned
