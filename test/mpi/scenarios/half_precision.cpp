// mpi_gpu_tuned.h, on 2 ranks. Only the last two scenarios need the component.
#include <mpi_gpu_tuned.h>
// It needs mpi.h first.
#include <mpi-ext.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "support/gpu.hpp"
#include "support/half.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"
#include "verify/random.hpp"

namespace gpu_tuned::test {
namespace {

using Numbers = std::vector<std::uint16_t>;

constexpr std::array formats{GPU_TUNED_FLOAT16, GPU_TUNED_BFLOAT16};
constexpr unsigned sign_bit = 0x8000;

// A format by its definition: a table of its values, searched for the nearest.
class Reference {
public:
    explicit Reference(gpu_tuned_half_format format)
        : fraction_bits_(format == GPU_TUNED_FLOAT16 ? 10 : 7) {
        const int one = 1 << fraction_bits_;
        const int top_exponent = (1 << (15 - fraction_bits_)) - 1;
        for (int bits = 0; bits <= top_exponent * one; ++bits) {
            const int exponent = bits / one;
            values_.push_back(
                std::ldexp(bits % one + (exponent > 0 ? one : 0),
                           std::max(exponent, 1) - top_exponent / 2 - fraction_bits_));
        }
    }

    // From zero up. The last is the power of two that stands for infinity in rounding.
    [[nodiscard]] const std::vector<double>& values() const { return values_; }
    [[nodiscard]] unsigned infinity() const { return values_.size() - 1; }

    [[nodiscard]] double value(unsigned bits) const {
        const unsigned magnitude = bits % sign_bit;
        const double absolute = magnitude < infinity()    ? values_[magnitude]
                                : magnitude == infinity() ? HUGE_VAL
                                                          : std::nan("");
        return bits < sign_bit ? absolute : -absolute;
    }

    [[nodiscard]] unsigned nearest(double number) const {
        if (std::isnan(number)) {
            return infinity() + (1U << (fraction_bits_ - 1));
        }
        const double absolute = std::min(std::abs(number), values_.back());
        unsigned bits = std::ranges::lower_bound(values_, absolute) - values_.begin();
        if (bits > 0) {
            const double middle = (values_[bits - 1] + values_[bits]) / 2;
            bits -= absolute < middle || (absolute == middle && bits % 2 == 1) ? 1 : 0;
        }
        return bits + (std::signbit(number) ? sign_bit : 0);
    }

