// The C++ type behind each Type. Freestanding.
#pragma once

#include "kernels/ops/float8.hpp"
#include "kernels/ops/half.hpp"
#include "kernels/ops/reduction.hpp"

namespace gpu_tuned::kernels {

#if __LDBL_MANT_DIG__ == 113
using Quad = long double;
inline constexpr bool has_quad = true;
#elif defined(__SIZEOF_FLOAT128__) && !defined(__AMDGCN__)
using Quad = __float128;
inline constexpr bool has_quad = true;
#else
using Quad = Bytes<16>;
inline constexpr bool has_quad = false;
#endif

// A number at any alignment. Writing one clears the padding of x87's 80-bit format.
template <class T>
struct Field {
    Bytes<sizeof(T)> stored;

    [[nodiscard]] GPU_TUNED_INLINE T get() const { return bits_as<T>(stored); }

    GPU_TUNED_INLINE static Field of(T value) {
        constexpr bool padded = __is_same(T, long double) && __LDBL_MANT_DIG__ == 64;
        Field field{};
        __builtin_memcpy(&field, &value, padded ? 10 : sizeof(T));
        return field;
    }
};

template <class T>
struct Complex {
    Field<T> real;
    Field<T> imaginary;
};

template <class Value, class Index>
struct ValueIndex {
    Field<Value> value;
    Field<Index> index;
};

template <Type type>
struct ElementOf;
template <Type type>
using Element = typename ElementOf<type>::type;

#define GPU_TUNED_ELEMENT(name, ...) \
    template <>                      \
    struct ElementOf<Type::name> {   \
        using type = __VA_ARGS__;    \
    };
GPU_TUNED_ELEMENT(i8, signed char)
GPU_TUNED_ELEMENT(u8, unsigned char)
GPU_TUNED_ELEMENT(i16, short)
GPU_TUNED_ELEMENT(u16, unsigned short)
GPU_TUNED_ELEMENT(i32, int)
GPU_TUNED_ELEMENT(u32, unsigned)
GPU_TUNED_ELEMENT(i64, long long)
GPU_TUNED_ELEMENT(u64, unsigned long long)
GPU_TUNED_ELEMENT(e4m3, E4M3)
GPU_TUNED_ELEMENT(e5m2, E5M2)
GPU_TUNED_ELEMENT(f16, Half)
GPU_TUNED_ELEMENT(bf16, BrainFloat)
GPU_TUNED_ELEMENT(f32, float)
GPU_TUNED_ELEMENT(f64, double)
GPU_TUNED_ELEMENT(long_double, long double)
GPU_TUNED_ELEMENT(f128, Quad)
GPU_TUNED_ELEMENT(complex_f32, Complex<float>)
GPU_TUNED_ELEMENT(complex_f64, Complex<double>)
GPU_TUNED_ELEMENT(complex_long_double, Complex<long double>)
GPU_TUNED_ELEMENT(complex_f128, Complex<Quad>)
GPU_TUNED_ELEMENT(i16_i32, ValueIndex<short, int>)
GPU_TUNED_ELEMENT(i32_i32, ValueIndex<int, int>)
GPU_TUNED_ELEMENT(i64_i32, ValueIndex<long long, int>)
GPU_TUNED_ELEMENT(f32_i32, ValueIndex<float, int>)
GPU_TUNED_ELEMENT(f64_i32, ValueIndex<double, int>)
GPU_TUNED_ELEMENT(long_double_i32, ValueIndex<long double, int>)
GPU_TUNED_ELEMENT(f32_f32, ValueIndex<float, float>)
GPU_TUNED_ELEMENT(f64_f64, ValueIndex<double, double>)
#undef GPU_TUNED_ELEMENT

template <class T>
concept Integer = requires(T value) { value % value; };

template <class T>
concept HalfPrecision = __is_same(T, Half) || __is_same(T, BrainFloat);

// The floating-point types that are widened to float for arithmetic.
template <class T>
concept NarrowReal = HalfPrecision<T> || Float8<T>;

// The floating-point types that vector units have.
template <class T>
concept VectorReal = __is_same(T, float) || __is_same(T, double);

}  // namespace gpu_tuned::kernels
