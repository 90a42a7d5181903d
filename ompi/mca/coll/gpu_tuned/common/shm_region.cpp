#include "common/shm_region.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>

#include "common/random_token.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

std::string name_for(std::uint64_t token) { return "gpu_tuned-" + std::to_string(token); }

// Opening an unrelated file could have effects of its own, so its name is checked first.
Descriptor open_by(const ShmHandle& handle) {
    const std::string path = fmt::format("/proc/{}/fd/{}", handle.process, handle.descriptor);
    std::array<char, 128> target{};
    if (readlink(path.c_str(), target.data(), target.size() - 1) < 0) {
        throw_system_error(path.c_str());
    }
    if (!std::string_view(target.data()).starts_with("/memfd:" + name_for(handle.token) + " ")) {
        throw std::runtime_error(path + " belongs to another process than the region's creator");
    }
    return Descriptor::checked(open(path.c_str(), O_RDWR | O_CLOEXEC), path.c_str());
}

}  // namespace

ShmRegion::ShmRegion(std::size_t bytes) : handle_{getpid(), -1, random_token(), bytes} {
    const ShmFile& file = created_.emplace(name_for(handle_.token), bytes, bytes);
    handle_.descriptor = file.descriptor();
    data_ = file.map(0, bytes);
}

ShmRegion::ShmRegion(const ShmHandle& handle) : handle_(handle) {
    const ShmFile file(open_by(handle));
    if (file.size() != handle.bytes) {
        throw std::runtime_error("the region has another size than its handle says");
    }
    data_ = file.map(0, handle.bytes);
}

ShmRegion::~ShmRegion() { munmap(data_, handle_.bytes); }

}  // namespace gpu_tuned