    // Sum, product, minimum and maximum.
    [[nodiscard]] unsigned apply(std::size_t op, unsigned left, unsigned right) const {
        const double a = value(left);
        const double b = value(right);
        if (op < 2 || std::isunordered(a, b)) {
            return nearest(op == 1 ? a * b : a + b);
        }
        const bool less = a < b || (a == b && std::signbit(a));
        return less == (op == 2) ? left : right;
    }

private:
    int fraction_bits_;
    std::vector<double> values_;
};

// Every number meets a random one, a close one, and each special one meets all special ones.
std::array<Numbers, 2> operands_of_both_ranks(const Reference& reference) {
    std::array<Numbers, 2> operands;
    const auto add = [&](unsigned left, unsigned right) {
        operands[0].push_back(static_cast<std::uint16_t>(left));
        operands[1].push_back(static_cast<std::uint16_t>(right));
    };
    Random random{options().seed};
    for (unsigned bits = 0; bits < 2 * sign_bit; ++bits) {
        add(bits, random.below(2 * sign_bit));
        add(bits, (bits + random.below(2048U)) ^ (random.below(2U) * sign_bit));
    }
    const unsigned top = reference.infinity();
    const std::array special{0U, 1U, reference.nearest(1), top - 1, top, top + 1, sign_bit - 1};
    for (unsigned signs = 0; signs < 4; ++signs) {
        for (const unsigned left : special) {
            for (const unsigned right : special) {
                add(left + signs % 2 * sign_bit, right + signs / 2 * sign_bit);
            }
        }
    }
    return operands;
}

// `traffic` gets the kernels launched and the bytes moved to or from the host.
Numbers allreduce(const std::array<Numbers, 2>& operands, MPI_Datatype type, MPI_Op op,
                  Memory memory, std::array<std::uint64_t, 2>* traffic = nullptr) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Type_size(type, &size);
    const Numbers& own = operands.at(rank);
    const std::size_t bytes = own.size() * sizeof(std::uint16_t);
    Allocation in(memory, bytes);
    const Allocation out(memory, bytes);
    in.write(0, own);
    if (traffic != nullptr) {
        gpu::reset_counts();
    }
    MPI_Allreduce(in.data(), out.data(), static_cast<int>(bytes / size), type, op, MPI_COMM_WORLD);
    if (traffic != nullptr) {
        *traffic = {gpu::count("launches"), gpu::count("bytes_host_to_device") +
                                                gpu::count("bytes_device_to_host") +
                                                gpu::count("bytes_host_to_host")};
    }
    return out.read<std::uint16_t>(0, own.size());
}

SCENARIO(half_conversions_round_to_nearest_even) {
    for (const gpu_tuned_half_format format : formats) {
        const Reference reference(format);
        for (unsigned bits = 0; bits < 2 * sign_bit; ++bits) {
            const float wide = gpu_tuned_half_to_float(format, static_cast<std::uint16_t>(bits));
            const double wanted = reference.value(bits);
            expect(std::isnan(wanted)
                       ? std::isnan(wide)
                       : wide == wanted && std::signbit(wide) == std::signbit(wanted),
                   "half {} widens to {}", bits, wide);
        }
        std::vector<float> floats{0, std::numeric_limits<float>::denorm_min(),
                                  std::numeric_limits<float>::max(), HUGE_VALF, std::nanf("1")};
        const std::vector<double>& values = reference.values();
        for (std::size_t i = 1; i < values.size(); ++i) {
            const auto tie = static_cast<float>((values[i - 1] + values[i]) / 2);
            floats.insert(floats.end(),
                          {static_cast<float>(values[i - 1]), std::nextafter(tie, 0.F), tie,
                           std::nextafter(tie, HUGE_VALF)});
        }
        for (const float magnitude : floats) {
            for (const float number : {magnitude, -magnitude}) {
                expect(gpu_tuned_half_from_float(format, number) == reference.nearest(number),
                       "the float nearest to half {} rounds wrongly", reference.nearest(number));
            }
        }
    }
}

// The component does not know a datatype derived from the header's, and runs the header's
// functions.
SCENARIO(half_kernels_and_functions_give_the_same_bits) {
    for (const gpu_tuned_half_format format : formats) {
        const Reference reference(format);
        const Half half(format);
        const auto operands = operands_of_both_ranks(reference);
        MPI_Datatype pair = MPI_DATATYPE_NULL;
        MPI_Type_contiguous(2, half.datatype, &pair);
        MPI_Type_commit(&pair);
        for (std::size_t op = 0; op < half.ops().size(); ++op) {
            Numbers wanted(operands[0].size());
            std::ranges::transform(operands[0], operands[1], wanted.begin(), [&](auto a, auto b) {
                return static_cast<std::uint16_t>(reference.apply(op, a, b));
            });
            for (const Memory memory : host_and_device()) {
                for (MPI_Datatype type : {half.datatype, pair}) {
                    now_testing(fmt::format("op {} on format {}{} in {} memory", op, +format,
                                            type == pair ? " in pairs" : "", name_of(memory)));
                    const Numbers found = allreduce(operands, type, half.ops()[op], memory);
                    const auto at = std::ranges::mismatch(wanted, found).in1 - wanted.begin();
                    if (at < std::ssize(wanted)) {
                        fail(fmt::format("{} and {} give {} and not {}", operands[0][at],
                                         operands[1][at], found[at], wanted[at]));
                    }
                }
            }
        }
        MPI_Type_free(&pair);
    }
}

void exclusive_or(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    for (int i = 0; i < *count; ++i) {
        static_cast<std::uint16_t*>(inout)[i] ^= static_cast<std::uint16_t*>(in)[i];
    }
}

// The results are 1 + 2 in each format, and the exclusive or of those operands.
SCENARIO(half_handles_are_not_confused) {
    const std::array fp16{Numbers{0x3c00}, Numbers{0x4000}};
    const std::array bf16{Numbers{0x3f80}, Numbers{0x4000}};
    Half half(GPU_TUNED_FLOAT16);
    const Half from_c(GPU_TUNED_FLOAT16, create_half_in_c);
    const Half other_format(GPU_TUNED_BFLOAT16);
    const auto reduce = [&](const std::array<Numbers, 2>& operands, MPI_Op op) {
        return allreduce(operands, half.datatype, op, device_if_any()).front();
    };
    expect(reduce(fp16, from_c.sum) == 0x4200, "another translation unit's op went wrong");
    expect(reduce(bf16, other_format.sum) == 0x4040, "an op took the datatype's format");

    const MPI_Fint freed = MPI_Op_c2f(half.sum);
    MPI_Op_free(&half.sum);
    MPI_Op_create(exclusive_or, 1, &half.sum);
    expect(MPI_Op_c2f(half.sum) == freed, "the test needs the handle to be reused");
    expect(reduce(fp16, half.sum) == 0x7c00, "a new op was taken for the freed one");

    gpu_tuned_half none;
    expect(create_half_in_c(GPU_TUNED_BFLOAT16, &none) == MPI_SUCCESS, "creation failed");
    gpu_tuned_half_free(&none);
    gpu_tuned_half_free(&none);
    expect(none.datatype == MPI_DATATYPE_NULL && none.max == MPI_OP_NULL, "handles are left");
}

SCENARIO(half_reductions_stay_on_the_gpus) {
    const std::array operands{Numbers(1 << 20, 0x3c00), Numbers(1 << 20, 0x4000)};
    for (const gpu_tuned_half_format format : formats) {
        for (const auto create : {gpu_tuned_half_create, create_half_in_c}) {
            const Half half(format, create);
            for (MPI_Op op : half.ops()) {
                std::array<std::uint64_t, 2> traffic{};
                allreduce(operands, half.datatype, op, Memory::device, &traffic);
                const auto launches = values_of_all_ranks(traffic[0]);
                expect(launches[0] + launches[1] > 0, "no kernel was launched");
                expect(traffic[1] == 0, "{} bytes went through host memory", traffic[1]);
            }
        }
    }
}

#ifdef MPIX_SHORT_FLOAT
SCENARIO(short_float_is_reduced_on_the_gpus) {
    const Reference reference(GPU_TUNED_FLOAT16);
    const auto operands = operands_of_both_ranks(reference);
    const std::array ops{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    for (std::size_t op = 0; op < ops.size(); ++op) {
        Numbers wanted(operands[0].size());
        std::ranges::transform(operands[0], operands[1], wanted.begin(), [&](auto a, auto b) {
            return static_cast<std::uint16_t>(reference.apply(op, a, b));
        });
        std::array<std::uint64_t, 2> traffic{};
        expect(allreduce(operands, MPIX_SHORT_FLOAT, ops[op], Memory::device, &traffic) == wanted,
               "op {} gives other bits", op);
        expect(traffic[1] == 0, "{} bytes went through host memory", traffic[1]);
    }
}
#endif

}  // namespace
}  // namespace gpu_tuned::test
