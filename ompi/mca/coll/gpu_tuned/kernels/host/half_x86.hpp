// binary16 and 8-bit conversion by x86's own instructions, for files compiled with -mf16c.
#pragma once

#include <immintrin.h>

#include "kernels/ops/float8.hpp"
#include "kernels/ops/half.hpp"

namespace gpu_tuned::kernels {

template <>
struct Conversion<Half, 8> {
    GPU_TUNED_INLINE static Vector<float, 8> widen(const Vector<unsigned short, 8>& value) {
        return _mm256_cvtph_ps(bits_as<__m128i>(value));
    }
    GPU_TUNED_INLINE static Vector<unsigned short, 8> narrow(const Vector<float, 8>& value) {
        return bits_as<Vector<unsigned short, 8>>(
            _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
    }
};

template <>
struct ByteLanes<8> {
    using Narrow = Vector<unsigned char, 8>;

    GPU_TUNED_INLINE static Vector<unsigned short, 8> to_high_bytes(const Narrow& value) {
        const __m128i bytes{bits_as<long long>(value), 0};
        return bits_as<Vector<unsigned short, 8>>(_mm_unpacklo_epi8(__m128i{}, bytes));
    }
    GPU_TUNED_INLINE static Narrow from_words(const Vector<unsigned, 8>& value) {
        const auto words = bits_as<__m256i>(value);
        const __m128i shorts =
            _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
        return bits_as<Narrow>(_mm_packus_epi16(shorts, shorts)[0]);
    }
};

#ifdef __AVX512F__
// The masked forms, because the plain ones draw a false warning from gcc 12.
template <>
struct Conversion<Half, 16> {
    static constexpr __mmask16 all = 0xffff;

    GPU_TUNED_INLINE static Vector<float, 16> widen(const Vector<unsigned short, 16>& value) {
        return _mm512_maskz_cvtph_ps(all, bits_as<__m256i>(value));
    }
    GPU_TUNED_INLINE static Vector<unsigned short, 16> narrow(const Vector<float, 16>& value) {
        return bits_as<Vector<unsigned short, 16>>(
            _mm512_maskz_cvtps_ph(all, value, _MM_FROUND_TO_NEAREST_INT));
    }
};

template <>
struct ByteLanes<16> {
    using Narrow = Vector<unsigned char, 16>;

    GPU_TUNED_INLINE static Vector<unsigned short, 16> to_high_bytes(const Narrow& value) {
        return bits_as<Vector<unsigned short, 16>>(_mm256_cvtepu8_epi16(bits_as<__m128i>(value)))
               << 8;
    }
    GPU_TUNED_INLINE static Narrow from_words(const Vector<unsigned, 16>& value) {
        return bits_as<Narrow>(_mm512_maskz_cvtepi32_epi8(0xffff, bits_as<__m512i>(value)));
    }
};
#endif

}  // namespace gpu_tuned::kernels
