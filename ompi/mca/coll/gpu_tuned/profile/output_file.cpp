#include "profile/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "common/random_token.hpp"
#include "common/text.hpp"

namespace gpu_tuned::profile {

// O_NONBLOCK keeps a FIFO without a reader from holding up the job.
int OutputFile::open_file() {
    constexpr int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK;
    if (std::filesystem::exists(path_) && !std::filesystem::is_regular_file(path_)) {
        return open(path_.c_str(), flags);
    }
    path_ = std::filesystem::weakly_canonical(path_);
    require(access(path_.c_str(), W_OK) == 0 || errno == ENOENT);
    temporary_ = fmt::format("{}.{:x}", path_, random_token());
    return open(temporary_.c_str(), flags | O_CREAT | O_EXCL, DEFFILEMODE);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), file_(open_file()) {
    require(file_.get() >= 0 && fcntl(file_.get(), F_SETFL, 0) == 0);
}

OutputFile::~OutputFile() {
    if (!temporary_.empty()) {
        unlink(temporary_.c_str());
    }
}

void OutputFile::write(std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = ::write(file_.get(), text.data(), text.size());
        require(written >= 0 || errno == EINTR);
        text.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

void OutputFile::finish() {
    require(temporary_.empty() || rename(temporary_.c_str(), path_.c_str()) == 0);
    temporary_.clear();
}

void OutputFile::require(bool succeeded) const {
    if (!succeeded) {
        const int error = errno;
        throw std::system_error(error, std::generic_category(), "cannot write " + path_);
    }
}

}  // namespace gpu_tuned::profile
