// The reductions that have kernels. Freestanding: device code includes it too.
#pragma once

namespace gpu_tuned::kernels {

// The order of both enumerations matters to the functions below.
enum class Op : unsigned char {
    sum,
    prod,
    min,
    max,
    land,
    lor,
    lxor,
    band,
    bor,
    bxor,
    minloc,
    maxloc,
};

// Elements are packed: a (value, index) pair has no padding, so f64_i32 takes 12 bytes.
enum class Type : unsigned char {
    i8,
    u8,
    i16,
    u16,
    i32,
    u32,
    i64,
    u64,
    e4m3,
    e5m2,
    f16,
    bf16,
    f32,
    f64,
    long_double,
    f128,
    complex_f32,
    complex_f64,
    complex_long_double,
    complex_f128,
    i16_i32,
    i32_i32,
    i64_i32,
    f32_i32,
    f64_i32,
    long_double_i32,
    f32_f32,
    f64_f64,
};

inline constexpr int op_count = static_cast<int>(Op::maxloc) + 1;
inline constexpr int type_count = static_cast<int>(Type::f64_f64) + 1;

struct Reduction {
    Op op;
    Type type;

    bool operator==(const Reduction&) const = default;
};

// Numbers all pairs of an op and a type from 0, for tables.
inline constexpr unsigned reduction_count = op_count * type_count;

constexpr unsigned index_of(Reduction reduction) {
    return static_cast<unsigned>(reduction.op) * type_count + static_cast<unsigned>(reduction.type);
}

constexpr Reduction reduction_at(unsigned index) {
    return {static_cast<Op>(index / type_count), static_cast<Type>(index % type_count)};
}

// Whether MPI defines the op on the type.
constexpr bool is_defined(Reduction reduction) {
    const auto [op, type] = reduction;
    if (type <= Type::u64) {
        return op <= Op::bxor;
    }
    if (type <= Type::f128) {
        return op <= Op::max;
    }
    if (type <= Type::complex_f128) {
        return op <= Op::prod;
    }
    return op >= Op::minloc;
}

// The reduction whose kernel serves this one too, because it does the same to the same bytes.
constexpr Reduction representative(Reduction reduction) {
    const auto [op, type] = reduction;
    const int number = static_cast<int>(type);
    if (type <= Type::u64 && op >= Op::band && op <= Op::bxor) {
        return {op, Type::u8};
    }
    if (type <= Type::u64 && op != Op::min && op != Op::max) {
        return {op, static_cast<Type>(number | 1)};  // the unsigned twin, which wraps
    }
    if (type >= Type::complex_f32 && type <= Type::complex_f128 && op == Op::sum) {
        constexpr int to_real = static_cast<int>(Type::f32) - static_cast<int>(Type::complex_f32);
        return {op, static_cast<Type>(number + to_real)};
    }
    return reduction;
}

}  // namespace gpu_tuned::kernels
