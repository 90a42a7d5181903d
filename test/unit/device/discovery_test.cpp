#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <thread>

#include "on_cuda.hpp"
#include "simulated.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

bool is_loaded(std::string_view name) {
    const auto matches = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) -> int {
        return std::string_view(library->dlpi_name).find(*static_cast<std::string_view*>(wanted)) !=
               std::string_view::npos;
    };
    return dl_iterate_phdr(matches, &name) != 0;
}

// Loads `library` as if its file were called `prefix`-PID.so.
void* load_as(const char* prefix, const std::string& library) {
    const std::string path =
        HIPSIM_DIRECTORY "/" + std::string(prefix) + "-" + std::to_string(getpid()) + ".so";
    ck_assert_int_eq(symlink(library.c_str(), path.c_str()), 0);
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    unlink(path.c_str());
    ck_assert_ptr_nonnull(handle);
    return handle;
}

}  // namespace

TEST(discovery, never_loads_a_runtime) {
    ck_assert(!device::runtime_in_use());
    const std::size_t before = heap_allocations();
    ck_assert(!device::runtime_in_use());
    ck_assert_uint_eq(heap_allocations(), before);
    device::drop_idle_mappings();
    device::stop_keeping_mappings();
    device::shut_down();
    ck_assert(!is_loaded("libamdhip64") && !is_loaded("libcuda"));
}

TEST(discovery, notices_a_runtime_that_is_loaded_later) {
    ck_assert(!device::runtime_in_use());
    load_simulator(simulator_path(6));
    ck_assert(is_loaded("libamdhip64"));
    ck_assert(device::runtime_in_use());
}

TEST(discovery, holds_the_last_mpi_component_until_shut_down_and_sees_past_it) {
    void* component = load_as("mca_last", FUTURE_HIP);
    ck_assert(!device::runtime_in_use());
    dlclose(component);
    ck_assert(!device::runtime_in_use() && is_loaded("mca_last"));
    load_simulator(simulator_path(6));
    ck_assert(device::runtime_in_use());
    device::shut_down();
    ck_assert(!is_loaded("mca_last") && device::runtime_in_use());
}

// The loader holds its lock during the callback, so a thread that wanted it would never end.
TEST(discovery, takes_no_lock_once_it_has_seen_a_later_component) {
    load_as("mca_first", FUTURE_HIP);
    ck_assert(!device::may_have_gpu_memory());
    const std::string copy = HIPSIM_DIRECTORY "/copy-" + std::to_string(getpid()) + ".so";
    std::filesystem::copy_file(FUTURE_HIP, copy);
    load_as("mca_later", copy);
    std::filesystem::remove(copy);
    ck_assert(!device::may_have_gpu_memory() && is_loaded("mca_later"));
    dl_iterate_phdr(
        [](dl_phdr_info* /*library*/, std::size_t /*size*/, void* /*data*/) {
            std::thread(device::may_have_gpu_memory).join();
            return 1;
        },
        nullptr);
}

TEST(discovery, lets_the_application_unload_its_libraries) {
    void* plugin = load_as("plugin", FUTURE_HIP);
    ck_assert(!device::runtime_in_use());
    dlclose(plugin);
    ck_assert(!device::runtime_in_use() && !is_loaded("plugin-"));
}

TEST(discovery, finds_a_runtime_under_the_name_that_a_wheel_gives_it) {
    load_as("libamdhip64", simulator_path(6));
    load_simulator(simulator_path(6));
    ck_assert(!is_loaded("libamdhip64.so"));
    ck_assert(device::runtime_in_use());
    ck_assert_ptr_nonnull(device::owner_of(device_memory(8)));
}

TEST(discovery, takes_the_first_of_two_runtimes_and_says_so) {
    const Notices notices;
    load_simulator(simulator_path(6));
    load_simulator(simulator_path(7));
    ck_assert(device::runtime_in_use());
    notices.expect_one_with("libamdhip64.so.6 are recognised");
}

TEST(discovery, declines_an_unknown_major_version_once) {
    const Notices notices;
    ck_assert_ptr_nonnull(dlopen(FUTURE_HIP, RTLD_NOW | RTLD_LOCAL));
    ck_assert(!device::runtime_in_use());
    ck_assert(!device::runtime_in_use());
    notices.expect_one_with("major version 99");
}

