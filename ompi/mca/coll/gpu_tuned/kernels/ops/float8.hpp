// The Open Compute Project's two 8-bit floating-point formats. Narrowing rounds to nearest even,
// and makes any NaN the positive quiet one. Freestanding.
#pragma once

#include "kernels/ops/half.hpp"

namespace gpu_tuned::kernels {

// Has no infinity, so it saturates.
struct E4M3 {
    static constexpr unsigned fraction_bits = 3;
    static constexpr float least_normal = 0x1p-6F;
    static constexpr float ceiling = 448;  // what every greater magnitude becomes
    static constexpr unsigned nan = 0x7f;

    unsigned char bits;

    // From the high byte of each half of a word to a binary16 that is 256 times less. The top bit
    // of that exponent is left over, and only NaN carries into it.
    template <class Words>
    GPU_TUNED_INLINE static Words to_halves(const Words& pairs) {
        const Words magnitudes = (pairs & 0x7f007f00) >> 1;
        return (pairs & 0x80008000) | ((magnitudes + 0x00800080) & 0x40004000) | magnitudes;
    }
};

// The upper half of a binary16.
struct E5M2 {
    static constexpr unsigned fraction_bits = 2;
    static constexpr float least_normal = 0x1p-14F;
    static constexpr float ceiling = 0x1p16F;  // has the bits of infinity
    static constexpr unsigned nan = 0x7e;

    unsigned char bits;
};

template <class T>
concept Float8 = __is_same(T, E4M3) || __is_same(T, E5M2);

// Moves bytes to and from wider lanes. A platform may specialise this.
template <Size lanes>
struct ByteLanes {
    using Narrow = Vector<unsigned char, lanes>;

    GPU_TUNED_INLINE static Vector<unsigned short, lanes> to_high_bytes(const Narrow& value) {
        if constexpr (lanes == 16 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
            // A GPU's access goes by words, or each byte would get a register of its own.
            const auto words = bits_as<Vector<unsigned, 4>>(value);
            const auto first = (words << 8 & 0xff00) | (words << 16 & 0xff000000);
            const auto second = (words >> 8 & 0xff00) | (words & 0xff000000);
            return bits_as<Vector<unsigned short, 16>>(
                Vector<unsigned, 8>{first[0], second[0], first[1], second[1], first[2], second[2],
                                    first[3], second[3]});
        } else {
            return convert<unsigned short, lanes>(value) << 8;
        }
    }
    // Each word is less than 256. In one step, gcc 12 would take them one by one.
    GPU_TUNED_INLINE static Narrow from_words(const Vector<unsigned, lanes>& value) {
        return convert<unsigned char, lanes>(convert<unsigned short, lanes>(value));
    }
};

template <Float8 Format, Size lanes>
struct Conversion<Format, lanes> {
    using Narrow = Vector<unsigned char, lanes>;
    using Wide = Vector<float, lanes>;

    // By way of binary16, which most processors widen in one instruction.
    GPU_TUNED_INLINE static Wide widen(const Narrow& value) {
        using Binary16 = Conversion<Half, lanes>;
        const auto bits = ByteLanes<lanes>::to_high_bytes(value);
        if constexpr (__is_same(Format, E5M2)) {
            return Binary16::widen(bits);
        } else if constexpr (lanes == 1) {
            return Binary16::widen(static_cast<unsigned short>(E4M3::to_halves(unsigned{bits}))) *
                   256.0F;
        } else {
            const auto halves = E4M3::to_halves(bits_as<Vector<unsigned, lanes / 2>>(bits));
            return Binary16::widen(bits_as<Vector<unsigned short, lanes>>(halves)) * 256.0F;
        }
    }

    // Not by way of binary16, which would round twice.
    GPU_TUNED_INLINE static Narrow narrow(const Wide& value) {
        using Bits = Vector<unsigned, lanes>;
        constexpr unsigned dropped = 23 - Format::fraction_bits;
        constexpr unsigned exponent_mask = 0x7f800000;
        const Wide ceiling = Wide{} + Format::ceiling;
        const Wide least_normal = Wide{} + Format::least_normal;

        const Bits bits = bits_as<Bits>(value);
        const Wide absolute = bits_as<Wide>(bits & 0x7fffffff);
        const Wide bounded = absolute < ceiling ? absolute : ceiling;
        const Bits exponent =
            bits_as<Bits>(bounded > least_normal ? bounded : least_normal) & exponent_mask;
        // Floats from here on are spaced like the format's numbers of that exponent, so adding it
        // rounds, and leaves the significand in the low bits.
        const Bits anchor = exponent + (dropped << 23);
        const Bits significand = bits_as<Bits>(bounded + bits_as<Wide>(anchor)) - anchor;
        const Bits number = ((exponent - bits_as<Bits>(least_normal)) >> dropped) + significand;
        const Bits result = absolute >= 0.0F ? number | (bits >> 24 & 0x80) : Bits{} + Format::nan;
        return ByteLanes<lanes>::from_words(result);
    }
};

}  // namespace gpu_tuned::kernels
