#include "common/helper_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <memory>
#include <utility>

namespace gpu_tuned {

// The thread inherits the mask.
std::thread start_helper_thread(std::function<void()> work) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(restore)> restoring(&before);
    return std::thread([work = std::move(work)] {
        pthread_setname_np(pthread_self(), "gpu_tuned");
        work();
    });
}

}  // namespace gpu_tuned
