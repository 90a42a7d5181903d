#include "commands/tune/atomic_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "common/descriptor.hpp"
#include "common/output_file.hpp"

namespace gpu_tuned::tune {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded, const char* action, const fs::path& path) {
    if (!succeeded) {
        const int error = errno;
        throw std::system_error(error, std::generic_category(), action + path.string());
    }
}

fs::path resolved(const std::string& path) { return fs::weakly_canonical(fs::absolute(path)); }

std::string content_of(const fs::path& path) {
    if (!fs::exists(path)) {
        return {};
    }
    if (!fs::is_regular_file(path)) {
        throw std::runtime_error(path.string() + " is not a regular file");
    }
    // For writing too, since a rename would not mind that the file is read-only.
    const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    require(file.get() >= 0, "cannot edit ", path);
    std::string content;
    std::array<char, 4096> chunk{};
    while (const ssize_t bytes = read(file.get(), chunk.data(), chunk.size())) {
        require(bytes > 0, "cannot read ", path);
        content.append(chunk.data(), bytes);
    }
    return content;
}

}  // namespace

void edit_atomically(const std::string& path,
                     const std::function<std::string(const std::string&)>& edit) {
    const fs::path target = resolved(path);
    // Jobs on other allocations may add to the same file. Not every file system has locks.
    const Descriptor directory(open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    flock(directory.get(), LOCK_EX);
    const std::string before = content_of(target);
    if (const std::string after = edit(before); after != before) {
        OutputFile file(target);
        file.write(after);
        file.finish();
    }
}

std::string keep_copy(const std::string& path) {
    for (int number = 1;; ++number) {
        const std::string copy = resolved(path).string() + ".~" + std::to_string(number) + "~";
        if (!fs::exists(fs::symlink_status(copy))) {
            fs::copy_file(path, copy);
            return copy;
        }
    }
}

std::string read_for_editing(const std::string& path) {
    const fs::path target = resolved(path);
    std::string content = content_of(target);
    const OutputFile probe(target);
    return content;
}

}  // namespace gpu_tuned::tune
