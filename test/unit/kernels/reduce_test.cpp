// Every instruction set, and the device kernels' source, against the reference, bit for bit.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "../harness.hpp"
#include "host_grid.hpp"
#include "kernels/embed/device_code.hpp"
#include "kernels/host/reduce.hpp"
#include "reference.hpp"

namespace gpu_tuned::test {
namespace {

using namespace kernels;
using Sources = std::vector<const std::byte*>;
using Destinations = std::vector<std::byte*>;

// A processor is the number of an instruction set, or this.
constexpr int gpu = -1;

std::vector<int> processors_for(const Reference& reference) {
    std::vector<int> processors;
    for (int next = reference.on_gpu ? gpu : 0; next <= static_cast<int>(widest_isa()); ++next) {
        processors.push_back(next);
    }
    return processors;
}

void reduce(int processor, Reduction reduction, const Sources& sources,
            const Destinations& destinations, std::size_t count) {
    if (processor == gpu) {
        launch(device_kernel_name(reduction),
               reduce_arguments(reduction.type, sources, destinations, count), 1 + count % 7);
    } else {
        host_kernel(reduction, static_cast<Isa>(processor))(sources, destinations, count);
    }
}

struct Shape {
    std::size_t count;
    std::size_t sources;
    std::size_t destinations;
};

// Where each of `operands` starts in an arena, with guard bytes between them. They are aligned
// alike, or to their elements, or not at all.
std::vector<std::size_t> place(std::size_t operands, std::size_t bytes, std::size_t element_bytes,
                               Random& random) {
    const std::size_t pitch = (bytes / 64 + 3) * 64;
    const std::size_t grain = random() % 3 == 0 ? 1 : element_bytes;
    const bool alike = random() % 2 == 0;
    std::vector<std::size_t> starts;
    for (std::size_t i = 0, shift = 0; i <= operands; ++i) {
        shift = alike && i > 0 ? shift : random() * grain % 64;
        starts.push_back(i * pitch + 32 + shift);
    }
    return starts;  // the last is the arena's end
}

void check(Reduction reduction, const Reference& reference, Shape shape, Random& random) {
    const std::size_t size = reference.element_bytes;
    const auto starts = place(shape.sources + shape.destinations, shape.count * size, size, random);
    std::vector<std::size_t> outputs(shape.destinations);
    for (std::size_t i = 0; i < shape.destinations; ++i) {
        outputs[i] = starts[random() % 2 == 0 ? random() % shape.sources : shape.sources + i];
    }

    std::vector before(starts.back(), std::byte{0xa5});
    std::vector<std::byte> result(shape.count * size);
    Sources sources(shape.sources);
    for (std::size_t at = 0; at < result.size(); at += size) {
        for (std::size_t i = 0; i < shape.sources; ++i) {
            reference.generate(random, &before[starts[i] + at]);
            sources[i] = &before[starts[i] + at];
        }
        reference.reduce(reduction.op, sources, &result[at]);
    }
    auto expected = before;
    for (const std::size_t output : outputs) {
        std::ranges::copy(result, &expected[output]);
    }

    for (const int processor : processors_for(reference)) {
        auto arena = before;
        Destinations destinations(shape.destinations);
        const auto address = [&](std::size_t start) { return &arena[start]; };
        std::transform(starts.begin(), starts.begin() + std::ssize(sources), sources.begin(),
                       address);
        std::ranges::transform(outputs, destinations.begin(), address);
        reduce(processor, reduction, sources, destinations, shape.count);
        if (std::memcmp(arena.data(), expected.data(), arena.size()) != 0) {
            ck_abort_msg("op %d, type %d, processor %d: wrong for %zu elements, %zu into %zu",
                         static_cast<int>(reduction.op), static_cast<int>(reduction.type),
                         processor, shape.count, shape.sources, shape.destinations);
        }
    }
}

template <class Function>
void for_each_defined(Function function) {
    for (int number = 0; number < type_count; ++number) {
        const auto type = static_cast<Type>(number);
        const Reference reference = reference_for(type);
        for (const Op op : reference.ops) {
            function(Reduction{op, type}, reference);
        }
    }
}

// Checks one known answer in every lane of the vector body and the tail.
template <class T>
void expect(Reduction reduction, std::initializer_list<T> operands, T answer) {
    constexpr std::size_t count = 127;
    std::vector<std::vector<T>> buffers;
    Sources sources;
    for (const T operand : operands) {
        sources.push_back(std::as_bytes(std::span(buffers.emplace_back(count, operand))).data());
    }
    const std::vector expected(count, answer);
    for (const int processor : processors_for(reference_for(reduction.type))) {
        std::vector result(count * sizeof(T), std::byte{0xa5});
        reduce(processor, reduction, sources, {result.data()}, count);
        ck_assert_mem_eq(result.data(), expected.data(), result.size());
    }
}

TEST(reduce, has_kernels_for_just_what_mpi_allows) {
    for (unsigned index = 0; index < reduction_count; ++index) {
        const Reduction reduction = reduction_at(index);
        const Reference reference = reference_for(reduction.type);
        const bool allowed = std::ranges::count(reference.ops, reduction.op) == 1;
        ck_assert_uint_eq(size_of(reduction.type), reference.element_bytes);
        ck_assert((host_kernel(reduction) != nullptr) == allowed);
        ck_assert((device_kernel_name(reduction) != nullptr) == (allowed && reference.on_gpu));
    }
}

TEST(reduce, matches_the_reference_around_every_vector_width) {
    Random random(1);  // NOLINT(bugprone-random-generator-seed)
    for_each_defined([&](Reduction reduction, const Reference& reference) {
        for (const std::size_t count :
             {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 259}) {
            check(reduction, reference, {count, 2, 1}, random);
            check(reduction, reference, {count, 2, 2}, random);
            check(reduction, reference, {count, 2 + random() % 8, 1 + random() % 4}, random);
        }
        check(reduction, reference, {67, max_operands, max_operands}, random);
    });
}

TEST(reduce, keeps_the_order_of_sources_across_batches_of_loads) {
    Random random(3);  // NOLINT(bugprone-random-generator-seed)
    for (std::size_t sources = 2; sources < 24; ++sources) {
        for (int placement = 0; placement < 8; ++placement) {
            check({Op::sum, Type::f32}, reference_for(Type::f32), {67, sources, 1}, random);
        }
    }
}

TEST(reduce, rounds_half_precision_as_the_reference_does) {
    Random random(2);  // NOLINT(bugprone-random-generator-seed)
    for (const Type type : {Type::f16, Type::bf16}) {
        Reference reference = reference_for(type);
        reference.generate = [](Random& source, std::byte* element) {
            const auto bits = static_cast<std::uint16_t>(source());
            std::memcpy(element, &bits, sizeof(bits));
        };
        for (const Op op : reference.ops) {
            check({op, type}, reference, {200000, 2, 1}, random);
        }
    }
}

TEST(reduce, matches_the_reference_on_every_pair_of_8_bit_numbers) {
    constexpr std::size_t count = 1 << 16;
    std::vector<std::byte> left(count);
    std::vector<std::byte> right(count);
    for (std::size_t i = 0; i < count; ++i) {
        left[i] = static_cast<std::byte>(i % 256);
        right[i] = static_cast<std::byte>(i / 256);
    }
    for (const Type type : {Type::e4m3, Type::e5m2}) {
        const Reference reference = reference_for(type);
        for (const Op op : reference.ops) {
            std::vector<std::byte> expected(count);
            for (std::size_t i = 0; i < count; ++i) {
                reference.reduce(op, Sources{&left[i], &right[i]}, &expected[i]);
            }
            for (const int processor : processors_for(reference)) {
                // Pieces of 15 take the narrower vectors and the single lanes.
                for (const std::size_t piece : {count, std::size_t{15}}) {
                    std::vector result(count, std::byte{0xa5});
                    for (std::size_t at = 0; at < count; at += piece) {
                        reduce(processor, {op, type}, {&left[at], &right[at]}, {&result[at]},
                               std::min(piece, count - at));
                    }
                    const auto at = std::ranges::mismatch(result, expected).in1 - result.begin();
                    ck_assert_msg(result == expected,
                                  "op %d, type %d, processor %d: wrong for %04tx",
                                  static_cast<int>(op), static_cast<int>(type), processor, at);
                }
            }
        }
    }
}

TEST(reduce, rounds_8_bit_numbers_once_and_to_even) {
    expect<std::uint8_t>({Op::sum, Type::e4m3}, {0x58, 0x38}, 0x58);        // 16 + 1, a tie
    expect<std::uint8_t>({Op::sum, Type::e4m3}, {0x59, 0x38}, 0x5a);        // 18 + 1, another
    expect<std::uint8_t>({Op::sum, Type::e4m3}, {0x58, 0x38, 0x38}, 0x59);  // 16 + 1 + 1
    expect<std::uint8_t>({Op::sum, Type::e5m2}, {0x48, 0x3c, 0x3c}, 0x49);  // 8 + 1 + 1
    // The least subnormal number breaks these ties, though binary16 would have lost it.
    expect<std::uint8_t>({Op::sum, Type::e4m3}, {0x58, 0x38, 0x01}, 0x59);
    expect<std::uint8_t>({Op::sum, Type::e5m2}, {0x48, 0x3c, 0x01}, 0x49);
    expect<std::uint8_t>({Op::prod, Type::e4m3}, {0x03, 0x30}, 0x02);  // half of 3 subnormal steps
    expect<std::uint8_t>({Op::prod, Type::e5m2}, {0x81, 0x38}, 0x80);  // half of -1 step
}

TEST(reduce, saturates_e4m3_and_takes_e5m2_to_infinity) {
    expect<std::uint8_t>({Op::sum, Type::e4m3}, {0x7e, 0x7e}, 0x7e);  // 448 + 448
    expect<std::uint8_t>({Op::prod, Type::e4m3}, {0x7e, 0xfe}, 0xfe);
    expect<std::uint8_t>({Op::sum, Type::e4m3}, {0x7e, 0x7e, 0xfe}, 0x7e);  // only at the end
    expect<std::uint8_t>({Op::max, Type::e4m3}, {0x7e, 0xff}, 0x7f);        // NaN
    expect<std::uint8_t>({Op::sum, Type::e5m2}, {0x7b, 0x6b}, 0x7b);        // 57344 + 3584
    expect<std::uint8_t>({Op::sum, Type::e5m2}, {0x7b, 0x6c}, 0x7c);        // 57344 + 4096
    expect<std::uint8_t>({Op::sum, Type::e5m2}, {0x7c, 0xfc}, 0x7e);        // opposite infinities
}

TEST(reduce, wraps_narrow_integers_and_orders_unsigned_ones) {
    expect<std::int8_t>({Op::sum, Type::i8}, {127, 1}, -128);
    expect<std::uint8_t>({Op::sum, Type::u8}, {200, 100}, 44);
    expect<std::uint16_t>({Op::prod, Type::u16}, {65535, 65535}, 1);
    expect<std::uint8_t>({Op::max, Type::u8}, {200, 100}, 200);
    expect<std::uint64_t>({Op::min, Type::u64}, {UINT64_MAX, 1}, 1);
    expect<std::int32_t>({Op::land, Type::i32}, {2, 4}, 1);
}

TEST(reduce, accumulates_half_precision_in_float) {
    expect<std::uint16_t>({Op::sum, Type::f16}, {0x6800, 0x3c00, 0x3c00}, 0x6801);   // 2048 + 1 + 1
    expect<std::uint16_t>({Op::sum, Type::f16}, {0x6800, 0x3c00}, 0x6800);           // a tie
    expect<std::uint16_t>({Op::sum, Type::f16}, {0x7bff, 0x4c00}, 0x7c00);           // 65504 + 16
    expect<std::uint16_t>({Op::sum, Type::bf16}, {0x4380, 0x3f80, 0x3f80}, 0x4381);  // 256 + 1 + 1
}

TEST(reduce, settles_nan_and_signed_zero_whatever_the_order) {
    expect<float>({Op::sum, Type::f32}, {INFINITY, -INFINITY}, NAN);
    for (const Op op : {Op::min, Op::max}) {
        const double zero = op == Op::min ? -0.0 : 0.0;
        expect<double>({op, Type::f64}, {0.0, -0.0}, zero);
        expect<double>({op, Type::f64}, {-0.0, 0.0}, zero);
        expect<float>({op, Type::f32}, {-NAN, 1}, NAN);
        expect<float>({op, Type::f32}, {1, -NAN}, NAN);
    }
}

TEST(reduce, gives_ties_to_the_lower_index) {
    using Pair = std::array<std::int32_t, 2>;
    expect<Pair>({Op::minloc, Type::i32_i32}, {{5, 9}, {5, 3}, {5, 4}, {6, 0}}, {5, 3});
    expect<Pair>({Op::maxloc, Type::i32_i32}, {{5, 9}, {5, 3}, {5, 4}, {4, 0}}, {5, 3});
}

TEST(reduce, device_source_goes_wide_after_an_unaligned_head) {
    alignas(16) std::array<std::array<std::byte, 416>, 2> buffers{};
    const auto args = reduce_arguments(Type::f32, Sources{&buffers[0][4], &buffers[1][4]},
                                       Destinations{&buffers[0][4]}, 3 + 96 + 2);
    ck_assert_uint_eq(launch("gpu_tuned_sum_f32", args, 5), 96 / 4);
}

}  // namespace
}  // namespace gpu_tuned::test
