// Self-registering test cases on top of Check. Each runs in a process of its own.
//
//     TEST(ring, closes_on_itself) { ck_assert_int_eq(...); }
//
// CK_RUN_CASE=ring runs one group; CK_FORK=no keeps a debugger attached.
#pragma once

#include <check.h>

#undef fail  // Check's old name for ck_abort_msg breaks <istream> and our own members

namespace gpu_tuned::test {

bool register_test(const char* group, const TTest* test, int expected_signal) noexcept;

}  // namespace gpu_tuned::test

// A test that passes only if its process dies of `signal`.
#define TEST_RAISES(group, name, signal)                                                    \
    static void group##_##name(int);                                                        \
    static const TTest group##_##name##_test = {#name, group##_##name, __FILE__, __LINE__}; \
    [[maybe_unused]] static const bool group##_##name##_registered =                        \
        gpu_tuned::test::register_test(#group, &group##_##name##_test, signal);             \
    static void group##_##name(int)

#define TEST(group, name) TEST_RAISES(group, name, 0)
