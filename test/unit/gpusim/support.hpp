// The simulator reads its settings at a process's first call, so a test that needs several
// settings, or several processes, forks before it calls HIP.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdlib>
#include <functional>
#include <string>

#include "gpusim/hipsim.h"
#include "unit/harness.hpp"

// The headers of HIP 6 rename it, and the tests link with the library of HIP 5.
#undef hipGetDeviceProperties

#define SUCCEEDS(call) ck_assert_int_eq(call, hipSuccess)
#define FAILS(call, error) ck_assert_int_eq(call, error)
#define COUNTED(name, value) ck_assert_uint_eq(hipsim_count(name), value)

namespace gpu_tuned::test {

inline constexpr std::size_t mib = std::size_t{1} << 20;

inline void set(const char* variable, const std::string& value) {
    setenv(variable, value.c_str(), 1);
}

int* device_ints(std::size_t count, int value);
int* pinned_ints(std::size_t count, int value);
int read_int(const int* address);
// The first field of the attributes, whose name changes between versions. -1 if the query fails.
int type_of(const void* address);
hipStream_t new_stream(unsigned flags);
// Work whose end the test can see without a call: it turns the result from 0 to 1.
const int* queue_marker(hipStream_t stream);
hipEvent_t record(hipStream_t stream, unsigned flags = hipEventDefault);
hipIpcMemHandle_t handle_of(void* address);

// Long enough for the runtime's threads to do what they should not.
void let_time_pass();
// Without a call of the runtime. False if `condition` has not come true in some seconds.
bool eventually(const std::function<bool()>& condition);
// Returns once other threads have made that many calls, and have ended them or are waiting in them.
void await_call(const char* function, std::uint64_t calls = 1);

struct Outcome {
    int status;
    std::string messages;
};

Outcome in_child(const std::function<void()>& body);
void expect_success(const std::function<void()>& body);
void expect_fault(const char* message, const std::function<void()>& body);
void for_each_version(const std::function<void(int major)>& body);

// One end of a connection between two processes.
struct Channel {
    void send(const hipIpcMemHandle_t& handle = {}) const;
    hipIpcMemHandle_t receive() const;
    void wait_for_hangup() const;

    int socket;
};

// Runs `here` in this process and `there` in a child, which must succeed.
void with_peer(const std::function<void(Channel)>& here, const std::function<void(Channel)>& there);

}  // namespace gpu_tuned::test
