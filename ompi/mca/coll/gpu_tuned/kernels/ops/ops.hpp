// The one definition of every op, for the CPU and the GPU. Freestanding.
//
// Results have the same bits on every processor, provided that this is compiled with
// -ffp-contract=off (and -fno-tree-vectorize, as gcc 12 fuses complex products regardless):
// - A NaN that an op yields is the positive quiet NaN with no payload.
// - min and max are IEEE 754-2019's minimum and maximum: NaN wins, and -0 is less than +0.
// - minloc and maxloc return one of their operands. NaN wins; ties go to the lower index.
// - The 8-bit and 16-bit formats accumulate in float and round once.
#pragma once

#include "kernels/ops/elements.hpp"

namespace gpu_tuned::kernels {

// Reduces `lanes` neighbouring elements of each operand: start() the first, combine() it with the
// start() of each further one, and finish(). Stored is the elements as they lie in memory.
template <Op op, class T, Size lanes>
struct Reduce;

template <Op op, Integer T, Size lanes>
struct Reduce<op, T, lanes> {
    using Stored = Vector<T, lanes>;

    GPU_TUNED_INLINE static Stored truth(const Stored& value) {
        return value != 0 ? Stored{} + 1 : Stored{};
    }
    GPU_TUNED_INLINE static Stored start(const Stored& value) {
        return op == Op::lxor ? truth(value) : value;
    }
    GPU_TUNED_INLINE static Stored combine(const Stored& a, const Stored& b) {
        static_assert(op == Op::min || op == Op::max || T(-1) > 0, "signed overflow is undefined");
        if constexpr (op == Op::sum) {
            return a + b;
        } else if constexpr (op == Op::prod) {
            return 1U * a * b;  // a narrow scalar would otherwise be promoted to signed int
        } else if constexpr (op == Op::min || op == Op::land) {
            return a < b ? a : b;  // unsigned for land, so zero if either is
        } else if constexpr (op == Op::max) {
            return a > b ? a : b;
        } else if constexpr (op == Op::band) {
            return a & b;
        } else if constexpr (op == Op::lor || op == Op::bor) {
            return a | b;
        } else {
            return a ^ b;
        }
    }
    GPU_TUNED_INLINE static Stored finish(const Stored& value) {
        return op == Op::land || op == Op::lor ? truth(value) : value;
    }
};

template <class T, Size lanes>
struct Real {
    using Value = Vector<T, lanes>;

    GPU_TUNED_INLINE static Value minimum(const Value& a, const Value& b) {
        // These differ only for zeros of opposite sign and for NaN.
        const Value x = a < b ? a : b;
        const Value y = b < a ? b : a;
        if constexpr (VectorReal<T>) {
            using Bits = Vector<Element<sizeof(T) == 4 ? Type::u32 : Type::u64>, lanes>;
            return bits_as<Value>(bits_as<Bits>(x) | bits_as<Bits>(y));
        } else {
            return x != y || x == 0 ? -(-x - y) : x;
        }
    }
    template <Op op>
    GPU_TUNED_INLINE static Value apply(const Value& a, const Value& b) {
        if constexpr (op == Op::sum) {
            return a + b;
        } else if constexpr (op == Op::prod) {
            return a * b;
        } else if constexpr (op == Op::min) {
            return minimum(a, b);
        } else {
            return -minimum(-a, -b);
        }
    }
    // Processors differ in the sign and payload of the NaNs that they make.
    GPU_TUNED_INLINE static Value standardise(const Value& value) {
        // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN
        return value == value ? value : static_cast<T>(__builtin_nanf("")) - Value{};
    }
};

template <Op op, VectorReal T, Size lanes>
struct Reduce<op, T, lanes> {
    using Stored = Vector<T, lanes>;

    GPU_TUNED_INLINE static Stored start(const Stored& value) { return value; }
    GPU_TUNED_INLINE static Stored combine(const Stored& a, const Stored& b) {
        return Real<T, lanes>::template apply<op>(a, b);
    }
    GPU_TUNED_INLINE static Stored finish(const Stored& value) {
        return Real<T, lanes>::standardise(value);
    }
};

template <Op op, NarrowReal T, Size lanes>
struct Reduce<op, T, lanes> : Reduce<op, float, lanes> {
    using Stored = Vector<decltype(T::bits), lanes>;

    GPU_TUNED_INLINE static Vector<float, lanes> start(const Stored& value) {
        return Conversion<T, lanes>::widen(value);
    }
    GPU_TUNED_INLINE static Stored finish(const Vector<float, lanes>& value) {
        return Conversion<T, lanes>::narrow(Float8<T> ? value
                                                      : Real<float, lanes>::standardise(value));
    }
};

// Types that no vector unit has go one element at a time.
template <Op op, class T>
struct ScalarReduce {  // long double and quad
    using Stored = Field<T>;

    GPU_TUNED_INLINE static T start(const Stored& value) { return value.get(); }
    GPU_TUNED_INLINE static T combine(T a, T b) { return Real<T, 1>::template apply<op>(a, b); }
    GPU_TUNED_INLINE static Stored finish(T value) {
        return Stored::of(Real<T, 1>::standardise(value));
    }
};

template <class T>
struct ScalarReduce<Op::prod, Complex<T>> {
    using Stored = Complex<T>;
    using Part = ScalarReduce<Op::prod, T>;
    struct Value {
        T real;
        T imaginary;
    };

    GPU_TUNED_INLINE static Value start(const Stored& value) {
        return {value.real.get(), value.imaginary.get()};
    }
    GPU_TUNED_INLINE static Value combine(const Value& a, const Value& b) {
        return {a.real * b.real - a.imaginary * b.imaginary,
                a.real * b.imaginary + a.imaginary * b.real};
    }
    GPU_TUNED_INLINE static Stored finish(const Value& value) {
        return {Part::finish(value.real), Part::finish(value.imaginary)};
    }
};

template <Op op, class T, class Index>
struct ScalarReduce<op, ValueIndex<T, Index>> {
    using Stored = ValueIndex<T, Index>;
    struct Value {
        T value;
        Index index;
    };

    GPU_TUNED_INLINE static bool precedes(T a, T b) {
        // NOLINTNEXTLINE(misc-redundant-expression): the test for NaN
        return (op == Op::minloc ? a < b : a > b) || (a != a && b == b);
    }
    GPU_TUNED_INLINE static Value start(const Stored& pair) {
        return {pair.value.get(), pair.index.get()};
    }
    GPU_TUNED_INLINE static Value combine(const Value& a, const Value& b) {
        const bool second =
            b.index < a.index ? !precedes(a.value, b.value) : precedes(b.value, a.value);
        return {second ? b.value : a.value, second ? b.index : a.index};
    }
    GPU_TUNED_INLINE static Stored finish(const Value& pair) {
        return {Field<T>::of(pair.value), Field<Index>::of(pair.index)};
    }
};

template <Op op, class T, Size lanes>
struct Reduce : ScalarReduce<op, T> {
    static_assert(lanes == 1);
};

// How many elements Reduce takes at once, given this many bytes to hold them.
template <class T>
constexpr Size lanes_in(Size bytes) {
    return Integer<T> || VectorReal<T> || NarrowReal<T> ? bytes / sizeof(T) : 1;
}

}  // namespace gpu_tuned::kernels
