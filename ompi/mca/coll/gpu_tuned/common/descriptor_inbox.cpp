#include "common/descriptor_inbox.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "common/random_token.hpp"
#include "common/text.hpp"

namespace gpu_tuned {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

Descriptor new_socket() {
    return Descriptor::checked(socket(AF_UNIX, SOCK_STREAM | socket_flags, 0), "socket");
}

// `call` is bind or connect.
int call_with_address(auto call, const Descriptor& socket, DescriptorInbox::Name name) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    fmt::format("gpu_tuned-{}", name).copy(&address.sun_path[1], sizeof address.sun_path - 1);
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

// Anybody can connect to an abstract name, or take one that has become free.
bool peer_is_same_user(const Descriptor& connection) {
    ucred peer{};
    socklen_t bytes = sizeof peer;
    return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           peer.uid == geteuid();
}

// One byte, with room for one descriptor.
struct Envelope {
    Envelope() {
        message.msg_iov = &vector;
        message.msg_iovlen = 1;
        message.msg_control = control.data();
        message.msg_controllen = control.size();
    }
    Envelope(const Envelope&) = delete;
    Envelope& operator=(const Envelope&) = delete;

    char byte = 0;
    iovec vector{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{};
};

}  // namespace

DescriptorInbox::DescriptorInbox() : name_(random_token()), listener_(new_socket()) {
    // Many may be open at once, and the application needs descriptors too. A new descriptor is the
    // lowest free one, so its number tells how many are in use.
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
                        static_cast<rlim_t>(listener_.get()) > limit.rlim_cur / 4 * 3) {
        throw std::runtime_error("it is near its limit of open files (ulimit -n)");
    }
    if (call_with_address(bind, listener_, name_) != 0 || listen(listener_.get(), SOMAXCONN) != 0) {
        throw_system_error("listening on a local socket");
    }
}

Descriptor DescriptorInbox::receive() const {
    for (;;) {
        const Descriptor connection(accept4(listener_.get(), nullptr, nullptr, socket_flags));
        if (connection.get() < 0 && errno == EAGAIN) {
            throw std::runtime_error(
                "the node's first rank cannot reach it, as when they have different users or "
                "network namespaces");
        }
        if (connection.get() < 0) {
            throw_system_error("accept");
        }
        Envelope envelope;
        if (!peer_is_same_user(connection) ||
            recvmsg(connection.get(), &envelope.message, MSG_CMSG_CLOEXEC) != 1) {
            continue;
        }
        const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
        if (header == nullptr || header->cmsg_type != SCM_RIGHTS) {
            throw std::runtime_error("it has reached its limit of open files (ulimit -n)");
        }
        int number = -1;
        std::memcpy(&number, CMSG_DATA(header), sizeof number);
        return Descriptor(number);
    }
}

void send_descriptor(int descriptor, DescriptorInbox::Name inbox) {
    const Descriptor connection = new_socket();
    if (call_with_address(connect, connection, inbox) != 0) {
        throw_system_error("connecting to a local socket");
    }
    if (!peer_is_same_user(connection)) {
        throw std::runtime_error("a local socket belongs to another user");
    }
    Envelope envelope;
    const cmsghdr header{CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(envelope.control.data(), &header, sizeof header);
    std::memcpy(&envelope.control[CMSG_LEN(0)], &descriptor, sizeof descriptor);
    if (sendmsg(connection.get(), &envelope.message, MSG_NOSIGNAL) != 1) {
        throw_system_error("sendmsg");
    }
}

}  // namespace gpu_tuned
