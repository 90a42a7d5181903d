// The device kernels for NVIDIA GPUs. Needs no CUDA header or library.

// Spares the shared source an attribute on every function.
#pragma clang force_cuda_host_device begin

#include "kernels/gpu/abi.hpp"
#include "kernels/ops/half.hpp"

// The bound on a block's size sets a thread's share of registers. At 1024, some kernels spill.
#define GPU_TUNED_MOST_THREADS 512
#define GPU_TUNED_KERNEL(name, Arguments)                                                   \
    extern "C" __attribute__((global, launch_bounds(GPU_TUNED_MOST_THREADS, 1))) void name( \
        const Arguments arguments)

namespace gpu_tuned::kernels {

GPU_TUNED_INLINE Size thread_index() {
    return Size(__nvvm_read_ptx_sreg_ctaid_x()) * __nvvm_read_ptx_sreg_ntid_x() +
           __nvvm_read_ptx_sreg_tid_x();
}

GPU_TUNED_INLINE Size thread_count() {
    return Size(__nvvm_read_ptx_sreg_nctaid_x()) * __nvvm_read_ptx_sreg_ntid_x();
}

// Naming the global address space gives global accesses instead of the slower generic ones.
template <class T>
GPU_TUNED_INLINE T* global(Address address) {
    return (T*)reinterpret_cast<__attribute__((address_space(1))) T*>(address);
}

// An access must be aligned to its size, so the compiler splits a T of alignment 1 into bytes. Most
// such addresses are those of whole elements, for which words will do.
template <class T>
inline constexpr bool may_go_by_words = alignof(T) < 4 && sizeof(T) % 4 == 0;

template <class T>
struct Words {
    unsigned words[sizeof(T) / 4];
};

// In assembly, or the optimiser would merge both branches into the bytewise one.
template <class T>
GPU_TUNED_INLINE T load(Address address) {
    if constexpr (may_go_by_words<T>) {
        if (address % 4 == 0) {
            Words<T> value;
            for (unsigned& word : value.words) {
                asm volatile("ld.global.b32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
                address += 4;
            }
            return bits_as<T>(value);
        }
    }
    return *global<T>(address);
}

template <class T>
GPU_TUNED_INLINE void store(Address address, const T& value) {
    if constexpr (may_go_by_words<T>) {
        if (address % 4 == 0) {
            for (const unsigned word : bits_as<Words<T>>(value).words) {
                asm volatile("st.global.b32 [%0], %1;" : : "l"(address), "r"(word) : "memory");
                address += 4;
            }
            return;
        }
    }
    *global<T>(address) = value;
}

// For a whole access of binary16 numbers, or of 8-bit ones that are widened through them.
template <Size lanes>
    requires(lanes >= widest_access / sizeof(Half))
struct Conversion<Half, lanes> {
    using Narrow = Vector<unsigned short, lanes>;
    using Wide = Vector<float, lanes>;

    GPU_TUNED_INLINE static Wide widen(const Narrow& value) {
        return convert<float, lanes>(bits_as<Vector<_Float16, lanes>>(value));
    }
    // The instruction makes every NaN 0x7fff.
    GPU_TUNED_INLINE static Narrow narrow(const Wide& value) {
        const auto bits = bits_as<Narrow>(convert<_Float16, lanes>(value));
        return (bits & 0x7fff) > 0x7c00 ? Narrow{} + 0x7e00 : bits;
    }
};

}  // namespace gpu_tuned::kernels

#include "kernels/gpu/entry_points.hpp"

#undef GPU_TUNED_MOST_THREADS
#define GPU_TUNED_MOST_THREADS in_kernel::threads_per_block
#include "kernels/embed/collectives.hpp"

#pragma clang force_cuda_host_device end
