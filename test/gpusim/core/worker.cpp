#include "worker.hpp"

#include <unistd.h>

#include <csignal>
#include <memory>
#include <thread>

namespace hipsim {

void Worker::wake() {
    if (process_ != getpid()) {
        start();
    }
    is_wanted_ = true;
    woken_.notify_one();
}

void Worker::start() {
    process_ = getpid();
    std::construct_at(&woken_);  // After a fork the old one counts a waiter that is gone.

    // The program's signals are for its own threads.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
        sigdelset(&blocked, own);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    std::thread([this] { serve(); }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Worker::serve() {
    for (Lock lock(mutex_);;) {
        woken_.wait(lock, [this] { return is_wanted_; });
        is_wanted_ = false;
        job_(lock);
    }
}

}  // namespace hipsim
