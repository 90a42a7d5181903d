#include "transport/cma/remote_buffer.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>

#include "common/rounding.hpp"

namespace gpu_tuned {
namespace {

// The kernel refuses ranks in sibling namespaces, and Open MPI does not even ask it then. So its
// use of CMA says nothing of what a seccomp filter would do to the attempt.
std::uint32_t own_user_namespace() {
    static const std::uint32_t inode = [] {
        struct stat status{};
        return stat("/proc/self/ns/user", &status) == 0 ? static_cast<std::uint32_t>(status.st_ino)
                                                        : 0;
    }();
    return inode;
}

iovec range(std::uint64_t address, std::size_t bytes) {
    return {reinterpret_cast<void*>(address), bytes};  // NOLINT(performance-no-int-to-ptr)
}

CmaResult result_of(ssize_t moved, std::size_t wanted) {
    if (moved == static_cast<ssize_t>(wanted)) {
        return CmaResult::done;
    }
    if (moved >= 0 || errno == EFAULT || errno == ENOMEM) {
        return CmaResult::bad_pages;
    }
    return errno == ESRCH ? CmaResult::not_lent : CmaResult::forbidden;
}

}  // namespace

bool RemoteBuffer::is_lent() const { return read(0, {}) == CmaResult::done; }

bool RemoteBuffer::may_be_lent() const {
    const CmaResult proof = read(0, {});
    return proof == CmaResult::done || proof == CmaResult::forbidden;
}

// The kernel takes the ranges in order, and unpins the pages of each with a full barrier.
CmaResult RemoteBuffer::read(std::size_t offset, std::span<std::byte> to) const {
    if (user_namespace != own_user_namespace()) {
        return CmaResult::forbidden;
    }
    std::uint64_t found = 0;
    const std::array local{iovec{to.data(), to.size()}, iovec{&found, sizeof found}};
    const std::array remote{range(address + offset, to.size()), range(token_address, sizeof found)};
    const CmaResult result = result_of(
        process_vm_readv(pid, local.data(), local.size(), remote.data(), remote.size(), 0),
        to.size() + sizeof found);
    return result == CmaResult::done && found != token ? CmaResult::not_lent : result;
}

CmaResult RemoteBuffer::write(std::size_t offset, std::span<const std::byte> from) const {
    if (const CmaResult proof = read(0, {}); proof != CmaResult::done) {
        return proof;
    }
    const iovec local{const_cast<std::byte*>(from.data()), from.size()};
    const iovec remote = range(address + offset, from.size());
    return result_of(process_vm_writev(pid, &local, 1, &remote, 1, 0), from.size());
}

RemoteBuffer BufferLoan::begin(const std::byte* buffer) {
    std::uint64_t token = token_.load(std::memory_order_relaxed);
    if (token == 0) {
        std::random_device random;
        token = std::uint64_t{random()} << 32 | random();
    }
    token = (token + 1) | 1;
    token_.store(token, std::memory_order_relaxed);
    return {reinterpret_cast<std::uintptr_t>(buffer), reinterpret_cast<std::uintptr_t>(&token_),
            token, getpid(), own_user_namespace()};
}

void BufferLoan::end() noexcept {
    if (token_.load(std::memory_order_relaxed) % 2 != 0) {
        token_.fetch_add(1, std::memory_order_relaxed);
        std::atomic_thread_fence(std::memory_order_release);  // before the buffer is changed
    }
}

bool is_resident(const std::byte* address) {
    const iovec page = range(round_down(reinterpret_cast<std::uintptr_t>(address),
                                        static_cast<std::size_t>(getpagesize())),
                             1);
    unsigned char flags = 0;
    return mincore(page.iov_base, page.iov_len, &flags) == 0 && (flags & 1) != 0;
}

}  // namespace gpu_tuned
