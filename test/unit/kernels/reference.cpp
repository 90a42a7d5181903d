#include "reference.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>

namespace gpu_tuned::test {
namespace {

using kernels::Op;
using enum kernels::Op;
using Elements = std::span<const std::byte* const>;

template <class T>
T get(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof(T));
    return value;
}

template <class T>
void put(std::byte* to, T value) {
    std::memcpy(to, &value, std::is_same_v<T, long double> && LDBL_MANT_DIG == 64 ? 10 : sizeof(T));
}

template <class T>
bool is_nan(T value) {
    return std::isnan(static_cast<double>(value));
}

template <class T>
T tidy(T value) {
    return is_nan(value) ? static_cast<T>(NAN) : value;
}

template <class T>
T any_number(Random& random) {
    const auto kind = random() % 16;
    if (kind < 6) {
        return static_cast<T>(static_cast<int>(random() % 4) - 1);
    }
    if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(std::uint64_t{random()} * random() * random());
    } else if (kind == 6) {
        const double special[] = {
            0, 0, 0, INFINITY, std::nan("0x4000000000000"), FLT_MAX, FLT_TRUE_MIN, DBL_TRUE_MIN};
        const auto value = static_cast<T>(special[random() % std::size(special)]);
        return random() % 2 == 0 ? value : -value;
    } else {
        return (static_cast<T>(random()) - 1000000000) / static_cast<T>(333333337);
    }
}

template <class T>
T integer_step(Op op, T a, T b) {
    const auto x = static_cast<std::uint64_t>(+a);
    const auto y = static_cast<std::uint64_t>(+b);
    switch (op) {
            // clang-format off
        case sum: return static_cast<T>(x + y);
        case prod: return static_cast<T>(x * y);
        case min: return std::min(a, b);
        case max: return std::max(a, b);
        case land: return a && b;
        case lor: return a || b;
        case lxor: return !a != !b;
        case band: return static_cast<T>(x & y);
        case bor: return static_cast<T>(x | y);
        default: return static_cast<T>(x ^ y);
            // clang-format on
    }
}

template <class T>
T real_step(Op op, T a, T b) {
    if (op == sum || op == prod) {
        return tidy(op == sum ? a + b : a * b);
    }
    if (is_nan(a) || is_nan(b)) {
        return NAN;
    }
    const bool a_is_less = a == b ? std::signbit(static_cast<double>(a)) : a < b;
    return a_is_less == (op == min) ? a : b;
}

template <class T>
constexpr bool gpu_has = sizeof(T) <= 8 && !std::is_same_v<T, long double>;

template <class T, T (*step)(Op, T, T)>
Reference number(std::vector<Op> ops) {
    return {sizeof(T), std::move(ops), gpu_has<T>,
            [](Random& random, std::byte* element) { put(element, any_number<T>(random)); },
            [](Op op, Elements elements, std::byte* result) {
                T value = get<T>(elements[0]);
                for (const std::byte* next : elements.subspan(1)) {
                    value = step(op, value, get<T>(next));
                }
                put(result, value);
            }};
}

template <class T>
Reference integer() {
    return number<T, integer_step<T>>({sum, prod, min, max, land, lor, lxor, band, bor, bxor});
}

template <class T>
Reference real() {
    return number<T, real_step<T>>({sum, prod, min, max});
}

// A 16-bit format, by the textbook's formulas.
template <int fraction_bits>
struct Small {
    static constexpr int one = 1 << fraction_bits;
    static constexpr int infinity = 0x8000 - one;
    static constexpr int least_exponent = 2 - (1 << (14 - fraction_bits));

    static float decode(int bits) {
        const int field = (bits & 0x7fff) / one;
        const auto significand = static_cast<float>(bits % one + (field > 0 ? one : 0));
        float value =
            std::ldexp(significand, std::max(field - 1, 0) + least_exponent - fraction_bits);
        if ((bits & infinity) == infinity) {
            value = bits % one == 0 ? INFINITY : NAN;
        }
        return bits >= 0x8000 ? -value : value;
    }
    static std::uint16_t encode(float value) {
        if (std::isnan(value)) {
            return infinity + one / 2;
        }
        int magnitude = infinity;
        if (std::isfinite(value)) {
            const int exponent = std::max(std::ilogb(value), least_exponent);
            const auto steps = std::lrint(std::ldexp(std::fabs(value), fraction_bits - exponent));
            magnitude = (exponent - least_exponent) * one + static_cast<int>(steps);
        }
        return std::min(magnitude, infinity) + (std::signbit(value) ? 0x8000 : 0);
    }
    static void generate(Random& random, std::byte* element) {
        put<std::uint16_t>(element,
                           random() % 4 == 0 ? random() : encode(any_number<float>(random)));
    }
    static void reduce(Op op, Elements elements, std::byte* result) {
        float value = decode(get<std::uint16_t>(elements[0]));
        for (const std::byte* next : elements.subspan(1)) {
            value = real_step(op, value, decode(get<std::uint16_t>(next)));
        }
        put(result, encode(value));
    }
    static Reference reference() { return {2, {sum, prod, min, max}, true, generate, reduce}; }
};

// An 8-bit format, by a search among its numbers. The largest of E4M3 is as near as it gets to
// anything greater. E5M2 has 65536 there, which stands for infinity.
template <int fraction_bits>
struct Tiny {
    static constexpr bool has_infinity = fraction_bits == 2;
    static constexpr int top = has_infinity ? 0x7c : 0x7e;

