#include "common/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "common/random_token.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

// As far as the file system and the user's rights allow.
void adopt_permissions(int file, const struct stat& old) {
    [[maybe_unused]] const bool has_group =
        fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
    fchmod(file, old.st_mode & ACCESSPERMS);
}

}  // namespace

// O_NONBLOCK keeps a FIFO without a reader from holding up the job.
int OutputFile::open_file() {
    constexpr int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK;
    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        return open(path_.c_str(), flags);
    }
    path_ = std::filesystem::weakly_canonical(path_);
    // A rename would not mind that the file is read-only.
    require(!exists || access(path_.c_str(), W_OK) == 0);
    // Beside it, since a rename is atomic only within a file system.
    temporary_ = fmt::format("{}.{:x}", path_, random_token());
    const int file = open(temporary_.c_str(), flags | O_CREAT | O_EXCL,
                          exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (exists) {
        require(file >= 0, "cannot create a file beside ");
        adopt_permissions(file, old);
    }
    return file;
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
    require(temporary_.empty() ||
            (fsync(file_.get()) == 0 && rename(temporary_.c_str(), path_.c_str()) == 0));
    temporary_.clear();
}

void OutputFile::require(bool succeeded, const char* action) const {
    if (!succeeded) {
        const int error = errno;
        throw std::system_error(error, std::generic_category(), action + path_);
    }
}

}  // namespace gpu_tuned