TEST(discovery, leaves_it_to_the_application_to_initialise_cuda) {
    load_cuda();
    ck_assert(!device::runtime_in_use() && device::architecture().empty());
    int gpus = 0;
    ck_assert_int_eq(cu("cuDeviceGetCount", &gpus), 3);
    setenv("CUDA_VISIBLE_DEVICES", "5", 1);
    setenv("HIPSIM_ARCH", "sm_80,sm_121", 1);
    ck_assert_int_eq(cu("cuInit", 0U), 0);
    ck_assert(device::runtime_in_use());
    ck_assert(device::architecture() == "sm_121");
}

TEST(discovery, does_not_take_another_library_of_the_toolkit_for_the_driver) {
    load_as("libcudart", FUTURE_HIP);
    ck_assert(!device::runtime_in_use());
    load_cuda();
    ck_assert_int_eq(cu("cuInit", 0U), 0);
    ck_assert(device::runtime_in_use());
}

TEST(discovery, cuda_without_a_gpu_does_not_hide_hip) {
    const Notices notices;
    load_cuda();
    setenv("HIPSIM_DEVICES", "0", 1);
    ck_assert_int_eq(cu("cuInit", 0U), 100);
    ck_assert(!device::runtime_in_use());
    unsetenv("HIPSIM_DEVICES");
    load_simulator(simulator_path(6));
    ck_assert_ptr_nonnull(device::owner_of(device_memory(8)));
    ck_assert(notices.text().empty());
}

TEST(discovery, hip_without_a_gpu_does_not_hide_cuda) {
    const Notices notices;
    setenv("HIPSIM_DEVICES", "0", 1);
    load_simulator(simulator_path(6));
    ck_assert(!device::runtime_in_use());
    unsetenv("HIPSIM_DEVICES");
    start_cuda();
    ck_assert_ptr_nonnull(device::owner_of(cuda_memory(8, 0)));
    ck_assert(notices.text().empty());
}

TEST(discovery, prefers_an_initialised_cuda_to_hip_and_says_so) {
    const Notices notices;
    load_simulator(simulator_path(6));
    start_cuda();
    ck_assert(device::architecture() == "sm_90");
    notices.expect_one_with("only CUDA's buffers");
}

TEST(discovery, keeps_hip_when_cuda_starts_later_and_says_so) {
    const Notices notices;
    load_simulator(simulator_path(6));
    load_cuda();
    ck_assert(device::architecture() == "gfx942" && notices.text().empty());
    ck_assert_int_eq(cu("cuInit", 0U), 0);
    ck_assert(device::architecture() == "gfx942");
    notices.expect_one_with("only HIP's buffers");
}

SIMULATED_TEST(discovery, asks_a_runtime_without_a_gpu_only_once) {
    setenv("HIPSIM_DEVICES", "0", 1);
    const Notices notices;
    ck_assert(!device::runtime_in_use());
    reset_counts();
    ck_assert(!device::runtime_in_use());
    device::shut_down();
    ck_assert(!device::runtime_in_use());
    ck_assert_uint_eq(count("calls"), 0);
    ck_assert(notices.text().empty());
}

SIMULATED_TEST(classification, host_memory_has_no_owner_and_creates_nothing) {
    const Bytes pageable(8);
    std::byte* pinned = pinned_memory(8);
    ck_assert(device::runtime_in_use());
    reset_counts();
    ck_assert_ptr_null(device::owner_of(pageable.data()));
    ck_assert_ptr_null(device::owner_of(pinned));
    ck_assert_ptr_null(device::owner_of(nullptr));
    ck_assert_uint_eq(count("hipPointerGetAttributes"), 2);
    ck_assert_uint_eq(count("allocations") + count("live_streams") + count("hipSetDevice"), 0);
    ck_assert_int_eq(hip("hipPeekAtLastError"), 0);
}

SIMULATED_TEST(classification, device_and_managed_memory_belong_to_their_gpu) {
    std::byte* on_3 = device_memory(64, 3);
    device::Gpu* gpu_3 = device::owner_of(on_3);
    ck_assert_ptr_nonnull(gpu_3);
    ck_assert_uint_eq(count("live_streams"), 1);
    ck_assert_ptr_eq(device::owner_of(on_3 + 63), gpu_3);
    ck_assert_ptr_ne(&gpu_number(5), gpu_3);
    hip("hipSetDevice", 3);
    ck_assert_ptr_eq(device::owner_of(managed_memory(8)), gpu_3);

    reset_counts();
    ck_assert(device::runtime_in_use() && device::owner_of(on_3) == gpu_3);
    ck_assert_uint_eq(count("calls"), 1);
    release(on_3);
    ck_assert_ptr_null(device::owner_of(on_3));
}
