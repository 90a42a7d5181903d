#include "common/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "common/descriptor.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

UnreadableFile unreadable(const std::string& cause) {
    return UnreadableFile("cannot be read: " + cause);
}

UnreadableFile unreadable(int error) { return unreadable(std::generic_category().message(error)); }

// Before the file is opened, since that alone can set a device going.
void require_usable_type(mode_t mode, Pipes pipes) {
    if (S_ISDIR(mode)) {
        throw unreadable(EISDIR);
    }
    if (S_ISFIFO(mode) && pipes == Pipes::refused) {
        throw unreadable("it is a pipe, and a job needs a regular file");
    }
    if (!S_ISFIFO(mode) && !S_ISREG(mode)) {
        throw unreadable(
            fmt::format("it is a {}, not a regular file", S_ISSOCK(mode) ? "socket" : "device"));
    }
}

// A writer that was started along with us may not have opened the pipe yet. From then on a read
// waits for as long as there is a writer, and ends at once if there is none.
void await_writer(const Descriptor& pipe) {
    constexpr int milliseconds = 1000;
    pollfd wanted{pipe.get(), POLLIN, 0};
    poll(&wanted, 1, milliseconds);
    fcntl(pipe.get(), F_SETFL, 0);
}

std::string read_to_limit(const Descriptor& file, std::size_t most_bytes) {
    constexpr std::size_t chunk = 65536;
    std::string content;
    for (ssize_t got = -1; got != 0;) {
        const std::size_t size = content.size();
        content.resize(size + chunk);
        got = read(file.get(), &content[size], chunk);
        if (got < 0 && errno != EINTR) {
            throw unreadable(errno);
        }
        content.resize(size + std::max<ssize_t>(got, 0));
        if (content.size() > most_bytes) {
            throw UnreadableFile(fmt::format("larger than the limit of {} MiB", most_bytes >> 20));
        }
    }
    return content;
}

}  // namespace

std::string read_file(const std::string& path, std::size_t most_bytes, Pipes pipes) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        throw unreadable(errno);
    }
    require_usable_type(status.st_mode, pipes);
    const bool is_pipe = S_ISFIFO(status.st_mode);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | (is_pipe ? O_NONBLOCK : 0)));
    if (file.get() < 0) {
        throw unreadable(errno);
    }
    if (is_pipe) {
        await_writer(file);
    }
    std::string content = read_to_limit(file, most_bytes);
    if (is_pipe && content.empty()) {
        throw unreadable("it is a pipe that nothing writes to");
    }
    return content;
}

}  // namespace gpu_tuned
