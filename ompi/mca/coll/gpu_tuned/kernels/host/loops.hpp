// The loops of the host kernels. One file for each instruction set includes this, and the vector
// width in the templates' arguments keeps their instances apart at link time. Call nothing from the
// standard library here but span's data() and size(), which need no vector instruction.
#pragma once

#include <utility>

#include "kernels/host/tables.hpp"
#include "kernels/ops/ops.hpp"

namespace gpu_tuned::kernels {

// The first of each kind are copied out, so that they stay in registers: the compiler must assume
// that any store changes the arrays.
struct Operands {
    const std::byte* const* sources;
    Size source_count;
    std::byte* const* destinations;
    Size destination_count;
    const std::byte* first = sources[0];
    const std::byte* second = sources[1];
    std::byte* result = destinations[0];
};

template <class T>
GPU_TUNED_INLINE T read(const std::byte* from) {
    T value;
    __builtin_memcpy(&value, from, sizeof(T));
    return value;
}

template <class T>
GPU_TUNED_INLINE void write(std::byte* to, const T& value) {
    __builtin_memcpy(to, &value, sizeof(T));
}

template <class F>
GPU_TUNED_INLINE auto reduce_two(const Operands& args, Size at) {
    return F::combine(F::start(read<typename F::Stored>(args.first + at)),
                      F::start(read<typename F::Stored>(args.second + at)));
}

// Reads all sources before it writes, so a destination may be any of them.
template <class F>
GPU_TUNED_INLINE void reduce_all(const Operands& args, Size at) {
    auto partial = reduce_two<F>(args, at);
    for (Size i = 2; i < args.source_count; ++i) {
        partial = F::combine(partial, F::start(read<typename F::Stored>(args.sources[i] + at)));
    }
    const auto result = F::finish(partial);
    write(args.result + at, result);
    for (Size i = 1; i < args.destination_count; ++i) {
        write(args.destinations[i] + at, result);
    }
}

template <class F>
GPU_TUNED_INLINE void reduce_body(const Operands& args, Size end) {
    constexpr Size step = sizeof(typename F::Stored);
    if (args.source_count == 2 && args.destination_count == 1) {
        for (Size at = 0; at < end; at += step) {
            write(args.result + at, F::finish(reduce_two<F>(args, at)));
        }
    } else if (args.source_count == 2 && args.destination_count == 2) {
        std::byte* const copy = args.destinations[1];
        for (Size at = 0; at < end; at += step) {
            const auto result = F::finish(reduce_two<F>(args, at));
            write(args.result + at, result);
            write(copy + at, result);
        }
    } else {
        for (Size at = 0; at < end; at += step) {
            reduce_all<F>(args, at);
        }
    }
}

// What is left after the last whole vector takes one step for each bit of its length.
template <Op op, class T, Size lanes>
GPU_TUNED_INLINE void reduce_tail(const Operands& args, Size at, Size end) {
    if constexpr (lanes > 0) {
        if (end - at >= lanes * sizeof(T)) {
            reduce_all<Reduce<op, T, lanes>>(args, at);
            at += lanes * sizeof(T);
        }
        reduce_tail<op, T, lanes / 2>(args, at, end);
    }
}

template <Size width, Op op, class T>
[[gnu::noinline]] void reduce_bytes(std::span<const std::byte* const> sources,
                                    std::span<std::byte* const> destinations, Size bytes) {
    constexpr Size lanes = NarrowReal<T> ? lanes_in<float>(width) : lanes_in<T>(width);
    const Operands args{sources.data(), sources.size(), destinations.data(), destinations.size()};
    const Size body = lanes == 1 ? bytes : bytes - bytes % (lanes * sizeof(T));
    if (body > 0) {
        reduce_body<Reduce<op, T, lanes>>(args, body);
    }
    if (body < bytes) {
        reduce_tail<op, T, lanes / 2>(args, body, bytes);
    }
}

template <Size width, Op op, class T, Size element_bytes>
void reduce_elements(std::span<const std::byte* const> sources,
                     std::span<std::byte* const> destinations, std::size_t count) {
    reduce_bytes<width, op, T>(sources, destinations, count * element_bytes);
}

template <Size width, Reduction reduction>
consteval HostKernel kernel_for() {
    constexpr bool quad = reduction.type == Type::f128 || reduction.type == Type::complex_f128;
    using T = Element<representative(reduction).type>;
    // Wider instructions do nothing for scalar code, so only the baseline has it.
    constexpr bool wanted = width == baseline_width || lanes_in<T>(width) > 1;
    if constexpr (is_defined(reduction) && wanted && (has_quad || !quad)) {
        return reduce_elements<width, reduction.op, T, sizeof(Element<reduction.type>)>;
    } else {
        return nullptr;
    }
}

// The kernels for vector registers of `width` bytes.
template <Size width>
consteval HostTable make_table() noexcept {
    return []<unsigned... index>(std::integer_sequence<unsigned, index...>) consteval {
        return HostTable{kernel_for<width, reduction_at(index)>()...};
    }(std::make_integer_sequence<unsigned, reduction_count>());
}

}  // namespace gpu_tuned::kernels