    static double magnitude_of(int bits) {
        constexpr int bias = has_infinity ? 15 : 7;
        const int field = bits >> fraction_bits;
        const double fraction = std::ldexp(bits, -fraction_bits) - field;
        return field == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, field - bias);
    }
    static float decode(int bits) {
        const int low = bits % 0x80;
        auto value = static_cast<float>(magnitude_of(low));
        if (low > top || (low == top && has_infinity)) {
            value = low > top ? NAN : INFINITY;
        }
        return bits >= 0x80 ? -value : value;
    }
    static std::uint8_t encode(float value) {
        if (std::isnan(value)) {
            return has_infinity ? 0x7e : 0x7f;
        }
        const auto is_passed = [absolute = std::fabs(value)](int bits) {
            const double middle = (magnitude_of(bits) + magnitude_of(bits + 1)) / 2;
            return absolute > middle || (absolute == middle && bits % 2 == 1);
        };
        int nearest = 0;
        for (int step = 64; step > 0; step /= 2) {
            nearest += nearest + step <= top && is_passed(nearest + step - 1) ? step : 0;
        }
        return nearest + (std::signbit(value) ? 0x80 : 0);
    }
    static void generate(Random& random, std::byte* element) {
        put<std::uint8_t>(element,
                          random() % 4 == 0 ? random() : encode(any_number<float>(random)));
    }
    static void reduce(Op op, Elements elements, std::byte* result) {
        float value = decode(get<std::uint8_t>(elements[0]));
        for (const std::byte* next : elements.subspan(1)) {
            value = real_step(op, value, decode(get<std::uint8_t>(next)));
        }
        put(result, encode(value));
    }
    static Reference reference() { return {1, {sum, prod, min, max}, true, generate, reduce}; }
};

template <class First, class Second>
void generate_two(Random& random, std::byte* element) {
    put(element, any_number<First>(random));
    put(element + sizeof(First), any_number<Second>(random));
}

template <class T>
Reference complex() {
    return {2 * sizeof(T),
            {sum, prod},
            gpu_has<T>,
            generate_two<T, T>,
            [](Op op, Elements elements, std::byte* result) {
                T x = get<T>(elements[0]);
                T y = get<T>(elements[0] + sizeof(T));
                for (const std::byte* next : elements.subspan(1)) {
                    const T u = get<T>(next);
                    const T v = get<T>(next + sizeof(T));
                    // volatile keeps the products apart from the sums under any flags.
                    const volatile T products[] = {x * u, y * v, x * v, y * u};
                    x = op == sum ? x + u : products[0] - products[1];
                    y = op == sum ? y + v : products[2] + products[3];
                }
                put(result, tidy(x));
                put(result + sizeof(T), tidy(y));
            }};
}

template <class T, class Index>
Reference located() {
    return {sizeof(T) + sizeof(Index),
            {minloc, maxloc},
            gpu_has<T>,
            generate_two<T, Index>,
            [](Op op, Elements elements, std::byte* result) {
                const auto index = [](const std::byte* e) { return get<Index>(e + sizeof(T)); };
                const std::byte* best = elements[0];
                for (const std::byte* next : elements.subspan(1)) {
                    const T a = get<T>(best);
                    const T b = get<T>(next);
                    if (a == b || (is_nan(a) && is_nan(b))) {
                        best = index(next) < index(best) ? next : best;
                    } else if (is_nan(b) || (op == minloc ? b < a : b > a)) {
                        best = next;
                    }
                }
                put(result, get<T>(best));
                put(result + sizeof(T), index(best));
            }};
}

}  // namespace

Reference reference_for(kernels::Type type) {
    using enum kernels::Type;
    switch (type) {
            // clang-format off
        case i8: return integer<std::int8_t>();
        case u8: return integer<std::uint8_t>();
        case i16: return integer<std::int16_t>();
        case u16: return integer<std::uint16_t>();
        case i32: return integer<std::int32_t>();
        case u32: return integer<std::uint32_t>();
        case i64: return integer<std::int64_t>();
        case u64: return integer<std::uint64_t>();
        case e4m3: return Tiny<3>::reference();
        case e5m2: return Tiny<2>::reference();
        case f16: return Small<10>::reference();
        case bf16: return Small<7>::reference();
        case f32: return real<float>();
        case f64: return real<double>();
        case long_double: return real<long double>();
        case complex_f32: return complex<float>();
        case complex_f64: return complex<double>();
        case complex_long_double: return complex<long double>();
#if LDBL_MANT_DIG == 113
        case f128: return real<long double>();
        case complex_f128: return complex<long double>();
#elif defined(__SIZEOF_FLOAT128__)
        case f128: return real<__float128>();
        case complex_f128: return complex<__float128>();
#else
        case f128: return {16, {}, false, nullptr, nullptr};
        case complex_f128: return {32, {}, false, nullptr, nullptr};
#endif
        case i16_i32: return located<std::int16_t, std::int32_t>();
        case i32_i32: return located<std::int32_t, std::int32_t>();
        case i64_i32: return located<std::int64_t, std::int32_t>();
        case f32_i32: return located<float, std::int32_t>();
        case f64_i32: return located<double, std::int32_t>();
        case long_double_i32: return located<long double, std::int32_t>();
        case f32_f32: return located<float, float>();
        case f64_f64: return located<double, double>();
            // clang-format on
    }
    throw std::invalid_argument("no such type");
}

}  // namespace gpu_tuned::test
