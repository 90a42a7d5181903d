#pragma once

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace gpu_tuned {

// Call it before results go to stdout. mpirun may forward that ahead of an earlier stderr, and Open
// MPI 5's joins an unfinished line to what it reads next, from either stream.
inline void wait_until_stderr_is_read() {
    struct stat file{};
    if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode)) {
        return;
    }
    constexpr int most_milliseconds = 1000;
    for (int waited = 0; waited < most_milliseconds; ++waited) {
        int unread = 0;
        if (ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

}  // namespace gpu_tuned
