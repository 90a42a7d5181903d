#include "refusals.hpp"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <system_error>

namespace gpu_tuned::test {
namespace {

void require(long result, const char* call) {
    if (result != 0) {
        throw std::system_error(errno, std::generic_category(), call);
    }
}

void filter_system_call(unsigned number, unsigned verdict) {
    std::array<sock_filter, 4> filter{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{filter.size(), filter.data()};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), "PR_SET_NO_NEW_PRIVS");
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), "PR_SET_SECCOMP");
}

}  // namespace

void refuse_system_call(unsigned number, int error) {
    filter_system_call(number, SECCOMP_RET_ERRNO | static_cast<unsigned>(error));
}

void trap_system_call(unsigned number, void (*handler)(int)) {
    std::signal(SIGSYS, handler);
    filter_system_call(number, SECCOMP_RET_TRAP);
}

void forbid_inspection() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities{};
    require(syscall(SYS_capget, &header, capabilities.data()), "capget");
    capabilities[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective &= ~CAP_TO_MASK(CAP_SYS_PTRACE);
    require(syscall(SYS_capset, &header, capabilities.data()), "capset");
    require(prctl(PR_SET_DUMPABLE, 0UL), "PR_SET_DUMPABLE");
}

}  // namespace gpu_tuned::test
