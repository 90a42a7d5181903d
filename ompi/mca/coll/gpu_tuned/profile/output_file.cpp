#include "profile/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace gpu_tuned::profile {

// O_NONBLOCK keeps a FIFO without a reader from holding up the job.
OutputFile::OutputFile(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, DEFFILEMODE)) {
    require(file_.get() >= 0 && fcntl(file_.get(), F_SETFL, 0) == 0);
    flock(file_.get(), LOCK_EX);  // not every file system has locks
    require(ftruncate(file_.get(), 0) == 0 || errno == EINVAL);
}

void OutputFile::write(std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = ::write(file_.get(), text.data(), text.size());
        require(written >= 0 || errno == EINTR);
        text.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

void OutputFile::require(bool succeeded) const {
    if (!succeeded) {
        const int error = errno;
        throw std::system_error(error, std::generic_category(), "cannot write " + path_);
    }
}

}  // namespace gpu_tuned::profile
