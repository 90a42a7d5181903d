// A GPU runs by itself. This thread moves the work that others may be waiting for, while the
// process is busy with something else.
#pragma once

#include "streams.hpp"
#include "worker.hpp"

namespace hipsim {

class Background {
public:
    Background(const Settings& settings, Streams& streams, std::mutex& lock);

    // After an urgent operation has been queued.
    void wake();

private:
    void run(Worker::Lock& lock);

    Clock::duration delay_;
    Streams& streams_;
    Worker worker_;
};

}  // namespace hipsim
