// Loading, storing and reducing units. Freestanding.
#pragma once

#include "kernels/in_kernel/abi.hpp"
#include "kernels/ops/ops.hpp"

namespace gpu_tuned::kernels::in_kernel {

using Unit = Vector<unsigned, words_per_unit>;

// Only AMD's GPUs make a wide access at any address.
GPU_TUNED_INLINE bool gains_by_alignment([[maybe_unused]] Address address) {
#ifdef __AMDGCN__
    return false;
#else
    return address % unit_bytes == 0;
#endif
}

// The first `bytes` of a unit, at any address. The rest reads as zeros.
GPU_TUNED_INLINE Unit load_unit(Address address, unsigned bytes) {
    if (bytes >= unit_bytes) {
        return gains_by_alignment(address) ? load<Unit>(address)
                                           : bits_as<Unit>(load<Bytes<unit_bytes>>(address));
    }
    Size low = 0;
    Size high = 0;
#pragma GCC unroll 1
    while (bytes-- > 0) {
        high = high << 8 | low >> 56;
        low = low << 8 | load<unsigned char>(address + bytes);
    }
    return bits_as<Unit>(Vector<Size, 2>{low, high});
}

// `gaps` has a bit for each byte that is to stay as it is.
GPU_TUNED_INLINE void store_unit(Address address, unsigned bytes, const Unit& unit,
                                 unsigned gaps = 0) {
    if (bytes >= unit_bytes && gaps == 0) {
        return gains_by_alignment(address) ? store(address, unit)
                                           : store(address, bits_as<Bytes<unit_bytes>>(unit));
    }
    Size low = bits_as<Vector<Size, 2>>(unit)[0];
    Size high = bits_as<Vector<Size, 2>>(unit)[1];
#pragma GCC unroll 1
    for (unsigned i = 0; i < bytes && i < unit_bytes; ++i) {
        if ((gaps >> i & 1) == 0) {
            store(address + i, static_cast<unsigned char>(low));
        }
        low = low >> 8 | high << 56;
        high >>= 8;
    }
}

// A unit that is being reduced. Types that accumulate in float need two or four times its size.
template <unsigned widening>
struct Partial {
    template <class Value>
    [[nodiscard]] GPU_TUNED_INLINE Value get() const {
        Value value;
        __builtin_memcpy(&value, units, sizeof value);
        return value;
    }
    template <class Value>
    GPU_TUNED_INLINE void set(const Value& value) {
        static_assert(sizeof value <= sizeof units);
        __builtin_memcpy(units, &value, sizeof value);
    }

    Unit units[widening];
};

// As Reduce, for a unit of complex numbers or of pairs. These lie as C lays them out, with padding.
template <Op op, class T>
struct ReduceEach {
    using One = Reduce<op, T, 1>;
    struct Stored {
        typename One::Value each[unit_bytes / sizeof(typename One::Value)];
    };

    GPU_TUNED_INLINE static Stored start(const Stored& values) { return values; }
    GPU_TUNED_INLINE static Stored combine(Stored a, const Stored& b) {
#pragma GCC unroll 2
        for (unsigned i = 0; i < sizeof a.each / sizeof *a.each; ++i) {
            a.each[i] = One::combine(a.each[i], b.each[i]);
        }
        return a;
    }
    GPU_TUNED_INLINE static Stored finish(Stored values) {
        if constexpr (op == Op::prod) {  // A pair is one of the operands as it is.
#pragma GCC unroll 2
            for (auto& value : values.each) {
                value = One::start(One::finish(value));
            }
        }
        return values;
    }
};

template <class F, unsigned widening>
GPU_TUNED_INLINE void reduce_with(Partial<widening>& partial, Unit& unit, bool first, bool last) {
#ifdef __AMDGCN__  // or it widens the unit for every type before it branches to one
    asm volatile("" : "+v"(unit));
#endif
    auto next = F::start(bits_as<typename F::Stored>(unit));
    const auto combined = F::combine(partial.template get<decltype(next)>(), next);
    const auto value = first ? next : combined;
    partial.set(value);
    if (last) {
        unit = bits_as<Unit>(F::finish(value));
    }
}

// Reduces `unit` into `partial`, and after the last source replaces it with the result.
template <Op op, Type type, unsigned widening>
GPU_TUNED_INLINE void reduce_in(Partial<widening>& partial, Unit& unit, bool first, bool last) {
    constexpr Size lanes = lanes_in<Element<type>>(unit_bytes);
    if constexpr (lanes > 1) {
        reduce_with<Reduce<op, Element<type>, lanes>>(partial, unit, first, last);
    } else {
        reduce_with<ReduceEach<op, Element<type>>>(partial, unit, first, last);
    }
}

}  // namespace gpu_tuned::kernels::in_kernel
