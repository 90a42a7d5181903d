#include "common/shm_file.hpp"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <vector>

namespace gpu_tuned {
namespace {

// A process that shrank the file would end all others with SIGBUS.
constexpr int size_seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

// Growing a file beyond it would end the process with SIGXFSZ.
std::size_t file_size_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

bool overcommit_is_strict() {
    static const bool answer = std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
    return answer;
}

}  // namespace

ShmFile::ShmFile(const std::string& name, std::size_t least_bytes, std::size_t most_bytes)
    : file_(Descriptor::checked(memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING),
                                "memfd_create")),
      size_(std::min(most_bytes, file_size_limit())) {
    if (size_ < least_bytes) {
        throw std::runtime_error("the file size limit (ulimit -f) is too low");
    }
    if (fchmod(file_.get(), S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(file_.get(), static_cast<off_t>(size_)) != 0 ||
        fcntl(file_.get(), F_ADD_SEALS, size_seals) != 0) {
        throw_system_error("sizing the shared memory");
    }
}

ShmFile::ShmFile(Descriptor file) : file_(std::move(file)) {
    struct stat status{};
    if (fstat(file_.get(), &status) != 0) {
        throw_system_error("fstat");
    }
    if (status.st_uid != geteuid()) {
        throw std::runtime_error("the shared memory belongs to another user");
    }
    if (const int seals = fcntl(file_.get(), F_GET_SEALS);
        seals < 0 || (seals & size_seals) != size_seals) {
        throw std::runtime_error("the size of the shared memory is not sealed");
    }
    size_ = static_cast<std::size_t>(status.st_size);
}

// fallocate() takes the pages without clearing or mapping them.
std::byte* ShmFile::map(std::size_t offset, std::size_t bytes) const {
    if (offset > size_ || bytes > size_ - offset) {
        throw std::runtime_error("a peer refers to shared memory that does not exist");
    }
    const auto start = static_cast<off_t>(offset);
    while (overcommit_is_strict() &&
           fallocate(file_.get(), 0, start, static_cast<off_t>(bytes)) != 0) {
        if (errno != EINTR) {
            throw_system_error("committing memory under vm.overcommit_memory=2");
        }
    }
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), start);
    if (data == MAP_FAILED) {
        throw_system_error("mapping shared memory");
    }
    return static_cast<std::byte*>(data);
}

// The C library has no mbind(), and the kernel ignores the last bit of the mask that it is told of.
void prefer_numa_node(std::span<std::byte> pages, int numa_node) {
    constexpr std::size_t word_bits = std::numeric_limits<unsigned long>::digits;
    const auto bit = static_cast<std::size_t>(numa_node);
    std::vector<unsigned long> mask(bit / word_bits + 1);
    mask.back() = 1UL << bit % word_bits;
    syscall(SYS_mbind, pages.data(), pages.size(), MPOL_PREFERRED, mask.data(),
            mask.size() * word_bits + 1, 0);
}

}  // namespace gpu_tuned
