// Against a CUDA toolkit, whichever version it is. With HEADERS_ONLY it needs neither the driver
// nor our libraries, as scripts/check-headers needs.
#include <cuda.h>
#include <dlfcn.h>

#include <cstddef>
#include <string>

#include "../harness.hpp"
#include "device/cuda/abi.hpp"
#include "device/devices.hpp"
#include "real_signatures.hpp"

using namespace gpu_tuned;
namespace ours = gpu_tuned::device::cuda;

TEST(abi, functions_take_what_the_header_says) {
    using namespace ours;
    GPU_TUNED_CUDA_FUNCTIONS(GPU_TUNED_EXPECT_SIGNATURE)
}

// The header declares no function under an outdated name, but turns that name into the current one.
TEST(abi, functions_have_their_current_names) {
    const auto expect = [](const char* our_name, const char* their_name) {
        ck_assert_str_eq(our_name, their_name);
    };
#define GPU_TUNED_COMPARE(name, signature) expect(#name, GPU_TUNED_QUOTE(name));
    GPU_TUNED_CUDA_FUNCTIONS(GPU_TUNED_COMPARE)
#undef GPU_TUNED_COMPARE
}

TEST(abi, constants_are_those_of_the_header) {
    ck_assert_int_eq(ours::success, CUDA_SUCCESS);
    ck_assert_int_eq(ours::invalid_value, CUDA_ERROR_INVALID_VALUE);
    ck_assert_int_eq(ours::not_initialized, CUDA_ERROR_NOT_INITIALIZED);
    ck_assert_int_eq(ours::deinitialized, CUDA_ERROR_DEINITIALIZED);
    ck_assert_int_eq(ours::invalid_context, CUDA_ERROR_INVALID_CONTEXT);
    ck_assert_int_eq(ours::not_ready, CUDA_ERROR_NOT_READY);
    ck_assert_int_eq(ours::stream_capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    ck_assert_uint_eq(ours::stream_blocking, CU_STREAM_DEFAULT);
    ck_assert_ptr_eq(ours::legacy_stream, CUstream{});
    ck_assert_uint_eq(ours::stream_non_blocking, CU_STREAM_NON_BLOCKING);
    ck_assert_uint_eq(ours::event_disable_timing, CU_EVENT_DISABLE_TIMING);
    ck_assert_uint_eq(ours::host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE);
    ck_assert_uint_eq(ours::host_alloc_mapped, CU_MEMHOSTALLOC_DEVICEMAP);
    ck_assert_uint_eq(ours::host_register_portable, CU_MEMHOSTREGISTER_PORTABLE);
    ck_assert_uint_eq(ours::host_register_mapped, CU_MEMHOSTREGISTER_DEVICEMAP);
    ck_assert_uint_eq(ours::ipc_lazy_peer_access, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    ck_assert_uint_eq(ours::memory_host, CU_MEMORYTYPE_HOST);
    ck_assert_uint_eq(ours::memory_device, CU_MEMORYTYPE_DEVICE);
    ck_assert_uint_eq(ours::memory_unified, CU_MEMORYTYPE_UNIFIED);
    ck_assert_int_eq(ours::location_device, CU_MEM_LOCATION_TYPE_DEVICE);
    ck_assert_uint_eq(ours::access_read_write, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    ck_assert_int_eq(ours::device_multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    ck_assert_int_eq(ours::device_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    ck_assert_int_eq(ours::device_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    ck_assert_int_eq(ours::peer_native_atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
    ck_assert_int_eq(ours::pointer_context, CU_POINTER_ATTRIBUTE_CONTEXT);
    ck_assert_int_eq(ours::pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    ck_assert_int_eq(ours::pointer_sync_memops, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    ck_assert_int_eq(ours::pointer_buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    ck_assert_int_eq(ours::pointer_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
    ck_assert_int_eq(ours::pointer_device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    ck_assert_int_eq(ours::pointer_is_ipc_capable, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE);
    ck_assert_int_eq(ours::pointer_mempool_handle, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
}

TEST(abi, handles_and_locations_are_laid_out_as_in_the_header) {
    using Ours = ours::MemLocation;
    using Theirs = CUmemLocation;
    ck_assert_uint_eq(sizeof(ours::Pointer), sizeof(CUdeviceptr));
    ck_assert_uint_eq(sizeof(ours::IpcMemHandle), sizeof(CUipcMemHandle));
    ck_assert_uint_eq(sizeof(Ours), sizeof(Theirs));
    GPU_TUNED_EXPECT_FIELD(type, type);
    GPU_TUNED_EXPECT_FIELD(id, id);
}

TEST(abi, a_strided_copy_is_laid_out_as_in_the_header) {
    using Ours = ours::Memcpy2D;
    using Theirs = CUDA_MEMCPY2D;
    ck_assert_uint_eq(sizeof(Ours), sizeof(Theirs));
    GPU_TUNED_EXPECT_FIELD(from.x_bytes, srcXInBytes);
    GPU_TUNED_EXPECT_FIELD(from.y, srcY);
    GPU_TUNED_EXPECT_FIELD(from.memory_type, srcMemoryType);
    GPU_TUNED_EXPECT_FIELD(from.host, srcHost);
    GPU_TUNED_EXPECT_FIELD(from.device, srcDevice);
    GPU_TUNED_EXPECT_FIELD(from.array, srcArray);
    GPU_TUNED_EXPECT_FIELD(from.pitch, srcPitch);
    GPU_TUNED_EXPECT_FIELD(to.x_bytes, dstXInBytes);
    GPU_TUNED_EXPECT_FIELD(to.y, dstY);
    GPU_TUNED_EXPECT_FIELD(to.memory_type, dstMemoryType);
    GPU_TUNED_EXPECT_FIELD(to.host, dstHost);
    GPU_TUNED_EXPECT_FIELD(to.device, dstDevice);
    GPU_TUNED_EXPECT_FIELD(to.array, dstArray);
    GPU_TUNED_EXPECT_FIELD(to.pitch, dstPitch);
    GPU_TUNED_EXPECT_FIELD(width_bytes, WidthInBytes);
    GPU_TUNED_EXPECT_FIELD(height, Height);
}

#ifndef HEADERS_ONLY

// The toolkit's stub, which programs are linked with, has the driver's exports and no GPU.
TEST(real_library, has_every_function_and_is_used_exactly_when_it_has_a_gpu) {
    for (const char* path : {"libcuda.so.1", CUDA_STUB}) {
        void* library = *path == '\0' ? nullptr : dlopen(path, RTLD_NOW);
        if (library == nullptr) {
            continue;
        }
#define GPU_TUNED_FIND(name, signature) ck_assert_msg(dlsym(library, #name) != nullptr, #name);
        GPU_TUNED_CUDA_FUNCTIONS(GPU_TUNED_FIND)
#undef GPU_TUNED_FIND
        ck_assert(!device::runtime_in_use());
        const CUresult started = reinterpret_cast<decltype(&cuInit)>(dlsym(library, "cuInit"))(0);
        ck_assert(device::runtime_in_use() == (started == CUDA_SUCCESS));
        ck_assert_ptr_null(device::owner_of(&started));
        return;
    }
    ck_assert_msg(std::string(CUDA_STUB).empty(), "cannot load %s", CUDA_STUB);
}

#endif
