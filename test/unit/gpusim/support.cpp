#include "support.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace gpu_tuned::test {
namespace {

struct Child {
    // Runs `body` with the other end of `socket`.
    explicit Child(const std::function<void(int)>& body) {
        std::array<int, 2> ends{};
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
        pid = fork();
        ck_assert_int_ge(pid, 0);
        if (pid == 0) {
            close(ends[0]);
            body(ends[1]);
            std::exit(EXIT_SUCCESS);
        }
        close(ends[1]);
        socket = ends[0];
    }

    [[nodiscard]] int wait() const {
        close(socket);
        int status = 0;
        ck_assert_int_eq(waitpid(pid, &status, 0), pid);
        return status;
    }

    pid_t pid;
    int socket;
};

}  // namespace

int* device_ints(std::size_t count, int value) {
    void* start = nullptr;
    SUCCEEDS(hipMalloc(&start, count * sizeof(int)));
    SUCCEEDS(hipMemsetD32(start, value, count));
    SUCCEEDS(hipDeviceSynchronize());
    return static_cast<int*>(start);
}

int* pinned_ints(std::size_t count, int value) {
    int* start = nullptr;
    SUCCEEDS(hipHostMalloc(&start, count * sizeof(int)));
    std::fill_n(start, count, value);
    return start;
}

int read_int(const int* address) {
    int value = 0;
    SUCCEEDS(hipMemcpy(&value, address, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

int type_of(const void* address) {
    hipPointerAttribute_t attributes{};
    int type = -1;
    if (hipPointerGetAttributes(&attributes, address) == hipSuccess) {
        std::memcpy(&type, &attributes, sizeof type);
    }
    return type;
}

hipStream_t new_stream(unsigned flags) {
    hipStream_t stream = nullptr;
    SUCCEEDS(hipStreamCreateWithFlags(&stream, flags));
    return stream;
}

const int* queue_marker(hipStream_t stream) {
    int* marker = pinned_ints(1, 0);
    SUCCEEDS(hipMemsetD32Async(marker, 1, 1, stream));
    return marker;
}

hipEvent_t record(hipStream_t stream, unsigned flags) {
    hipEvent_t event = nullptr;
    SUCCEEDS(hipEventCreateWithFlags(&event, flags));
    SUCCEEDS(hipEventRecord(event, stream));
    return event;
}

hipIpcMemHandle_t handle_of(void* address) {
    hipIpcMemHandle_t handle{};
    SUCCEEDS(hipIpcGetMemHandle(&handle, address));
    return handle;
}

void let_time_pass() { usleep(50'000); }

bool eventually(const std::function<bool()>& condition) {
    for (int tries = 0; tries < 10'000; ++tries) {
        if (condition()) {
            return true;
        }
        usleep(500);
    }
    return false;
}

void await_call(const char* function, std::uint64_t calls) {
    ck_assert(eventually([&] { return hipsim_count(function) >= calls; }));
}

Outcome in_child(const std::function<void()>& body) {
    const Child child([&](int socket) {
        dup2(socket, STDERR_FILENO);
        body();
    });
    std::string messages;
    for (char letter = 0; read(child.socket, &letter, 1) == 1;) {
        messages += letter;
    }
    return {child.wait(), messages};
}

void expect_success(const std::function<void()>& body) {
    ck_assert_int_eq(Child([&](int /*socket*/) { body(); }).wait(), 0);
}

void expect_fault(const char* message, const std::function<void()>& body) {
    const auto [status, messages] = in_child(body);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT &&
                      messages.starts_with("hipsim: ") && messages.find(message) != messages.npos,
                  "expected \"%s\", got status %d and \"%s\"", message, status, messages.c_str());
}

void for_each_version(const std::function<void(int major)>& body) {
    for (const int major : {5, 6, 7}) {
        set("HIPSIM_VERSION", std::to_string(major));
        expect_success([&] { body(major); });
    }
}

void Channel::send(const hipIpcMemHandle_t& handle) const {
    ck_assert_int_eq(write(socket, &handle, sizeof handle), sizeof handle);
}

hipIpcMemHandle_t Channel::receive() const {
    hipIpcMemHandle_t handle{};
    ck_assert_int_eq(recv(socket, &handle, sizeof handle, MSG_WAITALL), sizeof handle);
    return handle;
}

void Channel::wait_for_hangup() const {
    char nothing = 0;
    ck_assert_int_eq(read(socket, &nothing, 1), 0);
}

void with_peer(const std::function<void(Channel)>& here,
               const std::function<void(Channel)>& there) {
    const Child child([&](int socket) { there({socket}); });
    here({child.socket});
    ck_assert_int_eq(child.wait(), 0);
}

}  // namespace gpu_tuned::test
