#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "bridge/comm_info.hpp"
#include "device/dev_comm.hpp"

namespace gpu_tuned {

// Reports a kernel on an application's stream that has waited for coll_gpu_tuned_timeout. It has a
// thread of its own, since the application is then waiting in the GPU runtime.
class KernelWatchdog {
public:
    KernelWatchdog(const CommInfo& comm, device::DevComm& dev_comm);
    KernelWatchdog(const KernelWatchdog&) = delete;
    KernelWatchdog& operator=(const KernelWatchdog&) = delete;
    ~KernelWatchdog();

private:
    void run();

    const CommInfo& comm_;
    device::DevComm& dev_comm_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool ends_ = false;
    std::thread thread_;
};

}  // namespace gpu_tuned
